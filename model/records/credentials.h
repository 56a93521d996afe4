#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kernlane {

/// What stands in a command line in place of a credential.
constexpr std::string_view kHiddenValue = "<hidden>";

/// The command with kHiddenValue in place of each value that looks like a credential, by the name that it is given to
/// or by its own form. A word that is a script or a document, as after `sh -c`, is searched too.
std::vector<std::string> hideCredentials(std::vector<std::string> command);

}  // namespace kernlane
