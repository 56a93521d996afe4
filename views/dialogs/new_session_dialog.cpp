#include "views/dialogs/new_session_dialog.h"

#include <QDialogButtonBox>
#include <QFileDialog>
#include <QFormLayout>
#include <QPushButton>
#include <algorithm>

#include "model/records/credentials.h"
#include "model/records/error.h"
#include "model/records/units.h"
#include "views/session/shell_words.h"
#include "views/text.h"

namespace kernlane {
namespace {

constexpr std::pair<const char*, const char*> kFlags[] = {
    {"--cpu-sampling", "CPU hotspots, by timers if need be"},
    {"--operators=shapes", "PyTorch's operators, modules and shapes"},
    {"--gpu-sampling", "SM activity and DRAM throughput"},
    {"--unified-memory", "Unified-memory faults and migrations"},
    {"--power", "Power, clocks and temperature"},
    {"--api=all", "Every CUDA call, even those that only ask questions"},
    {"--source-lines", "Lines inside kernels, in a second run; stores their source"},
    {"--metrics=all", "Hardware counters, in a run of their own"},
};

constexpr std::pair<const char*, const char*> kWindowFlags[] = {
    {"--capture-profiler-api", "Only while cudaProfilerStart is in force"},
    {"--paused", "Start paused"},
};

struct Option {
  const char* flag;
  const char* title;
  const char* hint;
  bool isTime = true;
};

constexpr Option kOptions[] = {
    {"--delay", "Begin after", "Such as 30s"},
    {"--duration", "Record for", "Such as 500ms"},
    {"--capture-range", "Only inside", "An NVTX range's name", false},
    {"--keep-last", "Keep only the last", "Such as 60s"},
    {"--save-when-stalled", "Save a copy at a stall of", "Such as 10s"},
    {"--save-when-slower", "Or a step slower by", "A factor, such as 3", false},
};

QLineEdit* field(const char* name, const QString& text, const char* hint) {
  auto* edit = new QLineEdit(text);
  edit->setObjectName(name);
  edit->setAccessibleName(name);
  edit->setPlaceholderText(hint);
  return edit;
}

QLayout* withBrowse(QLineEdit* edit, const std::function<QString()>& choose) {
  auto* button = new QPushButton("Browse…");
  button->setAutoDefault(false);
  QObject::connect(button, &QPushButton::clicked, edit, [edit, choose] {
    if (const QString chosen = choose(); !chosen.isEmpty()) edit->setText(chosen);
  });
  auto* row = new QHBoxLayout;
  row->addWidget(edit);
  row->addWidget(button);
  return row;
}

}  // namespace

NewSessionDialog::NewSessionDialog(const LaunchSettings& initial, QWidget* parent)
    : QDialog(parent),
      program_(field("program", initial.program, "./app, python3 or a script")),
      arguments_(field("arguments", initial.arguments, "Quoted as in a shell; nothing is expanded")),
      directory_(field("directory", initial.directory, "Where the program starts")),
      environment_(new QPlainTextEdit(initial.environment)),
      host_(field("host", initial.host, "This machine, or user@host as for ssh")),
      prefix_(field("prefix", initial.prefix, "Such as: srun --gpus 1")),
      kernels_(field("kernels", initial.kernels, "All, or those whose names hold this")),
      more_(field("more", "", "Any others of kernlane record, such as --no-waits")),
      problem_(plainLabel("", "warning")) {
  setWindowTitle("New Session");
  setMinimumWidth(820);
  environment_->setPlaceholderText("NAME=value, one to a line");
  environment_->setTabChangesFocus(true);
  environment_->setFixedHeight(48);
  timeout_->setRange(0, 1'000'000);
  timeout_->setSpecialValueText("None");
  timeout_->setSuffix(" s");
  timeout_->setValue(initial.timeoutSeconds);
  prefix_->setEnabled(!initial.host.isEmpty());
  connect(host_, &QLineEdit::textChanged, this, [this](const QString& host) { prefix_->setEnabled(!host.isEmpty()); });
  auto* form = new QFormLayout(this);
  form->addRow("Program", withBrowse(program_, [this] {
                 return QFileDialog::getOpenFileName(this, "Program", directory_->text());
               }));
  form->addRow("&Arguments", arguments_);
  form->addRow("Directory", withBrowse(directory_, [this] {
                 return QFileDialog::getExistingDirectory(this, "Directory", directory_->text());
               }));
  form->addRow("&Environment", environment_);
  form->addRow("&Timeout", timeout_);
  form->addRow("&Host", host_);
  form->addRow("&Launcher there", prefix_);
  QStringList others = initial.flags;
  auto* what = new QFormLayout;
  auto* when = new QFormLayout;
  for (QFormLayout* column : {form, what, when}) column->setVerticalSpacing(6);
  for (QFormLayout* column : {what, when}) column->setContentsMargins(0, 8, 0, 8);
  const auto addBoxes = [&](QFormLayout* column, const auto& flags) {
    for (const auto& [flag, title] : flags) {
      QCheckBox* box = flags_.emplace_back(flag, new QCheckBox(title)).second;
      box->setChecked(others.removeAll(flag) > 0);
      column->addRow(box);
    }
  };
  what->addRow(plainLabel("Record too", "title"));
  addBoxes(what, kFlags);
  what->addRow("&Kernels to measure", kernels_);
  when->addRow(plainLabel("When", "title"));
  addBoxes(when, kWindowFlags);
  for (const Option& option : kOptions) {
    const QString prefix = QString(option.flag) + '=';
    const auto given = std::ranges::find_if(others, [&](const QString& flag) { return flag.startsWith(prefix); });
    const QString value = given != others.end() ? others.takeAt(given - others.begin()).mid(prefix.size()) : "";
    when->addRow(option.title, options_.emplace_back(field(option.flag, value, option.hint)));
  }
  auto* columns = new QHBoxLayout;
  columns->setSpacing(24);
  columns->addLayout(what, 1);
  columns->addLayout(when, 1);
  form->addRow(columns);
  more_->setText(joinWords(others));
  form->addRow("&More options", more_);
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
  buttons->addButton("Run", QDialogButtonBox::AcceptRole)->setDefault(true);
  connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
  connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
  form->addRow(problem_);
  form->addRow(buttons);
  program_->setFocus();
}

LaunchSettings NewSessionDialog::settings() const {
  LaunchSettings settings{program_->text().trimmed(),
                          arguments_->text(),
                          directory_->text().trimmed(),
                          environment_->toPlainText(),
                          timeout_->value(),
                          host_->text().trimmed(),
                          prefix_->text()};
  settings.kernels = kernels_->text();
  for (const auto& [flag, box] : flags_) {
    if (box->isChecked()) settings.flags << flag;
  }
  for (const QLineEdit* option : options_) {
    if (!option->text().trimmed().isEmpty()) settings.flags << option->objectName() + '=' + option->text().trimmed();
  }
  settings.flags << splitWords(more_->text()).value_or(QStringList());
  return settings;
}

void NewSessionDialog::accept() {
  const LaunchSettings chosen = settings();
  if (chosen.program.isEmpty()) return problem_->setText("Name a program to run.");
  if (!splitWords(chosen.arguments) || !splitWords(chosen.prefix) || !splitWords(more_->text()))
    return problem_->setText("A quote is not closed.");
  if (const QLatin1StringView hidden(kHiddenValue); chosen.arguments.contains(hidden))
    return problem_->setText(
        QString("The trace does not hold credentials. Type the value in place of each %1.").arg(hidden));
  if (chosen.host.isEmpty() && !QDir(chosen.directory).exists())
    return problem_->setText("That directory does not exist.");
  for (const QString& line : chosen.environment.split('\n')) {
    if (!line.trimmed().isEmpty() && line.trimmed().indexOf('=') < 1)
      return problem_->setText("Write this as NAME=value: " + line);
  }
  try {
    for (std::size_t i = 0; i < options_.size(); ++i) {
      const QString text = options_[i]->text().trimmed();
      if (kOptions[i].isTime && !text.isEmpty()) parseDuration(text.toStdString());
    }
  } catch (const Error& error) {
    return problem_->setText(error.what());
  }
  QDialog::accept();
}

}  // namespace kernlane
