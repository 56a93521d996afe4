#include "views/dialogs/save_dialog.h"

#include <QFileDialog>
#include <QMessageBox>

namespace kernlane {

void askToSave(QWidget* parent, const QString& title, const QString& offered, const QString& filter,
               const std::function<bool(const QString&)>& save) {
  QFileDialog dialog(parent, title, offered, filter);
  dialog.setAcceptMode(QFileDialog::AcceptSave);
  dialog.setDefaultSuffix(QFileInfo(offered).suffix());
  if (dialog.exec() == QDialog::Accepted && !save(dialog.selectedFiles().front()))
    QMessageBox::warning(parent, title,
                         "The file could not be written: the folder may be read-only, or the disk full.");
}

}  // namespace kernlane
