#include "model/analysis/answers/estimate.h"

#include <fmt/format.h>

#include <cmath>

#include "model/analysis/answers/critical_path.h"
#include "model/analysis/answers/path_account.h"
#include "model/analysis/answers/slow_steps.h"
#include "model/analysis/graph/latencies.h"
#include "model/records/units.h"

namespace kernlane {
namespace {

/// Predictions are meant to be within a tenth, so each kind of gap in the evidence may take half of that.
constexpr double kMostDoubt = 0.05;
/// A smaller share would show as none.
constexpr double kLeastShareMentioned = 0.005;

/// The ends of a range are for every assumption being wrong the same way at once. Past this factor between them, that
/// is too unlikely to be worth stating.
constexpr double kWidestRange = 1.9;

void narrow(Estimate& estimate, Duration before) {
  const auto best = static_cast<double>(before - estimate.high);
  const auto worst = static_cast<double>(before - estimate.low);
  if (best <= 0 || worst <= kWidestRange * best) return;
  const double shortest = std::sqrt(best * worst / kWidestRange);
  estimate.high = before - std::llround(shortest);
  estimate.low = before - std::llround(shortest * kWidestRange);
  estimate.likely = std::clamp(estimate.likely, estimate.low, estimate.high);
}

/// Of the path within some stretches: delays and waits that nothing in the trace explains.
double unexplainedShare(const Analysis& analysis, const Stretches& during) {
  StretchCursor cursor(during);
  Duration unexplained = 0;
  for (const PathAccount::Entry& entry : pathAccount(analysis).entries) {
    const bool isLongWait = entry.use == Use::Call && isWait(entry.role) && entry.time / entry.count > kLongestLatency;
    if ((entry.use == Use::Unknown || isLongWait) && cursor.touches(entry.longest)) unexplained += entry.time;
  }
  return shareOf(unexplained, cursor.timeIn(analysis.window()));
}

}  // namespace

std::vector<Estimate> estimate(const Analysis& analysis, std::span<const Change> changes) {
  const auto& graph = analysis.fact<Graph>();
  std::vector<Estimate> estimates;
  for (const Saving& saving : price(analysis, changes)) {
    const Stretches& during = changes[estimates.size()].during;
    const Duration before = StretchCursor(during).timeIn(analysis.window());
    Estimate& made = estimates.emplace_back(saving.likely, saving.low, saving.high,
                                            analysis.fact<CriticalPath>().inferredShare(during));
    if (saving.doubt > scaled(before - saving.likely, kMostDoubt)) {
      made.doubt = "it rests on waits that the trace does not record";
    } else if (shareOf(graph.incomplete, graph.operations) > kMostDoubt) {
      made.doubt = "the trace lacks the launches or the times of some GPU work";
    } else if (scaled(before, unexplainedShare(analysis, during)) > scaled(before - saving.likely, kMostDoubt)) {
      made.doubt = "the trace does not explain some delays on the critical path";
    } else {
      narrow(made, before);
    }
    if (graph.operations > 0 && shareOf(saving.likely, before) >= kLeastGain)
      made.next =
          saving.nextBottleneck == ThreadId::None ? "the GPU" : labelOf(analysis.trace(), saving.nextBottleneck);
  }
  return estimates;
}

std::string Estimate::caveats() const {
  std::string text;
  if (!next.empty()) text += fmt::format(" After that, {} has the most to do.", next);
  if (inferredShare >= kLeastShareMentioned)
    text += fmt::format(" {} of the path is inferred, and the rest recorded.", formatShare(inferredShare));
  if (isUnsure()) text += fmt::format(" This is unsure: {}.", doubt);
  return text;
}

}  // namespace kernlane
