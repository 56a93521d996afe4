#include "collector/in_process/nvtx/nccl_payloads.h"

#include <array>
#include <atomic>
#include <cstring>
#include <span>
#include <string_view>

#include "collector/in_process/base/channel.h"

namespace kernlane::inject {
namespace {

// As in nvToolsExtPayload.h, which is newer than some toolkits that we build with.
struct Entry {
  std::uint64_t flags;
  std::uint64_t type;
  const char* name;
  const char* description;
  std::uint64_t detail;
  std::uint64_t offset;
  const void* semantics;
  const void* reserved;
};
struct Attributes {
  std::uint64_t fields;
  const char* name;
  std::uint64_t type;
  std::uint64_t flags;
  const Entry* entries;
  std::size_t count;
  std::size_t size;
  std::size_t alignment;
  std::uint64_t id;
};
struct Payload {
  std::uint64_t schema;
  std::size_t size;
  const std::byte* bytes;
};
constexpr std::uint64_t kFirstStaticId = 1 << 24;
constexpr std::uint64_t kFirstDynamicId = std::uint64_t{1} << 32;
constexpr std::uint64_t kHasEntries = 1 << 4;
constexpr std::uint64_t kHasCount = 1 << 5;
constexpr std::uint64_t kHasId = 1 << 8;
constexpr std::uint64_t kInt = 5;
constexpr std::uint64_t kUnsigned64 = 18;
constexpr std::uint64_t kSize = 22;

enum Fact : std::uint8_t { kCommunicator, kBytes, kPeer, kOwnRank, kRanks, kFactCount };

struct Meaning {
  std::string_view name;
  std::uint64_t type;
  Fact fact;
};
constexpr Meaning kMeanings[] = {{"NCCL communicator ID", kUnsigned64, kCommunicator},
                                 {"Message size [bytes]", kSize, kBytes},
                                 {"Bytes", kSize, kBytes},
                                 {"Peer rank", kInt, kPeer},
                                 {"Root", kInt, kPeer},
                                 {"Rank", kInt, kOwnRank},
                                 {"No. of ranks", kInt, kRanks}};

struct Schema {
  std::array<bool, kFactCount> has{};
  std::array<std::uint64_t, kFactCount> offsets{};
};

/// NCCL numbers its own from the first static id, and has some thirty. Any past these are reported.
constinit std::array<Schema, 256> schemas{};

}  // namespace

std::uint64_t registerSchema(bool isNccls, const void* attributes) {
  static constinit std::atomic<std::uint64_t> nextId = kFirstDynamicId;
  const auto& given = *static_cast<const Attributes*>(attributes);
  if ((given.fields & kHasId) == 0) return nextId++;
  if (!isNccls || (~given.fields & (kHasEntries | kHasCount)) != 0) return given.id;
  if (given.id - kFirstStaticId >= schemas.size()) {
    wire::send(wire::Warning(), "This NCCL describes some calls in a way that is not known, so they have no sizes.");
    return given.id;
  }
  Schema& schema = schemas[given.id - kFirstStaticId];
  for (const Entry& entry : std::span(given.entries, given.count)) {
    for (const Meaning& meaning : kMeanings) {
      if (entry.name == nullptr || entry.name != meaning.name || entry.type != meaning.type) continue;
      schema.has[meaning.fact] = true;
      schema.offsets[meaning.fact] = entry.offset;
    }
  }
  return given.id;
}

void sendNcclFacts(std::uint32_t domain, const void* payloads, std::size_t count) {
  for (const Payload& payload : std::span(static_cast<const Payload*>(payloads), payloads != nullptr ? count : 0)) {
    if (payload.schema - kFirstStaticId >= schemas.size() || payload.bytes == nullptr) continue;
    const Schema& schema = schemas[payload.schema - kFirstStaticId];
    const auto read = [&]<class Number>(Fact fact, Number otherwise) {
      if (schema.has[fact] && schema.offsets[fact] + sizeof otherwise <= payload.size)
        std::memcpy(&otherwise, payload.bytes + schema.offsets[fact], sizeof otherwise);
      return otherwise;
    };
    wire::send(wire::NcclFacts{read(kCommunicator, std::uint64_t{0}), read(kBytes, std::uint64_t{0}), read(kPeer, -1),
                               read(kOwnRank, -1), read(kRanks, 0), domain});
  }
}

}  // namespace kernlane::inject
