#include "views/session/job.h"

#include <QThreadPool>
#include <atomic>

#include "model/trace/progress.h"
#include "views/text.h"

namespace kernlane {
namespace {

std::atomic<int> unfinished = 0;

QThreadPool& pool() {
  // Jobs wait for each other's results and for growing files, so the number of cores is too few.
  static QThreadPool threads;
  threads.setMaxThreadCount(64);
  return threads;
}

}  // namespace

void Job::run(std::function<void(const std::stop_token&)> work, OnFailure failed) {
  cancel();
  stop_ = {};
  ++unfinished;
  pool().start([work = std::move(work), failed = std::move(failed), stop = stop_.get_token()] {
    try {
      work(stop);
    } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): nobody waits for the result
    } catch (const std::exception& error) {
      const bool isMemory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
      if (failed)
        deliver(stop, [failed, message = shown(isMemory ? "There is not enough memory for this." : error.what())] {
          failed(message);
        });
    }
    --unfinished;
  });
}

void Job::deliver(const std::stop_token& stop, std::function<void()> news) {
  ++unfinished;
  QMetaObject::invokeMethod(
      QCoreApplication::instance(),
      [stop, news = std::move(news)] {
        if (!stop.stop_requested()) news();
        --unfinished;
      },
      Qt::QueuedConnection);
}

bool Job::allDone() { return unfinished == 0; }

void Job::waitForAll() { pool().waitForDone(); }

}  // namespace kernlane
