#include "model/analysis/rules/rule.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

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
  TapeReader reader(trace, tape);
  StretchCursor during(stretches);
  std::vector<const Node*> calls;
  std::vector<const Node*> work;
  for (std::size_t block = 0; block < tape.blocks.size(); ++block) {
    analysis.stopIfAsked();
    if (!during.touches(tape.blocks[block].span)) continue;
    calls.clear();
    work.clear();
    for (const Node& node : reader.read(block)) {
      if ((node.isWork() || node.isCall()) && during.contains(node.start))
        (node.isWork() ? work : calls).push_back(&node);
    }
    for (const auto& watcher : watchers) watcher->see(calls, work);
  }
}

std::vector<ThreadId> Evidence::teamOf(ThreadId thread) const {
  std::vector<ThreadId> team;
  std::ranges::copy_if(lives.ids(), std::back_inserter(team), [&](ThreadId id) { return lives[id].owner == thread; });
  return team;
}

std::string subjectOf(const Trace& trace, ThreadId thread) {
  std::string label = labelOf(trace, thread);
  if (thread == ThreadId::None || label.starts_with("thread ")) label[0] = absl::ascii_toupper(label[0]);
  return label;
}

Finding Cases::support(const Trace& trace, Finding finding) const {
  finding.cost = tally.total;
  finding.evidence = longest;
  finding.example = example;
  if (example) {
    const StackFrame& frame = trace.catalog.stacks[trace.descriptor(trace.event(*example)).stack];
    std::tie(finding.function, finding.file, finding.line) =
        std::tuple(trace.catalog.strings[frame.function], trace.catalog.strings[frame.file], frame.line);
  }
  return finding;
}

void locate(const Trace& trace, DescriptorId function, Finding& finding) {
  finding.function = trace.name(function).brief;
  const std::string_view place = trace.catalog.strings[trace.catalog.descriptors[function].detail];
  const std::size_t colon = place.rfind(':');
  const bool hasLine = colon != std::string_view::npos && absl::SimpleAtoi(place.substr(colon + 1), &finding.line);
  finding.file = hasLine ? place.substr(0, colon) : place;
}

}  // namespace kernlane::rules
