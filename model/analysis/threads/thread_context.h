#pragma once

#include "model/analysis/analysis.h"

namespace kernlane {

/// What surrounds each instant of each thread. It reads the trace's own lanes, and is quickest in order of time.
class ThreadContext {
 public:
  explicit ThreadContext(const Trace& trace);

  enum class Owner : std::uint8_t { Program, Profiler, Driver };
  /// A stretch in which nothing of this changes.
  struct Stretch {
    TimeRange span;
    NameId range = NameId::None;  ///< The innermost range or operator, of those that ended.
    /// What kept it from going on: the lack of a core, or else a system call, spinning, or some other sleep.
    std::optional<DescriptorId> obstacle;
    bool isRunnable = false;
    Owner owner{};
    bool isCompiling = false;  ///< Within a range in which a framework compiles.
    bool isTalking = false;    ///< Within a call that talks to other ranks.
  };

  /// `inCall` lets the driver's work count that the trace gives to no thread.
  const Stretch& at(ThreadId thread, Time time, bool inCall) {
    View& view = threads_[thread][inCall ? 1 : 0];
    if (!view.stretch.span.contains(time)) look(view, time);
    return view.stretch;
  }

  /// Calls `visit(part, stretch)` for parts that make up `range` exactly.
  template <class Visit>
  void forEach(ThreadId thread, TimeRange range, bool inCall, Visit visit) {
    while (!range.empty()) {
      const Stretch stretch = at(thread, range.begin, inCall);
      visit(stretch.span.clippedTo(range), stretch);
      range.begin = stretch.span.end;
    }
  }

 private:
  /// On an event, or between two.
  struct Cursor {
    const Lane* lane;
    TimeRange span;
    std::size_t next = 0;
    std::optional<DescriptorId> event;

    void moveTo(Time time);
  };
  /// What the ranges of some lanes say, for as long as `span`.
  struct Enclosing {
    TimeRange span;
    Time innermostBegan = kNoTime;
    NameId innermost = NameId::None;
    bool isCompiling = false;
    bool isTalking = false;
  };
  struct View {
    std::vector<Cursor> ranges;
    /// A binary tree over `ranges`, with its root at 1 and their leaves in its second half. A thread may have many
    /// thousands of ranges open, and only the nodes above one that begins or ends are worked out again.
    std::vector<Enclosing> tree;
    std::vector<Cursor> cursors;  ///< On waits and overhead.
    Stretch stretch;
  };
  enum class Meaning : std::uint8_t {
    Unknown,
    Nothing,
    Range,
    Compiling,
    Talking,
    Profiler,
    Driver,
    Asleep,
    Waiting,
    Runnable
  };

  const Enclosing& enclosing(View& view, std::size_t node, Time time);
  void look(View& view, Time time);
  Meaning meaningOf(DescriptorId id);

  const Trace* trace_;
  IdVector<ThreadId, std::array<View, 2>> threads_;
  IdVector<DescriptorId, Meaning> meanings_;
};

}  // namespace kernlane
