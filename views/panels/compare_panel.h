#pragma once

#include "views/panels/analysis_panel.h"
#include "views/panels/table_view.h"

namespace kernlane {

/// What changed since an earlier run.
class ComparePanel : public AnalysisPanel {
 public:
  ComparePanel(Session& session, Session& earlier);

 protected:
  void refresh() override;

 private:
  Session& earlier_;
  QLabel* lead_;
  QLabel* rest_;
  TableView* view_ = new TableView;
};

}  // namespace kernlane
