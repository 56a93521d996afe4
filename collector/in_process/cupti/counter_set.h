#pragma once

#include <cupti_profiler_host.h>
#include <dlfcn.h>

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "collector/in_process/cupti/cupti_library.h"

/// What CUPTI's ways of reading hardware counters share. All of it throws a sentence for the user if CUPTI refuses.
namespace kernlane::inject {

/// Every function of these APIs takes one struct that begins with its own size.
template <class Parameters>
CUptiResult callProfiler(const char* function, Parameters& parameters, std::size_t size) {
  static_assert(std::is_standard_layout_v<Parameters>);
  std::memcpy(&parameters, &size, sizeof size);  // the field's name differs between the APIs
  const auto found = reinterpret_cast<CUptiResult (*)(Parameters*)>(dlsym(cupti.library, function));
  return found != nullptr ? found(&parameters) : CUPTI_ERROR_NOT_SUPPORTED;
}

void checkProfiler(CUptiResult result, const char* function);

/// Calls `function` with a struct of the given fields, and yields that struct as CUPTI left it.
#define KERNLANE_CALL_WITH(function, Type, size, ...)                    \
  [&] {                                                                  \
    Type parameters{__VA_ARGS__};                                        \
    checkProfiler(callProfiler(#function, parameters, size), #function); \
    return parameters;                                                   \
  }()
#define KERNLANE_CALL(function, type, ...) \
  KERNLANE_CALL_WITH(function, type##_Params, type##_Params_STRUCT_SIZE, __VA_ARGS__)

/// Comes before any other call. Returns the name of the device's chip, such as GH100.
std::string startProfiler(std::size_t device);

std::size_t deviceOf(CUcontext context);

/// Named counters: how to set a chip up for them, and how to get their values from what it gives back.
class CounterSet {
 public:
  /// `counters` are separated by commas. Those that begin with '?' are left out if this GPU lacks them.
  /// `available` is CUPTI's image of the counters that may be read.
  CounterSet(CUpti_ProfilerType type, const std::string& chip, std::span<const std::uint8_t> available,
             const std::string& counters);
  CounterSet(const CounterSet&) = delete;

  std::span<const char*> names() { return namePointers_; }
  /// CUPTI keeps a pointer to this.
  std::span<const std::uint8_t> configuration() const { return configuration_; }

  /// The values of one range or sample in `data`, in the order of `names`.
  std::vector<double> evaluate(std::span<const std::uint8_t> data, std::size_t index);

 private:
  std::vector<std::string> names_;
  std::vector<const char*> namePointers_;
  CUpti_Profiler_Host_Object* host_ = nullptr;
  std::vector<std::uint8_t> configuration_;
};

}  // namespace kernlane::inject
