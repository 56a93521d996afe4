#pragma once

#include "model/analysis/graph/node.h"

namespace kernlane {

/// Finds the user's loop in GPU work that nobody annotated. A kernel that recurs after the same number of operations
/// marks a period. Layers recur too, so the step is the shortest period in which the program also deals with the host,
/// by waiting or copying; without such dealings, it is the longest.
class Repetition {
 public:
  explicit Repetition(const Trace& trace);

  /// Must be shown one thread's nodes and work, with those of its helpers, in the tape's order.
  void see(const Node& node);

  /// The operation with which each step begins.
  struct Marker {
    std::optional<DescriptorId> descriptor;  ///< Unless its shape varies.
    NameId name{};
    std::int64_t count = 0;
    std::int64_t period = 0;           ///< In operations.
    std::optional<std::uint32_t> row;  ///< Where a step gives the same work to several streams.

    bool matches(const Trace& trace, const Node& work) const {
      return (descriptor ? work.descriptor == *descriptor : trace.nameIds[work.descriptor] == name) &&
             row.value_or(work.row) == work.row;
    }
  };
  std::optional<Marker> marker() const;

 private:
  struct Token {
    std::int64_t count = 0;
    std::int64_t first = 0;  ///< These count operations.
    std::int64_t last = 0;
    std::int64_t interval = 0;
    std::int64_t evenIntervals = 0;  ///< Those like the one before.
    std::int64_t inEvenIntervals = 0;
    std::int64_t contactsSeen = 0;
    std::int64_t intervalsWithContact = 0;
    std::int64_t waitsSeen = 0;
    std::int64_t intervalsWithWait = 0;
    std::uint32_t firstRow = 0;
    std::int64_t inFirstRow = 0;
    TimeRange span = TimeRange::none();
    Time lastIssue = kNoTime;
    bool isKernel = false;
    bool recursInOneCall = false;

    std::int64_t period() const { return inEvenIntervals / evenIntervals; }
    bool goesRoundStreams() const { return 3 * inFirstRow <= 2 * count; }
  };

  void note(Token& token, const Node& work, bool isKernel) const;
  bool isRegular(const Token& token) const;
  Marker markerOf(const Token& token) const;

  const Trace& trace_;
  std::vector<Token> tokens_;  ///< By descriptor, then by name, and then by name in the stream that had it first.
  std::int64_t operations_ = 0;
  std::int64_t contacts_ = 0;
  std::int64_t waits_ = 0;
};

/// Two rounds show no usual length.
constexpr std::int64_t kLeastSteps = 3;
/// What recurs faster is a run of launches, and its timing is noise.
constexpr Duration kShortestStep = 100 * kMicrosecond;

}  // namespace kernlane
