#include <QApplication>
#include <QMouseEvent>
#include <QScrollBar>
#include <QToolTip>
#include <numeric>

#include "model/records/units.h"
#include "model/reports/event_facts.h"
#include "views/text.h"
#include "views/timeline/timeline.h"

namespace kernlane {
namespace {

constexpr double kZoomPerNotch = 1.3;
constexpr double kNotch = 120;
constexpr double kDividerReach = 3;

Timeline::Tool toolFor(Qt::KeyboardModifiers keys, Timeline::Tool chosen) {
  const bool shift = keys.testFlag(Qt::ShiftModifier);
  if (keys.testFlag(Qt::ControlModifier)) return shift ? Timeline::Tool::Measure : Timeline::Tool::Zoom;
  return shift ? Timeline::Tool::SelectRange : chosen;
}

QString describeRow(const Row& row, const Overlays* overlays) {
  QString text = row.label;
  if (overlays == nullptr || !row.isGroup() || !overlays->threadTimes.contains(row.thread)) return text;
  const ThreadTimes::Parts& parts = overlays->threadTimes.at(row.thread).parts;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (parts[i] > 0)
      text += QString("\n%1: %2")
                  .arg(nameOf(static_cast<Activity>(i)).title,
                       shown(formatShare(shareOf(parts[i], std::reduce(parts.begin(), parts.end())))));
  }
  return text;
}

QString describeLoad(const Stripe& stripe, TimeRange view) {
  QString text = "Of the time in view";
  for (int atLeast = 1; const Stripe::Part& part : stripe.parts) {
    text += (atLeast == 1 ? QString("\nBusy: ") : QString("\n%1 or more at once: ").arg(atLeast)) +
            shown(formatShare(shareOf(part.lane->busyTime(view), view.length())));
    ++atLeast;
  }
  return text;
}

}  // namespace

QString Timeline::describe(QPointF point) const {
  const Scene now = scene();
  const PlacedRow* placed = now.rowAt(static_cast<int>(point.y()));
  if (placed == nullptr) return {};
  const Row& row = *placed->row;
  if (point.x() < labelWidth_) return describeRow(row, overlays_.get());
  if (!row.readings.empty())
    return row.readings.text(row.readings.highestIn({now.axis().time(point.x()), now.axis().time(point.x() + 1)}));
  if (!row.stripes.empty() && row.stripes.front().content == Stripe::Content::Load)
    return describeLoad(row.stripes.front(), now.axis().view.clippedTo(session_.trace().span));
  const std::optional<Hit> hit = now.hitAt(point);
  if (!hit) return {};
  const Stripe& stripe = *now.stripeAt(static_cast<int>(point.y()));
  const std::optional<EventRef> event = eventOf(stripe, *hit);
  if (!event)
    return tiles_.colouring()->labelOf(stripe, hit->event) + '\n' + shown(formatDuration(hit->event.duration));
  QString text = shown(session_.trace().wholeName(hit->event)).left(1000);
  for (const auto& [title, value] : std::views::take(factsAbout(session_.trace(), *event), 5))
    text += '\n' + shown(title + ": " + value);
  return text;
}

bool Timeline::viewportEvent(QEvent* event) {
  if (event->type() == QEvent::ToolTip) {
    const auto* help = static_cast<QHelpEvent*>(event);
    const QString text = describe(help->pos());
    QToolTip::showText(help->globalPos(), text.isEmpty() ? text : tooltipOf(text), viewport(),
                       QRect(help->pos() - QPoint(4, 4), QSize(9, 9)));
    return true;
  }
  if (event->type() == QEvent::NativeGesture) {
    const auto* gesture = static_cast<QNativeGestureEvent*>(event);
    if (gesture->gestureType() == Qt::ZoomNativeGesture)
      session_.zoom(1 + gesture->value(), scene().axis().time(gesture->position().x()));
    return true;
  }
  if (event->type() == QEvent::Leave) hover({-1, -1});
  return QAbstractScrollArea::viewportEvent(event);
}

void Timeline::wheelEvent(QWheelEvent* event) {
  const QPoint turn = event->angleDelta();
  if (event->position().x() < labelWidth_ || event->modifiers().testFlag(Qt::ShiftModifier)) {
    verticalScrollBar()->setValue(verticalScrollBar()->value() - (turn.y() != 0 ? turn.y() : turn.x()) / 2);
  } else if (std::abs(turn.x()) > std::abs(turn.y())) {
    session_.pan(-turn.x() / kNotch / 10);
  } else {
    session_.zoom(std::pow(kZoomPerNotch, turn.y() / kNotch), scene().axis().time(event->position().x()));
  }
}

void Timeline::mousePressEvent(QMouseEvent* event) {
  const Scene now = scene();
  const QPointF point = event->position();
  if (const PlacedRow* row = now.rowAt(static_cast<int>(point.y()))) highlights_.currentRow = row->row->key;
  viewport()->update();
  if (event->button() == Qt::BackButton || event->button() == Qt::ForwardButton)
    return session_.stepHistory(event->button() == Qt::ForwardButton);
  if (event->button() == Qt::RightButton) return point.x() >= labelWidth_ ? click(point) : void();
  const Tool usual = point.y() < now.rulerHeight && tool_ == Tool::Pan ? Tool::SelectRange : tool_;
  const Tool tool = event->button() == Qt::MiddleButton ? Tool::Pan : toolFor(event->modifiers(), usual);
  const auto of = std::abs(point.x() - labelWidth_) <= kDividerReach ? Drag::Of::Divider
                  : point.x() < labelWidth_                          ? Drag::Of::Label
                                                                     : Drag::Of::Plot;
  drag_ = Drag{of,
               tool,
               point,
               tool == Tool::Measure ? now.snappedTime(point) : now.axis().time(point.x()),
               session_.viewport(),
               now.scroll};
}

