#pragma once

#include "views/charts/chart.h"
#include "views/panels/report_panel.h"

namespace kernlane {

/// What was sampled over time, the roofline, and each measured kernel's verdict and figures.
class CountersPanel : public QWidget {
 public:
  explicit CountersPanel(Session& session);
};

}  // namespace kernlane
