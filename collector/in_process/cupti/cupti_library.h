#pragma once

#include <cupti.h>

#include <string>

#include <atomic>
#include <cstdint>

namespace kernlane::inject {

// clang-format off
#define KERNLANE_CUPTI_FUNCTIONS(X) \
  X(cuptiActivityDisable) X(cuptiActivityEnable) X(cuptiActivityFlushAll) X(cuptiActivityGetNextRecord) \
  X(cuptiActivityGetNumDroppedRecords) X(cuptiActivityRegisterCallbacks) X(cuptiActivitySetAttribute) \
  X(cuptiEnableCallback) X(cuptiGetCallbackName) X(cuptiGetDeviceId) X(cuptiGetResultString) X(cuptiGetStreamIdEx) X(cuptiGetVersion) \
  X(cuptiGetTimestamp) X(cuptiSetThreadIdType) X(cuptiSubscribe)

// Null where this CUPTI is too old, or too new, to have them.
#define KERNLANE_OPTIONAL_CUPTI_FUNCTIONS(X) \
  X(cuptiActivityConfigureUnifiedMemoryCounter) X(cuptiGetGraphNodeId)
// clang-format on

/// libcupti, opened at run time: its symbols are versioned by major release, so no linked binary could serve both.
struct Cupti {
#define KERNLANE_DECLARE(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  KERNLANE_CUPTI_FUNCTIONS(KERNLANE_DECLARE)
  KERNLANE_OPTIONAL_CUPTI_FUNCTIONS(KERNLANE_DECLARE)
#undef KERNLANE_DECLARE

  std::uint32_t version = 0;
  void* library = nullptr;
  const char* describe(CUptiResult result) const;
};

/// Opens the copy that the program already has, else one beside its CUDA runtime or in the toolkit, else ours.
/// Tells the recorder which it was, or why there is none.
bool loadCupti();

/// Where that copy really lies, with a slash at the end.
std::string cuptiFolder();

/// Null if the driver that the program has loaded lacks it.
void* driverFunction(const char* name);

/// Usable once `loadCupti` has succeeded.
extern Cupti cupti;

constexpr CUpti_CallbackId kCallIdLimit = 2048;

/// Calls `visit(domain, id, name)` for each call of the runtime and the driver that this CUPTI knows.
template <class Visit>
void forEachCall(Visit visit) {
  for (const CUpti_CallbackDomain domain : {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_CB_DOMAIN_DRIVER_API}) {
    for (CUpti_CallbackId id = 1; id < kCallIdLimit; ++id) {
      const char* name = nullptr;
      if (cupti.cuptiGetCallbackName(domain, id, &name) == CUPTI_SUCCESS && name != nullptr) visit(domain, id, name);
    }
  }
}

/// Whether CUPTI is tracing this very process. In a forked child its threads are gone, and calls into it hang.
bool cuptiIsRunning();
void setCuptiRunning(bool running);

}  // namespace kernlane::inject
