#pragma once

#include <QRectF>

#include "views/session/session.h"
#include "views/timeline/row_layout.h"
#include "views/timeline/tile.h"
#include "views/timeline/time_axis.h"

namespace kernlane {

/// Where everything on the timeline is at one moment. Painting and the mouse both work from it, so they agree.
struct Scene {
  const Session& session;
  const RowTree& tree;
  const RowLayout& layout;
  QSize size;
  int labelWidth = 0;
  int rulerHeight = 0;
  int scroll = 0;

  TimeAxis axis() const {
    return {session.viewport(), static_cast<double>(labelWidth),
            static_cast<double>(std::max(1, size.width() - labelWidth))};
  }
  QRect plot() const { return {labelWidth, rulerHeight, size.width() - labelWidth, size.height() - rulerHeight}; }
  int topOf(const PlacedRow& row) const { return rulerHeight + row.top - (row.pinned ? 0 : scroll); }
  int topOf(const PlacedRow& row, std::size_t stripe) const {
    return topOf(row) + 2 + static_cast<int>(stripe) * row.stripeHeight;
  }
  bool isOnScreen(const PlacedRow& row) const;

  const PlacedRow* rowAt(int y) const;
  const Stripe* stripeAt(int y) const;
  /// The event under the pointer, or failing that within a few pixels.
  std::optional<Hit> hitAt(QPointF point) const;
  /// The time under the pointer, or the edge of an event near it.
  Time snappedTime(QPointF point) const;

  struct Appearance {
    const PlacedRow* row;
    QRectF box;
  };
  /// Each place where an event is drawn, on screen or not.
  std::vector<Appearance> appearancesOf(EventRef event) const;
};

/// The GPU whose gaps a stripe shows, if it does.
std::optional<GpuId> gpuOfGaps(const RowTree& tree, const Stripe& stripe);

/// Nothing for a gap or a projected range, which are not events of the trace.
std::optional<EventRef> eventOf(const Stripe& stripe, const Hit& hit);

}  // namespace kernlane
