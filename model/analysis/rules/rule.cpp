#include "model/analysis/rules/rule.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "model/records/names.h"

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

std::string capitalised(std::string sentence) {
  if (sentence.starts_with("the ") || sentence.starts_with("thread ")) sentence[0] = absl::ascii_toupper(sentence[0]);
  return sentence;
}

std::string subjectOf(const Trace& trace, ThreadId thread) { return capitalised(labelOf(trace, thread)); }

Finding Cases::support(const Trace& trace, Finding finding) const {
  finding.cost = tally.total;
  finding.evidence = longest;
  finding.example = example;
  if (example) locate(trace, trace.descriptor(trace.event(*example)).stack, finding);
  return finding;
}

void locate(const Trace& trace, StackId stack, Finding& finding) {
  const StackFrame& frame = trace.catalog.stacks[stack];
  std::tie(finding.function, finding.file, finding.line) =
      std::tuple(trace.catalog.strings[frame.function], trace.catalog.strings[frame.file], frame.line);
}

void locate(const Trace& trace, DescriptorId function, Finding& finding) {
  finding.function = trace.name(function).brief;
  std::tie(finding.file, finding.line) = splitPlace(trace.catalog.strings[trace.catalog.descriptors[function].detail]);
}

std::string placeOf(const Finding& finding) {
  if (finding.function.empty()) return {};
  const std::string_view file = std::string_view(finding.file).substr(finding.file.rfind('/') + 1);
  return fmt::format(" in {}{}", finding.function,
                     finding.line == 0 ? "" : fmt::format(" ({}:{})", file, finding.line));
}

}  // namespace kernlane::rules
