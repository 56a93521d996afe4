#pragma once

#include <string>

namespace kernlane {

/// Replaces `%p`, `%h`, `%q{VAR}` and `%%` as nvprof does. Throws an Error for any other pattern.
std::string expandPatterns(std::string_view pattern, int pid);

std::string hostName();

}  // namespace kernlane
