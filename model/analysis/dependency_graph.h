#pragma once

#include "model/analysis/steps.h"

namespace kernlane {

enum class EdgeKind : std::uint8_t { Stream, Event, DefaultStream, Graph };

struct Edge {
  std::uint32_t operation = kNone;
  EdgeKind kind{};
};

/// What each operation and each step had to wait for. Edges come from ids and from the order of calls. The two
/// clocks are compared only to measure a wait, or to drop an edge that CUDA's rules merely allow.
class DependencyGraph {
 public:
  explicit DependencyGraph(const Analysis& analysis);

  struct OperationNode {
    std::uint32_t step = kNone;  ///< The one that issued it.
    std::uint32_t firstEdge = 0;
    std::uint32_t edgeCount = 0;
    /// The edge that held it up; none if it started as soon as its launch allowed.
    Edge queuedBehind;
  };

  const Workload& workload;
  const Steps& steps;
  std::vector<OperationNode> operations;
  /// Operations that no call is known to have issued, in order of time.
  std::vector<std::uint32_t> orphans;

  std::span<const Edge> edgesOf(std::uint32_t operation) const {
    return std::span(edges_).subspan(operations[operation].firstEdge, operations[operation].edgeCount);
  }
  /// The operations that must end before a step can.
  std::span<const std::uint32_t> awaitedBy(std::uint32_t step) const {
    return std::span(awaited_).subspan(firstAwaited_[step], firstAwaited_[step + 1] - firstAwaited_[step]);
  }
  /// The Signals that must be given before a step can end.
  std::span<const std::uint32_t> cuesOf(std::uint32_t step) const;
  /// When the last thing that a step waits for was done; kNoTime if it waits for nothing.
  Time readyAt(std::uint32_t step) const;
  /// The part of a step that was spent waiting.
  Duration waitingIn(std::uint32_t step) const;

 private:
  class Builder;

  std::vector<Edge> edges_;
  std::vector<std::uint32_t> awaited_;
  std::vector<std::uint32_t> firstAwaited_;
};

}  // namespace kernlane
