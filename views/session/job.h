#pragma once

#include <QCoreApplication>
#include <functional>
#include <stop_token>

namespace kernlane {

/// Work done off the GUI thread, of which only the newest counts: starting again, or destroying this, abandons what
/// is under way without waiting for it. The work must therefore own all that it uses.
class Job {
 public:
  using OnFailure = std::function<void(const QString& message)>;

  Job() = default;
  Job(const Job&) = delete;
  ~Job() { cancel(); }

  /// `work(stop)` runs on a worker; `done(result)` or `failed(message)` follows on the GUI thread.
  template <class Work, class Done>
  void start(Work work, Done done, OnFailure failed = {}) {
    run(
        [work = std::move(work), done = std::move(done)](const std::stop_token& stop) {
          deliver(stop, [done, result = work(stop)]() mutable { done(std::move(result)); });
        },
        std::move(failed));
  }

  void cancel() { stop_.request_stop(); }

  /// From within the work: has the GUI thread call `news`, unless the job is abandoned first.
  static void deliver(const std::stop_token& stop, std::function<void()> news);

  /// Whether no job is running, and no result is on its way.
  static bool allDone();
  static void waitForAll();

 private:
  void run(std::function<void(const std::stop_token&)> work, OnFailure failed);

  std::stop_source stop_;
};

}  // namespace kernlane
