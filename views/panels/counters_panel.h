#pragma once

#include "views/charts/chart.h"
#include "views/panels/report_panel.h"

namespace kernlane {

/// What was sampled over time, the roofline, each measured kernel's verdict and figures, and the way to measure one.
class CountersPanel : public QWidget {
 public:
  CountersPanel(Session& session, const std::function<void(const QString& kernel)>& measure);
};

}  // namespace kernlane
