#include <fmt/format.h>

#include "model/analysis/rules/rule.h"
#include "model/records/units.h"

namespace kernlane::rules {
namespace {

/// A thread that makes a blocking copy relies on the default stream to put that in order with its own kernels.
bool movesItsOwnData(const Node& work, ThreadId culprit) {
  return work.role == Role::BlockingCopy && work.thread == culprit;
}

class DefaultStream : public Watcher {
 public:
  explicit DefaultStream(const Evidence& evidence) : evidence_(evidence) {}

  void see(std::span<const Node* const>, std::span<const Node* const> work) override {
    for (const Node* node : work) {
      const Link* edge = node->binding();
      if (edge == nullptr || edge->kind != EdgeKind::DefaultStream || node->call == Node::kNoCall) continue;
      if (movesItsOwnData(*node, edge->thread)) continue;
      Delays& delays = byCulprit_[edge->thread];
      // Work that queues up behind one wait must not count it again.
      const Duration delay = TimeRange{std::max(node->issue.begin, delays.until), node->ready}.length();
      delays.until = std::max(delays.until, node->ready);
      delays.all.add(node->span(), evidence_.tape.refOf(*node), delay);
      if (evidence_.trace.streamKind(evidence_.tape.rows[node->row].track) == StreamKind::LegacyDefault)
        delays.onDefault.add(evidence_.tape, *node);
    }
  }

  std::vector<Suspect> conclude() override {
    const Trace& trace = evidence_.trace;
    std::vector<Suspect> suspects;
    for (auto& [thread, delays] : byCulprit_) {
      Cases& cases = delays.all;
      if (cases.tally.count < kLeastRounds || thread == ThreadId::None) continue;
      if (delays.onDefault.example)
        std::tie(cases.example, cases.longest) = std::pair(delays.onDefault.example, delays.onDefault.longest);
      suspects.push_back(
          {cases.support(
               {.rule = "default-stream-serialisation",
                .thread = thread,
                .subject = cases.exampleName(trace).brief,
                .title = fmt::format("{} uses the default stream, so other work waits", subjectOf(trace, thread)),
                .detail = fmt::format("{} waited {} for work that they were ordered behind only by the default stream.",
                                      countOf(cases.tally.count, "operation"), formatDuration(cases.tally.total)),
                .advice = "If that work is independent, give it a stream made with cudaStreamNonBlocking, or build "
                          "with --default-stream per-thread. The gain needs room on the GPU for both.",
                .move = fmt::format("move the work of {} off the default stream", labelOf(trace, thread))}),
           Change{.effect = [culprit = thread](const Node& node, Outlook) {
             return Effect{.freedFrom = movesItsOwnData(node, culprit) ? ThreadId::None : culprit};
           }}});
    }
    return suspects;
  }

 private:
  struct Delays {
    Cases all;
    Cases onDefault;
    Time until = kNoTime;
  };
  const Evidence& evidence_;
  std::map<ThreadId, Delays> byCulprit_;
};

}  // namespace

std::unique_ptr<Watcher> defaultStreamSerialisation(const Evidence& evidence) {
  return std::make_unique<DefaultStream>(evidence);
}

}  // namespace kernlane::rules
