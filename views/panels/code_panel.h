#pragma once

#include <QListWidget>

#include "views/charts/flame_graph.h"
#include "views/panels/analysis_panel.h"
#include "views/panels/source_pane.h"
#include "views/panels/table_view.h"

namespace kernlane {

/// Pages about the program's code, with the source of what is chosen in them alongside.
class CodePanel : public AnalysisPanel {
 protected:
  explicit CodePanel(Session& session);

  void addPage(const QString& title, QWidget* page);
  /// A row is followed to its evidence, and to the place in its column `source`.
  TableView* addTable(const QString& title);
  FlameGraph* addFlames(const QString& title);
  void setPageHidden(QWidget* page, bool hidden) { choice_->setRowHidden(pages_->indexOf(page), hidden); }
  SourcePane& source() { return *source_; }

 private:
  QListWidget* choice_ = new QListWidget;
  QStackedWidget* pages_ = new QStackedWidget;
  SourcePane* source_ = new SourcePane;
};

}  // namespace kernlane
