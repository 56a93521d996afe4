#include "model/analysis/answers/bound.h"

namespace kernlane {
namespace {

/// A launch takes 2 to 30 µs, even under a profiler. Calls that average more than this are doing something else.
constexpr Duration kLongestPlainCall = 100 * kMicrosecond;

}  // namespace

const char* nameOf(Bound bound) {
  switch (bound) {
    case Bound::Gpu: return "gpu";
    case Bound::Copy: return "copy";
    case Bound::Communication: return "communication";
    case Bound::Launch: return "launch";
    case Bound::Cpu: return "cpu";
    case Bound::Waiting: return "waiting";
    case Bound::Unknown: return "unknown";
    case Bound::Hang: return "hang";
  }
  return "";
}

std::optional<Bound> boundOf(const PathAccount::Entry& entry) {
  if (entry.isCompiling) return Bound::Cpu;
  const bool isQuick = entry.time / entry.count <= kLongestPlainCall;
  if (entry.isForTransfer && entry.use != Use::Driver && entry.use != Use::Unknown && entry.use != Use::HostFunction)
    return Bound::Copy;
  switch (entry.use) {
    case Use::OwnWork:
    case Use::OutsideCuda: return entry.isBrief ? Bound::Launch : Bound::Cpu;
    case Use::Blocked: return entry.isBrief ? Bound::Launch : Bound::Waiting;
    case Use::Call:
      if (isPartOfLaunching(entry.role) && isQuick) return Bound::Launch;
      if (isCopy(entry.role)) return Bound::Copy;
      return !isWait(entry.role) ? Bound::Cpu : isQuick ? Bound::Waiting : Bound::Unknown;
    case Use::Driver:
    case Use::HostFunction: return Bound::Cpu;
    case Use::Kernel: return Bound::Gpu;
    case Use::Copy: return Bound::Copy;
    case Use::Communication: return Bound::Communication;
    case Use::Latency: return Bound::Launch;
    case Use::Join: return Bound::Waiting;
    case Use::Unknown: return Bound::Unknown;
    case Use::Profiler: break;
  }
  return std::nullopt;
}

}  // namespace kernlane
