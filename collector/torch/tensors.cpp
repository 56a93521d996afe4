#include <dlfcn.h>

#include "collector/inject/capture.h"
#include "collector/inject/sites.h"
#include "collector/torch/watch.h"
#include "collector/wire/channel.h"

namespace kernlane::torch {
namespace {

/// Outside a capture window too, since what is made there, such as weights, is live within it.
void report(wire::TensorChange change) {
  if (change.bytes > 0) change.site = inject::currentSite(inject::NativeFrames::WithoutPython);
  change.isCaptured = inject::isCapturing() ? 1 : 0;
  wire::send(change);
}

}  // namespace

void watchTensors() {
  void* watch = inject::wantsExtra("tensors") ? dlsym(RTLD_DEFAULT, "kernlaneWatchTensors") : nullptr;
  if (watch != nullptr) reinterpret_cast<void (*)(void (*)(wire::TensorChange))>(watch)(report);
}

}  // namespace kernlane::torch
