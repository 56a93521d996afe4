#include <dlfcn.h>

#include "collector/inject/capture.h"
#include "collector/inject/sites.h"
#include "collector/torch/watch.h"
#include "collector/wire/channel.h"

namespace kernlane::torch {
namespace {

/// Enough for the weights and the optimiser's state. What comes after those is gone again within a step.
constexpr int kMostSitesOutsideCapture = 10'000;
constinit std::atomic<int> sitesOutsideCapture = 0;

/// Outside a capture window too, since what is made there, such as weights, is live within it.
void report(wire::TensorChange change) {
  change.isCaptured = inject::isCapturing() ? 1 : 0;
  if (change.bytes > 0 && (change.isCaptured != 0 || sitesOutsideCapture < kMostSitesOutsideCapture)) {
    change.site = inject::currentSite(inject::NativeFrames::WithoutPython);
    if (change.isCaptured == 0) ++sitesOutsideCapture;
  }
  wire::send(change);
}

}  // namespace

void watchTensors() {
  void* watch = inject::wantsExtra("tensors") ? dlsym(RTLD_DEFAULT, "kernlaneWatchTensors") : nullptr;
  if (watch != nullptr) reinterpret_cast<void (*)(void (*)(wire::TensorChange))>(watch)(report);
}

}  // namespace kernlane::torch
