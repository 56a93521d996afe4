#include "model/analysis/threads/pieces.h"

namespace kernlane {

ActivityName nameOf(Activity activity) {
  switch (activity) {
    case Activity::OwnWork: return {"cpu", "Own CPU work"};
    case Activity::OutsideCuda: return {"outside_cuda", "Outside CUDA"};
    case Activity::Blocked: return {"blocked", "Blocked"};
    case Activity::Launching: return {"launching", "Launching"};
    case Activity::Copying: return {"copying", "Copying"};
    case Activity::Allocating: return {"allocating", "Allocating"};
    case Activity::WaitingForGpu: return {"waiting_gpu", "Waiting for GPU"};
    case Activity::WaitingForThread: return {"waiting_thread", "Waiting for thread"};
    case Activity::OtherCuda: return {"other_cuda", "Other CUDA"};
    case Activity::Overhead: return {"overhead", "Profiler"};
  }
  return {};
}

}  // namespace kernlane
