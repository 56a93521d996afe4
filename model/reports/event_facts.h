#pragma once

#include <string>
#include <vector>

#include "model/trace/trace.h"

namespace kernlane {

using Facts = std::vector<std::pair<std::string, std::string>>;

/// All that the trace knows about one event but its name, as titles and values for people.
Facts factsAbout(const Trace& trace, EventRef ref);

/// The files, how the run ended, and its GPUs.
Facts factsAbout(const Trace& trace);

}  // namespace kernlane
