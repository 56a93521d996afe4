#include "views/dialogs/time_range_dialog.h"

#include <QDialog>
#include <QDialogButtonBox>
#include <QDoubleSpinBox>
#include <QFormLayout>

#include "model/records/units.h"
#include "views/text.h"

namespace kernlane {

std::optional<TimeRange> askForTimeRange(TimeRange fitted, QWidget* parent) {
  QDialog dialog(parent);
  dialog.setWindowTitle("Open a Time Range");
  auto* form = new QFormLayout(&dialog);
  form->addRow(plainLabel(QString("Memory was full after %1 of this trace. Choose a part of it to open.")
                              .arg(shown(formatDuration(fitted.length())))));
  const auto addSeconds = [&](const char* title, Duration initial) {
    auto* field = new QDoubleSpinBox;
    field->setRange(0, 1e8);
    field->setDecimals(3);
    field->setSuffix(" s");
    field->setValue(shareOf(initial, kSecond));
    form->addRow(title, field);
    return field;
  };
  const QDoubleSpinBox* from = addSeconds("&From", 0);
  const QDoubleSpinBox* length = addSeconds("&Length", fitted.length() / 2);
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Open | QDialogButtonBox::Cancel);
  form->addRow(buttons);
  QObject::connect(buttons, &QDialogButtonBox::accepted, &dialog, &QDialog::accept);
  QObject::connect(buttons, &QDialogButtonBox::rejected, &dialog, &QDialog::reject);
  if (dialog.exec() != QDialog::Accepted) return std::nullopt;
  const Time begin = fitted.begin + std::llround(from->value() * kSecond);
  return TimeRange{begin, begin + std::llround(length->value() * kSecond)};
}

}  // namespace kernlane
