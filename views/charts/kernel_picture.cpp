#include "views/charts/kernel_picture.h"

#include <QPainter>

#include "model/records/units.h"
#include "views/text.h"
#include "views/theme.h"

namespace kernlane {
namespace {

constexpr int kMargin = 8;
constexpr std::size_t kMostStalls = 8;
constexpr int kMemoryLines = 9;

}  // namespace

void KernelPicture::setGuide(const KernelGuide& guide) {
  stalls_ = guide.stalls();
  stalls_.resize(std::min(stalls_.size(), kMostStalls));
  flows_ = guide.flows();
  counters_ = guide.counters;
  setMinimumHeight(lineHeight() * kMemoryLines + 2 * kMargin);
  update();
}

void KernelPicture::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.fillRect(rect(), theme().base);
  const QRect half(kMargin, kMargin, std::min(width() / 2 - 2 * kMargin, 480), height());
  paintStalls(painter, half);
  paintMemory(painter, half.translated(half.width() + 2 * kMargin, 0));
}

void KernelPicture::paintStalls(QPainter& painter, QRect area) const {
  QRect row(area.topLeft(), QSize(area.width(), lineHeight()));
  painter.setPen(theme().quiet);
  painter.drawText(row, Qt::AlignVCenter, stalls_.empty() ? "It was not sampled." : "Its warps are");
  painter.setPen(theme().text);
  const int figure = fontMetrics().horizontalAdvance("100.0 %");
  for (const auto& [stall, share] : stalls_) {
    row.translate(0, lineHeight());
    painter.fillRect(QRectF(row.x(), row.y() + 1, row.width() * share, row.height() - 2), faded(theme().accent, 70));
    painter.drawText(QRect(row.topLeft(), QSize(figure, row.height())), Qt::AlignVCenter | Qt::AlignRight,
                     shown(formatShare(share)));
    const QRect words = row.adjusted(figure + kMargin, 0, 0, 0);
    painter.drawText(words, Qt::AlignVCenter,
                     fontMetrics().elidedText(shown(kStalls[indexOf(stall)].meaning), Qt::ElideRight, words.width()));
  }
}

void KernelPicture::paintMemory(QPainter& painter, QRect area) const {
  using enum KernelGuide::Flow::Way;
  if (flows_.empty()) return;
  const int top = area.top();
  const int line = lineHeight();
  const int third = area.width() / 3;
  const auto box = [&](int row, int column, int columns, const QString& text) {
    const QRect frame(area.left() + column * third + 1, top + row * line, columns * third - 3, line);
    painter.setPen(theme().line);
    painter.setBrush(theme().band);
    painter.drawRect(frame);
    painter.setPen(theme().text);
    painter.drawText(frame, Qt::AlignCenter, text);
  };
  const auto cache = [&](const char* name, const char* metric) {
    const std::optional<double> hits = metricValue(*counters_, metric);
    return hits ? QString("%1, %2 hits").arg(name, shown(formatShare(*hits))) : QString(name);
  };
  box(0, 0, 3, "One launch");
  box(4, 0, 2, cache("L1 cache", "tex_cache_hit_rate"));
  box(4, 2, 1, "Shared");
  box(5, 0, 2, cache("L2 cache", "l2_hit_rate"));
  box(8, 0, 2, "Device memory");
  for (const KernelGuide::Flow& flow : flows_) {
    const int column = flow.way == Local ? 1 : flow.way == Shared ? 2 : 0;
    const QRect link(area.left() + column * third, top + (flow.way == Dram ? 6 : 1) * line,
                     third * (flow.way == Dram ? 2 : 1), (flow.way == Dram ? 2 : 3) * line);
    const QString amounts =
        QString("↑ %1\n↓ %2")
            .arg(shown(formatBytes(std::llround(flow.read))), shown(formatBytes(std::llround(flow.written))));
    painter.setPen(flow.read + flow.written > 0 ? theme().text : theme().quiet);
    painter.drawText(link, Qt::AlignCenter, flow.way == Dram ? amounts : shown(flow.name) + '\n' + amounts);
  }
}

}  // namespace kernlane
