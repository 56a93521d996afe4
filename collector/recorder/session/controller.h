#pragma once

#include "collector/recorder/session/control_socket.h"
#include "collector/recorder/session/supervisor.h"
#include "collector/recorder/trace/frame_store.h"

namespace kernlane::control {

/// Pauses, resumes and saves a running recording, when the user asks or a trigger does.
class Controller {
 public:
  Controller(const recorder::RecordOptions& options, recorder::Recording& recording, recorder::FrameStore& store,
             recorder::Supervisor& supervisor, int programPid);

  /// Call often. It never waits.
  void attend(Time now);
  /// Answers those who still wait.
  void finish();

 private:
  struct Task {
    Request request;
    Time due = 0;
    std::string why;  ///< Of a trigger's.
  };

  void accept(Request request, Time now);
  void resume(Time now);
  void watchForStall(Time now);
  void watchForSlowStep(Time now);
  void trigger(std::string why, Time now);
  void startSaving(Task& task);
  std::filesystem::path nextCopyName() const;
  void conclude(const std::string& failure);

  const recorder::RecordOptions& options_;
  recorder::Recording& recording_;
  recorder::FrameStore& store_;
  recorder::Supervisor& supervisor_;
  int programPid_;
  Server server_;
  std::deque<Task> tasks_;
  Time attendedAt_ = wire::now();
  std::int64_t gpuOperations_ = 0;
  Time lastProgress_ = kTimeLimit;  ///< That, once the stall has been saved.
  std::future<std::string> stepCheck_;
  Time stepCheckBegan_ = attendedAt_;
  Time nextStepCheck_ = 0;
  int triggered_ = 0;
};

}  // namespace kernlane::control
