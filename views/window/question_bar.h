#pragma once

#include <QDockWidget>
#include <QMainWindow>
#include <QTabBar>

#include "views/session/session.h"

namespace kernlane {

/// Groups the panels below the timeline by the user's question, and shows only those that have something to say.
/// A panel that the user has moved elsewhere stays on show.
class QuestionBar : public QTabBar {
 public:
  using IsUseful = bool (*)(const Trace&);

  QuestionBar(QMainWindow& window, const Session& session);

  /// `isUseful` is null if it always is.
  void add(const QString& question, QDockWidget* dock, IsUseful isUseful);
  /// Whether or not it has something to say.
  void bringForward(QDockWidget* dock);

  /// The window's state, in which no panel is hidden: which are depends on the trace.
  QByteArray saveLayout();
  /// Call when the window's state has been restored.
  void adoptLayout();

 private:
  struct Panel {
    int question = 0;
    QDockWidget* dock = nullptr;
    IsUseful isUseful = nullptr;
    bool wasAskedFor = false;
  };

  bool isBelow(const Panel& panel) const { return window_.dockWidgetArea(panel.dock) == Qt::BottomDockWidgetArea; }
  QDockWidget* frontPanel() const;
  void arrange(QDockWidget* front);

  QMainWindow& window_;
  const Session& session_;
  std::vector<Panel> panels_;
};

}  // namespace kernlane
