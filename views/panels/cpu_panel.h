#pragma once

#include <QPlainTextEdit>
#include <QTreeWidget>

#include "views/charts/flame_graph.h"
#include "views/panels/analysis_panel.h"
#include "views/panels/table_view.h"

namespace kernlane {

/// The CPU samples in scope, five ways, with the source of the chosen function beside them.
class CpuPanel : public AnalysisPanel {
 public:
  explicit CpuPanel(Session& session);

 protected:
  void refresh() override;

 private:
  void showSource(const std::string& place);

  TableView* hotspots_ = new TableView;
  FlameGraph* flames_ = new FlameGraph;
  std::array<QTreeWidget*, 2> trees_{new QTreeWidget, new QTreeWidget};
  std::array<std::shared_ptr<const CallTree>, 2> shown_;
  TableView* functions_ = new TableView;
  QPlainTextEdit* source_ = new QPlainTextEdit;
};

}  // namespace kernlane
