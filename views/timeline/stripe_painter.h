#pragma once

#include <QCache>
#include <QPainter>

#include "views/timeline/tile_cache.h"
#include "views/timeline/time_axis.h"

namespace kernlane {

/// Draws a stripe as one scanline stretched to its height, with labels on the boxes that have room.
class StripePainter {
 public:
  explicit StripePainter(TileCache& tiles) : tiles_(tiles) {}

  void paint(QPainter& painter, const Stripe& stripe, const TimeAxis& axis, int top, int height);
  /// For when names, fonts or colours have changed.
  void forgetLabels() { labels_.clear(); }

 private:
  void paintLabel(QPainter& painter, const Stripe& stripe, const Tile::Box& box, const QRect& room);

  TileCache& tiles_;
  std::vector<QRgb> buckets_;
  std::vector<Tile::Box> boxes_;
  QImage line_;
  QCache<quint64, QImage> labels_{6000};
};

}  // namespace kernlane
