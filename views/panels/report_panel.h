#pragma once

#include "views/panels/analysis_panel.h"
#include "views/panels/table_view.h"

namespace kernlane {

/// One of the reports, linked both ways with the selection.
class ReportPanel : public AnalysisPanel {
 public:
  using Make = std::function<Table(const Analysis&)>;

  ReportPanel(Session& session, Depth depth, Make make, QString whenEmpty);

 protected:
  void refresh() override;

 private:
  void followSelection();

  Make make_;
  QString whenEmpty_;
  TableView* view_ = new TableView;
  bool choosing_ = false;
};

}  // namespace kernlane
