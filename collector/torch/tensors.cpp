#include <dlfcn.h>

#include <array>

#include "collector/inject/capture.h"
#include "collector/inject/sites.h"
#include "collector/torch/watch.h"
#include "collector/wire/channel.h"

namespace kernlane::torch {
namespace {

/// Enough for the weights and the optimiser's state. What comes after those is gone again within a step.
constexpr int kMostMadeOutsideCapture = 10'000;
constinit std::atomic<int> madeOutsideCapture = 0;

/// The tensors that the recorder knows of, so that it hears of their end. It may hear of a few others' too.
class Known {
 public:
  void add(std::uint64_t address) {
    if (std::uint64_t none = 0; !placeOf(address).compare_exchange_strong(none, address)) placeOf(address) = kSeveral;
  }

  bool remove(std::uint64_t address) {
    std::uint64_t held = address;
    return placeOf(address).compare_exchange_strong(held, 0) || held == kSeveral;
  }

 private:
  static constexpr int kBits = 16;
  static constexpr std::uint64_t kSeveral = 1;

  std::atomic<std::uint64_t>& placeOf(std::uint64_t address) {
    return places_[address * 0x9e3779b97f4a7c15U >> (64 - kBits)];
  }

  std::array<std::atomic<std::uint64_t>, 1 << kBits> places_{};
};
constinit Known known;

/// The first ones outside a capture window too, since what is made there, such as weights, is live within it.
void report(wire::TensorChange change) {
  change.isCaptured = inject::isCapturing() ? 1 : 0;
  if (change.bytes > 0) {
    if (change.isCaptured == 0 && change.address != 0 && madeOutsideCapture >= kMostMadeOutsideCapture) return;
    if (change.isCaptured == 0) ++madeOutsideCapture;
    if (change.address != 0) known.add(change.address);
    change.site = inject::currentSite(inject::NativeFrames::WithoutPython);
  } else if (!known.remove(change.address) && change.isCaptured == 0) {
    return;
  }
  wire::send(change);
}

}  // namespace

void watchTensors() {
  void* watch = inject::wantsExtra("tensors") ? dlsym(RTLD_DEFAULT, "kernlaneWatchTensors") : nullptr;
  if (watch != nullptr) reinterpret_cast<void (*)(void (*)(wire::TensorChange))>(watch)(report);
}

}  // namespace kernlane::torch
