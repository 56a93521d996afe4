#pragma once

#include <QCache>
#include <QPainter>

#include "views/timeline/tile_cache.h"
#include "views/timeline/time_axis.h"

namespace kernlane {

/// Draws a stripe with each column of pixels filled as high as it is busy, and labels on the boxes that have room.
class StripePainter {
 public:
  explicit StripePainter(TileCache& tiles) : tiles_(tiles) {}

  void paint(QPainter& painter, const Stripe& stripe, const TimeAxis& axis, int top, int height);
  /// For when names, fonts or colours have changed.
  void forgetLabels() { labels_.clear(); }

 private:
  void fillColumns(int pixels, double offset, double step);
  const QImage& bars(int height);
  void paintLabel(QPainter& painter, const Stripe& stripe, const Tile::Box& box, const QRect& room);

  TileCache& tiles_;
  std::vector<QRgb> buckets_;
  std::vector<Tile::Box> boxes_;
  /// By column.
  std::vector<QRgb> solids_;
  std::vector<QRgb> tints_;
  std::vector<int> fills_;
  std::map<int, QImage> images_;  ///< By height.
  QCache<quint64, QImage> labels_{6000};
};

}  // namespace kernlane
