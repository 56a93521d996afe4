#include "model/analysis/answers/slow_steps.h"

#include <fmt/format.h>

#include "model/analysis/answers/steps.h"

namespace kernlane {
namespace {

using Entry = PathAccount::Entry;
using Kind = std::pair<Use, ThreadId>;

Kind kindOf(const Entry& entry) { return {entry.isCompiling ? Use::Driver : entry.use, entry.thread}; }

struct Sums {
  std::map<Kind, Duration> byKind;
  std::map<std::pair<Kind, NameId>, Duration> byName;
  std::vector<const Entry*> entries;

  void add(const Entry& entry) {
    byKind[kindOf(entry)] += entry.time;
    byName[{kindOf(entry), entry.name}] += entry.time;
    entries.push_back(&entry);
  }
};

}  // namespace

StepCauses::StepCauses(const Analysis& analysis) {
  const auto steadySteps = std::ranges::count(analysis.fact<Steps>().all, Step::Pace::Steady, &Step::pace);
  Sums steady;
  std::map<std::uint32_t, Sums> odd;
  for (const Entry& entry : wholePathAccount(analysis).entries) {
    if (entry.phase == Phase::Steady) steady.add(entry);
    if (entry.phase == Phase::SlowStep || entry.phase == Phase::WarmUp) odd[entry.step].add(entry);
  }
  for (auto& [step, sums] : odd) {
    const auto excessOf = [&, &own = sums](const Entry* entry) {
      const Kind kind = kindOf(*entry);
      return std::tuple(own.byKind[kind] - steady.byKind[kind] / steadySteps,
                        own.byName[{kind, entry->name}] - steady.byName[{kind, entry->name}] / steadySteps,
                        entry->time);
    };
    const Entry* main = std::ranges::max(sums.entries, {}, excessOf);
    StepCause& cause = (*this)[step] = {*main, std::get<0>(excessOf(main))};
    // A name that has little of the excess would mislead.
    if (main->isOwnTime() && std::get<1>(excessOf(main)) < cause.excess / 2) cause.main.name = NameId::None;
  }
}

std::string describeWait(const Trace& trace, DescriptorId wait) {
  const std::string& object = trace.catalog.strings[trace.catalog.descriptors[wait].detail];
  return fmt::format("in {}{}{}", trace.name(wait).brief, object.empty() ? "" : " on ", object);
}

std::string describeObstacle(const Trace& trace, std::optional<DescriptorId> obstacle) {
  const Descriptor& what = obstacle ? trace.catalog.descriptors[*obstacle] : Descriptor();
  const std::string& object = trace.catalog.strings[what.detail];
  if (what.kind == EventKind::Runnable) return object.empty() ? "without a free core" : "stopped by " + object;
  if (what.kind == EventKind::Spin) return "spinning";
  return what.kind == EventKind::SystemCall ? "blocked " + describeWait(trace, *obstacle) : "blocked";
}

Place placeOf(const Trace& trace, const StepCause& cause) {
  const Entry& entry = cause.main;
  if (entry.obstacle) return placeOf(trace, trace.catalog.descriptors[*entry.obstacle].stack);
  const auto function = entry.functions ? entry.functions->hottest() : std::nullopt;
  return function ? placeOfSample(trace, *function) : Place();
}

std::string describe(const Trace& trace, const StepCause& cause) {
  const Entry& entry = cause.main;
  const std::string who = labelOf(trace, entry.thread);
  const std::string name = entry.name == NameId::None ? "" : trace.names[entry.name].brief;
  std::string where = name.empty() ? "" : fmt::format(" in '{}'", name);
  const Place place = placeOf(trace, cause);
  if (!place.function.empty()) where += "," + place.phrase();
  switch (kindOf(entry).first) {
    case Use::OwnWork: return fmt::format("{} did more CPU work{}", who, where);
    case Use::OutsideCuda: return fmt::format("{} spent longer outside CUDA{}", who, where);
    case Use::Blocked: return fmt::format("{} was {}{}", who, describeObstacle(trace, entry.obstacle), where);
    case Use::Call: return fmt::format("{} spent longer in {}", who, name);
    case Use::Driver:
      return fmt::format("{} loaded or compiled code{}", who, place.line != 0 ? "," + place.phrase() : "");
    case Use::Kernel:
    case Use::Copy: return fmt::format("the GPU spent longer on {}", name);
    case Use::Communication: return fmt::format("{} took longer", name);
    case Use::Latency: return "the GPU spent longer between operations";
    case Use::HostFunction: return "a host function held its stream";
    case Use::Join: return fmt::format("{} waited for another thread", who);
    case Use::Profiler: return "the profiler held it up";
    case Use::Unknown: break;
  }
  return "work started late, and the trace does not show why";
}

}  // namespace kernlane
