#pragma once

#include <functional>
#include <optional>
#include <stop_token>

#include "model/trace/trace.h"

namespace kernlane {

/// For each descriptor, whether its events are wanted.
using DescriptorSet = IdVector<DescriptorId, char>;

/// False only if the chunk is known to hold none.
bool mayHoldAny(const Chunk& chunk, const DescriptorSet& wanted);

/// Events by their descriptors, and some by what they have to themselves.
class EventSet {
 public:
  explicit EventSet(DescriptorSet whole) : whole_(std::move(whole)), some_(whole_) {}
  /// Those whose name, inputs, awaited object or argument `matches`.
  EventSet(const Trace& trace, const std::function<bool(std::string_view)>& matches);

  bool has(const Event& event) const;
  bool hasAll(DescriptorId id) const { return whole_[id] != 0; }
  /// The descriptors of which it may have any.
  const DescriptorSet& some() const { return some_; }

 private:
  static constexpr char kByOwnName = 2;

  DescriptorSet whole_;
  DescriptorSet some_;
  std::vector<bool> ownNames_;
  std::vector<std::pair<Time, DescriptorId>> byArgument_;  ///< Sorted.
};

std::int64_t countMatches(const Trace& trace, const EventSet& wanted, const std::stop_token& stop = {});

/// The nearest wanted event on `tracks` after, or before, a place in the order of start and then ref.
std::optional<EventRef> nextMatch(const Trace& trace, const std::vector<TrackId>& tracks, const EventSet& wanted,
                                  std::pair<Time, EventRef> from, bool forward);

}  // namespace kernlane
