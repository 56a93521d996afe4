#pragma once

#include <QHeaderView>
#include <QTableView>

namespace kernlane {

/// Makes a table read like a listing: close lines, no grid, and whole lines selected.
inline void showAsCode(QTableView& view) {
  view.setShowGrid(false);
  view.setWordWrap(false);
  view.setTabKeyNavigation(false);
  view.setSelectionBehavior(QTableView::SelectRows);
  view.verticalHeader()->hide();
  view.verticalHeader()->setMinimumSectionSize(1);
  view.verticalHeader()->setDefaultSectionSize(view.fontMetrics().height() + 1);
  view.horizontalHeader()->setHighlightSections(false);
}

}  // namespace kernlane
