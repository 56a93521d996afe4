#pragma once

#include "views/session/view_state.h"
#include "views/timeline/rows.h"

namespace kernlane {

struct PlacedRow {
  const Row* row = nullptr;
  const std::vector<Row>* siblings = nullptr;
  int depth = 0;
  int top = 0;  ///< Below the ruler, before scrolling.
  int height = 0;
  int stripeHeight = 0;
  bool open = false;
  bool pinned = false;

  bool showsStripes() const { return !open; }
};

/// The rows that are on show, top to bottom: the pinned ones, which do not scroll, and then the tree.
struct RowLayout {
  RowLayout() = default;
  /// With a `filter`, only rows whose label holds it are kept, with their groups and their contents.
  RowLayout(const RowTree& tree, const ViewState& state, const QString& filter, int lineHeight);

  std::vector<PlacedRow> rows;
  int pinnedHeight = 0;
  int height = 0;
};

/// `rows` in the order that the user has given them.
std::vector<const Row*> inUsersOrder(const std::vector<Row>& rows, const ViewState& state);

/// Opens the groups around the row that `event` belongs in, unless the user has hidden it. Says if there is one.
bool unfoldTo(const Trace& trace, EventRef event, const std::vector<Row>& rows, ViewState& state);

}  // namespace kernlane
