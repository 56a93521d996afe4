#pragma once

#include <string>
#include <vector>

#include "model/analysis/analysis.h"

/// A page is meant to be sent, and the folders of data files may name people, patients or customers.
namespace kernlane::html {

/// An analysis of the same trace and scope, in which each file that a thread waited for has only its name.
Analysis withoutDataFolders(const Analysis& analysis);

/// The command as one line, with "…" in place of each path's folders.
std::string commandWithoutFolders(std::vector<std::string> command);

}  // namespace kernlane::html
