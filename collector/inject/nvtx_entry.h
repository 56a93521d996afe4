#pragma once

#include <cstdint>

/// What NVTX's core and its payload extension share. A domain is the handle that the program was given.
namespace kernlane::inject {

void markUnnamed(void* domain);
int pushUnnamed(void* domain);
int popRange(void* domain);
std::uint64_t startUnnamed(void* domain);
void endRange(void* domain, std::uint64_t id);

}  // namespace kernlane::inject
