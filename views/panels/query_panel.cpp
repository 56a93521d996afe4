#include "views/panels/query_panel.h"

#include <QComboBox>
#include <QGridLayout>

#include "model/query/query.h"
#include "model/records/units.h"
#include "views/text.h"

namespace kernlane {

QueryPanel::QueryPanel(Session& session)
    : session_(session), status_(plainLabel("Ctrl+Enter runs it, and Ctrl+Up brings back the last.", "quiet")) {
  auto* examples = new QComboBox;
  examples->setPlaceholderText("Examples");
  examples->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  for (const query::Example& example : query::examples()) examples->addItem(example.question, example.sql);
  auto* left = new QWidget;
  left->setProperty("role", "page");
  auto* layout = new QGridLayout(left);
  layout->setContentsMargins(6, 6, 6, 4);
  layout->addWidget(run_, 0, 0);
  layout->addWidget(examples, 0, 1);
  layout->addWidget(editor_, 1, 0, 1, 2);
  layout->addWidget(status_, 2, 0, 1, 2);
  layout->setColumnStretch(1, 1);
  addWidget(left);
  addWidget(view_);
  setSizes({4500, 5500});
  setHandleWidth(1);
  setFocusProxy(editor_);

  connect(examples, &QComboBox::activated, this, [this, examples] {
    editor_->setPlainText(examples->currentData().toString());
    examples->setCurrentIndex(-1);
    run();
  });
  connect(editor_, &QueryEditor::submitted, this, &QueryPanel::run);
  connect(run_, &QPushButton::clicked, this, [this] {
    if (!isRunning_) return run();
    job_.cancel();
    finish("Cancelled.");
  });
  connect(view_, &TableView::chosen, this, [this](std::size_t row) {
    if (const Table& table = view_->rows().table(); table.stretch) session_.showInContext(table.stretch(row));
  });
}

void QueryPanel::run() {
  if (session_.trace().sources.empty()) return finish("There is no trace yet.");
  if (editor_->toPlainText().trimmed().isEmpty()) editor_->setPlainText(editor_->placeholderText());
  editor_->remember();
  isRunning_ = true;
  run_->setText("Cancel");
  status_->setText("Working…");
  job_.start([facts = session_.analysis(), sql = editor_->toPlainText().toStdString()](
                 const std::stop_token& stop) { return query::run(Analysis(*facts, facts->scope(), stop), sql); },
             [this](Table table) {
               finish(shown(countOf(static_cast<std::int64_t>(table.rows), "row")) +
                      (table.stretch ? ". Click one to go there." : "."));
               view_->sortByColumn(-1, Qt::AscendingOrder);
               view_->setTable(std::move(table));
             },
             [this](const QString& message) { finish(message.left(1).toUpper() + message.mid(1) + '.'); });
}

void QueryPanel::finish(const QString& status) {
  isRunning_ = false;
  run_->setText("Run");
  status_->setText(status);
}

}  // namespace kernlane
