#pragma once

#include <memory>
#include <mutex>
#include <stop_token>
#include <typeindex>

#include "model/analysis/scope.h"
#include "model/analysis/workload.h"
#include "model/trace/progress.h"

namespace kernlane {

/// One trace, one scope, and what has been worked out about them so far. Reports and panels share its results.
class Analysis {
 public:
  explicit Analysis(TracePtr trace, Scope scope = {}, std::stop_token stop = {})
      : trace_(std::move(trace)), scope_(std::move(scope)), stop_(std::move(stop)) {}

  const Trace& trace() const { return *trace_; }
  const TracePtr& sharedTrace() const { return trace_; }
  const Scope& scope() const { return scope_; }
  /// The scope's range within the trace's own.
  TimeRange window() const { return scope_.range.clippedTo(trace_->span); }
  void stopIfAsked() const { kernlane::stopIfAsked(stop_); }

  const Workload& workload() const {
    return memo<Workload>([this] { return std::make_shared<Workload>(*trace_, scope_.range); });
  }

  /// A `Result(*this)`, made when it is first asked for. Safe from any thread.
  template <class Result>
  const Result& get() const {
    return memo<Result>([this] { return std::make_shared<Result>(*this); });
  }

 private:
  template <class Result, class Make>
  const Result& memo(Make make) const {
    std::unique_lock listLock(mutex_);
    Slot& slot = results_[typeid(Result)];
    listLock.unlock();
    // Each result has its own lock, so that the threads that are making one can ask for others.
    const std::scoped_lock lock(slot.mutex);
    if (!slot.result) {
      stopIfAsked();
      slot.result = make();
    }
    return *static_cast<const Result*>(slot.result.get());
  }

  struct Slot {
    std::mutex mutex;
    std::shared_ptr<const void> result;
  };

  TracePtr trace_;
  Scope scope_;
  std::stop_token stop_;
  mutable std::mutex mutex_;
  mutable std::map<std::type_index, Slot> results_;
};

}  // namespace kernlane
