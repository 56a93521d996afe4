#pragma once

#include "views/charts/chart.h"
#include "views/panels/analysis_panel.h"
#include "views/panels/table_view.h"

namespace kernlane {

/// Where each thread's time went, as a stacked chart and as figures.
class ThreadsPanel : public AnalysisPanel {
 public:
  explicit ThreadsPanel(Session& session);

 protected:
  void refresh() override;

 private:
  void followSelection();

  Chart* chart_ = new Chart;
  QLabel* legend_ = new QLabel;
  TableView* view_ = new TableView;
  std::vector<ThreadId> threads_;
};

}  // namespace kernlane
