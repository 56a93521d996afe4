#include "views/charts/heat_map.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>
#include <algorithm>
#include <cmath>

#include "model/records/units.h"
#include "views/text.h"
#include "views/theme.h"

namespace kernlane {
namespace {

/// A cell that is larger has a gap around it.
constexpr double kRoomForGap = 6;

/// From -1 for a step spent waiting to 1 for a step that the job spent waiting for it.
double heatOf(const RankSteps& cells, std::size_t rank, std::size_t step) {
  const RankSteps::Cell& cell = cells.at(rank, step);
  return shareOf(cell.late - cell.waiting, cells.steps[step].length());
}

QColor colourOf(double heat) {
  const QColor full = heat > 0 ? theme().warning : theme().accent;
  return faded(full, static_cast<int>(std::min(1.0, std::sqrt(std::abs(heat))) * (heat > 0 ? 255 : 130)));
}

}  // namespace

void HeatMap::setCells(RankSteps cells) {
  cells_ = std::move(cells);
  update();
}

QRectF HeatMap::plot() const {
  return QRectF(rect()).adjusted(fontMetrics().horizontalAdvance("Rank 000") + 10, 6, -8, -fontMetrics().height() - 6);
}

QRectF HeatMap::boxOf(std::size_t rank, std::size_t step) const {
  const double width = plot().width() / static_cast<double>(cells_.steps.size());
  const double height = plot().height() / static_cast<double>(cells_.ranks.size());
  return {plot().left() + width * static_cast<double>(step), plot().top() + height * static_cast<double>(rank), width,
          height};
}

void HeatMap::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.fillRect(rect(), theme().base);
  if (cells_.steps.empty() || cells_.ranks.empty() || plot().isEmpty()) return;
  const std::size_t rows = std::min(cells_.ranks.size(), static_cast<std::size_t>(plot().height()));
  const std::size_t columns = std::min(cells_.steps.size(), static_cast<std::size_t>(plot().width()));
  const auto firstRank = [&](std::size_t row) { return row * cells_.ranks.size() / rows; };
  const auto firstStep = [&](std::size_t column) { return column * cells_.steps.size() / columns; };
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t column = 0; column < columns; ++column) {
      double heat = -1;
      for (std::size_t rank = firstRank(row); rank < firstRank(row + 1); ++rank) {
        for (std::size_t step = firstStep(column); step < firstStep(column + 1); ++step)
          heat = std::max(heat, heatOf(cells_, rank, step));
      }
      const QRect box(boxOf(firstRank(row), firstStep(column)).topLeft().toPoint(),
                      boxOf(firstRank(row + 1), firstStep(column + 1)).topLeft().toPoint() - QPoint(1, 1));
      painter.fillRect(box.adjusted(0, 0, box.width() > kRoomForGap ? -1 : 0, box.height() > kRoomForGap ? -1 : 0),
                       colourOf(heat));
    }
  }
  paintLabels(painter);
}

void HeatMap::paintLabels(QPainter& painter) const {
  const double line = fontMetrics().height();
  painter.setPen(theme().quiet);
  const auto every = static_cast<std::size_t>(std::ceil(line / boxOf(0, 0).height()));
  for (std::size_t rank = 0; rank < cells_.ranks.size(); rank += every) {
    painter.drawText(QRectF(0, boxOf(rank, 0).center().y() - line / 2, plot().left() - 6, line), Qt::AlignRight,
                     shown(cells_.ranks[rank].label));
  }
  const QRectF below(plot().left(), plot().bottom() + 3, plot().width(), line);
  painter.drawText(below, Qt::AlignLeft, QString("Step %1").arg(cells_.firstStep));
  if (cells_.steps.size() > 1)
    painter.drawText(below, Qt::AlignRight, QString::number(cells_.firstStep + cells_.steps.size() - 1));
  double left = below.center().x() - fontMetrics().horizontalAdvance("Is waited for   Waits") / 2.0 - line;
  for (const auto& [heat, text] : {std::pair(1.0, "Is waited for   "), {-1.0, "Waits"}}) {
    painter.fillRect(QRectF(left, below.top() + 3, line - 6, line - 6), colourOf(heat));
    painter.drawText(QRectF(left + line - 2, below.top(), width(), line), Qt::AlignLeft, text);
    left += line + fontMetrics().horizontalAdvance(text);
  }
}

std::optional<std::pair<std::size_t, std::size_t>> HeatMap::cellAt(QPointF point) const {
  if (cells_.steps.empty() || cells_.ranks.empty() || !plot().contains(point)) return std::nullopt;
  const QRectF first = boxOf(0, 0);
  return std::pair(
      std::min(static_cast<std::size_t>((point.y() - first.top()) / first.height()), cells_.ranks.size() - 1),
      std::min(static_cast<std::size_t>((point.x() - first.left()) / first.width()), cells_.steps.size() - 1));
}

void HeatMap::mousePressEvent(QMouseEvent* event) {
  if (const auto cell = cellAt(event->position()))
    emit chosen(cells_.ranks[cell->first].process, cells_.steps[cell->second]);
}

bool HeatMap::event(QEvent* event) {
  if (event->type() != QEvent::ToolTip) return QWidget::event(event);
  const auto* help = static_cast<QHelpEvent*>(event);
  if (const auto place = cellAt(help->pos())) {
    const auto [rank, step] = *place;
    QToolTip::showText(help->globalPos(),
                       tooltipOf(shown(fmt::format(
                           "{}, step {} of {}\nIs waited for: {}\nWaits: {}", cells_.ranks[rank].label,
                           cells_.firstStep + step, formatDuration(cells_.steps[step].length()),
                           formatDuration(cells_.at(rank, step).late), formatDuration(cells_.at(rank, step).waiting)))),
                       this);
  }
  return true;
}

}  // namespace kernlane
