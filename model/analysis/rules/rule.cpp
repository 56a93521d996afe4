#include "model/analysis/rules/rule.h"

#include <absl/strings/ascii.h>

#include "model/analysis/graph/passes.h"

namespace kernlane::rules {

Evidence::Evidence(const Analysis& source, std::initializer_list<Phase> phases)
    : analysis(source),
      trace(source.trace()),
      tape(source.fact<Graph>().tape),
      lives(source.fact<ThreadLives>()),
      stretches(source.fact<Phases>().during(phases, source.window())),
      length(lengthOf(stretches)) {
  for (const PathAccount::Entry& entry : pathAccount(source).entries) {
    if (std::ranges::count(phases, entry.phase) > 0) path.push_back(&entry);
  }
}

void Evidence::show(std::span<const std::unique_ptr<Watcher>> watchers) const {
  StretchCursor during(stretches);
  std::vector<std::size_t> blocks;
  for (std::size_t block = 0; block < tape.blocks.size(); ++block) {
    if (during.touches(tape.blocks[block].span)) blocks.push_back(block);
  }
  std::vector<const Node*> calls;
  std::vector<const Node*> work;
  const auto showBlock = [&](std::span<const Node> nodes, std::size_t) {
    calls.clear();
    work.clear();
    for (const Node& node : nodes) {
      if ((node.isWork() || node.isCall()) && during.contains(node.start))
        (node.isWork() ? work : calls).push_back(&node);
    }
    for (const auto& watcher : watchers) watcher->see(calls, work);
  };
  readBlocks(analysis, tape, blocks, {showBlock});
}

std::vector<ThreadId> Evidence::teamOf(ThreadId thread) const {
  std::vector<ThreadId> team;
  if (thread == ThreadId::None) return team;
  const auto& pools = analysis.fact<Pools>();
  const std::vector<ThreadId> owners = pools.spansRanks(thread) ? pools.of(thread) : std::vector{thread};
  std::ranges::copy_if(lives.ids(), std::back_inserter(team),
                       [&](ThreadId id) { return std::ranges::binary_search(owners, lives[id].owner); });
  return team;
}

std::string capitalised(std::string sentence) {
  for (const char* word : {"the ", "thread ", "rank ", "ranks ", "each rank", "process "}) {
    if (sentence.starts_with(word)) sentence[0] = absl::ascii_toupper(sentence[0]);
  }
  return sentence;
}

std::string subjectOf(const Trace& trace, ThreadId thread) { return capitalised(labelOf(trace, thread)); }

Finding Cases::support(Finding finding) const {
  finding.cost = tally.total;
  finding.evidence = longest;
  finding.example = example;
  finding.others = instances;
  std::erase_if(finding.others, [this](const Instance& other) { return other.span == longest; });
  return finding;
}

void locate(const Place& place, Finding& finding) {
  std::tie(finding.function, finding.file, finding.line) = std::tuple(place.function, place.file, place.line);
}

}  // namespace kernlane::rules
