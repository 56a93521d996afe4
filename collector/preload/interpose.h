#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <type_traits>

/// Standing in for functions of the C library. Nothing here may lock, allocate or have a destructor: it runs in signal
/// handlers and inside allocators, and a thread that is cancelled unwinds through it.
namespace kernlane::preload {

/// Each of those functions takes up to six integers or pointers, which x86-64 passes in the same registers whatever
/// their types. So this one signature hands any of their calls on unchanged.
using AnyFunction = long(long, long, long, long, long, long);

struct Call {
  const char* name;
  AnyFunction* next;
  const void* caller;
  std::array<long, 6> arguments;

  long run() const { return next(arguments[0], arguments[1], arguments[2], arguments[3], arguments[4], arguments[5]); }

  template <class Type>
  Type at(std::size_t position) const {
    if constexpr (std::is_pointer_v<Type>) {
      return reinterpret_cast<Type>(arguments[position]);
    } else {
      return static_cast<Type>(arguments[position]);
    }
  }
};

/// The definition that the program would have called without us.
AnyFunction* findNext(const char* name);

/// The same for a function of a library that Python may have loaded privately. Null if there is none.
void* findNextFor(const void* caller, const char* name);

template <std::size_t Size>
struct Name {
  constexpr Name(const char (&literal)[Size]) { std::copy_n(literal, Size, text); }
  char text[Size]{};
};

/// It is found as the library loads, since a signal handler could not; or sooner, for another library's constructor.
template <Name Function>
class Next {
 public:
  static AnyFunction* get() {
    AnyFunction* known = address_.load(std::memory_order_relaxed);
    return known != nullptr ? known : (static_cast<void>(isFound_), find());
  }

 private:
  static AnyFunction* find() { return address_ = findNext(Function.text); }

  static inline constinit std::atomic<AnyFunction*> address_ = nullptr;
  static inline const bool isFound_ = find() != nullptr;
};

/// False until the process has a recorder that wants them.
extern constinit std::atomic<bool> recordsWaits;

}  // namespace kernlane::preload

/// Exports `name`. While `isWanted`, which may look at the arguments `a` to `f`, its calls go to `handler(call)`.
#define INTERPOSE_IF(isWanted, name, handler)                                                                      \
  extern "C" [[gnu::visibility("default")]] long interposed_##name(long, long, long, long, long, long) asm(#name); \
  long interposed_##name(long a, long b, long c, long d, long e, long f) {                                         \
    AnyFunction* const next = Next<#name>::get();                                                                  \
    if (!(isWanted)) return next(a, b, c, d, e, f);                                                                \
    return (handler)(Call{#name, next, __builtin_return_address(0), {a, b, c, d, e, f}});                          \
  }

#define INTERPOSE(name, handler) INTERPOSE_IF(recordsWaits.load(std::memory_order_relaxed), name, handler)
