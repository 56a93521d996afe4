#include "views/dialogs/new_session_dialog.h"

#include <QDialogButtonBox>
#include <QFileDialog>
#include <QFormLayout>
#include <QPushButton>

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
    {"--capture-profiler-api", "Only between cudaProfilerStart and cudaProfilerStop"},
    {"--paused", "Start paused"},
    {"--keep-last=60s", "Keep only the last minute"},
    {"--source-lines", "Lines inside kernels, in a second run; stores their source"},
    {"--metrics=all", "Hardware counters, in a run of their own"},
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
      problem_(plainLabel("", "warning")) {
  setWindowTitle("New Session");
  setMinimumWidth(560);
  environment_->setPlaceholderText("NAME=value, one to a line");
  environment_->setTabChangesFocus(true);
  environment_->setFixedHeight(64);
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
  for (const auto& [flag, title] : kFlags) {
    flags_.emplace_back(flag, new QCheckBox(title));
    flags_.back().second->setChecked(initial.flags.contains(flag));
    form->addRow(flags_.size() == 1 ? "Record" : "", flags_.back().second);
  }
  form->addRow("&Kernels to measure", kernels_);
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
  return settings;
}

void NewSessionDialog::accept() {
  const LaunchSettings chosen = settings();
  if (chosen.program.isEmpty()) return problem_->setText("Name a program to run.");
  if (!splitWords(chosen.arguments) || !splitWords(chosen.prefix)) return problem_->setText("A quote is not closed.");
  if (chosen.host.isEmpty() && !QDir(chosen.directory).exists())
    return problem_->setText("That directory does not exist.");
  for (const QString& line : chosen.environment.split('\n')) {
    if (!line.trimmed().isEmpty() && line.trimmed().indexOf('=') < 1)
      return problem_->setText("Write this as NAME=value: " + line);
  }
  QDialog::accept();
}

}  // namespace kernlane
