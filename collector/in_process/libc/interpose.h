#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <type_traits>
#include <utility>

/// Standing in for functions of the C library. Nothing here may lock, allocate or have a destructor: it runs in signal
/// handlers and inside allocators, and a thread that is cancelled unwinds through it.
namespace kernlane::preload {

/// Each of those functions takes up to six integers or pointers, which are passed in the same registers whatever their
/// types. So this one signature hands any of their calls on unchanged.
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

/// The definition that the program would have called without us. It takes no lock, so allocators may get here.
AnyFunction* findNext(const char* name);

/// Where this library was loaded from.
const char* ownPath();

template <std::size_t Size>
struct Name {
  constexpr Name(const char (&literal)[Size]) { std::copy_n(literal, Size, text); }
  char text[Size]{};
};

/// The next definition is looked up as this library loads, or sooner if another library's constructor needs it.
template <Name Function>
class Next {
 public:
  static AnyFunction* get() {
    static_cast<void>(isFoundAtLoad_);  // Only a member that is used gets initialised.
    AnyFunction* known = address_.load(std::memory_order_relaxed);
    return known != nullptr ? known : find();
  }

 private:
  [[gnu::cold]] static AnyFunction* find() { return address_ = findNext(Function.text); }

  static inline constinit std::atomic<AnyFunction*> address_ = nullptr;
  static inline const bool isFoundAtLoad_ = find() != nullptr;
};

/// True while the process has a recorder that wants its waits.
inline constinit std::atomic<bool> recordsWaits = false;
inline bool isRecordingWaits() { return recordsWaits.load(std::memory_order_relaxed); }

#define KERNLANE_INTERPOSER(isWanted, name, handler, symbol)                                                        \
  extern "C" [[gnu::visibility("default")]] long interposed_##name(long, long, long, long, long, long) asm(symbol); \
  long interposed_##name(long a, long b, long c, long d, long e, long f) {                                          \
    AnyFunction* const next = Next<#name>::get();                                                                   \
    if (!(isWanted)) return next(a, b, c, d, e, f);                                                                 \
    return (handler)(Call{#name, next, __builtin_return_address(0), {a, b, c, d, e, f}});                           \
  }

/// Exports `name`, which glibc 2.17 must have. While `isWanted`, which may look at the arguments `a` to `f`, its calls
/// go to `handler(call)`.
#define INTERPOSE_IF(isWanted, name, handler) KERNLANE_INTERPOSER(isWanted, name, handler, #name)
#define INTERPOSE(name, handler) INTERPOSE_IF(isRecordingWaits(), name, handler)

/// The same for a function that came with a later `version` of glibc, which exports.map must list. It is exported as a
/// hidden version: only a program that was linked to that very version finds it, and dlsym and weak references do not.
#define INTERPOSE_SINCE(version, isWanted, name, handler)           \
  KERNLANE_INTERPOSER(isWanted, name, handler, "interposed_" #name) \
  asm(".symver interposed_" #name ", " #name "@GLIBC_" version);
/// The functions of libpthread got a second version when glibc 2.34 took them in.
#define INTERPOSE_THREADS_SINCE(version, isWanted, name, handler) \
  INTERPOSE_SINCE(version, isWanted, name, handler) asm(".symver interposed_" #name ", " #name "@GLIBC_2.34");

}  // namespace kernlane::preload
