#pragma once

#include "model/analysis/analysis.h"

namespace kernlane {

constexpr NameId kNoName{UINT32_MAX};

/// What surrounds each instant of each thread: its innermost range or operator, and whether the profiler or the
/// driver had taken it over.
class ThreadContext {
 public:
  explicit ThreadContext(const Analysis& analysis);

  /// Lasts until the next one's start.
  struct Stretch {
    Time start = 0;
    NameId range = kNoName;
    enum class Owner : std::uint8_t { Program, Profiler, Driver } owner = Owner::Program;
  };

  /// Reads the stretches of any threads. Each thread's are found in constant time when asked for in order.
  class Reader {
   public:
    explicit Reader(const ThreadContext& context) : stretches_(context.stretches_), hints_(stretches_.size()) {}

    /// Calls `visit(part, stretch)` for parts that make up `range` exactly.
    template <class Visit>
    void forEach(ThreadId thread, TimeRange range, Visit visit) {
      if (range.empty()) return;
      const std::vector<Stretch>& list = stretches_[thread];
      std::size_t& at = hints_[thread];
      if (list[at].start > range.begin || list[at + 1].start <= range.begin) at = find(list, at, range.begin);
      for (; list[at + 1].start < range.end; ++at) {
        visit(TimeRange{std::max(range.begin, list[at].start), list[at + 1].start}, list[at]);
      }
      visit(TimeRange{std::max(range.begin, list[at].start), range.end}, list[at]);
    }

   private:
    static std::size_t find(const std::vector<Stretch>& list, std::size_t near, Time time);

    const IdVector<ThreadId, std::vector<Stretch>>& stretches_;
    IdVector<ThreadId, std::size_t> hints_;
  };

 private:
  IdVector<ThreadId, std::vector<Stretch>> stretches_;
};

}  // namespace kernlane
