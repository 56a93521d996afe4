#pragma once

#include <functional>

#include "model/analysis/dependency_graph.h"

namespace kernlane {

/// A change to a program. What is not set stays as it was recorded.
struct Change {
  /// An operation's new duration.
  std::function<Duration(const Operation&)> operation;
  /// The new length of one part of a call's own cost, which is its time other than waiting.
  std::function<Duration(const Step&, Duration part)> cost;
  /// Whether a call no longer waits for the GPU.
  std::function<bool(const Step&)> dropsWait;
  /// How much of a thread's own time before a step goes away.
  std::function<Duration(const Step&, TimeRange gap)> ownTimeSaved;
  /// Whether an operation no longer has to follow another.
  std::function<bool(const Operation&, Edge)> dropsEdge;
};

/// How much sooner the run would end. It goes through the whole graph again, so whatever is next slowest takes over.
/// An empty change saves exactly nothing. Linear.
Duration timeSavedBy(const Analysis& analysis, const Change& change);

}  // namespace kernlane
