#pragma once

#include <QCompleter>
#include <QPlainTextEdit>

namespace kernlane {

/// Edits SQL. It completes tables and columns, and with Ctrl+Up and Ctrl+Down goes through earlier queries.
class QueryEditor : public QPlainTextEdit {
  Q_OBJECT

 public:
  QueryEditor();

  /// Adds its text to the history, which outlasts the window.
  void remember();

 signals:
  void submitted();

 protected:
  void keyPressEvent(QKeyEvent* event) override;
  bool event(QEvent* event) override;

 private:
  QTextCursor wordBeforeCursor() const;
  void offerWords();
  void recall(int step);

  QCompleter completer_;
  qsizetype recalled_ = -1;  ///< How far back in the history its text is from.
};

}  // namespace kernlane
