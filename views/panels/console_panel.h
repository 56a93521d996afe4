#pragma once

#include <QLineEdit>
#include <QPlainTextEdit>

#include "views/session/launcher.h"

namespace kernlane {

/// The program's output, and a line for its input.
class ConsolePanel : public QWidget {
 public:
  explicit ConsolePanel(Launcher& launcher);

  void beginRun(const QString& command);

 private:
  void append(QString text);

  QPlainTextEdit* output_ = new QPlainTextEdit;
  QLineEdit* input_ = new QLineEdit;
  bool lineIsSpent_ = false;
};

}  // namespace kernlane
