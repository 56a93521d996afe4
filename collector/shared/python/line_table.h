#pragma once

#include <cstdint>
#include <string_view>

namespace kernlane::python {

/// The line of an instruction, from its code's table in the encoding of Python 3.`minor`. Any bytes are safe.
std::uint32_t lineOf(int minor, std::string_view table, std::int32_t firstLine, std::int64_t instruction);

}  // namespace kernlane::python
