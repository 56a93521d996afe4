#include "model/records/catalog.h"

#include <unistd.h>
#include <xxhash.h>

#include <algorithm>

#include "model/records/catalog_use.h"
#include "model/records/error.h"
#include "model/records/own_names.h"

namespace kernlane {
namespace {

/// Tracks are never paged to disk, and with its share of the analysis each takes up to a page of memory.
std::size_t maxTracks() {
  static const auto kMax = static_cast<std::size_t>(std::max(sysconf(_SC_PHYS_PAGES), 1'000'000L));
  return kMax;
}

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
  // Past the limit, the last mark of its kind grows to cover it.
  const auto last = std::ranges::find(losses.rbegin(), losses.rend(), what, &Loss::what);
  if (losses.size() >= kMaxLosses && last != losses.rend()) return last->span.cover(span);
  if (losses.size() < 2 * kMaxLosses) losses.push_back({span, std::move(what)});
}

void RunInfo::warn(std::string sentence) {
  constexpr std::size_t kMaxWarnings = 200;
  if (warnings.size() > kMaxWarnings || std::ranges::find(warnings, sentence) != warnings.end()) return;
  warnings.push_back(warnings.size() < kMaxWarnings ? std::move(sentence) : "Further warnings are left out.");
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

template <class Id, class List, class Item>
Id CatalogBuilder::place(List& list, Item item) {
  auto& released = std::get<std::vector<Id>>(released_);
  if (released.empty()) return list.add(std::move(item));
  const Id id = released.back();
  released.pop_back();
  if constexpr (requires { list.toChange(); }) {
    list.toChange()[indexOf(id)] = std::move(item);
  } else {
    list[id] = std::move(item);
  }
  return id;
}

StringId CatalogBuilder::intern(std::string_view text) {
  if (text.empty()) return StringId::Empty;
  text = text.substr(0, kMaxNameBytes);
  return findOrAdd(stringIds_, text, [&] { return place<StringId>(strings, std::string(text)); });
}

DescriptorId CatalogBuilder::describe(const Descriptor& descriptor) {
  return findOrAdd(descriptorIds_, descriptor, [&] { return place<DescriptorId>(descriptors, descriptor); });
}

DescriptorId CatalogBuilder::describeRange(Descriptor descriptor, std::string_view name) {
  // A shared name takes most of a kilobyte by the time that it is drawn. Stems get as much room again.
  constexpr std::size_t kMostShared = 4096;
  const auto share = [&](std::string_view text, std::size_t most) {
    const bool isNew = !text.empty() && !stringIds_.contains(text);
    if (isNew && rangeNames_.size() >= most) return false;
    descriptor.name = intern(text);
    if (isNew) rangeNames_.push_back(descriptor.name);
    return true;
  };
  if (share(name, kMostShared)) return describe(descriptor);
  const bool hasNumber = std::ranges::any_of(name, [](char letter) { return letter >= '0' && letter <= '9'; });
  const std::string stem = hasNumber ? stemOf(name) : std::string(name);
  const bool hasStem = (hasNumber || rangeNames_.size() < 2 * kMostShared) && share(stem, 2 * kMostShared);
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
  return findOrAdd(stackIds_, frame, [&] { return place<StackId>(stacks, frame); });
}

ProcessId CatalogBuilder::addProcess(Process process) { return place<ProcessId>(processes, std::move(process)); }

ThreadId CatalogBuilder::thread(ProcessId process, std::uint64_t tid, std::uint64_t serial) {
  return findOrAdd(threadIds_, std::tuple(process, tid, serial),
                   [&] { return place<ThreadId>(threads, Thread{.process = process, .tid = tid, .serial = serial}); });
}

DeviceId CatalogBuilder::device(ProcessId process, std::uint32_t ordinal) {
  return findOrAdd(deviceIds_, std::pair(process, ordinal),
                   [&] { return place<DeviceId>(devices, Device{process, ordinal}); });
}

TrackId CatalogBuilder::track(const TrackKey& key) {
  return findOrAdd(trackIds_, key, [&] {
    if (trackIds_.size() == maxTracks())
      throw Error("it has more than {} tracks, which is as many as this machine has memory for", maxTracks());
    return place<TrackId>(tracks, key);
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

std::size_t CatalogBuilder::entryCount() const {
  return stringIds_.size() + descriptorIds_.size() + stackIds_.size() + threadIds_.size() + trackIds_.size();
}

void CatalogBuilder::releaseAllBut(CatalogUse& use) {
  for (const StringId name : rangeNames_) use.keep(name);
  for (const auto& entry : transferNames_) use.keep(entry.second);
  for (const auto& [key, device] : deviceIds_) {
    if (use.keeps(key.first)) use.keep(device);
  }
  const auto release = [&]<class Map>(Map& ids) {
    std::erase_if(ids, [&](const auto& entry) {
      if (use.keeps(entry.second)) return false;
      std::get<std::vector<typename Map::mapped_type>>(released_).push_back(entry.second);
      return true;
    });
  };
  release(stringIds_);
  release(descriptorIds_);
  release(stackIds_);
  release(threadIds_);
  release(deviceIds_);
  release(trackIds_);
  for (const StringId id : std::get<std::vector<StringId>>(released_))
    std::string().swap(strings.toChange()[indexOf(id)]);
  auto& releasedProcesses = std::get<std::vector<ProcessId>>(released_);
  releasedProcesses.clear();
  std::ranges::copy_if(processes.ids(), std::back_inserter(releasedProcesses),
                       [&](ProcessId id) { return !use.keeps(id); });
}

}  // namespace kernlane
