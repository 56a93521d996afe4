#include "model/analysis/answers/verdict.h"

#include <fmt/ranges.h>

#include "model/analysis/answers/findings.h"
#include "model/analysis/answers/gpu_busy.h"
#include "model/analysis/answers/slow_steps.h"
#include "model/analysis/answers/steps.h"
#include "model/analysis/threads/thread_lives.h"
#include "model/records/units.h"

namespace kernlane {
namespace {

/// With less idle time than this leaves, no change on the CPU can gain much.
constexpr double kBusy = 0.9;
/// With more idle time than this leaves, to call the GPU the limit would turn the user away from it.
constexpr double kMostlyBusy = 0.75;
/// A range that is chosen by hand is judged whole, unless it is mostly the loop.
constexpr double kLeastShareOfRange = 0.5;
/// One burst of work that is less of a run says little about it.
constexpr double kLeastShareToJudge = 0.1;
/// A thread with this much of what bounds a run is named alone, and otherwise with its pool.
constexpr double kShareOfOneThread = 0.9;
constexpr std::size_t kKernelsNamed = 3;
/// One that takes less of the path is not worth naming.
constexpr double kLeastShareNamed = 0.05;

struct Sum {
  Duration time = 0;
  std::map<ThreadId, Duration> byThread;
  std::map<NameId, Duration> byName;
  std::map<Use, Duration> byUse;
  const PathAccount::Entry* largest = nullptr;
};

template <class Key>
Key largest(const std::map<Key, Duration>& times, Key otherwise) {
  return times.empty() ? otherwise
                       : std::ranges::max_element(times, {}, [](const auto& entry) { return entry.second; })->first;
}

std::string nameTheLargest(const Trace& trace, const Sum& sum, Duration whole) {
  std::map<std::string_view, Duration> byLabel;
  for (const auto& [name, time] : sum.byName) {
    const std::string_view brief = name == NameId::None ? std::string_view() : trace.names[name].brief;
    if (!brief.empty()) byLabel[brief.substr(0, std::max<std::size_t>(brief.find('<'), 1))] += time;
  }
  std::vector<std::pair<std::string_view, Duration>> all(byLabel.begin(), byLabel.end());
  std::ranges::stable_sort(all, std::greater(), [](const auto& entry) { return entry.second; });
  std::vector<std::string> named;
  for (const auto& [name, time] : std::views::take(all, kKernelsNamed)) {
    if (named.empty() || shareOf(time, whole) >= kLeastShareNamed)
      named.push_back(fmt::format("{} ({})", name, formatShare(shareOf(time, whole))));
  }
  return fmt::to_string(fmt::join(named, ", "));
}

bool blamesAThread(const Finding& finding) {
  return (finding.rule == "cpu-bound-thread" || finding.rule == "blocked-thread") && !finding.isOneOff &&
         finding.share >= 2 * (1 - kBusy);
}

/// First the side, GPU or CPU, that has more of the path, and then the largest part of that.
Bound largestBound(const std::map<Bound, Sum>& sums, bool mayGainOnCpu) {
  Duration cpusOverGpus = 0;
  for (const auto& [each, sum] : sums) cpusOverGpus += isOnGpu(each) ? -sum.time : sum.time;
  const bool isCpus = mayGainOnCpu && cpusOverGpus > 0;
  std::map<Bound, Duration> times;
  for (const auto& [each, sum] : sums) {
    if (isOnGpu(each) != isCpus) times[each] = sum.time;
  }
  return largest(times, mayGainOnCpu ? Bound::Unknown : Bound::Gpu);
}

std::string whoHasMost(const Analysis& analysis, const Sum& sum) {
  const auto& pools = analysis.fact<Pools>();
  const ThreadId thread = largest(sum.byThread, ThreadId::None);
  if (thread == ThreadId::None || sum.byThread.at(thread) >= scaled(sum.time, kShareOfOneThread))
    return labelOf(analysis.trace(), thread);
  std::map<ThreadId, Duration> byPool;
  for (const auto& [member, time] : sum.byThread) {
    if (member != ThreadId::None) byPool[pools.of(member).front()] += time;
  }
  return pools.labelOf(largest(byPool, thread));
}

std::string whatBounds(const Analysis& analysis, Bound bound, const Sum& sum, double gpuBusy) {
  const std::string who = whoHasMost(analysis, sum);
  const Use use = largest(sum.byUse, Use::Unknown);
  const std::string waits = gpuBusy < kBusy ? "The GPU waits" : "The run waits";
  switch (bound) {
    case Bound::Gpu:
      return gpuBusy >= kMostlyBusy ? "The GPU is the limit" : "The GPU is the largest cost, but not the only one";
    case Bound::Copy: return "Copies are the limit";
    case Bound::Communication: return "Communication is the limit";
    case Bound::Launch: return waits + " for the many small launches of " + who;
    case Bound::Cpu:
      return waits + (use == Use::HostFunction  ? " for host functions in its stream"
                      : use == Use::OutsideCuda ? " for what " + who + " does outside CUDA"
                      : use == Use::OwnWork     ? " for the CPU work of " + who
                      : use == Use::Driver      ? " while " + who + " loads or compiles code"
                                                : " for the slow CUDA calls of " + who);
    case Bound::Waiting: return waits + " for " + who + ", which is itself waiting";
    default: return "The trace does not show what the GPU waits for";
  }
}

/// The call that a thread spent the longest unexplained delay in, if that is half of all of them.
std::string describeDelay(const Trace& trace, const Sum& sum) {
  if (sum.largest == nullptr || sum.largest->thread == ThreadId::None) return {};
  const TimeRange delay = sum.largest->longest;
  const Lane* calls = trace.laneOf(TrackKind::Calls, sum.largest->thread);
  if (calls == nullptr || calls->within(delay).empty()) return {};
  const Event call = (*calls)[calls->longestIn(calls->within(delay))];
  const Duration inCall = call.span().clippedTo(delay).length();
  if (inCall < sum.time / 2) return {};
  return fmt::format(
      "For {} of it, {} is in one call of {}: look for work that the trace lacks, such as another program's, or what "
      "was issued before it began.",
      formatDuration(inCall), labelOf(trace, sum.largest->thread), trace.name(call.descriptor).brief);
}

std::string nextMove(const Analysis& analysis, Bound bound, const Sum& sum, Duration whole, bool isLoop) {
  const std::vector<Finding>& findings = analysis.get<Findings>().ranked;
  const bool hasOne = !findings.empty() && findings.front().isWorthFixing && !(isLoop && findings.front().isOneOff);
  if (hasOne && findings.front().saving) {
    const Finding& best = findings.front();
    const bool hasGpu = !analysis.trace().gpus.empty();
    const auto savesFarMore = [&](const Finding& other) { return !other.isOneOff && other.share > 2 * best.share; };
    const bool savesMost = !hasGpu || best.rule != "late-rank" || std::ranges::none_of(findings, savesFarMore);
    const char* ofWhat = best.isOneOff                      ? "the run"
                         : hasGpu                           ? "that time"
                         : analysis.fact<Steps>().usual > 0 ? "the loop"
                                                            : "the run";
    return fmt::format("{} move, worth {} {} of {}: {}.", savesMost ? "Best next" : "First",
                       best.saving->isUnsure() ? "perhaps" : "about", formatShare(best.share), ofWhat, best.move);
  }
  if (const double share = shareOf(whole, analysis.window().length());
      share < kLeastShareToJudge && analysis.fact<Steps>().all.empty())
    return fmt::format("But that is only {} of the run: the rest comes before or after.", formatShare(share));
  if (bound == Bound::Unknown) {
    if (std::string where = describeDelay(analysis.trace(), sum); !where.empty()) return where;
  }
  if (!isOnGpu(bound) || sum.byName.empty()) return "No rule finds a fix that is worth much.";
  const bool mayLookInside = bound == Bound::Gpu && analysis.trace().sources.front().run.kernelCodes.empty();
  return fmt::format("Nothing worth fixing on the CPU: the time goes to {}.{}",
                     nameTheLargest(analysis.trace(), sum, whole),
                     mayLookInside ? " Analyse a kernel to find its slow line." : "");
}

}  // namespace

Verdict::Verdict(const Analysis& analysis) : span(analysis.window()) {
  const Trace& trace = analysis.trace();
  const Stretches loop = analysis.fact<Phases>().during({Phase::Steady, Phase::SlowStep}, span);
  const bool isLoop =
      !loop.empty() && (span == trace.span || shareOf(lengthOf(loop), span.length()) >= kLeastShareOfRange);
  const Stretches judged = isLoop ? loop : Stretches{span};
  span = {judged.front().begin, judged.back().end};
  const std::vector<double> shares = gpuBusyShares(trace, judged);
  for (std::size_t i = 0; i < judged.size(); ++i) gpuBusy += shares[i] * shareOf(judged[i].length(), lengthOf(judged));

  const std::vector<Finding>& findings = analysis.get<Findings>().ranked;
  if (!findings.empty() && findings.front().rule == "hang") {
    bound = Bound::Hang;
    text = fmt::format("The program hung. {}", findings.front().detail);
    return;
  }
  const bool isLate = !findings.empty() && findings.front().rule == "late-rank";
  std::map<Bound, Sum> sums;
  for (const PathAccount::Entry& entry : pathAccount(analysis).entries) {
    const std::optional<Bound> counted = boundOf(entry);
    if (!counted || (isLoop && entry.phase != Phase::Steady && entry.phase != Phase::SlowStep)) continue;
    Sum& sum = sums[*counted];
    sum.time += entry.time;
    if (sum.largest == nullptr || entry.time > sum.largest->time) sum.largest = &entry;
    sum.byThread[entry.thread == ThreadId::None || *counted != Bound::Launch
                     ? entry.thread
                     : analysis.fact<ThreadLives>()[entry.thread].owner] += entry.time;
    sum.byUse[entry.isCompiling ? Use::Driver : entry.use] += entry.time;
    if (isOnGpu(*counted) && entry.use != Use::Call) sum.byName[entry.name] += entry.time;
  }
  // Small kernels from several threads can keep the GPU busy, and yet not be what the run waits for.
  const bool mayGainOnCpu = gpuBusy < kBusy || (!findings.empty() && blamesAThread(findings.front()));
  bound = largestBound(sums, mayGainOnCpu);
  if (trace.gpus.empty()) {
    if (bound == Bound::Launch) bound = Bound::Cpu;
    text = "The trace holds no GPU work.";
    if (isLate) text += fmt::format(" {}.", findings.front().title);
    if (!findings.empty() && findings.front().isWorthFixing)
      text += " " + nextMove(analysis, bound, {}, span.length(), false);
    return;
  }
  const auto steps = std::ranges::count_if(analysis.fact<Steps>().all,
                                           [&](const Step& step) { return isLoop && span.shows(step.span); });
  text = fmt::format("{}: {} is busy {} of the {} from {} on{}. {}",
                     isLate ? findings.front().title : whatBounds(analysis, bound, sums[bound], gpuBusy),
                     trace.gpus.size() > 1 ? "the busiest GPU"
                     : bound != Bound::Gpu ? "the GPU"
                                           : "it",
                     formatShare(gpuBusy), formatDuration(span.length()), formatDuration(span.begin - trace.span.begin),
                     steps > 1 ? fmt::format(", over {} of about {}", countOf(steps, "step"),
                                             formatDuration(analysis.fact<Steps>().usual))
                               : "",
                     nextMove(analysis, bound, sums[bound], lengthOf(judged), isLoop));
}

}  // namespace kernlane
