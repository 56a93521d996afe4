#pragma once

#include <string>
#include <string_view>

#include "model/records/demangle.h"

namespace kernlane {

/// What tells a function apart: no return type, namespaces or parameters, and long template arguments abridged.
std::string shortenFunctionName(std::string_view name);

/// Valid UTF-8 on one line with control bytes spelled out, so that a name cannot steer a terminal.
std::string printable(std::string_view text);

/// With each byte that is not UTF-8 replaced.
std::string validUtf8(std::string_view text);

/// The file and the line of "file:line". Without a line, all of it and 0.
std::pair<std::string_view, std::uint32_t> splitPlace(std::string_view place);

}  // namespace kernlane
