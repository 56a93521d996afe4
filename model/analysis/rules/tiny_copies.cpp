// The rule tiny-copies.

#include <fmt/format.h>

#include "model/analysis/graph/latencies.h"
#include "model/analysis/rules/rule.h"
#include "model/analysis/scatter.h"
#include "model/records/units.h"

namespace kernlane::rules {
namespace {

/// Fewer cannot add up to anything.
constexpr std::int64_t kLeastTinyCopies = 100;
/// A line that launches more for each value that it reads is a step's own work, such as a call of a model.
constexpr int kMostLaunchesForAValue = 3;
/// Tiny copies that do not come in runs are taken to be batched so many at a time.
constexpr std::uint32_t kBatch = 10;

bool endsABatch(std::uint32_t call) { return scattered(call, kBatch) == 0; }

class TinyCopies : public Watcher {
 public:
  explicit TinyCopies(const Evidence& evidence) : evidence_(evidence), threads_(evidence.lives.size()) {}

  void see(std::span<const Node* const> calls, std::span<const Node* const>) override {
    for (const Node* call : calls) {
      if (!call->issues) continue;
      Copies& own = threads_[call->thread];
      if (!isTiny(transferOf(evidence_.trace, *call))) {
        const bool makesTheNextValue = own.lastEnd != kNoTime && ++own.launches <= kMostLaunchesForAValue &&
                                       isAtOneLine(own.last, call->descriptor);
        if (!makesTheNextValue) own.lastEnd = kNoTime;
        continue;
      }
      const bool isInRun = std::exchange(own.launches, 0) == 0 || isAtOneLine(own.last, call->descriptor);
      const Time previous = isInRun ? own.lastEnd : kNoTime;
      std::tie(own.last, own.lastEnd) = std::pair(call->descriptor, call->end);
      own.cases.add(evidence_.tape, *call);
      if (previous == kNoTime) continue;
      ++own.inRuns;
      extend(own.runs, {previous, call->end});
    }
  }

  std::vector<Suspect> conclude() override {
    const Trace& trace = evidence_.trace;
    std::vector<Suspect> suspects;
    for (const ThreadId thread : threads_.ids()) {
      Copies& own = threads_[thread];
      const Tally& tally = own.cases.tally;
      if (tally.count < kLeastTinyCopies) continue;
      suspects.push_back(
          {own.cases.support(
               {.rule = "tiny-copies",
                .thread = thread,
                .subject = own.cases.exampleName(trace).full,
                .title = fmt::format("{} makes many tiny copies", subjectOf(trace, thread)),
                .detail = fmt::format("{} of under {} each keep it in CUDA for {}.", countOf(tally.count, "copy"),
                                      formatBytes(kTinyCopy), formatDuration(tally.total)),
                .advice = "Work the values out together and copy them once, or keep them on the GPU.",
                .move = "gather the tiny copies into few"}),
           merged(thread, own.inRuns * 2 >= tally.count ? std::move(own.runs) : Stretches())});
    }
    return suspects;
  }

 private:
  struct Copies {
    Cases cases;
    DescriptorId last{};
    Time lastEnd = kNoTime;  ///< Of its last tiny copy, while a run may go on from that.
    int launches = 0;        ///< Since then.
    std::int64_t inRuns = 0;
    Stretches runs;  ///< Each without its first copy.
  };

  bool isAtOneLine(DescriptorId one, DescriptorId other) const {
    const Place place = placeOf(evidence_.trace, evidence_.descriptor(one).stack);
    return place.line != 0 && place == placeOf(evidence_.trace, evidence_.descriptor(other).stack);
  }

  /// The copies of each run merge into its first, and the launches and waits among them go too. Without runs they are
  /// batched.
  Change merged(ThreadId thread, Stretches stretches) const {
    const auto runs = std::make_shared<const Stretches>(std::move(stretches));
    const BriefPauses brief(evidence_.analysis);
    return {
        .effect =
            [&trace = evidence_.trace, runs, within = StretchCursor(*runs)](const Node& node, Outlook) mutable {
              const bool isCopied = isTiny(transferOf(trace, node));
              const bool isGone = runs->empty() ? isCopied && !endsABatch(node.isWork() ? node.call : node.index)
                                                : (isCopied || !node.isWork()) &&
                                                      within.contains(node.isWork() ? node.issue.begin : node.start);
              if (!isGone) return Effect();
              return node.isWork() ? Effect{.kept = 0, .saved = kQueueLatency} : Effect{.kept = 0, .dropsWait = true};
            },
        .pauseSaved = [runs, brief, within = StretchCursor(*runs)](
                          const Node& node, TimeRange part,
                          Outlook) mutable { return brief.comesBefore(node) ? within.timeIn(part) : 0; },
        .threads = {thread}};
  }

  const Evidence& evidence_;
  IdVector<ThreadId, Copies> threads_;
};

}  // namespace

std::unique_ptr<Watcher> tinyCopies(const Evidence& evidence) { return std::make_unique<TinyCopies>(evidence); }

}  // namespace kernlane::rules
