#include "model/analysis/call_roles.h"

#include <algorithm>
#include <initializer_list>

namespace kernlane {

Role roleOf(std::string_view call) {
  const auto has = [&](std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(parts, [&](std::string_view part) { return call.find(part) != std::string_view::npos; });
  };
  if (has({"Launch", "Memset"})) return Role::Launch;
  if (has({"Memcpy"})) return has({"Async"}) ? Role::AsyncCopy : Role::BlockingCopy;
  if (has({"StreamSynchronize"})) return Role::StreamWait;
  if (has({"EventSynchronize"})) return Role::EventWait;
  if (has({"Synchronize"})) return Role::DeviceWait;
  if (has({"cuInit", "CtxCreate", "PrimaryCtxRetain", "InitDevice"})) return Role::StartUp;
  if (has({"ModuleLoad", "LibraryLoad", "cuLink"})) return Role::ModuleLoad;
  if (has({"Async"})) return Role::OtherCall;  // allocation from a pool neither waits nor costs much
  if (has({"Free", "HostUnregister"})) return Role::Free;
  if (has({"Malloc", "Alloc", "HostRegister", "MemCreate"})) return Role::Allocate;
  return Role::OtherCall;
}

}  // namespace kernlane
