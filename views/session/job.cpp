#include "views/session/job.h"

#include <malloc.h>

#include <QCoreApplication>
#include <QDeadlineTimer>
#include <QEvent>
#include <atomic>
#include <deque>
#include <mutex>
#include <thread>

#include "model/trace/progress.h"
#include "views/text.h"

namespace kernlane {
namespace {

// Threads and locks here are the standard library's, since ThreadSanitizer cannot see into Qt's.

std::atomic<int> running = 0;

/// What a job frees stays in its own thread's heap, where no other thread can use it. After a job this long, that is
/// worth the pause of giving it back.
constexpr std::chrono::seconds kLongJob(1);

/// Carries results to the GUI thread, in order.
class Mailbox : public QObject {
 public:
  void post(std::function<void()> news) {
    const std::scoped_lock lock(mutex_);
    waiting_.push_back(std::move(news));
    QCoreApplication::postEvent(this, new QEvent(QEvent::User));
  }

  bool isEmpty() {
    const std::scoped_lock lock(mutex_);
    return waiting_.empty();
  }

 protected:
  void customEvent(QEvent* /*event*/) override {
    std::unique_lock lock(mutex_);
    const std::function<void()> news = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    news();
  }

 private:
  std::mutex mutex_;
  std::deque<std::function<void()>> waiting_;
};

/// First called on the GUI thread, which makes it that thread's.
Mailbox& mailbox() {
  static Mailbox instance;
  return instance;
}

void attempt(const std::function<void(const std::stop_token&)>& work, const Job::OnFailure& failed,
             const std::stop_token& stop) try {
  work(stop);
} catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): nobody waits for the result
} catch (const std::exception& error) {
  const bool isMemory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
  const QString message = shown(isMemory ? "There is not enough memory for this." : error.what());
  if (failed) Job::deliver(stop, [failed, message] { failed(message); });
}

}  // namespace

void Job::run(std::function<void(const std::stop_token&)> work, OnFailure failed) {
  cancel();
  stop_ = {};
  mailbox();
  ++running;
  // Jobs wait for each other's results and for growing files, so each has a thread of its own.
  std::thread([work = std::move(work), failed = std::move(failed), stop = stop_.get_token()]() mutable {
    const QDeadlineTimer becomesLong(kLongJob);
    attempt(std::exchange(work, {}), std::exchange(failed, {}), stop);
    if (becomesLong.hasExpired()) mailbox().post([] { malloc_trim(0); });  // after its result has replaced the old
    --running;
    running.notify_all();
  }).detach();
}

void Job::deliver(const std::stop_token& stop, std::function<void()> news) {
  mailbox().post([stop, news = std::move(news)] {
    if (!stop.stop_requested()) news();
  });
}

bool Job::allDone() { return running == 0 && mailbox().isEmpty(); }

void Job::waitForAll() {
  while (const int count = running) running.wait(count);
}

}  // namespace kernlane
