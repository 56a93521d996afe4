#include "collector/in_process/cupti/cupti_clock.h"

#include <mutex>

#include "collector/in_process/base/channel.h"
#include "collector/in_process/cupti/cupti_library.h"

namespace kernlane::inject {
namespace {

struct Measurements {
  wire::SpinLock lock;
  std::int64_t measuredAt = 0;
  std::int64_t firstLead = 0;
  std::int64_t leadSent = 0;
};
constinit Measurements measurements;

}  // namespace

void measureCuptiClock() {
  constexpr std::int64_t kSmallestChange = 500;
  // A time service may slew a clock by a twelfth. Anything faster is a step.
  constexpr std::int64_t kTimePerFastestSlew = 10;
  constexpr std::int64_t kSmallestStep = 100'000;

  const auto [lead, error] = wire::compareClock([] {
    std::uint64_t time = 0;
    cupti.cuptiGetTimestamp(&time);
    return static_cast<std::int64_t>(time);
  });
  const std::scoped_lock lock(measurements.lock);
  const std::int64_t now = wire::now();
  const std::int64_t before = std::exchange(measurements.measuredAt, now);
  const std::int64_t change = std::abs(lead - measurements.leadSent) - error;
  if (before != 0 && change < kSmallestChange) return;
  if (before == 0) measurements.firstLead = lead;
  measurements.leadSent = lead;
  wire::sendAt(now, wire::CuptiClock{lead, change > kSmallestStep + (now - before) / kTimePerFastestSlew});
}

std::int64_t fromCuptiTime(std::uint64_t time) {
  // After a step, the GPU's times may go on as though there had been none.
  const std::scoped_lock lock(measurements.lock);
  const std::int64_t byFirst = static_cast<std::int64_t>(time) - measurements.firstLead;
  const std::int64_t byLatest = static_cast<std::int64_t>(time) - measurements.leadSent;
  const std::int64_t now = wire::now();
  return byLatest > now || std::abs(now - byFirst) < (now - byLatest) / 2 ? byFirst : byLatest;
}

}  // namespace kernlane::inject
