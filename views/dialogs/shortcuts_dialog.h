#pragma once

#include <QMenuBar>

namespace kernlane {

/// Lists what the mouse does, and the shortcut of every entry in `menus`.
void showShortcuts(const QMenuBar& menus, QWidget* parent);

}  // namespace kernlane
