#include "views/dialogs/shortcuts_dialog.h"

#include <QBoxLayout>
#include <QDialog>
#include <QTreeWidget>

namespace kernlane {
namespace {

constexpr std::pair<const char*, const char*> kGestures[] = {
    {"Zoom at the pointer", "Wheel, or pinch"},
    {"Scroll the rows", "Shift+wheel, or wheel over the labels"},
    {"Pan", "Drag"},
    {"Select a time range", "Shift+drag, or drag in the ruler"},
    {"Zoom to a range", "Ctrl+drag"},
    {"Measure, snapping to edges", "Ctrl+Shift+drag"},
    {"Fit an event", "Double-click"},
    {"Move a row", "Drag its label"},
    {"Choose a row, and step along it", "Arrow keys"},
};

}  // namespace

void showShortcuts(const QMenuBar& menus, QWidget* parent) {
  auto* list = new QTreeWidget;
  list->setColumnCount(2);
  list->setHeaderHidden(true);
  auto* timeline = new QTreeWidgetItem(list, {"On the timeline"});
  for (const auto& [what, how] : kGestures) new QTreeWidgetItem(timeline, {what, how});
  for (const QAction* menu : menus.actions()) {
    auto* group = new QTreeWidgetItem(list, {menu->text().remove('&')});
    for (const QAction* action : menu->menu()->actions()) {
      if (!action->shortcut().isEmpty())
        new QTreeWidgetItem(group, {action->objectName(), action->shortcut().toString(QKeySequence::NativeText)});
    }
  }
  list->expandAll();
  list->resizeColumnToContents(0);
  auto* dialog = new QDialog(parent);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->setWindowTitle("Keys and Mouse");
  (new QVBoxLayout(dialog))->addWidget(list);
  dialog->resize(580, 640);
  dialog->show();
}

}  // namespace kernlane
