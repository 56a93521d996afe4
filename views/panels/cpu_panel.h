#pragma once

#include <QTreeWidget>

#include "views/panels/code_panel.h"

namespace kernlane {

/// The CPU samples in scope, five ways.
class CpuPanel : public CodePanel {
 public:
  explicit CpuPanel(Session& session);

 protected:
  void refresh() override;

 private:
  TableView* hotspots_ = addTable("Hotspots");
  FlameGraph* flames_ = addFlames("Flame graph");
  std::array<QTreeWidget*, 2> trees_{new QTreeWidget, new QTreeWidget};
  std::array<std::shared_ptr<const CallTree>, 2> shown_;
  TableView* functions_ = nullptr;
};

}  // namespace kernlane
