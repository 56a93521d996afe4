#pragma once

#include "views/charts/heat_map.h"
#include "views/panels/analysis_panel.h"
#include "views/panels/table_view.h"

namespace kernlane {

/// A job's ranks by its steps, beside its collectives and each rank's totals. A click on a cell goes to that rank and
/// step.
class RanksPanel : public AnalysisPanel {
 public:
  explicit RanksPanel(Session& session);

 protected:
  void refresh() override;

 private:
  HeatMap* map_ = new HeatMap;
  TableView* collectives_ = new TableView;
  TableView* ranks_ = new TableView;
};

}  // namespace kernlane
