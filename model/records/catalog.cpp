#include "model/records/catalog.h"

#include <xxhash.h>

#include <algorithm>

#include "model/records/error.h"
#include "model/records/own_names.h"

namespace kernlane {
namespace {

template <class Map, class Key, class Add>
auto findOrAdd(Map& ids, const Key& key, Add add) {
  if (const auto found = ids.find(key); found != ids.end()) return found->second;
  typename Map::key_type kept(key);  // `key` may lie in the list that `add` moves
  return ids.emplace(std::move(kept), add()).first->second;
}

}  // namespace

void RunInfo::markLoss(TimeRange span, std::string what) {
  constexpr std::size_t kMaxLosses = 200;
  if (!isValidTime(span.begin) || !isValidTime(span.end) || span.end < span.begin) return;
  for (Loss& loss : losses) {
    if (loss.what == what && span.begin <= loss.span.end && span.end >= loss.span.begin) return loss.span.cover(span);
  }
  if (losses.size() < kMaxLosses) losses.push_back({span, std::move(what)});
}

void RunInfo::warn(std::string sentence) {
  constexpr std::size_t kMaxWarnings = 200;
  if (warnings.size() < kMaxWarnings && std::ranges::find(warnings, sentence) == warnings.end()) {
    warnings.push_back(std::move(sentence));
  }
}

const StackFrame& Catalog::placeOf(StackId stack) const {
  const auto rank = [](const StackFrame* frame) { return prominence(frame->author, frame->line != 0); };
  const StackFrame* best = &stacks[stack];
  for (; stack != StackId::None; stack = stacks[stack].caller)
    best = rank(&stacks[stack]) > rank(best) ? &stacks[stack] : best;
  return *best;
}

std::size_t CatalogBuilder::Hash::operator()(std::string_view text) const {
  return XXH3_64bits(text.data(), text.size());
}

std::size_t CatalogBuilder::Hash::operator()(const Descriptor& descriptor) const {
  static_assert(std::has_unique_object_representations_v<Descriptor>, "padding would be hashed");
  return XXH3_64bits(&descriptor, sizeof descriptor);
}

StringId CatalogBuilder::intern(std::string_view text) {
  if (text.empty()) return StringId::Empty;
  text = text.substr(0, kMaxNameBytes);
  return findOrAdd(stringIds_, text, [&] { return strings.add(std::string(text)); });
}

DescriptorId CatalogBuilder::describe(const Descriptor& descriptor) {
  return findOrAdd(descriptorIds_, descriptor, [&] { return descriptors.add(descriptor); });
}

DescriptorId CatalogBuilder::describeRange(Descriptor descriptor, std::string_view name) {
  // A shared name takes most of a kilobyte by the time that it is drawn. Stems get as much room again.
  constexpr std::size_t kMostShared = 4096;
  const auto share = [&](std::string_view text, std::size_t most) {
    const bool isNew = !text.empty() && !stringIds_.contains(text);
    if (isNew && rangeNames_ >= most) return false;
    rangeNames_ += isNew ? 1 : 0;
    descriptor.name = intern(text);
    return true;
  };
  if (share(name, kMostShared)) return describe(descriptor);
  const bool hasNumber = std::ranges::any_of(name, [](char letter) { return letter >= '0' && letter <= '9'; });
  const std::string stem = hasNumber ? stemOf(name) : std::string(name);
  const bool hasStem = (hasNumber || rangeNames_ < 2 * kMostShared) && share(stem, 2 * kMostShared);
  if (!hasStem) descriptor.name = intern("(one of many names)");
  if (!hasStem || stem != name) descriptor.flags |= kOwnName;
  return describe(descriptor);
}

DescriptorId CatalogBuilder::describeTransfer(Descriptor descriptor) {
  descriptor.name = findOrAdd(transferNames_, std::pair(descriptor.kind, descriptor.copy), [&] {
    std::string name = descriptor.kind == EventKind::Memset      ? "Memset"
                       : descriptor.kind == EventKind::Migration ? "Migration"
                                                                 : "Memcpy";
    if (descriptor.copy != CopyKind::Unknown) name.append(" ").append(directionName(descriptor.copy));
    return intern(name);
  });
  return describe(descriptor);
}

DescriptorId CatalogBuilder::flagged(DescriptorId id, EventFlag flag) {
  Descriptor descriptor = descriptors[id];
  descriptor.flags |= flag;
  return describe(descriptor);
}

StackId CatalogBuilder::stack(const StackFrame& frame) {
  return findOrAdd(stackIds_, frame, [&] { return stacks.add(frame); });
}

ThreadId CatalogBuilder::thread(ProcessId process, std::uint64_t tid) {
  return findOrAdd(threadIds_, std::pair(process, tid), [&] { return threads.add({process, tid}); });
}

DeviceId CatalogBuilder::device(ProcessId process, std::uint32_t ordinal) {
  return findOrAdd(deviceIds_, std::pair(process, ordinal), [&] { return devices.add({process, ordinal}); });
}

TrackId CatalogBuilder::track(const TrackKey& key) {
  return findOrAdd(trackIds_, key, [&] {
    if (tracks.size() == kMaxTracks) throw Error("it has more than {} tracks, which is the limit", kMaxTracks);
    return tracks.add(key);
  });
}

TrackId CatalogBuilder::threadTrack(TrackKind kind, ThreadId thread, std::string_view name) {
  return track({.kind = kind, .process = threads[thread].process, .thread = thread, .name = intern(name)});
}

TrackId CatalogBuilder::deviceTrack(TrackKind kind, DeviceId device, std::string_view name) {
  return track({.kind = kind, .process = devices[device].process, .device = device, .name = intern(name)});
}

TrackId CatalogBuilder::streamTrack(DeviceId device, std::uint32_t context, std::uint32_t stream) {
  return track({TrackKind::Stream, devices[device].process, ThreadId::None, device, context, stream});
}

}  // namespace kernlane
