// A double of libcupti 12.9, so that the real injected library runs where there is no GPU. As the real one does, it
// writes records straight into the buffers that it is given, and holds a buffer back while a record is unfinished.
#include "tests/programs/fake_cupti.h"

#include <cupti.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <mutex>
#include <set>
#include <sstream>
#include <string>
#include <utility>

namespace {

struct State {
  std::recursive_mutex mutex;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  CUpti_CallbackFunc callback = nullptr;
  void* userData = nullptr;
  std::set<CUpti_ActivityKind> kinds;
  std::set<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>> watched;
  std::uint8_t* buffer = nullptr;
  std::size_t size = 0;
  std::size_t used = 0;
  bool hasUnfinished = false;
  std::uint32_t correlation = 0;
  std::size_t dropped = 0;
};

State& state = *new State;

void handOver() {
  if (state.buffer != nullptr)
    state.complete(nullptr, 0, std::exchange(state.buffer, nullptr), state.size, std::exchange(state.used, 0));
}

unsigned long settingOr(const char* variable, unsigned long usual) {
  return std::getenv(variable) != nullptr ? std::stoul(std::getenv(variable)) : usual;
}

/// Later releases append fields to a kernel's record.
std::size_t recordSize() {
  static const std::size_t kKernelBytes = settingOr("KERNEL_RECORD_BYTES", sizeof(CUpti_ActivityKernel9));
  return kKernelBytes;
}

template <class Record>
void write(CUpti_ActivityKind kind, Record record) {
  if (state.used + recordSize() > state.size) handOver();
  if (std::size_t most = 0; state.buffer == nullptr) state.request(&state.buffer, &state.size, &most);
  auto* place = new (state.buffer + state.used) Record(record);
  __atomic_store_n(reinterpret_cast<std::uint32_t*>(place), kind, __ATOMIC_RELEASE);
  state.used += recordSize();
}

/// With a callback before and after `body`. One that is made within another has its id.
template <class Body>
void call(CUpti_CallbackDomain domain, CUpti_CallbackId id, Body body, const void* parameters = nullptr) {
  CUresult result = CUDA_SUCCESS;
  if (domain == CUPTI_CB_DOMAIN_RUNTIME_API) ++state.correlation;
  CUpti_CallbackData data{.callbackSite = CUPTI_API_ENTER,
                          .functionName = "",
                          .functionParams = parameters,
                          .functionReturnValue = &result,
                          .correlationId = state.correlation};
  if (state.watched.contains({domain, id})) state.callback(state.userData, domain, id, &data);
  body();
  data.callbackSite = CUPTI_API_EXIT;
  if (state.watched.contains({domain, id})) state.callback(state.userData, domain, id, &data);
}

void tellOf(CUpti_CallbackId id, void* resource) {
  const CUpti_ResourceData data{.resourceDescriptor = resource};
  if (state.watched.contains({CUPTI_CB_DOMAIN_RESOURCE, id}))
    state.callback(state.userData, CUPTI_CB_DOMAIN_RESOURCE, id, &data);
}

}  // namespace

void fake::launch(const char* kernel, bool hangs) {
  const std::scoped_lock lock(state.mutex);
  call(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000, [] {});
  if (!state.kinds.contains(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)) return;
  const std::uint64_t start = hangs ? 0 : fake::now();
  write(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUpti_ActivityKernel9{.registersPerThread = 16,
                                                                     .start = start,
                                                                     .end = hangs ? 0 : start + 10,
                                                                     .streamId = 7,
                                                                     .gridX = 4,
                                                                     .gridY = 1,
                                                                     .gridZ = 1,
                                                                     .blockX = 64,
                                                                     .blockY = 1,
                                                                     .blockZ = 1,
                                                                     .correlationId = state.correlation,
                                                                     .name = kernel});
  state.hasUnfinished |= hangs;
}

/// For Python's ctypes. With the runtime's name, its frame is not taken for the user's.
void launchByName(const char* kernel) asm("cudaLaunchByName");
void launchByName(const char* kernel) {
  static const std::string kName = kernel;
  fake::launch(kName.c_str());
}

void fake::synchronise(bool hangs) {
  std::unique_lock lock(state.mutex);
  call(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaStreamSynchronize_v3020, [&] {
    const cuStreamSynchronize_params parameters{};
    const auto wait = [&] {
      if (!hangs) return;
      lock.unlock();
      sleep(1000);
    };
    call(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize, wait, &parameters);
  });
}