void Timeline::mouseMoveEvent(QMouseEvent* event) {
  const QPointF point = event->position();
  if (!drag_) return hover(point);
  const QPointF moved = point - drag_->from;
  drag_->moved |= moved.manhattanLength() >= 4;
  if (!drag_->moved) return;
  const Scene now = scene();
  if (drag_->of == Drag::Of::Divider) {
    labelsWereSized_ = true;
    labelWidth_ = std::max(90, std::min(static_cast<int>(point.x()), viewport()->width() / 2));
  } else if (drag_->of == Drag::Of::Label) {
    viewport()->setCursor(Qt::SizeVerCursor);
  } else if (drag_->tool == Tool::Pan) {
    // From where the drag began, so that rounding never adds up.
    const Duration shift = std::llround(-moved.x() * now.axis().perPixel());
    session_.setViewport({drag_->view.begin + shift, drag_->view.end + shift});
    verticalScrollBar()->setValue(drag_->scroll - static_cast<int>(moved.y()));
  } else {
    const Time time = drag_->tool == Tool::Measure ? now.snappedTime(point) : now.axis().time(point.x());
    highlights_.dragged = {std::min(time, drag_->time), std::max(time, drag_->time)};
  }
  viewport()->update();
}

void Timeline::mouseReleaseEvent(QMouseEvent* event) {
  const std::optional<Drag> drag = std::exchange(drag_, std::nullopt);
  if (!drag) return;
  drag->moved ? finishDrag(*drag, event->position()) : click(event->position());
  hover(event->position());
}

void Timeline::finishDrag(const Drag& drag, QPointF point) {
  const std::optional<TimeRange> range = std::exchange(highlights_.dragged, std::nullopt);
  viewport()->update();
  if (const PlacedRow* target = scene().rowAt(static_cast<int>(point.y()));
      drag.of == Drag::Of::Label && target != nullptr && currentRow() != nullptr) {
    const std::vector<const Row*> order = inUsersOrder(*currentRow()->siblings, session_.state());
    const auto to = std::ranges::find_if(
        order, [&](const Row* row) { return (target->row->key + '/').startsWith(row->key + '/'); });
    if (to != order.end()) moveRow(static_cast<int>(to - std::ranges::find(order, currentRow()->row)));
  }
  if (!range || range->empty()) return;
  if (drag.tool == Tool::SelectRange) session_.setRange(*range);
  if (drag.tool == Tool::Zoom) session_.show(*range);
  if (drag.tool == Tool::Measure) session_.changeState([&](ViewState& state) { state.rulers.push_back(*range); });
}

void Timeline::click(QPointF point) {
  const Scene now = scene();
  if (point.y() < now.rulerHeight) return session_.setRange(TimeRange::all());
  if (point.x() < labelWidth_) return now.rowAt(static_cast<int>(point.y())) != nullptr ? toggleOpen() : void();
  const std::optional<Hit> hit = now.hitAt(point);
  if (!hit) return session_.select(std::nullopt);
  const Stripe& stripe = *now.stripeAt(static_cast<int>(point.y()));
  const std::optional<GpuId> gpu = gpuOfGaps(*tree_, stripe);
  gpu ? session_.selectGap({*gpu, hit->event.span()}) : session_.select(eventOf(stripe, *hit));
}

void Timeline::mouseDoubleClickEvent(QMouseEvent* event) {
  const std::optional<Hit> hit = scene().hitAt(event->position());
  hit ? session_.show(hit->event.span()) : mousePressEvent(event);
}

void Timeline::hover(QPointF point) {
  const Scene now = scene();
  const std::optional<Hit> hit = now.hitAt(point);
  const std::optional<EventRef> event = hit ? eventOf(*now.stripeAt(static_cast<int>(point.y())), *hit) : std::nullopt;
  viewport()->setCursor(std::abs(point.x() - labelWidth_) <= kDividerReach ? Qt::SplitHCursor : Qt::ArrowCursor);
  if (std::exchange(highlights_.hovered, event) != event) viewport()->update();
}

void Timeline::keyPressEvent(QKeyEvent* event) {
  const int key = event->key();
  if (key == Qt::Key_Left || key == Qt::Key_Right) return stepAlongRow(key == Qt::Key_Right);
  if ((key != Qt::Key_Up && key != Qt::Key_Down) || layout_.rows.empty())
    return QAbstractScrollArea::keyPressEvent(event);
  const std::ptrdiff_t next =
      currentRow() == nullptr ? 0 : currentRow() - layout_.rows.data() + (key == Qt::Key_Down ? 1 : -1);
  scrollTo(layout_.rows[std::clamp<std::ptrdiff_t>(next, 0, std::ssize(layout_.rows) - 1)]);
}

}  // namespace kernlane
