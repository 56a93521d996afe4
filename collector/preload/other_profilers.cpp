// CUPTI serves one tool. When another in the program is turned away because we came first, the user should hear why.
#include <cupti_result.h>
#include <dlfcn.h>

#include "collector/wire/channel.h"

namespace {

using Subscribe = CUptiResult(void*, void*, void*);

/// Python loads its modules' libraries privately, where RTLD_NEXT does not look.
Subscribe* realSubscribe(const void* caller) {
  if (void* next = dlsym(RTLD_NEXT, "cuptiSubscribe")) return reinterpret_cast<Subscribe*>(next);
  Dl_info library{};
  void* scope = dladdr(caller, &library) != 0 ? dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  return scope != nullptr ? reinterpret_cast<Subscribe*>(dlsym(scope, "cuptiSubscribe")) : nullptr;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] CUptiResult cuptiSubscribe(void* subscriber, void* callback, void* data) {
  Subscribe* subscribe = realSubscribe(__builtin_return_address(0));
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
