#include <QPainterPath>

#include "model/records/units.h"
#include "model/trace/wakers.h"
#include "views/text.h"
#include "views/theme.h"
#include "views/timeline/scene_painter.h"

namespace kernlane {
namespace {

constexpr std::size_t kMostLinks = 64;

/// A label on a solid tag, kept within the plot.
void paintTag(QPainter& painter, const Scene& scene, QPointF middle, const QString& text, const QColor& colour) {
  QRectF tag(0, 0, painter.fontMetrics().horizontalAdvance(text) + 10, painter.fontMetrics().height() + 2);
  tag.moveCenter(middle);
  tag.moveLeft(std::max<double>(scene.labelWidth, std::min(tag.left(), scene.size.width() - tag.width())));
  painter.setPen(Qt::NoPen);
  painter.setBrush(colour);
  painter.drawRoundedRect(tag, 3, 3);
  painter.setBrush(Qt::NoBrush);
  painter.setPen(theme().base);
  painter.drawText(tag, Qt::AlignCenter, text);
}

QRectF columnOf(const Scene& scene, TimeRange range) {
  const double left = scene.axis().x(range.begin);
  return {left, 0, std::max(1.0, scene.axis().x(range.end) - left), static_cast<double>(scene.size.height())};
}

double visibleMiddle(const Scene& scene, TimeRange range) {
  return columnOf(scene, range.clippedTo(scene.axis().view)).center().x();
}

void paintBand(QPainter& painter, const Scene& scene, TimeRange range) {
  if (!scene.axis().view.shows(range)) return;
  const QRectF band = columnOf(scene, range);
  painter.fillRect(band & QRectF(QPointF(), scene.size), faded(theme().accent, 26));
  for (const double x : {band.left(), band.right()})
    painter.fillRect(QRectF(std::floor(x), 0, 1, band.height()), theme().accent);
  paintTag(painter, scene, {visibleMiddle(scene, range), scene.rulerHeight / 2.0},
           shown(formatDuration(range.length())), theme().accent);
}

void paintRulers(QPainter& painter, const Scene& scene) {
  double y = scene.rulerHeight + 11;
  for (const TimeRange ruler : scene.session.state().rulers) {
    if (!scene.axis().view.shows(ruler)) continue;
    const QRectF column = columnOf(scene, ruler);
    for (const double x : {column.left(), column.right()})
      painter.fillRect(QRectF(std::floor(x), scene.rulerHeight, 1, column.height()), faded(theme().text, 130));
    painter.fillRect(QRectF(column.left(), y, column.width(), 1), theme().text);
    paintTag(painter, scene, {visibleMiddle(scene, ruler), y}, shown(formatTime(ruler.length(), ruler.length() / 1000)),
             theme().text);
    y += painter.fontMetrics().height() + 5;
  }
  for (const Bookmark& mark : scene.session.state().bookmarks) {
    if (!scene.axis().view.contains(mark.time)) continue;
    const double x = std::floor(scene.axis().x(mark.time));
    painter.fillRect(QRectF(x, 0, 1, scene.size.height()), theme().warning);
    paintTag(painter, scene, {x, scene.rulerHeight / 2.0}, mark.name, theme().warning);
  }
}

void paintLosses(QPainter& painter, const Scene& scene) {
  for (const Source& source : scene.tree.trace->sources) {
    for (const Loss& loss : source.run.losses) {
      if (!scene.axis().view.shows(loss.span)) continue;
      painter.fillRect(columnOf(scene, loss.span).adjusted(-2, 0, 2, 0) & QRectF(scene.plot()),
                       QBrush(faded(theme().warning, 90), Qt::BDiagPattern));
      paintTag(painter, scene, {visibleMiddle(scene, loss.span), scene.size.height() - 12.0}, shown(loss.what),
               theme().warning);
    }
  }
}

/// Outlines an event, and returns the box that a link should end at: the first on screen, if any is.
std::optional<QRectF> outline(QPainter& painter, const Scene& scene, EventRef event, const QPen& pen) {
  std::optional<QRectF> first;
  const std::vector<Scene::Appearance> places = scene.appearancesOf(event);
  painter.setPen(pen);
  for (const auto& [row, box] : places) {
    if (!scene.isOnScreen(*row)) continue;
    painter.drawRect(box);
    if (!first) first = box;
  }
  return first || places.empty() ? first : places.front().box;
}

/// From the end of a wait to its waker.
void paintArrow(QPainter& painter, const QRectF& wait, const QRectF& waker) {
  constexpr double kHead = 5;
  const double down = waker.top() > wait.top() ? 1 : -1;
  const QPointF from(wait.right(), wait.center().y() + down * wait.height() / 2);
  const QPointF tip(std::clamp(wait.right(), waker.left(), waker.right()),
                    waker.center().y() - down * waker.height() / 2);
  const QPointF neck = tip - QPointF(0, down * 2 * kHead);
  painter.setPen(QPen(theme().accent, 1.5));
  painter.drawLine(from, neck);
  QPainterPath head;
  head.addPolygon(QPolygonF{tip, neck - QPointF(kHead, 0), neck + QPointF(kHead, 0)});
  painter.fillPath(head, theme().accent);
}

/// The band shows what every thread did meanwhile.
void paintSelectedGap(QPainter& painter, const Scene& scene, const Session::Gap& gap) {
  const QRectF column = columnOf(scene, gap.span);
  painter.fillRect(column & QRectF(scene.plot()), faded(theme().text, 14));
  painter.setPen(QPen(theme().text, 2));
  for (const PlacedRow& placed : scene.layout.rows) {
    if (!placed.row->stripes.empty() && gpuOfGaps(scene.tree, placed.row->stripes.front()) == gap.gpu)
      painter.drawRect(QRectF(column.left(), scene.topOf(placed, 0), column.width(), placed.stripeHeight - 1));
  }
}

void paintSelection(QPainter& painter, const Scene& scene) {
  const std::optional<EventRef> selected = scene.session.selection();
  if (!selected) return;
  const std::optional<QRectF> own = outline(painter, scene, *selected, QPen(theme().text, 2));
  for (const auto& [wait, arrival] : std::views::take(scene.session.arrows(), kMostLinks)) {
    const std::optional<QRectF> from = outline(painter, scene, wait, QPen(theme().accent, 1));
    const std::optional<QRectF> to = outline(painter, scene, arrival, QPen(theme().accent, 2));
    if (from && to) paintArrow(painter, *from, *to);
  }
  for (const EventRef link : std::views::take(scene.session.linked(), kMostLinks)) {
    const std::optional<QRectF> other = outline(painter, scene, link, QPen(theme().accent, 2));
    if (!own || !other) continue;
    if (holdsWaits(scene.tree.trace->key(selected->track).kind)) {
      paintArrow(painter, *own, *other);
      continue;
    }
    const auto [upper, lower] =
        std::minmax(*own, *other, [](const QRectF& a, const QRectF& b) { return a.top() < b.top(); });
    QPainterPath curve(upper.bottomLeft());
    const double middle = (upper.bottom() + lower.top()) / 2;
    curve.cubicTo({upper.left(), middle}, {lower.left(), middle}, lower.topLeft());
    painter.strokePath(curve, QPen(theme().accent, 1.5));
  }
}

}  // namespace

void paintMarks(QPainter& painter, const Scene& scene, const Highlights& highlights) {
  painter.save();
  painter.setClipRect(scene.plot());
  painter.setRenderHint(QPainter::Antialiasing);
  paintLosses(painter, scene);
  if (highlights.hovered) outline(painter, scene, *highlights.hovered, QPen(theme().text, 1));
  paintSelection(painter, scene);
  if (const auto& gap = scene.session.selectedGap()) paintSelectedGap(painter, scene, *gap);
  painter.setClipRect(scene.plot().adjusted(0, -scene.rulerHeight, 0, 0));
  if (scene.session.scope().range != TimeRange::all()) paintBand(painter, scene, scene.session.scope().range);
  paintRulers(painter, scene);
  if (highlights.dragged) paintBand(painter, scene, *highlights.dragged);
  painter.restore();
}

}  // namespace kernlane
