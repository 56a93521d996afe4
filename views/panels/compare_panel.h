#pragma once

#include "views/panels/analysis_panel.h"
#include "views/panels/table_view.h"

namespace kernlane {

/// What changed since an earlier run.
class ComparePanel : public AnalysisPanel {
 public:
  explicit ComparePanel(Session& session);

  void compareWith(const QString& earlierFile);

 protected:
  void refresh() override;

 private:
  QString earlier_;
  QLabel* verdict_;
  TableView* view_ = new TableView;
};

}  // namespace kernlane
