#include "views/panels/console_panel.h"

#include <QBoxLayout>
#include <QPushButton>
#include <QRegularExpression>
#include <QScrollBar>

namespace kernlane {

ConsolePanel::ConsolePanel(Launcher& launcher) {
  output_->setReadOnly(true);
  output_->setMaximumBlockCount(20'000);
  output_->setLineWrapMode(QPlainTextEdit::NoWrap);
  output_->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
  output_->setPlaceholderText("A program that you run with New Session prints here.");
  input_->setPlaceholderText("Type a line of input, then Enter");
  auto* endInput = new QPushButton("End Input");
  auto* footer = new QHBoxLayout;
  footer->setContentsMargins(4, 2, 4, 4);
  footer->addWidget(input_);
  footer->addWidget(endInput);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins({});
  layout->setSpacing(0);
  layout->addWidget(output_);
  layout->addLayout(footer);
  const auto followLauncher = [this, endInput, &launcher] {
    input_->setVisible(launcher.isRunning());
    endInput->setVisible(launcher.isRunning());
  };
  followLauncher();
  connect(&launcher, &Launcher::runningChanged, this, followLauncher);
  connect(&launcher, &Launcher::output, this, &ConsolePanel::append);
  connect(endInput, &QPushButton::clicked, &launcher, &Launcher::endInput);
  connect(input_, &QLineEdit::returnPressed, this, [this, &launcher] {
    launcher.write(input_->text() + '\n');
    append(input_->text() + '\n');
    input_->clear();
  });
}

void ConsolePanel::beginRun(const QString& command) { output_->setPlainText("$ " + command + '\n'); }

void ConsolePanel::append(QString text) {
  constexpr int kMostAtOnce = 200'000;
  constexpr int kLongestLine = 4000;
  static const QRegularExpression terminalCodes(R"(\x1b\[[0-9;?]*[A-Za-z])");
  QScrollBar& scroll = *output_->verticalScrollBar();
  const bool followsTheEnd = scroll.value() == scroll.maximum();
  QTextCursor end(output_->document());
  end.movePosition(QTextCursor::End);
  if (end.positionInBlock() > kLongestLine) end.insertBlock();
  // A progress bar returns to the start of its line, and writes over it.
  const QStringList pieces = std::move(text).right(kMostAtOnce).remove(terminalCodes).replace("\r\n", "\n").split('\r');
  for (qsizetype i = 0; i < pieces.size(); ++i) {
    lineIsSpent_ |= i > 0;
    if (pieces[i].isEmpty()) continue;
    if (std::exchange(lineIsSpent_, false) && pieces[i][0] != '\n')
      end.movePosition(QTextCursor::StartOfBlock, QTextCursor::KeepAnchor);
    end.insertText(pieces[i]);
  }
  if (followsTheEnd) scroll.setValue(scroll.maximum());
}

}  // namespace kernlane
