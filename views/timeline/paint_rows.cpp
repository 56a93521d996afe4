#include <QPainterPath>
#include <numeric>

#include "model/records/units.h"
#include "views/text.h"
#include "views/theme.h"
#include "views/timeline/scene_painter.h"

namespace kernlane {
namespace {

constexpr int kIndent = 12;
constexpr int kBarWidth = 56;

/// Round times since the trace's start, far enough apart for their labels, and the step between them.
std::pair<std::vector<Time>, Duration> ticksOf(const Scene& scene) {
  const TimeAxis axis = scene.axis();
  Duration step = 1;
  for (int i = 0; static_cast<double>(step) < axis.perPixel() * 120; ++i) step = i % 3 == 1 ? step / 2 * 5 : step * 2;
  const Time origin = scene.tree.trace->span.begin;
  std::vector<Time> ticks;
  for (Time tick = origin + std::max<Duration>(axis.view.begin - origin + step - 1, 0) / step * step;
       tick < axis.view.end; tick += step)
    ticks.push_back(tick);
  return {ticks, step};
}

void paintRuler(QPainter& painter, const Scene& scene) {
  painter.fillRect(0, 0, scene.size.width(), scene.rulerHeight, theme().base);
  painter.fillRect(0, scene.rulerHeight - 1, scene.size.width(), 1, theme().line);
  painter.setPen(theme().quiet);
  painter.drawText(QRect(8, 0, scene.labelWidth, scene.rulerHeight), Qt::AlignVCenter,
                   shown(formatDuration(scene.axis().view.length())) + " in view");
  const auto [ticks, step] = ticksOf(scene);
  for (const Time tick : ticks) {
    const int x = static_cast<int>(scene.axis().x(tick));
    painter.fillRect(x, 4, 1, scene.rulerHeight - 4, theme().line);
    const QString label = shown(formatTime(tick - scene.tree.trace->span.begin, step));
    if (x + 4 + painter.fontMetrics().horizontalAdvance(label) < scene.size.width())
      painter.drawText(QRect(x + 4, 0, 200, scene.rulerHeight), Qt::AlignVCenter, label);
  }
}

void paintTimeBar(QPainter& painter, const ThreadTimes::Parts& parts, QRectF bar) {
  const Duration lifetime = std::reduce(parts.begin(), parts.end());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    bar.setWidth(kBarWidth * shareOf(parts[i], lifetime));
    painter.fillRect(bar, QColor(colourFor(static_cast<Activity>(i))));
    bar.translate(bar.width(), 0);
  }
}

void paintLabel(QPainter& painter, const Scene& scene, const PlacedRow& placed) {
  const Row& row = *placed.row;
  QRect room(6 + placed.depth * kIndent, scene.topOf(placed) + 1, 0,
             std::max(placed.stripeHeight, painter.fontMetrics().height()));
  room.setRight(placed.open && placed.depth == 0 ? scene.size.width() : scene.labelWidth - 6);
  if (row.isGroup() && !placed.pinned) {
    const QPointF tip(room.left() + 4, room.center().y() + 1);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(theme().quiet, 1.4));
    painter.drawPolyline(
        (placed.open ? QPolygonF{{-3.5, -2}, {0, 2}, {3.5, -2}} : QPolygonF{{-2, -3.5}, {2, 0}, {-2, 3.5}})
            .translated(tip));
    painter.setRenderHint(QPainter::Antialiasing, false);
  }
  room.setLeft(room.left() + kIndent);
  if (const Overlays* overlays = scene.tree.overlays.get();
      row.isGroup() && placed.depth == 1 && overlays != nullptr && overlays->threadTimes.contains(row.thread)) {
    paintTimeBar(painter, overlays->threadTimes.at(row.thread).parts,
                 QRectF(room.right() - kBarWidth, room.center().y() - 3, 0, 8));
    room.setRight(room.right() - kBarWidth - 4);
  }
  QFont font = painter.font();
  font.setBold(placed.depth == 0 && !placed.pinned);
  painter.setFont(font);
  painter.setPen(row.isGroup() || placed.pinned ? theme().text : theme().quiet);
  const bool needsOwner = placed.pinned && !row.isGroup() && row.thread != ThreadId::None;
  const QString label =
      (needsOwner ? shown(scene.tree.trace->catalog.threads[row.thread].label()) + ", " : "") + row.label;
  painter.drawText(room, Qt::AlignVCenter, painter.fontMetrics().elidedText(label, Qt::ElideMiddle, room.width()));
  font.setBold(false);
  painter.setFont(font);
}

