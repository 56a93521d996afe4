#include "views/timeline/overview_strip.h"

#include <QMouseEvent>
#include <QPainter>

#include "model/analysis/totals/gpu_load.h"
#include "model/records/units.h"
#include "views/theme.h"

namespace kernlane {
namespace {

constexpr int kColumns = 700;

/// Of the GPUs or, in a trace without any, of the threads. While it grows, streams that overlap are added up.
std::vector<double> busyShares(const Analysis& analysis, bool isGrowing) {
  const Trace& trace = analysis.trace();
  std::vector<const Lane*> lanes;
  if (!isGrowing) {
    for (const std::vector<Lane>& levels : analysis.fact<GpuLoad>().levels) {
      if (!levels.empty()) lanes.push_back(&levels.front());
    }
  }
  for (const TrackKind kind : {TrackKind::Stream, TrackKind::Calls, TrackKind::Ranges}) {
    if (!lanes.empty()) break;
    for (const TrackId track : trace.tracksOf(kind)) lanes.push_back(&trace.tracks[track].lanes.front());
  }
  const TimeAxis axis{trace.span, 0, kColumns};
  std::vector<double> shares;
  for (int i = 0; i < kColumns; ++i) {
    analysis.stopIfAsked();
    const TimeRange column{axis.time(i), axis.time(i + 1)};
    Duration busy = 0;
    for (const Lane* lane : lanes) busy += lane->busyTime(column);
    shares.push_back(std::min(
        1.0, shareOf(busy, column.length()) / static_cast<double>(std::max<std::size_t>(trace.gpus.size(), 1))));
  }
  return shares;
}

}  // namespace

OverviewStrip::OverviewStrip(Session& session) : session_(session) {
  setFixedHeight(30);
  setAccessibleName("Overview");
  setToolTip("How busy the GPU is over the whole run. Click or drag to move the view.");
  connect(&session, &Session::viewportChanged, this, qOverload<>(&QWidget::update));
  connect(&session, &Session::traceChanged, this, [this] {
    job_.start([facts = session_.analysis(), isGrowing = session_.isGrowing()](
                   const std::stop_token& stop) { return busyShares(Analysis(*facts, {}, stop), isGrowing); },
               [this](std::vector<double> shares) {
                 shares_ = std::move(shares);
                 update();
               });
  });
}

void OverviewStrip::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.fillRect(rect(), theme().window);
  const TimeRange view = session_.viewport();
  const QRectF marked =
      QRectF(axis().x(view.begin), 0, std::max(3.0, axis().x(view.end) - axis().x(view.begin)), height() - 1) &
      QRectF(rect()).adjusted(0, 0, -1, 0);
  painter.fillRect(marked, theme().base);
  for (std::size_t i = 0; i < shares_.size(); ++i) {
    const int left = static_cast<int>(i) * width() / kColumns;
    const int tall = static_cast<int>(std::ceil(shares_[i] * (height() - 5)));
    const bool isInView = left >= marked.left() - 1 && left <= marked.right();
    painter.fillRect(left, height() - 1 - tall, (static_cast<int>(i) + 1) * width() / kColumns - left, tall,
                     isInView ? theme().accent : faded(theme().quiet, 130));
  }
  painter.fillRect(0, height() - 1, width(), 1, theme().line);
  painter.setPen(theme().accent);
  if (!session_.trace().span.empty()) painter.drawRect(marked);
}

void OverviewStrip::mouseMoveEvent(QMouseEvent* event) {
  const Duration length = session_.viewport().length();
  const Time begin = axis().time(event->position().x()) - length / 2;
  session_.setViewport({begin, begin + length});
}

}  // namespace kernlane
