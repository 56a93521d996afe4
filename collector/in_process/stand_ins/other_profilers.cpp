// CUPTI serves one tool. When another in the program is turned away because we came first, the user should hear why.

#include <cupti_result.h>

#include "collector/in_process/base/channel.h"
#include "collector/in_process/stand_ins/stand_ins.h"

namespace kernlane::preload {
namespace {

constinit std::atomic<void*> originalSubscribe = nullptr;

CUptiResult subscribe(void* subscriber, void* callback, void* data) {
  const CUptiResult result =
      reinterpret_cast<decltype(&subscribe)>(originalSubscribe.load())(subscriber, callback, data);
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
    wire::send(wire::Warning(),
               "Another profiler in the program, such as torch.profiler, asked for CUPTI, which serves one tool at a "
               "time: its trace has no GPU work. Turn it off to record with Kernlane, or run without Kernlane and open "
               "its JSON here.");
  }
  return result;
}

}  // namespace

void standInForCuptiSubscribe(const Binding& binding) {
  if (wire::isSameName(binding.name(), "cuptiSubscribe"))
    binding.redirect(reinterpret_cast<void*>(&subscribe), originalSubscribe);
}

}  // namespace kernlane::preload
