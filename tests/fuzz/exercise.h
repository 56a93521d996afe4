#pragma once

#include <cstdint>
#include <string_view>

/// What each fuzzer defines. Any outcome but a result or an Error is a finding.
void fuzz(std::string_view input);

namespace kernlane::test {

/// Opens `bytes` as a file, then runs every report and the exports that format text.
void exercise(std::string_view bytes);

}  // namespace kernlane::test
