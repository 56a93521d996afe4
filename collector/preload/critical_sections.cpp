// GCC's `omp critical`, whose lock spins and sleeps inside libgomp without a call that we would see.

#include "collector/preload/waiting.h"

namespace kernlane::preload {
namespace {

/// How many threads are inside or waiting, by a hash of the section's name. A collision only costs a look at the clock.
constinit std::array<std::atomic<int>, 64> crowds{};
std::atomic<int>& crowdAt(const void* section) {
  return crowds[reinterpret_cast<std::uintptr_t>(section) / sizeof section % crowds.size()];
}

/// A process may hold several copies of the runtime, so each caller gets its own.
template <Name Function>
Call callOf(const void* caller, const void* name) {
  struct Known {
    const void* caller;
    void* next;
  };
  static constinit thread_local std::array<Known, 7> known{};
  Known& own = known[reinterpret_cast<std::uintptr_t>(caller) % known.size()];
  if (own.caller != caller) own = {caller, findNextFor(caller, Function.text)};
  return {Function.text, reinterpret_cast<AnyFunction*>(own.next), caller, {reinterpret_cast<long>(name)}};
}

/// Leaving is often a function's last act, and then its return address says nothing of whose section it is.
constinit thread_local const void* lastToEnter = nullptr;

Object lockOf(const void* section) { return {ObjectKind::Lock, reinterpret_cast<std::uintptr_t>(section)}; }

[[gnu::noinline]] void enter(const Call& call, const void* section) {
  lastToEnter = call.caller;
  if (crowdAt(section)++ == 0 || !recordsWaits) return void(call.run());
  Waiting waiting(call, lockOf(section));
  call.run();
  if (waiting.end()) waiting.report(lockOf(section));
}

void leave(const Call& call, const void* section) {
  if (--crowdAt(section) > 0 && recordsWaits) wire::send(wire::Wake{lockOf(section)});
  call.run();
}

}  // namespace

extern "C" {
[[gnu::visibility("default")]] void enterUnnamed() asm("GOMP_critical_start");
[[gnu::visibility("default")]] void leaveUnnamed() asm("GOMP_critical_end");
[[gnu::visibility("default")]] void enterNamed(const void* name) asm("GOMP_critical_name_start");
[[gnu::visibility("default")]] void leaveNamed(const void* name) asm("GOMP_critical_name_end");
}

void enterUnnamed() { enter(callOf<"GOMP_critical_start">(__builtin_return_address(0), nullptr), &crowds); }
void leaveUnnamed() { leave(callOf<"GOMP_critical_end">(lastToEnter, nullptr), &crowds); }
void enterNamed(const void* name) {
  enter(callOf<"GOMP_critical_name_start">(__builtin_return_address(0), name), name);
}
void leaveNamed(const void* name) { leave(callOf<"GOMP_critical_name_end">(lastToEnter, name), name); }

}  // namespace kernlane::preload
