#include "views/panels/report_panel.h"

#include <QScopedValueRollback>

namespace kernlane {

ReportPanel::ReportPanel(Session& session, Depth depth, Make make, QString whenEmpty)
    : AnalysisPanel(session, depth), make_(std::move(make)), whenEmpty_(std::move(whenEmpty)) {
  addWidget(view_);
  connect(&session, &Session::selectionChanged, this, &ReportPanel::followSelection);
  connect(view_, &TableView::chosen, this, [this](std::size_t row) {
    const Table& table = view_->rows().table();
    if (table.trace != session_.sharedTrace()) return;
    const QScopedValueRollback choosing(choosing_, true);
    if (table.stretch) session_.showInContext(table.stretch(row));
    if (const std::optional<EventRef> event = table.evidence(row)) session_.reveal(*event);
  });
}

void ReportPanel::refresh() {
  compute(make_, [this](Table table) {
    if (table.rows == 0) say(whenEmpty_);
    view_->setTable(std::move(table));
    followSelection();
  });
}

void ReportPanel::followSelection() {
  const TableModel& model = view_->rows();
  const std::vector<Column>& columns = model.table().columns;
  const auto names = std::ranges::find(columns, "name", &Column::key);
  if (choosing_ || names == columns.end()) return;
  int found = -1;
  if (session_.selection()) {
    const std::string_view name = session_.trace().wholeName(session_.trace().event(*session_.selection()));
    for (int row = 0; row < model.rowCount() && found < 0; ++row) {
      if (plainText(names->value(model.tableRow(row))) == name) found = row;
    }
  }
  view_->markRow(found);
}

}  // namespace kernlane
