#include "model/analysis/threads/pools.h"

#include <absl/strings/ascii.h>

#include "model/analysis/threads/function_tally.h"

namespace kernlane {

Pools::Pools(const Analysis& analysis) : pools_(analysis.trace().catalog.threads.size()) {
  const Trace& trace = analysis.trace();
  using Key = std::tuple<std::uint64_t, std::string, NameId>;
  IdVector<ThreadId, std::optional<Key>> keys;
  for (const ThreadId id : pools_.ids()) {
    const Thread& thread = trace.catalog.threads[id];
    std::string stem = thread.name;
    std::erase_if(stem, absl::ascii_isdigit);
    const NameId function = stem.empty() ? hottestFunction(trace, id, trace.span) : NameId::None;
    const bool isKnown = thread.parentTid != 0 && (!stem.empty() || function != NameId::None);
    keys.push_back(isKnown ? std::optional(Key(thread.parentTid, stem, function)) : std::nullopt);
  }
  std::map<Key, ThreadId> firsts;
  for (const ThreadId id : pools_.ids()) {
    firsts_.push_back(keys[id] ? firsts.try_emplace(*keys[id], id).first->second : id);
    pools_[firsts_.back()].push_back(id);
  }
}

}  // namespace kernlane