/// A step chart of each pixel's highest reading.
void paintReadings(QPainter& painter, const TimeAxis& axis, const Row& row, const QRect& room) {
  std::vector<std::int64_t> heights(room.width());
  for (int x = 0; x < room.width(); ++x)
    heights[x] = row.readings.highestIn({axis.time(room.left() + x), axis.time(room.left() + x + 1)});
  const std::int64_t highest = heights.empty() ? 0 : std::ranges::max(heights);
  if (highest < 0) return;
  for (int x = 0, from = 0; x < room.width(); from = ++x) {
    while (x + 1 < room.width() && heights[x + 1] == heights[from]) ++x;
    const int height = static_cast<int>(shareOf(heights[from], highest) * room.height());
    if (height > 0)
      painter.fillRect(room.left() + from, room.bottom() + 1 - height, x + 1 - from, height, faded(theme().accent, 70));
  }
  painter.setPen(theme().text);
  painter.drawText(room.adjusted(4, 0, 0, 0), Qt::AlignTop, "up to " + row.readings.text(highest));
}

void paintContent(QPainter& painter, const Scene& scene, const PlacedRow& placed, StripePainter& stripes,
                  bool withPath) {
  const Row& row = *placed.row;
  const QRect room(scene.labelWidth, scene.topOf(placed) + 2, scene.plot().width(), placed.height - 4);
  if (const TimeRange alive = row.alive.clippedTo(scene.axis().view); !alive.empty()) {
    const double left = scene.axis().x(alive.begin);
    const bool isDim = scene.session.matches() || !scene.session.scope().includes(row.thread);
    painter.fillRect(QRectF(left, scene.topOf(placed, 0), scene.axis().x(alive.end) - left, placed.stripeHeight - 1),
                     isDim ? theme().band : QColor(kRunningColour));
  }
  for (std::size_t i = 0; i < row.stripes.size(); ++i) {
    const int top = scene.topOf(placed, i);
    if (top < scene.size.height() && top + placed.stripeHeight > 0)
      stripes.paint(painter, row.stripes[i], scene.axis(), top, placed.stripeHeight - 1);
  }
  if (withPath && row.path) stripes.paint(painter, *row.path, scene.axis(), room.bottom() - 1, 4);
  if (!row.readings.empty()) paintReadings(painter, scene.axis(), row, room);
  painter.setPen(theme().quiet);
  if (!row.note.isEmpty()) painter.drawText(room.adjusted(6, 0, 0, 0), Qt::AlignVCenter, row.note);
}

}  // namespace

void paintRows(QPainter& painter, const Scene& scene, StripePainter& stripes, const Highlights& highlights) {
  painter.fillRect(QRect({}, scene.size), theme().base);
  for (const Time tick : ticksOf(scene).first)
    painter.fillRect(static_cast<int>(scene.axis().x(tick)), 0, 1, scene.size.height(), theme().band);
  painter.fillRect(scene.labelWidth - 1, 0, 1, scene.size.height(), theme().line);
  for (const bool pinned : {false, true}) {
    if (pinned) painter.fillRect(0, scene.rulerHeight, scene.size.width(), scene.layout.pinnedHeight, theme().window);
    for (const PlacedRow& placed : scene.layout.rows) {
      if (placed.pinned != pinned || !scene.isOnScreen(placed)) continue;
      const QRect band(0, scene.topOf(placed), scene.size.width(), placed.height);
      if (placed.depth == 0 && !pinned) painter.fillRect(band, theme().band);
      if (placed.row->isGroup())
        painter.fillRect(band.adjusted(0, 0, 0, 1 - band.height()), placed.depth == 0 ? theme().line : theme().band);
      if (placed.row->key == highlights.currentRow)
        painter.fillRect(0, band.top(), scene.labelWidth, band.height(), faded(theme().accent, 40));
      paintLabel(painter, scene, placed);
      if (placed.showsStripes()) paintContent(painter, scene, placed, stripes, highlights.criticalPath);
    }
  }
  if (scene.layout.pinnedHeight > 0)
    painter.fillRect(0, scene.rulerHeight + scene.layout.pinnedHeight - 1, scene.size.width(), 1, theme().quiet);
  paintRuler(painter, scene);
}

}  // namespace kernlane
