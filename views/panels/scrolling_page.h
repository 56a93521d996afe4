#pragma once

#include <QBoxLayout>
#include <QScrollArea>

namespace kernlane {

/// Replaces what `area` holds with an empty column that is as wide as it is.
inline QVBoxLayout* newPage(QScrollArea& area, int margin = 10) {
  auto* page = new QWidget;
  page->setProperty("role", "page");
  auto* layout = new QVBoxLayout(page);
  layout->setContentsMargins(margin, margin, margin, margin);
  if (QWidget* old = area.takeWidget()) old->deleteLater();
  area.setWidgetResizable(true);
  area.setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  area.setWidget(page);
  return layout;
}

}  // namespace kernlane
