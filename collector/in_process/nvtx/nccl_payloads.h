#pragma once

#include <cstddef>
#include <cstdint>

/// NCCL describes each call in the payload of its NVTX range, so it needs no other hook, even where it is linked in.
namespace kernlane::inject {

/// For nvtxPayloadSchemaRegister. Only NCCL's are kept.
std::uint64_t registerSchema(bool isNccls, const void* attributes);
/// Tells the recorder what these nvtxPayloadData_t say of the thread's innermost range in NCCL's domain.
void sendNcclFacts(std::uint32_t domain, const void* payloads, std::size_t count);

}  // namespace kernlane::inject
