#pragma once

#include "model/analysis/rules/rule.h"
#include "model/analysis/threads/pieces.h"

namespace kernlane::rules {

/// Time outside CUDA on the critical path, of one thread or of a pool.
struct OwnTime {
  using Entry = PathAccount::Entry;
  std::vector<const Entry*> entries;

  Cases cases() const {
    Cases cases;
    for (const Entry* entry : entries) cases.add(*entry);
    return cases;
  }

  /// The value of `get(entry)` that holds most of it, and how much that is.
  template <class Get>
  auto largest(Get get) const {
    std::map<std::decay_t<std::invoke_result_t<Get, const Entry&>>, Duration> times;
    for (const Entry* entry : entries) times[std::invoke(get, *entry)] += entry->time;
    return *std::ranges::max_element(times, {}, [](const auto& entry) { return entry.second; });
  }
  /// That value, if it holds half.
  template <class Get, class Value>
  Value mostly(Get get, Value otherwise) const {
    const auto [value, time] = largest(get);
    return time >= cases().tally.total / 2 ? value : otherwise;
  }

  template <class Wanted>
  OwnTime where(Wanted wanted) const {
    OwnTime part;
    std::ranges::copy_if(entries, std::back_inserter(part.entries), [&](const Entry* entry) { return wanted(*entry); });
    return part;
  }

  std::optional<FunctionTally> functions() const {
    std::optional<FunctionTally> all;
    for (const Entry* entry : entries) {
      if (entry->functions) all ? all->add(*entry->functions) : void(all = entry->functions);
    }
    return all;
  }
};

/// A change that takes away `share` of the pieces of these threads' own time that are `wanted`.
template <class Wanted>
Change removing(const Analysis& analysis, const std::vector<ThreadId>& threads, Wanted wanted, double share = 1) {
  return {.pauseSaved =
              [cutter = PieceCutter(analysis), wanted, share](const Node& node, TimeRange part, Outlook) mutable {
                Duration saved = 0;
                cutter.cutPause(node, part, [&](const Piece& piece) {
                  saved += piece.isOwnTime() && !piece.isCompiling && wanted(node, piece) ? piece.span.length() : 0;
                });
                return scaled(saved, share);
              },
          .threads = threads};
}

}  // namespace kernlane::rules
