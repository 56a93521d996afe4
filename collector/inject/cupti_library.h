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
  X(cuptiSetThreadIdType) X(cuptiSubscribe)

// Null where this CUPTI is too old, or too new, to have them.
#define KERNLANE_OPTIONAL_CUPTI_FUNCTIONS(X) \
  X(cuptiActivityConfigureUnifiedMemoryCounter) X(cuptiActivityEnableDriverApi) X(cuptiActivityEnableRuntimeApi) \
  X(cuptiGetGraphNodeId)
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

/// Usable once `loadCupti` has succeeded.
extern Cupti cupti;

/// Whether CUPTI is tracing this very process. In a forked child its threads are gone, and calls into it hang.
bool cuptiIsRunning();
void setCuptiRunning(bool running);

}  // namespace kernlane::inject
