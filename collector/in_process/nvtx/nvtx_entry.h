#pragma once

#include <cstddef>
#include <cstdint>

/// What NVTX's core and its payload extension share. A domain is the handle that the program was given.
namespace kernlane::inject {

void markUnnamed(void* domain);
int pushUnnamed(void* domain);
int popRange(void* domain, const void* payloads, std::size_t count);
bool isNccls(void* domain);
std::uint64_t startUnnamed(void* domain);
void endRange(void* domain, std::uint64_t id);

}  // namespace kernlane::inject
