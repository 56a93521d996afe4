#include "views/panels/analysis_panel.h"

#include <QBoxLayout>

#include "views/text.h"

namespace kernlane {

AnalysisPanel::AnalysisPanel(Session& session, Depth depth)
    : session_(session), depth_(depth), message_(plainLabel("", "quiet")) {
  setProperty("role", "page");
  auto* page = new QWidget;
  auto* layout = new QVBoxLayout(page);
  message_->setAlignment(Qt::AlignCenter);
  layout->addStretch();
  layout->addWidget(message_);
  layout->addStretch();
  addWidget(page);

  connect(&session, &Session::analysisChanged, this, &AnalysisPanel::invalidate);
  say("Working…");
}

void AnalysisPanel::say(const QString& message) {
  message_->setText(message);
  setCurrentIndex(0);
}

void AnalysisPanel::invalidate() {
  job_.cancel();
  stale_ = !isInFront();
  if (stale_) return say("Working…");
  if (depth_ == Depth::Quick) return refresh();
  if (session_.isGrowing()) return refreshWhileGrowing();
  say("Working…");
  refresh();
}

/// A tabbed dock that is behind another counts as visible, but is moved out of sight.
bool AnalysisPanel::isInFront() const { return isVisible() && !visibleRegion().isEmpty(); }

void AnalysisPanel::paintEvent(QPaintEvent* event) {
  QStackedWidget::paintEvent(event);
  if (stale_)
    QMetaObject::invokeMethod(
        this,
        [this] {
          if (stale_) invalidate();
        },
        Qt::QueuedConnection);
}

}  // namespace kernlane
