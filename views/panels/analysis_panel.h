#pragma once

#include <QLabel>
#include <QPushButton>
#include <QStackedWidget>

#include "views/session/session.h"

namespace kernlane {

/// A panel that describes the session's scope. It works only while it can be seen, never on the GUI thread, and is
/// never blank: without content, it says why.
class AnalysisPanel : public QStackedWidget {
 public:
  enum class Depth { Quick, FollowsDependencies };

 protected:
  AnalysisPanel(Session& session, Depth depth);

  /// Brings the content up to date, by way of `compute`.
  virtual void refresh() = 0;
  /// In place of that, for what follows dependencies in a trace that is still growing.
  virtual void refreshWhileGrowing() { say("This is worked out once the trace is whole."); }

  /// Runs `work(analysis)` on a worker, then `show(result)` here.
  template <class Work, class Show>
  void compute(Work work, Show show) {
    computeOrStop([work = std::move(work)](const Analysis& analysis, const std::stop_token&) { return work(analysis); },
                  std::move(show));
  }
  /// The same for `work(analysis, stop)`, which makes analyses of its own.
  template <class Work, class Show>
  void computeOrStop(Work work, Show show) {
    job_.start([analysis = session_.analysis(),
                work = std::move(work)](const std::stop_token& stop) { return work(*analysis, stop); },
               [this, show](auto&& result) {
                 setCurrentIndex(1);
                 show(std::forward<decltype(result)>(result));
               },
               [this](const QString& message) { say(message); });
  }

  void say(const QString& message);
  void invalidate();
  void paintEvent(QPaintEvent* event) override;

  Session& session_;  // NOLINT(readability-identifier-naming)

 private:
  bool isInFront() const;

  Depth depth_;
  bool stale_ = true;
  QLabel* message_;
  Job job_;
};

}  // namespace kernlane
