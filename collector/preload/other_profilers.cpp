// CUPTI serves one tool. When another in the program is turned away because we came first, the user should hear why.
#include <cupti_result.h>

#include "collector/preload/interpose.h"
#include "collector/wire/channel.h"

using Subscribe = CUptiResult(void*, void*, void*);

extern "C" [[gnu::visibility("default")]] CUptiResult cuptiSubscribe(void* subscriber, void* callback, void* data) {
  auto* subscribe =
      reinterpret_cast<Subscribe*>(kernlane::preload::findNextFor(__builtin_return_address(0), "cuptiSubscribe"));
  const CUptiResult result = subscribe != nullptr && subscribe != cuptiSubscribe ? subscribe(subscriber, callback, data)
                                                                                 : CUPTI_ERROR_NOT_INITIALIZED;
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
    kernlane::wire::send(
        kernlane::wire::Warning(),
        "Another profiler in the program, such as torch.profiler, asked for CUPTI, which serves one tool at a time: "
        "its trace "
        "has no GPU work. Turn it off to record with Kernlane, or run without Kernlane and open its JSON here.");
  }
  return result;
}
