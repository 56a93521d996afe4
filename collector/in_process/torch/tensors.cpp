#include <array>

#include "collector/in_process/base/channel.h"
#include "collector/in_process/base/settings.h"
#include "collector/in_process/cupti/capture.h"
#include "collector/in_process/stacks/sites.h"
#include "collector/in_process/torch/watch.h"

namespace kernlane::torch {
namespace {

/// Enough for the weights and the optimiser's state. What comes after those is gone again within a step.
constexpr int kMaxMadeOutsideCapture = 10'000;
constinit std::atomic<int> madeOutsideCapture = 0;

/// The tensors that the recorder knows of, so that it hears of their end. It may hear of a few others' too.
class Known {
 public:
  void add(std::uint64_t address) {
    if (std::uint64_t none = 0; !slotOf(address).compare_exchange_strong(none, address)) slotOf(address) = kSeveral;
  }

  bool remove(std::uint64_t address) {
    std::uint64_t held = address;
    return slotOf(address).compare_exchange_strong(held, 0) || held == kSeveral;
  }

 private:
  static constexpr int kBits = 16;
  static constexpr std::uint64_t kSeveral = 1;

  std::atomic<std::uint64_t>& slotOf(std::uint64_t address) {
    return slots_[address * wire::kGoldenRatio >> (64 - kBits)];
  }

  std::array<std::atomic<std::uint64_t>, 1 << kBits> slots_{};
};
constinit Known known;
constinit std::atomic<bool> watchesTensors = false;

}  // namespace

/// The first ones outside a capture window too, since what is made there, such as weights, is live within it.
void reportTensorChange(wire::TensorChange change) {
  if (!watchesTensors) return;
  change.isCaptured = inject::isCapturing() ? 1 : 0;
  if (change.bytes > 0) {
    if (change.isCaptured == 0 && change.address != 0 && madeOutsideCapture >= kMaxMadeOutsideCapture) return;
    if (change.isCaptured == 0) ++madeOutsideCapture;
    if (change.address != 0) known.add(change.address);
    change.site = inject::currentSite(inject::NativeFrames::WithoutPython);
  } else if (!known.remove(change.address) && change.isCaptured == 0) {
    return;
  }
  wire::send(change);
}

void watchTensors() { watchesTensors = wire::wantsExtra("tensors"); }

}  // namespace kernlane::torch
