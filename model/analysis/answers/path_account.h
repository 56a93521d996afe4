#pragma once

#include "model/analysis/answers/instances.h"
#include "model/analysis/answers/phases.h"
#include "model/analysis/graph/node.h"
#include "model/analysis/threads/function_tally.h"

namespace kernlane {

/// What a moment of the critical path is spent on.
enum class Use : std::uint8_t {
  OwnWork,
  OutsideCuda,
  Blocked,
  Call,
  Driver,  ///< Loading or compiling code.
  Kernel,  ///< Or other work within the GPU.
  Copy,    ///< To or from the host or another GPU.
  Communication,
  Latency,
  HostFunction,
  Join,
  Profiler,
  Unknown,
};

/// Tells the pauses that are a framework's work for each launch from a program's other work. A pause is brief if it
/// ends soon after the thread's last launch, and a loop of few launches has no time for a framework between them.
class BriefPauses {
 public:
  explicit BriefPauses(const Analysis& analysis);

  bool comesBefore(const Node& node) const { return node.start - node.issue.end <= limit_; }

 private:
  Duration limit_;
};

/// The critical path within a range, added up by phase, use, thread and name.
struct PathAccount {
  PathAccount(const Analysis& analysis, TimeRange range);

  struct Key {
    std::uint32_t step = 0;  ///< For a slow or warm-up step.
    ThreadId thread = ThreadId::None;
    NameId name = NameId::None;  ///< Of the work or the call or, for a thread's own time, of its innermost range.
    std::optional<DescriptorId> obstacle;  ///< For blocked time.
    Phase phase{};
    Use use{};
    Role role{};
    bool isBrief = false;  ///< A brief pause, or a copy that is small or pageable: its cost is not in its size.
    bool isCompiling = false;
    bool isForTransfer = false;  ///< A call that copies across the bus, the brief pause before it, or its latency.

    bool isOwnTime() const { return isOneOf(use, {Use::OwnWork, Use::OutsideCuda, Use::Blocked}); }
    bool operator==(const Key&) const = default;
  };
  struct Entry : Key {
    Duration time = 0;
    std::int64_t count = 0;
    TimeRange longest;
    std::optional<EventRef> example;         ///< For calls and work.
    std::optional<FunctionTally> functions;  ///< For own time, where it was sampled.
    Instances instances;                     ///< None in a slow or warm-up step, which is an instance itself.
  };
  std::vector<Entry> entries;

  /// By thread and name: the time that calls spent waiting, on the path or off it.
  struct Waiting {
    Duration time = 0;
    std::optional<EventRef> example;
  };
  std::map<std::pair<ThreadId, NameId>, Waiting> waiting;
};

/// Of the window.
const PathAccount& pathAccount(const Analysis& analysis);
const PathAccount& wholePathAccount(const Analysis& analysis);

/// The time that one name on one thread spends on the critical path, and waiting for something else.
struct PathTotal {
  std::string kind;  ///< An event's kind, or "cpu", "latency", "join", and so on.
  Name name;
  ThreadId thread = ThreadId::None;
  std::optional<DescriptorId> descriptor;  ///< For calls and GPU work.
  Duration critical = 0;
  Duration waiting = 0;
  std::optional<EventRef> example;
};

/// The most time on the path first. That time adds up to the path's length.
std::vector<PathTotal> pathTotals(const Analysis& analysis);

/// A smaller copy takes no less time: its cost is the call and the round trip.
constexpr std::uint64_t kTinyCopy = 64 << 10;
inline bool isTiny(const Descriptor* copy) { return copy != nullptr && copy->bytes > 0 && copy->bytes < kTinyCopy; }

}  // namespace kernlane
