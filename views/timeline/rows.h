#pragma once

#include <QString>

#include "model/trace/event_search.h"
#include "views/timeline/overlays.h"
#include "views/timeline/readings.h"

namespace kernlane {

/// One line of boxes: one lane, or several drawn over each other.
struct Stripe {
  /// Load is as full as its parts are together.
  enum class Content : std::uint8_t { Events, ProjectedRanges, Gaps, CriticalPath, Load };

  struct Part {
    const Lane* lane = nullptr;
    EventRef origin;  ///< Its track and lane, for Events.

    EventRef placeOf(std::size_t index) const { return {origin.track, origin.lane, static_cast<std::uint32_t>(index)}; }
  };

  Content content = Content::Events;
  std::vector<Part> parts;
  /// Null for all. A row such as Compute is its streams' lanes seen through this, not a copy.
  std::shared_ptr<const DescriptorSet> filter;
  /// The same for this stripe of this row in every snapshot.
  std::size_t id = 0;

  bool shows(const Trace& trace, EventRef event) const;
};

struct Row {
  QString key;  ///< Names it in the saved view.
  QString label;
  QString note;  ///< Shown in place of content.
  ThreadId thread = ThreadId::None;
  bool startsClosed = false;
  std::vector<Row> children;
  /// For a group, the summary that it shows when closed.
  std::vector<Stripe> stripes;
  std::optional<Stripe> path;
  TimeRange alive;  ///< For a thread's state: it runs there, wherever the stripe shows nothing else.
  Readings readings;
  /// A row within it has the key that it would have outside, so saved views hold whether or not it is folded.
  bool isFold = false;

  bool isGroup() const { return !children.empty(); }
};

/// The rows of a trace, with all that their stripes point into.
struct RowTree {
  /// If it `isQuick`, it lacks the rows that sort a GPU's work by kind and name, which take a look at every chunk.
  RowTree(TracePtr shownTrace, std::shared_ptr<const Overlays> shownOverlays, const QString& whyNoOverlays,
          bool isQuick = false);

  TracePtr trace;
  std::shared_ptr<const Overlays> overlays;
  std::vector<Row> roots;
};

}  // namespace kernlane
