#pragma once

#include <QCheckBox>
#include <QDialog>
#include <QLabel>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QSpinBox>

#include "views/session/launcher.h"

namespace kernlane {

class NewSessionDialog : public QDialog {
 public:
  NewSessionDialog(const LaunchSettings& initial, QWidget* parent);

  LaunchSettings settings() const;
  /// Stays open, and says why, if the settings cannot work.
  void accept() override;

 private:
  QLineEdit* program_;
  QLineEdit* arguments_;
  QLineEdit* directory_;
  QPlainTextEdit* environment_;
  QSpinBox* timeout_ = new QSpinBox;
  QLineEdit* host_;
  QLineEdit* prefix_;
  QLineEdit* kernels_;
  QLineEdit* more_;
  std::vector<std::pair<QString, QCheckBox*>> flags_;
  std::vector<QLineEdit*> options_;  ///< Each is named after its flag.
  QLabel* problem_;
};

}  // namespace kernlane
