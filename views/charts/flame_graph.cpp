#include "views/charts/flame_graph.h"

#include <QMouseEvent>
#include <QPainter>
#include <QToolTip>

#include "model/records/units.h"
#include "views/text.h"
#include "views/theme.h"

namespace kernlane {

void FlameGraph::setTree(std::shared_ptr<const CallTree> tree) {
  tree_ = std::move(tree);
  widen(0);
}

void FlameGraph::widen(std::uint32_t node) {
  widened_ = node;
  double bottom = 0;
  for (const auto& entry : layOut()) bottom = std::max(bottom, entry.first.bottom());
  setMinimumHeight(static_cast<int>(bottom));
  update();
}

FlameGraph::Boxes FlameGraph::layOut() const {
  Boxes boxes;
  QRectF box(0, 0, width(), fontMetrics().height() + 2);
  // Its caller stays on top, as the way back.
  if (widened_ != 0)
    boxes.emplace_back(std::exchange(box, box.translated(0, box.height())), tree_->nodes[widened_].parent);
  place(widened_, box, boxes);
  return boxes;
}

void FlameGraph::place(std::uint32_t node, QRectF box, Boxes& boxes) const {
  boxes.emplace_back(box, node);
  QRectF below = box.translated(0, box.height());
  for (const std::uint32_t child : tree_->nodes[node].children) {
    below.setWidth(box.width() * shareOf(tree_->nodes[child].total, tree_->nodes[node].total));
    if (below.width() < 0.5) return;
    place(child, below, boxes);
    below.translate(below.width(), 0);
  }
}

std::optional<std::uint32_t> FlameGraph::nodeAt(QPointF point) const {
  for (const auto& [box, node] : layOut()) {
    if (box.contains(point)) return node;
  }
  return std::nullopt;
}

void FlameGraph::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.fillRect(rect(), theme().base);
  painter.setPen(QColor(kInk));
  for (const auto& [box, node] : layOut()) {
    const std::string& name = tree_->nodes[node].name.brief;
    painter.fillRect(box.adjusted(0, 0, box.width() > 3 ? -1 : 0, -1), QColor(colourFor(name)));
    if (box.width() > 30)
      painter.drawText(box.adjusted(3, 0, 0, 0), Qt::AlignVCenter,
                       fontMetrics().elidedText(shown(name), Qt::ElideRight, static_cast<int>(box.width()) - 6));
  }
}

void FlameGraph::mousePressEvent(QMouseEvent* event) {
  const std::optional<std::uint32_t> node = nodeAt(event->position());
  widen(node.value_or(0));
  if (node) emit chosen(tree_->nodes[*node].place);
}

bool FlameGraph::event(QEvent* event) {
  if (event->type() != QEvent::ToolTip) return QWidget::event(event);
  const auto* help = static_cast<QHelpEvent*>(event);
  if (const std::optional<std::uint32_t> found = nodeAt(help->pos())) {
    const CallTree::Node& node = tree_->nodes[*found];
    const std::string time =
        formatDuration(node.total) + ", " + formatShare(shareOf(node.total, tree_->nodes[0].total));
    QToolTip::showText(help->globalPos(),
                       tooltipOf(shown(time) + '\n' + shown(node.place) + '\n' + shown(node.name.full)), this);
  }
  return true;
}

}  // namespace kernlane
