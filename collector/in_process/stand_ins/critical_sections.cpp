// GCC's `omp critical` has a lock that spins and sleeps inside libgomp, without a call that we would see.

#include "collector/in_process/libc/waiting.h"
#include "collector/in_process/stand_ins/stand_ins.h"

namespace kernlane::preload {
namespace {

/// How many threads are inside or waiting, by a hash of the section's name. A collision only costs a look at the clock.
constinit std::array<std::atomic<int>, 64> threadsAtSections{};

std::atomic<int>& threadsAt(std::uintptr_t section) {
  return threadsAtSections[section / sizeof section % threadsAtSections.size()];
}

struct SectionFunction {
  const char* name;
  bool enters;
  bool isNamed;
};
constexpr std::array<SectionFunction, 4> kSectionFunctions{{{"GOMP_critical_start", true, false},
                                                            {"GOMP_critical_end", false, false},
                                                            {"GOMP_critical_name_start", true, true},
                                                            {"GOMP_critical_name_end", false, true}}};

/// Python's packages each bring their own copy of the runtime, so every function has several stand-ins.
constexpr std::size_t kMaxRuntimes = 8;
constinit std::array<std::atomic<void*>, kMaxRuntimes * kSectionFunctions.size()> sectionOriginals{};

[[gnu::noinline]] void passSection(std::size_t index, long name, const void* caller) {
  const SectionFunction& function = kSectionFunctions[index % kSectionFunctions.size()];
  const Call call{function.name, reinterpret_cast<AnyFunction*>(sectionOriginals[index].load()), caller, {name}};
  const Object lock{ObjectKind::Lock,
                    static_cast<std::uint64_t>(function.isNamed ? name : wire::asWord(&threadsAtSections))};
  if (!function.enters) {
    if (--threadsAt(lock.id) > 0 && isRecordingWaits()) announceWake(lock.kind, lock.id);
    call.run();
  } else if (threadsAt(lock.id)++ == 0 || !isRecordingWaits()) {
    call.run();
  } else {
    Waiting waiting(call, lock);
    call.run();
    if (waiting.end()) waiting.report(lock);
  }
}

template <std::size_t Index>
void sectionStandIn(long name) {
  passSection(Index, name, __builtin_return_address(0));
}

constexpr auto kSectionStandIns = []<std::size_t... Index>(std::index_sequence<Index...>) {
  return std::array{&sectionStandIn<Index>...};
}(std::make_index_sequence<kMaxRuntimes * kSectionFunctions.size()>());

}  // namespace

void standInForCriticalSections(const Binding& binding) {
  if (!wire::startsWith(binding.name(), "GOMP_critical_")) return;
  for (std::size_t i = 0; i < kSectionStandIns.size(); ++i) {
    if (wire::isSameName(binding.name(), kSectionFunctions[i % kSectionFunctions.size()].name) &&
        binding.redirect(reinterpret_cast<void*>(kSectionStandIns[i]), sectionOriginals[i]))
      return;
  }
}

}  // namespace kernlane::preload
