#pragma once

#include "views/timeline/scene.h"
#include "views/timeline/stripe_painter.h"

namespace kernlane {

/// What the pointer and the keyboard add to the picture.
struct Highlights {
  std::optional<EventRef> hovered;
  QString currentRow;
  std::optional<TimeRange> dragged;
  bool criticalPath = false;
};

/// The ruler, the labels and the rows.
void paintRows(QPainter& painter, const Scene& scene, StripePainter& stripes, const Highlights& highlights);

/// Over the rows: the selection and its links, the time range, rulers, bookmarks and lost stretches.
void paintMarks(QPainter& painter, const Scene& scene, const Highlights& highlights);

}  // namespace kernlane
