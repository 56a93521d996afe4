#pragma once

#include "model/analysis/ranks/exchanges.h"

namespace kernlane {

/// The steps of a job without a GPU: where they begin, and where the last ends. Each ends with the call that one rank
/// makes most often at an even pace. Empty if no call recurs like that.
std::vector<Time> findRoundsOfTalk(const Trace& trace, const Exchanges& exchanges);

}  // namespace kernlane
