#include "views/panels/code_panel.h"

#include <QScrollArea>
#include <QSplitter>

namespace kernlane {

CodePanel::CodePanel(Session& session) : AnalysisPanel(session, Depth::FollowsDependencies) {
  choice_->setFixedWidth(100);
  connect(choice_, &QListWidget::currentRowChanged, pages_, &QStackedWidget::setCurrentIndex);
  connect(&session, &Session::sourceWanted, source_, &SourcePane::showPlace);
  auto* parts = new QSplitter;
  for (QWidget* part : std::initializer_list<QWidget*>{choice_, pages_, source_}) parts->addWidget(part);
  parts->setHandleWidth(1);
  parts->setSizes({100, 5000, 5000});
  addWidget(parts);
}

void CodePanel::addPage(const QString& title, QWidget* page) {
  pages_->addWidget(page);
  choice_->addItem(title);
  choice_->setCurrentRow(0);
}

TableView* CodePanel::addTable(const QString& title) {
  auto* view = new TableView;
  connect(view, &TableView::chosen, this, [this, view](std::size_t row) {
    const Table& table = view->rows().table();
    const auto place = std::ranges::find(table.columns, "source", &Column::key);
    source_->showPlace(place != table.columns.end() ? plainText(place->value(row)) : "");
    if (const std::optional<EventRef> example = table.evidence(row)) session_.reveal(*example);
  });
  addPage(title, view);
  return view;
}

FlameGraph* CodePanel::addFlames(const QString& title) {
  auto* flames = new FlameGraph;
  connect(flames, &FlameGraph::chosen, source_, &SourcePane::showPlace);
  auto* page = new QScrollArea;
  page->setWidgetResizable(true);
  page->setWidget(flames);
  addPage(title, page);
  return flames;
}

}  // namespace kernlane
