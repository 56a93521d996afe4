#include "views/timeline/stripe_painter.h"

#include <QPaintEngine>
#include <bit>
#include <cmath>

#include "views/theme.h"

namespace kernlane {
namespace {

constexpr QRgb kTint = 36;  // the opacity above a bar, so that one short event still shows
constexpr int kNarrowestLabel = 30;
constexpr int kFewestLetters = 4;  // of a name that is cut, since fewer tell nothing
constexpr int kLabelStep = 10;     // widths are rounded to this, so that a label's picture serves many frames

}  // namespace

/// A pixel covers parts of up to three buckets, from `offset + x * step` on. It takes their mean, and the colour of the
/// one that gives most.
void StripePainter::fillColumns(int pixels, double offset, double step) {
  solids_.resize(pixels);
  tints_.resize(pixels);
  fills_.resize(pixels);
  QRgb last = 0;
  QRgb tint = 0;
  for (int x = 0; x < pixels; ++x) {
    const double from = offset + x * step;
    double sum = 0;
    double most = 0;
    QRgb colour = 0;
    for (auto at = static_cast<std::size_t>(from); static_cast<double>(at) < from + step && at < buckets_.size();
         ++at) {
      const auto edge = static_cast<double>(at);
      const double part = (std::min(edge + 1, from + step) - std::max(edge, from)) * qAlpha(buckets_[at]);
      sum += qAlpha(buckets_[at]) > Tile::kDim ? part : 0;
      if (part > most) std::tie(most, colour) = std::pair(part, buckets_[at] | ~RGB_MASK);
    }
    if (std::exchange(last, colour) != colour) tint = colour == 0 ? 0 : qPremultiply((colour & RGB_MASK) | kTint << 24);
    solids_[x] = colour;
    tints_[x] = tint;
    fills_[x] = sum > 0 ? std::max(1, static_cast<int>(sum / step + 0.5)) : 0;  // NOLINT(bugprone-incorrect-roundings)
  }
}

const QImage& StripePainter::bars(int height) {
  const auto width = static_cast<int>(fills_.size());
  QImage& image = images_[height];
  if (image.width() != width) image = QImage(width, height, QImage::Format_ARGB32_Premultiplied);
  const int* fills = fills_.data();
  const QRgb* solids = solids_.data();
  const QRgb* tints = tints_.data();
  for (int y = 0; y < height; ++y) {
    // The lowest line shows any work at all, and each other one is filled once half of it is due.
    const int least = y == height - 1 ? 0 : (2 * (height - y) - 1) * Tile::kFull / (2 * height);
    auto* out = reinterpret_cast<QRgb*>(image.scanLine(y));
#pragma omp simd
    for (int x = 0; x < width; ++x) {
      const QRgb solid = solids[x];
      const QRgb tint = tints[x];
      out[x] = fills[x] > least ? solid : tint;
    }
  }
  return image;
}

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

  fillColumns(pixels, std::ldexp(static_cast<double>(axis.view.begin - first.span().begin), -level),
              std::ldexp(fine.perPixel(), -level));
  for (const Tile::Box& box : boxes_) {
    // A box is whole up to its edges, and a faint line parts it from the next.
    const double left = std::max(fine.x(box.event.start), 0.0);
    const double right = fine.x(box.event.end());
    if (box.bright && left < pixels && right > left) fills_[static_cast<int>(left)] = Tile::kFull;
    if (stripe.content != Stripe::Content::CriticalPath && right >= 0 && right < pixels && box.event.duration > 0)
      fills_[static_cast<int>(right)] = 0;
  }
  painter.drawImage(QRectF(axis.left, top, axis.width, height), bars(static_cast<int>(std::lround(height * scale))));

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
    // A thin stripe cuts the room above the letters, and not the underscores below them.
    const auto place = where.height() < on.fontMetrics().height() ? Qt::AlignBottom : Qt::AlignVCenter;
    if (fitted == text || fitted.size() > kFewestLetters) on.drawText(where, place, fitted);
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
