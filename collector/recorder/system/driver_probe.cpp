#include "collector/recorder/system/driver_probe.h"

#include <cuda.h>
#include <dlfcn.h>
#include <fmt/format.h>

namespace kernlane::recorder {
namespace {

void* driver() {
  static void* library = dlopen("libcuda.so.1", RTLD_LAZY);
  return library;
}

template <class Function, class... Arguments>
CUresult call(const char* name, Arguments... arguments) {
  auto* function = reinterpret_cast<Function*>(dlsym(driver(), name));
  return function != nullptr ? function(arguments...) : CUDA_ERROR_NOT_FOUND;
}

#define KERNLANE_DRIVER(name, ...) call<decltype(name)>(#name, __VA_ARGS__)

constexpr const char* kEmptyKernel =
    ".version 6.0\n.target sm_50\n.address_size 64\n.visible .entry probe() { ret; }\n";

}  // namespace

std::optional<DriverFacts> askDriver() {
  if (driver() == nullptr) return std::nullopt;
  int version = 0;
  KERNLANE_DRIVER(cuDriverGetVersion, &version);
  DriverFacts facts{fmt::format("{}.{}", version / 1000, version % 1000 / 10)};
  if (const CUresult result = KERNLANE_DRIVER(cuInit, 0); result != CUDA_SUCCESS) {
    const char* text = nullptr;
    KERNLANE_DRIVER(cuGetErrorString, result, &text);
    facts.failure = text != nullptr ? text : fmt::format("error {}", static_cast<int>(result));
  }
  int count = 0;
  KERNLANE_DRIVER(cuDeviceGetCount, &count);
  for (CUdevice device = 0; device < count; ++device) {
    char name[256] = {};
    KERNLANE_DRIVER(cuDeviceGetName, name, static_cast<int>(sizeof name), device);
    facts.gpus.emplace_back(name);
  }
  return facts;
}

bool launchOneKernel() {
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  return driver() != nullptr && KERNLANE_DRIVER(cuInit, 0) == CUDA_SUCCESS &&
         KERNLANE_DRIVER(cuDevicePrimaryCtxRetain, &context, 0) == CUDA_SUCCESS &&
         KERNLANE_DRIVER(cuCtxSetCurrent, context) == CUDA_SUCCESS &&
         KERNLANE_DRIVER(cuModuleLoadData, &module, kEmptyKernel) == CUDA_SUCCESS &&
         KERNLANE_DRIVER(cuModuleGetFunction, &kernel, module, "probe") == CUDA_SUCCESS &&
         KERNLANE_DRIVER(cuLaunchKernel, kernel, 1, 1, 1, 32, 1, 1, 0, nullptr, nullptr, nullptr) == CUDA_SUCCESS &&
         KERNLANE_DRIVER(cuStreamSynchronize, nullptr) == CUDA_SUCCESS;
}

}  // namespace kernlane::recorder
