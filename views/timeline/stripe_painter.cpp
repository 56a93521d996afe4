#include "views/timeline/stripe_painter.h"

#include <QPaintEngine>
#include <bit>

#include "views/theme.h"

namespace kernlane {
namespace {

constexpr int kNarrowestLabel = 30;
constexpr int kFewestLetters = 4;  // of a name that is cut, since fewer tell nothing
constexpr int kLabelStep = 10;     // widths are rounded to this, so that a label's picture serves many frames

}  // namespace

void StripePainter::paint(QPainter& painter, const Stripe& stripe, const TimeAxis& axis, int top, int height) {
  const double scale = painter.device()->devicePixelRatio();
  const TimeAxis fine{axis.view, 0, std::round(axis.width * scale)};
  const int pixels = static_cast<int>(fine.width);
  const int level = std::max(0, static_cast<int>(std::bit_width(static_cast<std::uint64_t>(fine.perPixel()))) - 1);
  const Tile::Key first{stripe.id, level, axis.view.begin >> level >> 8};
  static_assert(Tile::kBuckets == 1 << 8);
  buckets_.clear();
  boxes_.clear();
  for (Tile::Key key = first; key.span().begin <= axis.view.end; ++key.index) {
    const Tile* tile = tiles_.current(stripe, key);
    const auto colours = tile != nullptr ? tile->pixels : tiles_.standIn(key);
    buckets_.insert(buckets_.end(), colours.begin(), colours.end());
    if (tile != nullptr) boxes_.insert(boxes_.end(), tile->boxes.begin(), tile->boxes.end());
  }

  if (line_.width() != pixels) line_ = QImage(pixels, 1, QImage::Format_ARGB32_Premultiplied);
  auto* out = reinterpret_cast<QRgb*>(line_.bits());
  const double step = std::ldexp(fine.perPixel(), -level);
  const double offset = std::ldexp(static_cast<double>(axis.view.begin - first.span().begin), -level);
  const auto bucketAt = [&](int x) {
    return std::min(static_cast<std::size_t>(offset + x * step), buckets_.size() - 1);
  };
  for (int x = 0; x < pixels; ++x) {
    // A pixel covers one or two buckets, and shows the stronger: opacity is a colour's highest byte.
    const std::size_t bucket = bucketAt(x);
    out[x] = bucketAt(x + 1) > bucket + 1 ? std::max(buckets_[bucket], buckets_[bucket + 1]) : buckets_[bucket];
  }
  for (const Tile::Box& box : boxes_) {
    const auto edge = static_cast<int>(fine.x(box.event.end()));
    if (stripe.content != Stripe::Content::CriticalPath && edge >= 0 && edge < pixels && box.event.duration > 0)
      out[edge] = (out[edge] >> 2) & 0x3f3f3f3f;
  }
  painter.drawImage(QRectF(axis.left, top, axis.width, height), line_);

  if (height < painter.fontMetrics().height() - 3) return;
  double labelledUpTo = axis.left;
  for (const Tile::Box& box : boxes_) {
    const double from = std::max(axis.x(box.event.start), labelledUpTo);
    const double to = std::min(axis.x(box.event.end()), axis.left + axis.width);
    if (to - from < kNarrowestLabel) continue;
    paintLabel(painter, stripe, box, QRect(static_cast<int>(from) + 3, top, static_cast<int>(to - from) - 4, height));
    labelledUpTo = to;
  }
}

void StripePainter::paintLabel(QPainter& painter, const Stripe& stripe, const Tile::Box& box, const QRect& room) {
  const int width = std::min(room.width(), 800) / kLabelStep * kLabelStep;
  const auto write = [&](QPainter& on, const QRect& where) {
    const QString text = tiles_.colouring()->labelOf(stripe, box.event);
    on.setPen(box.bright ? QColor(kInk) : faded(theme().quiet, 150));
    const QString fitted = on.fontMetrics().elidedText(text, Qt::ElideRight, width);
    if (fitted == text || fitted.size() > kFewestLetters) on.drawText(where, Qt::AlignVCenter, fitted);
  };
  const bool hasOwnName =
      stripe.content != Stripe::Content::Gaps && tiles_.colouring()->rows().trace->descriptor(box.event).has(kOwnName);
  if (hasOwnName || painter.paintEngine()->type() != QPaintEngine::Raster) return write(painter, room);
  const quint64 key = quint64{indexOf(box.event.descriptor)} << 32 | width << 16 | room.height() << 2 |
                      (stripe.content == Stripe::Content::Gaps ? 2 : 0) | (box.bright ? 1 : 0);
  const double scale = painter.device()->devicePixelRatio();
  QImage* picture = labels_.object(key);
  if (picture == nullptr || picture->devicePixelRatio() != scale) {
    const int needed = painter.fontMetrics().horizontalAdvance(tiles_.colouring()->labelOf(stripe, box.event)) + 2;
    picture = new QImage(QSize(std::min(width, needed), room.height()) * scale, QImage::Format_ARGB32_Premultiplied);
    picture->setDevicePixelRatio(scale);
    picture->fill(0);
    QPainter on(picture);
    on.setFont(painter.font());
    write(on, QRect(0, 0, width, room.height()));
    labels_.insert(key, picture);
  }
  painter.drawImage(room.topLeft(), *picture);
}

}  // namespace kernlane
