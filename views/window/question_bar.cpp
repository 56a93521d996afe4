#include "views/window/question_bar.h"

#include <QLayout>
#include <algorithm>

namespace kernlane {

QuestionBar::QuestionBar(QMainWindow& window, const Session& session) : window_(window), session_(session) {
  setObjectName("questions");
  setAccessibleName("Questions");
  setExpanding(false);
  connect(this, &QTabBar::currentChanged, this, [this] { arrange(nullptr); });
  connect(&session, &Session::traceChanged, this, [this] { arrange(frontPanel()); });
}

void QuestionBar::add(const QString& question, QDockWidget* dock, IsUseful isUseful) {
  const QSignalBlocker quiet(this);
  if (tabText(count() - 1) != question) addTab(question);
  panels_.push_back({count() - 1, dock, isUseful});
}

void QuestionBar::bringForward(QDockWidget* dock) {
  const auto panel = std::ranges::find(panels_, dock, &Panel::dock);
  if (panel == panels_.end() || !isBelow(*panel)) return dock->raise();
  panel->wasAskedFor = true;
  {
    const QSignalBlocker quiet(this);
    setCurrentIndex(panel->question);
  }
  arrange(dock);
}

/// Only the tab bars that Qt makes for docks know this.
QDockWidget* QuestionBar::frontPanel() const {
  for (const QTabBar* tabs : window_.findChildren<QTabBar*>(Qt::FindDirectChildrenOnly)) {
    for (const Panel& panel : panels_) {
      if (!tabs->isHidden() && isBelow(panel) && !panel.dock->isHidden() &&
          panel.dock->windowTitle() == tabs->tabText(tabs->currentIndex()))
        return panel.dock;
    }
  }
  return nullptr;
}

void QuestionBar::arrange(QDockWidget* front) {
  const auto isWanted = [this](const Panel& panel) {
    return !isBelow(panel) || (panel.question == currentIndex() &&
                               (panel.wasAskedFor || panel.isUseful == nullptr || panel.isUseful(session_.trace())));
  };
  // The new ones first, so that the area is never empty and keeps its height.
  for (const Panel& panel : panels_) {
    if (!isWanted(panel)) continue;
    panel.dock->show();
    if (front == nullptr && isBelow(panel)) front = panel.dock;
  }
  for (const Panel& panel : panels_) {
    if (!isWanted(panel)) panel.dock->hide();
  }
  window_.layout()->activate();
  if (front != nullptr) front->raise();
}

QByteArray QuestionBar::saveLayout() {
  const auto shown =
      std::ranges::find_if(panels_, [this](const Panel& panel) { return isBelow(panel) && !panel.dock->isHidden(); });
  QDockWidget* front = frontPanel() != nullptr || shown == panels_.end() ? frontPanel() : shown->dock;
  for (const Panel& panel : panels_) panel.dock->show();
  window_.layout()->activate();
  if (front != nullptr) front->raise();
  QByteArray layout = window_.saveState();
  arrange(front);
  return layout;
}

void QuestionBar::adoptLayout() {
  window_.layout()->activate();
  QDockWidget* front = frontPanel();
  front != nullptr ? bringForward(front) : arrange(nullptr);
}

}  // namespace kernlane
