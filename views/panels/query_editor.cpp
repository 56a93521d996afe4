#include "views/panels/query_editor.h"

#include <QAbstractItemView>
#include <QFontDatabase>
#include <QRegularExpression>
#include <QSettings>
#include <QStringListModel>
#include <QTextBlock>
#include <algorithm>

#include "model/query/query.h"

namespace kernlane {
namespace {

constexpr const char* kHistoryKey = "queries";
constexpr qsizetype kMostRemembered = 100;
constexpr qsizetype kShortestPrefix = 2;

QStringList knownWords() {
  QStringList words = QString("SELECT FROM WHERE GROUP ORDER LIMIT JOIN USING BETWEEN DISTINCT HAVING DESC").split(' ');
  for (const query::Outline& table : query::schema()) {
    words << QString::fromStdString(table.table);
    for (const std::string& column : table.columns) words << QString::fromStdString(column);
  }
  words.sort(Qt::CaseInsensitive);
  words.removeDuplicates();
  return words;
}

}  // namespace

QueryEditor::QueryEditor() {
  setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
  setAccessibleName("SQL");
  setPlaceholderText("SELECT * FROM tables");
  setTabChangesFocus(true);
  completer_.setWidget(this);
  completer_.setCaseSensitivity(Qt::CaseInsensitive);
  connect(&completer_, qOverload<const QString&>(&QCompleter::activated), this,
          [this](const QString& word) { wordBeforeCursor().insertText(word); });
}

void QueryEditor::remember() {
  QStringList history = QSettings().value(kHistoryKey).toStringList();
  history.removeAll(toPlainText());
  history.prepend(toPlainText());
  QSettings().setValue(kHistoryKey, history.mid(0, kMostRemembered));
  recalled_ = 0;
}

void QueryEditor::recall(int step) {
  const QStringList history = QSettings().value(kHistoryKey).toStringList();
  if (history.isEmpty()) return;
  recalled_ = std::clamp<qsizetype>(recalled_ + step, 0, history.size() - 1);
  selectAll();
  insertPlainText(history[recalled_]);
}

QTextCursor QueryEditor::wordBeforeCursor() const {
  static const QRegularExpression lastWord(R"(\w*$)");
  QTextCursor cursor = textCursor();
  const auto length = lastWord.match(cursor.block().text().left(cursor.positionInBlock())).capturedLength();
  cursor.movePosition(QTextCursor::Left, QTextCursor::KeepAnchor, static_cast<int>(length));
  return cursor;
}

void QueryEditor::offerWords() {
  if (completer_.model() == nullptr) completer_.setModel(new QStringListModel(knownWords(), &completer_));
  const QString prefix = wordBeforeCursor().selectedText();
  completer_.setCompletionPrefix(prefix);
  if (prefix.size() < kShortestPrefix || completer_.currentCompletion().compare(prefix, Qt::CaseInsensitive) == 0)
    return completer_.popup()->hide();
  QRect place = cursorRect();
  place.setWidth(completer_.popup()->sizeHintForColumn(0) + 30);
  completer_.complete(place);
  completer_.popup()->setCurrentIndex(completer_.completionModel()->index(0, 0));
}

/// The window has shortcuts of its own for these keys.
bool QueryEditor::event(QEvent* event) {
  if (event->type() == QEvent::ShortcutOverride) {
    const int key = static_cast<QKeyEvent*>(event)->key();
    if (key == Qt::Key_Return || key == Qt::Key_Enter || key == Qt::Key_Up || key == Qt::Key_Down)
      return event->accept(), true;
  }
  return QPlainTextEdit::event(event);
}

void QueryEditor::keyPressEvent(QKeyEvent* event) {
  const int key = event->key();
  const bool isEnter = key == Qt::Key_Return || key == Qt::Key_Enter;
  if (event->modifiers().testFlag(Qt::ControlModifier) && (isEnter || key == Qt::Key_Up || key == Qt::Key_Down)) {
    completer_.popup()->hide();
    return isEnter ? emit submitted() : recall(key == Qt::Key_Up ? 1 : -1);
  }
  if (completer_.popup()->isVisible() && (isEnter || key == Qt::Key_Tab || key == Qt::Key_Escape))
    return event->ignore();
  QPlainTextEdit::keyPressEvent(event);
  if (!event->text().isEmpty()) offerWords();
}

}  // namespace kernlane
