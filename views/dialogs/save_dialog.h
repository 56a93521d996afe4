#pragma once

#include <QWidget>
#include <functional>

namespace kernlane {

/// Asks for a file's name, which takes the ending of `offered` if it has none, and says so if `save` fails.
void askToSave(QWidget* parent, const QString& title, const QString& offered, const QString& filter,
               const std::function<bool(const QString&)>& save);

}  // namespace kernlane
