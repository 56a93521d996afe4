#include "model/records/call_roles.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

namespace kernlane {
namespace {

struct Listed {
  Role role;
  const char* names;  ///< Without the prefix that says whose call it is.
};

// Allocation from a pool neither waits nor costs much, so those calls are not here.
constexpr Listed kCalls[] = {
    {Role::Launch,
     "Launch LaunchKernel LaunchKernelEx LaunchKernelExC LaunchGrid LaunchGridAsync LaunchCooperativeKernel "
     "LaunchCooperativeKernelMultiDevice GraphLaunch GraphLaunchWithArguments ModuleLaunchKernel ExtLaunchKernel "
     "ExtModuleLaunchKernel "
     "ModuleLaunchCooperativeKernel"},
    {Role::Memset,
     "Memset MemsetAsync Memset2D Memset2DAsync Memset3D Memset3DAsync MemsetD8 MemsetD8Async MemsetD16 MemsetD16Async "
     "MemsetD32 MemsetD32Async MemsetD2D8 MemsetD2D8Async MemsetD2D16 MemsetD2D16Async MemsetD2D32 MemsetD2D32Async"},
    {Role::BlockingCopy,
     "Memcpy Memcpy2D Memcpy2DUnaligned Memcpy2DArrayToArray Memcpy2DFromArray Memcpy2DToArray Memcpy3D Memcpy3DPeer "
     "MemcpyArrayToArray MemcpyFromArray MemcpyToArray MemcpyFromSymbol MemcpyToSymbol MemcpyPeer MemcpyAtoA "
     "MemcpyAtoD MemcpyAtoH MemcpyDtoA MemcpyDtoD MemcpyDtoH MemcpyHtoA MemcpyHtoD MemcpyWithStream"},
    {Role::AsyncCopy,
     "MemcpyAsync Memcpy2DAsync Memcpy2DFromArrayAsync Memcpy2DToArrayAsync Memcpy3DAsync Memcpy3DBatchAsync "
     "Memcpy3DPeerAsync MemcpyBatchAsync MemcpyFromArrayAsync MemcpyToArrayAsync MemcpyFromSymbolAsync "
     "MemcpyToSymbolAsync MemcpyPeerAsync MemcpyAtoHAsync MemcpyDtoDAsync MemcpyDtoHAsync MemcpyHtoAAsync "
     "MemcpyHtoDAsync MemcpyWithAttributesAsync Memcpy3DWithAttributesAsync"},
    {Role::Prefetch, "MemPrefetchAsync MemPrefetchBatchAsync MemDiscardAndPrefetchBatchAsync"},
    {Role::Allocate,
     "Malloc Malloc3D Malloc3DArray MallocArray MallocHost MallocManaged MallocMipmappedArray MallocPitch HostAlloc "
     "HostMalloc HostRegister MemAlloc MemAllocHost MemAllocManaged MemAllocPitch MemHostAlloc MemHostRegister "
     "MemCreate MemMap MemSetAccess ArrayCreate Array3DCreate"},
    {Role::Free,
     "Free FreeArray FreeHost FreeMipmappedArray HostFree HostUnregister MemFree MemFreeHost MemHostUnregister "
     "ArrayDestroy"},
    {Role::Unmap, "MemUnmap MemRelease"},
    {Role::DeviceWait, "DeviceSynchronize ThreadSynchronize CtxSynchronize ExecutionCtxSynchronize"},
    {Role::StreamWait, "StreamSynchronize"},
    {Role::EventWait, "EventSynchronize"},
    {Role::Query, "StreamQuery EventQuery"},
    {Role::EventRecord, "EventRecord EventRecordWithFlags CtxRecordEvent GreenCtxRecordEvent ExecutionCtxRecordEvent"},
    {Role::StreamWaitEvent, "StreamWaitEvent CtxWaitEvent GreenCtxWaitEvent ExecutionCtxWaitEvent"},
    {Role::StreamWaitOutside, "StreamWaitValue32 StreamWaitValue64 WaitExternalSemaphoresAsync"},
    {Role::HostFunction, "LaunchHostFunc StreamAddCallback"},
    {Role::BeginCapture, "StreamBeginCapture StreamBeginCaptureToGraph"},
    {Role::ModuleLoad,
     "ModuleLoad ModuleLoadData ModuleLoadDataEx ModuleLoadFatBinary LibraryLoadData LibraryLoadFromFile FuncLoad "
     "LinkCreate LinkAddData LinkAddFile LinkComplete"},
    {Role::StartUp, "Init InitDevice CtxCreate DevicePrimaryCtxRetain"},
};

constexpr std::string_view kPrefixes[] = {"__cuda", "cuda", "cu64", "cu", "hip"};

/// The calls whose failure is an answer, besides the queries.
constexpr std::string_view kQuestions[] = {"GetLastError",
                                           "PeekAtLastError",
                                           "GetProcAddress",
                                           "GetExportTable",
                                           "GetDriverEntryPoint",
                                           "GetDriverEntryPointByVersion",
                                           "GetDevice",
                                           "GetDeviceCount",
                                           "CtxGetDevice",
                                           "CtxGetCurrent",
                                           "DeviceGetAttribute",
                                           "FuncGetAttribute",
                                           "FuncGetAttributes",
                                           "PointerGetAttribute",
                                           "PointerGetAttributes",
                                           "HostGetDevicePointer",
                                           "HostGetFlags",
                                           "MemHostGetDevicePointer",
                                           "MemHostGetFlags",
                                           "MemGetAddressRange",
                                           "MemRetainAllocationHandle",
                                           "ModuleGetFunction",
                                           "ModuleGetGlobal",
                                           "LibraryGetKernel",
                                           "LibraryGetGlobal",
                                           "KernelGetFunction",
                                           "GetSymbolAddress",
                                           "GraphExecUpdate",
                                           "DeviceEnablePeerAccess"};

std::string_view withoutPrefix(std::string_view call) {
  for (const std::string_view prefix : kPrefixes) {
    if (call.starts_with(prefix)) return call.substr(prefix.size());
  }
  return {};
}

}  // namespace

Role roleOf(std::string_view call) {
  static const auto roles = [] {
    std::unordered_map<std::string_view, Role> all;
    for (const auto& [role, names] : kCalls) {
      for (const auto name : std::views::split(std::string_view(names), ' '))
        all.emplace(std::string_view(name.begin(), name.end()), role);
    }
    return all;
  }();
  const auto found = roles.find(withoutPrefix(call));
  return found != roles.end() ? found->second : Role::OtherCall;
}

bool answersThroughResult(std::string_view call) {
  return roleOf(call) == Role::Query || std::ranges::count(kQuestions, withoutPrefix(call)) > 0;
}

}  // namespace kernlane
