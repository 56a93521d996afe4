// Uses the driver API alone: 25 launches of one kernel and one copy, in a named stream.
#include <cuda.h>
#include <nvtx3/nvToolsExtCuda.h>

#include <cstdio>

namespace {

constexpr const char* kFill = R"(
.version 7.0
.target sm_52
.address_size 64
.visible .entry fill(.param .u64 target) {
  .reg .u64 %address;
  ld.param.u64 %address, [target];
  st.global.u32 [%address], 42;
  ret;
})";

}  // namespace

int main() {
  CUdevice device = 0;
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUfunction fill = nullptr;
  CUstream stream = nullptr;
  CUdeviceptr target = 0;
  cuInit(0);
  cuDeviceGet(&device, 0);
  cuDevicePrimaryCtxRetain(&context, device);
  cuCtxSetCurrent(context);
  cuModuleLoadData(&module, kFill);
  cuModuleGetFunction(&fill, module, "fill");
  cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
  nvtxNameCuStreamA(stream, "filler");
  nvtxNameOsThreadA(0, "driver");
  cuMemAlloc(&target, sizeof(int));
  void* arguments[] = {&target};
  for (int i = 0; i < 25; ++i) cuLaunchKernel(fill, 1, 1, 1, 32, 1, 1, 0, stream, arguments, nullptr);
  cuStreamSynchronize(stream);
  int value = 0;
  cuMemcpyDtoH(&value, target, sizeof value);
  std::printf("%d\n", value);
  return value == 42 ? 0 : 1;
}
