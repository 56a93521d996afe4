#pragma once

#include <QWidget>

#include "views/session/session.h"
#include "views/timeline/time_axis.h"

namespace kernlane {

/// How busy the GPUs are over the whole run, with the visible part marked. Clicking or dragging moves that part.
class OverviewStrip : public QWidget {
 public:
  explicit OverviewStrip(Session& session);

 protected:
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override { mouseMoveEvent(event); }
  void mouseMoveEvent(QMouseEvent* event) override;

 private:
  TimeAxis axis() const { return {session_.trace().span, 0, static_cast<double>(width())}; }

  Session& session_;
  std::vector<double> shares_;

  Job job_;
};

}  // namespace kernlane
