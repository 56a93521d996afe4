#pragma once

#include "model/analysis/answers/findings.h"
#include "model/analysis/answers/path_account.h"
#include "model/analysis/answers/slow_steps.h"
#include "model/analysis/answers/steps.h"
#include "model/analysis/threads/thread_lives.h"
#include "model/analysis/threads/whereabouts.h"

/// A rule looks for one kind of fault, and says what the program would be like without it. The replay then prices
/// that. To add one, declare and list it at the end of this file, and give its threshold in docs/analyses.md.
namespace kernlane::rules {

struct Suspect {
  Finding finding;
  std::optional<Change> fix;  ///< May refer to the evidence, but not to the watcher.
  /// Its title says that something holds the run back, so it is dropped if the replay shows otherwise.
  bool claimsToHoldBack = false;
  bool holdsForEachStep = false;
  /// Another fix that is priced beside it, and the subject of "would save".
  std::optional<Change> otherFix;
  std::string otherFixIs;
  /// What slow steps take beyond a usual one for the same reason, which a fix for the steady ones ends too.
  Duration inSlowSteps = 0;
};

/// A rule that reads nodes.
class Watcher {
 public:
  virtual ~Watcher() = default;
  /// In the tape's order: the calls, once each, and the work.
  virtual void see(std::span<const Node* const> calls, std::span<const Node* const> work) = 0;
  virtual std::vector<Suspect> conclude() = 0;
};

/// What rules work from: some phases of the window. Each is run on the steady state, and again on what lies apart.
struct Evidence {
  Evidence(const Analysis& source, std::initializer_list<Phase> phases);

  const Analysis& analysis;
  const Trace& trace;
  const Tape& tape;
  const ThreadLives& lives;
  Stretches stretches;
  Duration length = 0;
  std::vector<const PathAccount::Entry*> path;

  void show(std::span<const std::unique_ptr<Watcher>> watchers) const;

  const Descriptor& descriptor(DescriptorId id) const { return trace.catalog.descriptors[id]; }
  const Device& device(const Node& work) const {
    return trace.catalog.devices[trace.key(tape.rows[work.row].track).device];
  }
  ProcessId process(const Node& call) const { return trace.catalog.threads[call.thread].process; }
  /// The thread and its helpers, and their like in other ranks. Empty, which stands for all, if it is None.
  std::vector<ThreadId> teamOf(ThreadId thread) const;
};

/// A thread's label, to begin a sentence with.
std::string subjectOf(const Trace& trace, ThreadId thread);
/// For a sentence that begins with a label. A thread's own name stays as it is.
std::string capitalised(std::string sentence);
/// For Change::threads.
inline std::vector<ThreadId> only(ThreadId thread) {
  return thread == ThreadId::None ? std::vector<ThreadId>() : std::vector{thread};
}

/// The occurrences of one fault, and the longest as its example.
struct Cases {
  Tally tally;
  TimeRange longest;
  std::optional<EventRef> example;
  Instances instances;

  void add(TimeRange span, std::optional<EventRef> ref, Duration cost) {
    if (cost >= tally.longest) std::tie(longest, example) = std::pair(span, ref);
    tally.add(cost);
    instances.add({span, ref, cost});
  }
  void add(const Tape& tape, const Node& node) { add(node.span(), tape.refOf(node), node.duration()); }
  void add(const PathAccount::Entry& entry) {
    if (entry.longest.length() >= longest.length())
      std::tie(longest, example) = std::pair(entry.longest, entry.example);
    tally.add({entry.count, entry.time});
    for (const Instance& instance : entry.instances) instances.add(instance);
  }

  const Name& exampleName(const Trace& trace) const { return trace.name(trace.event(*example).descriptor); }
  /// Completes a finding with the cost and the example.
  Finding support(Finding finding) const;
};

using kernlane::placeOf;

void locate(const Place& place, Finding& finding);
/// " in function (file.cpp:41)", or nothing if the finding has no place.
inline std::string placeOf(const Finding& finding) {
  return Place{finding.function, finding.file, finding.line}.phrase();
}

/// Fewer rounds may be setting up, and not a loop.
constexpr std::int64_t kLeastRounds = 10;
/// A kernel shorter than this takes about as long to launch as to run.
constexpr Duration kTinyKernel = 10 * kMicrosecond;
/// A cause that has less of the critical path is not what holds a run back.
constexpr double kLeastShareOfPath = 0.05;

using MakeWatcher = std::unique_ptr<Watcher>(const Evidence& evidence);
MakeWatcher deviceSyncInLoop, allocationInLoop, apiContention, tinyLaunches, poorLaunchShapes, pageableCopies,
    tinyCopies, noCopyOverlap, pageFaultStorm, exposedCommunication, defaultStreamSerialisation, insideKernels;
constexpr MakeWatcher* kWatchers[] = {deviceSyncInLoop,
                                      allocationInLoop,
                                      apiContention,
                                      tinyLaunches,
                                      poorLaunchShapes,
                                      pageableCopies,
                                      tinyCopies,
                                      noCopyOverlap,
                                      pageFaultStorm,
                                      exposedCommunication,
                                      defaultStreamSerialisation,
                                      insideKernels};

/// These read the critical path's account.
using PathRule = std::vector<Suspect>(const Evidence& evidence);
PathRule slowThreads, launchBound, copyBound, hostFunctions, slowTransfers;
constexpr PathRule* kPathRules[] = {slowThreads, launchBound, copyBound, hostFunctions, slowTransfers};

/// These choose their own phases, and say themselves whether a finding is a one-off and when its fix applies.
using RunRule = std::vector<Suspect>(const Analysis& analysis);
RunRule startUpCost, compilation, slowSteps, hang, failedCalls, lateRanks;
constexpr RunRule* kRunRules[] = {startUpCost, compilation, slowSteps, hang, failedCalls, lateRanks};

/// For `hang`: ranks that are in a collective or a receive which others never came to.
RunRule stuckRanks;

/// Whether launching takes enough of the path for `launch-bound`, which then answers for the thread's brief pauses.
bool isLaunchBound(const Evidence& evidence, ThreadId owner);

}  // namespace kernlane::rules
