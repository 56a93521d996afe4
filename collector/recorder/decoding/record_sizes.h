#pragma once

#include <cstddef>
#include <cstdint>

namespace kernlane::recorder {

/// Whether the sizes of this CUPTI's records are known before it has handed any over.
bool knowsRecordSizes(std::uint32_t cuptiVersion);

/// 0 for a kind or a version that we do not know.
std::size_t recordSize(std::uint32_t kind, std::uint32_t cuptiVersion);

}  // namespace kernlane::recorder
