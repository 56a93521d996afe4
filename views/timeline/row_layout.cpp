#include "views/timeline/row_layout.h"

namespace kernlane {
namespace {

constexpr int kDeepRow = 8;  // stripes; a deeper row has them thinner

bool mentions(const Row& row, const QString& filter) {
  return row.label.contains(filter, Qt::CaseInsensitive) ||
         std::ranges::any_of(row.children, [&](const Row& child) { return mentions(child, filter); });
}

class Placer {
 public:
  Placer(RowLayout& layout, const ViewState& state, int lineHeight)
      : layout_(layout), state_(state), lineHeight_(lineHeight) {}

  void placePinned(const std::vector<Row>& rows, const QString& key) {
    for (const Row& row : rows) {
      if (row.key == key) place({.row = &row, .siblings = &rows, .pinned = true});
      placePinned(row.children, key);
    }
  }

  void placeTree(const std::vector<Row>& rows, int depth, const QString& filter) {
    for (const Row* row : inUsersOrder(rows, state_)) {
      if (state_.hiddenRows.contains(row->key) || (!filter.isEmpty() && !mentions(*row, filter))) continue;
      const QString below = row->label.contains(filter, Qt::CaseInsensitive) ? QString() : filter;
      const bool open =
          row->isGroup() && (!below.isEmpty() || row->startsClosed == state_.toggledRows.contains(row->key));
      place({.row = row, .siblings = &rows, .depth = depth, .open = open});
      if (open) placeTree(row->children, depth + 1, below);
    }
  }

 private:
  void place(PlacedRow placed) {
    const int stripes =
        placed.open ? 1 : std::max(placed.row->readings.empty() ? 1 : 2, static_cast<int>(placed.row->stripes.size()));
    placed.stripeHeight = stripes > 16 * kDeepRow ? 2 : stripes > kDeepRow ? lineHeight_ - 3 : lineHeight_;
    placed.top = layout_.height;
    placed.height = stripes * placed.stripeHeight + 3;
    layout_.height += placed.height;
    layout_.rows.push_back(placed);
  }

  RowLayout& layout_;
  const ViewState& state_;
  int lineHeight_;
};

}  // namespace

std::vector<const Row*> inUsersOrder(const std::vector<Row>& rows, const ViewState& state) {
  std::vector<const Row*> ordered(rows.size());
  std::ranges::transform(rows, ordered.begin(), [](const Row& row) { return &row; });
  std::ranges::stable_sort(ordered, {}, [&](const Row* row) { return state.rowOrder.value(row->key, INT_MAX); });
  return ordered;
}

bool unfoldTo(const Trace& trace, EventRef event, const std::vector<Row>& rows, ViewState& state) {
  return std::ranges::any_of(rows, [&](const Row& row) {
    if (state.hiddenRows.contains(row.key)) return false;
    const bool isWithin = unfoldTo(trace, event, row.children, state);
    // A group shows its own stripes only while it is closed, and one that starts open is not closed for that.
    const bool isItsOwn = (!row.isGroup() || row.startsClosed) &&
                          std::ranges::any_of(row.stripes, [&](const Stripe& own) { return own.shows(trace, event); });
    if (!isWithin && !isItsOwn) return false;
    state.toggledRows.remove(row.key);
    if (row.isGroup() && row.startsClosed == isWithin) state.toggledRows.insert(row.key);
    return true;
  });
}

RowLayout::RowLayout(const RowTree& tree, const ViewState& state, const QString& filter, int lineHeight) {
  Placer placer(*this, state, lineHeight);
  for (const QString& key : state.pinnedRows) placer.placePinned(tree.roots, key);
  pinnedHeight = height;
  placer.placeTree(tree.roots, 0, filter);
}

}  // namespace kernlane
