#include "views/timeline/scene.h"

namespace kernlane {

bool Scene::isOnScreen(const PlacedRow& row) const {
  return topOf(row) < size.height() && topOf(row) + row.height > rulerHeight + (row.pinned ? 0 : layout.pinnedHeight);
}

const PlacedRow* Scene::rowAt(int y) const {
  const int below = y - rulerHeight;
  const int place = below < layout.pinnedHeight ? below : below + scroll;
  const auto after = std::ranges::upper_bound(layout.rows, place, {}, &PlacedRow::top);
  return below < 0 || place >= layout.height ? nullptr : &after[-1];
}

const Stripe* Scene::stripeAt(int y) const {
  const PlacedRow* row = rowAt(y);
  if (row == nullptr || !row->showsStripes() || row->row->stripes.empty()) return nullptr;
  return &row->row->stripes[std::min<std::size_t>(std::max(0, y - topOf(*row, 0)) / row->stripeHeight,
                                                  row->row->stripes.size() - 1)];
}

std::optional<Hit> Scene::hitAt(QPointF point) const {
  const Stripe* stripe = stripeAt(static_cast<int>(point.y()));
  if (stripe == nullptr || point.x() < labelWidth) return std::nullopt;
  const std::optional<Hit> exact = longestWithin(*stripe, axis().around(point.x() + 0.5, 0.5));
  return exact ? exact : longestWithin(*stripe, axis().around(point.x(), 3));
}

Time Scene::snappedTime(QPointF point) const {
  constexpr double kReach = 8;
  const Time time = axis().time(point.x());
  const Stripe* stripe = stripeAt(static_cast<int>(point.y()));
  if (stripe == nullptr) return time;
  const TimeRange reach = axis().around(point.x(), kReach);
  std::optional<Time> nearest;
  for (const TimeRange side : {TimeRange{reach.begin, time}, TimeRange{time, reach.end}}) {
    const std::optional<Hit> hit = longestWithin(*stripe, side);
    if (!hit) continue;
    for (const Time edge : {hit->event.start, hit->event.end()}) {
      if (reach.contains(edge) && (!nearest || std::abs(edge - time) < std::abs(*nearest - time))) nearest = edge;
    }
  }
  return nearest.value_or(time);
}

std::vector<Scene::Appearance> Scene::appearancesOf(EventRef event) const {
  const TimeRange span = tree.trace->event(event).span();
  const double left = axis().x(span.begin);
  const double width = std::max(2.0, axis().x(span.end) - left);
  std::vector<Appearance> found;
  for (const PlacedRow& row : layout.rows) {
    for (std::size_t i = 0; row.showsStripes() && i < row.row->stripes.size(); ++i) {
      if (row.row->stripes[i].shows(*tree.trace, event))
        found.push_back({&row, QRectF(left, topOf(row, i), width, row.stripeHeight - 1)});
    }
  }
  return found;
}

std::optional<GpuId> gpuOfGaps(const RowTree& tree, const Stripe& stripe) {
  if (stripe.content != Stripe::Content::Gaps) return std::nullopt;
  return static_cast<GpuId>(stripe.parts.front().lane - tree.overlays->gaps.data());
}

std::optional<EventRef> eventOf(const Stripe& stripe, const Hit& hit) {
  if (stripe.content != Stripe::Content::Events) return std::nullopt;
  return hit.part->placeOf(hit.index);
}

}  // namespace kernlane
