#include "model/analysis/threads/pieces.h"

namespace kernlane {

ActivityName nameOf(Activity activity) {
  constexpr std::array<ActivityName, kActivityCount> kNames{{{"cpu", "Own CPU work"},
                                                             {"outside_cuda", "Outside CUDA"},
                                                             {"blocked", "Blocked"},
                                                             {"launching", "Launching"},
                                                             {"copying", "Copying"},
                                                             {"allocating", "Allocating"},
                                                             {"waiting_gpu", "Waiting for GPU"},
                                                             {"waiting_thread", "Waiting for thread"},
                                                             {"other_cuda", "Other CUDA"},
                                                             {"overhead", "Profiler"}}};
  return kNames[indexOf(activity)];
}

}  // namespace kernlane