void fake::getDevice() {
  const std::scoped_lock lock(state.mutex);
  call(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaGetDevice_v3020, [] {});
}

void fake::createContext() { tellOf(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, nullptr); }

void fake::loadModule(const char* cubin) {
  const std::string bytes = (std::ostringstream() << std::ifstream(cubin).rdbuf()).str();
  CUpti_ModuleResourceData module{.cubinSize = bytes.size(), .pCubin = bytes.data()};
  tellOf(CUPTI_CBID_RESOURCE_MODULE_LOADED, &module);
}

bool fake::callsBackOnLaunches() {
  const std::scoped_lock lock(state.mutex);
  return state.watched.contains({CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000});
}

void fake::dropRecords(std::size_t count) { state.dropped = count; }

void fake::callProfilerApi(bool start) {
  const std::scoped_lock lock(state.mutex);
  call(CUPTI_CB_DOMAIN_DRIVER_API,
       start ? CUPTI_DRIVER_TRACE_CBID_cuProfilerStart : CUPTI_DRIVER_TRACE_CBID_cuProfilerStop, [] {});
}

extern "C" void startProfiler() { fake::callProfilerApi(true); }

void fake::takeOver() {
  const std::scoped_lock lock(state.mutex);
  handOver();
  state.kinds.clear();
}

std::uint64_t fake::now() {
  static const auto kClock = static_cast<clockid_t>(settingOr("CUPTI_CLOCK", CLOCK_REALTIME));
  timespec time{};
  clock_gettime(kClock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

CUptiResult cuptiGetTimestamp(std::uint64_t* time) {
  *time = fake::now();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetVersion(std::uint32_t* version) {
  *version = settingOr("CUPTI_VERSION", 28);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback, void* userData) {
  if (state.callback != nullptr || std::getenv("CUPTI_IS_TAKEN") != nullptr)
    return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  state.callback = callback;
  state.userData = userData;
  if (subscriber != nullptr) *subscriber = reinterpret_cast<CUpti_SubscriberHandle>(&state);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  state.request = request;
  state.complete = complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  const std::scoped_lock lock(state.mutex);
  state.kinds.insert(kind);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  const std::scoped_lock lock(state.mutex);
  state.kinds.erase(kind);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(std::uint32_t on, CUpti_SubscriberHandle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
  const std::scoped_lock lock(state.mutex);
  on != 0 ? void(state.watched.emplace(domain, id)) : void(state.watched.erase({domain, id}));
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(std::uint32_t forced) {
  const std::scoped_lock lock(state.mutex);
  if (forced != 0 || !state.hasUnfinished) handOver();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t size, CUpti_Activity** record) {
  std::uint8_t* next = buffer;
  if (*record != nullptr) next = reinterpret_cast<std::uint8_t*>(*record) + recordSize();
  if (next >= buffer + size) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, std::uint32_t, std::size_t* dropped) {
  if (std::getenv("DROPS_ARE_UNKNOWN") != nullptr) return CUPTI_ERROR_UNKNOWN;
  *dropped = std::exchange(state.dropped, 0);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, std::uint32_t id, const char** name) {
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API && id == CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize) {
    *name = "cuStreamSynchronize";
    return CUPTI_SUCCESS;
  }
  *name = id == CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000        ? "cudaLaunchKernel_v7000"
          : id == CUPTI_RUNTIME_TRACE_CBID_cudaStreamSynchronize_v3020 ? "cudaStreamSynchronize_v3020"
          : id == CUPTI_RUNTIME_TRACE_CBID_cudaGetDevice_v3020         ? "cudaGetDevice_v3020"
                                                                       : nullptr;
  return domain == CUPTI_CB_DOMAIN_RUNTIME_API && *name != nullptr ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetStreamIdEx(CUcontext, CUstream, std::uint8_t, std::uint32_t* number) {
  *number = 7;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult, const char** text) {
  *text = "refused by the double";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute, std::size_t*, void*) { return CUPTI_SUCCESS; }
CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType) { return CUPTI_SUCCESS; }
CUptiResult cuptiGetDeviceId(CUcontext, std::uint32_t* device) {
  *device = 0;
  return CUPTI_SUCCESS;
}
