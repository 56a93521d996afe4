// The rule cpu-bound-thread.

#include <fmt/ranges.h>

#include "model/analysis/answers/pool_work.h"
#include "model/analysis/answers/shared_work.h"
#include "model/analysis/rules/culprit.h"
#include "model/analysis/threads/pools.h"
#include "model/analysis/threads/tasks.h"

namespace kernlane::rules {
namespace {

/// With a smaller share of its members at work, a pool has no use for more.
constexpr double kShareAtWorkWhenFull = 0.7;
/// One begins just before another ends.
constexpr double kAboutOne = 1.2;
/// A function with this share of some work stands for all of it.
constexpr double kNearlyAll = 0.8;
/// With less, it is just the largest of many.
constexpr double kLeastShareToBlame = 0.2;

bool isWork(const Piece& piece) { return piece.activity != Activity::Blocked; }

/// The few that have most of a task, or none if it is spread over many.
std::span<const Task::Function> mainFunctionsOf(const Task& task) {
  if (task.functions.empty() || task.functions.front().share < kLeastShareToBlame) return {};
  std::size_t count = 1;
  for (double share = task.functions.front().share;
       share < kNearlyAll && count < kMostPlacesNamed && task.functions[count].share >= kLeastShareToBlame / 2;)
    share += task.functions[count++].share;
  return std::span(task.functions).first(count);
}

std::string describeFunctions(const Task& task) {
  if (task.functions.empty()) return {};
  const auto& [hottest, share] = task.functions.front();
  if (share >= kNearlyAll) return ", most of all" + hottest.phrase();
  std::vector<std::string> parts;
  for (const Task::Function& function : mainFunctionsOf(task))
    parts.push_back(formatShare(function.share) + function.place.phrase());
  if (!parts.empty()) return fmt::format(": {}", fmt::join(parts, ", "));
  return fmt::format(", which is spread over many functions, with {}{}", formatShare(share), hottest.phrase());
}

struct SlowTask {
  Suspect suspect;
  std::shared_ptr<const SharedWork> shared;
  Duration length = 0;  ///< On the finding's thread, if it is shared.

  /// A team's workers may show only a library's code, where their leader has the program's line.
  bool hasLine() const { return suspect.finding.line != 0; }

  /// Whether the findings of the threads that share it say nearly all that its own would.
  bool isCoveredBy(const std::vector<SlowTask>& others) const {
    Duration covered = 0;
    for (const SlowTask& other : others) {
      const auto part = other.shared->find(suspect.finding.thread);
      if (part != other.shared->end() && shared->contains(other.suspect.finding.thread) &&
          (other.hasLine() || !hasLine()))
        covered += lengthOf(part->second);
    }
    return shareOf(covered, length) >= kNearlyAll;
  }
};

class Worker : Culprit {
 public:
  Worker(const Evidence& evidence, const OwnTime& time) : Culprit(evidence, time) {}

  std::vector<SlowTask> slowTasks() {
    // Ranks spin while they wait, and late-rank is there to compare them.
    const std::optional<Imbalance> imbalance =
        spansRanks() ? std::nullopt : imbalanceOf(evidence_.analysis, thread_, evidence_.stretches);
    if (imbalance) {
      pool_ = {thread_};
      time_ = time_.where([this](const Entry& entry) { return entry.thread == thread_; });
    }
    // A range is the user's own word on what belongs together.
    const bool mayDivide = !spansRanks() && range_ == NameId::None;
    const std::optional<FunctionTally> tally = time_.functions();
    std::vector<Task> tasks =
        tally ? tasksOf(trace_, *tally, mayDivide ? thread_ : ThreadId::None) : std::vector<Task>();
    if (tasks.empty()) tasks.push_back({.share = 1});
    std::vector<SlowTask> found;
    for (const Task& task : tasks) {
      if (!found.empty() && task.share * shareOf(time_.cases().tally.total, evidence_.length) < kLeastShareOfPath)
        break;
      shared_ = std::make_shared<SharedWork>(
          imbalance || spansRanks() ? SharedWork() : sharedWorkOf(evidence_.analysis, thread_, task, stretches()));
      Suspect suspect{workingOn(task), shortening(task, 1), true};
      suspect.inSlowSteps = imbalance ? 0 : excessOfSlowSteps(suspect.finding);
      if (imbalance && found.empty()) {
        noteImbalance(*imbalance, task, suspect);
      } else if (!noteTakingTurns(suspect.finding) && !noteWorkers(task, suspect) && chain().passesALock) {
        suspect.finding.advice = "Do this work without holding the lock, or do less of it.";
      }
      if (!suspect.otherFix) priceHottestAlone(task, suspect);
      noteSharers(suspect.finding);
      found.push_back(
          {std::move(suspect), shared_, shared_->empty() ? 0 : lengthOf(timeAt(trace_, thread_, task, stretches()))});
    }
    return found;
  }

 private:
  /// Takes this share off a task, in every thread that does it.
  Change shortening(const Task& task, double share) const {
    return alsoIn(shared_, without(isWork, task.share * share), share, share);
  }

  /// Extends a change of this thread or pool to others, of whose time at the task it takes such a share.
  Change alsoIn(const std::shared_ptr<const SharedWork>& others, Change change, double atWorst, double atBest) const {
    std::ranges::copy(std::views::keys(*others), std::back_inserter(change.threads));
    change.dependsOnOutlook = atWorst != atBest;
    change.pauseSaved = [inPool = std::move(change.pauseSaved), others, atWorst, atBest,
                         cutter = PieceCutter(evidence_.analysis)](const Node& node, TimeRange part,
                                                                   Outlook outlook) mutable {
      const auto other = others->find(node.thread);
      if (other == others->end()) return inPool(node, part, outlook);
      Duration saved = 0;
      StretchCursor atTask(other->second);
      cutter.cutPause(node, part, [&](const Piece& piece) {
        saved += piece.isOwnTime() && isWork(piece) ? atTask.timeIn(piece.span) : 0;
      });
      return scaled(saved, outlook == Outlook::Best ? atBest : atWorst);
    };
    return change;
  }

  void noteSharers(Finding& finding) const {
    std::set<std::string> labels;
    for (const ThreadId id : std::views::keys(*shared_)) labels.insert(evidence_.analysis.fact<Pools>().labelOf(id));
    if (labels.empty()) return;
    finding.detail += fmt::format(" This work is shared with {}, and the saving is for the same fix in all.",
                                  labels.size() <= kMostPlacesNamed ? fmt::to_string(fmt::join(labels, " and "))
                                                                    : countOf(std::ssize(*shared_), "other thread"));
  }

  Finding workingOn(const Task& task) const {
    Finding finding = begin("cpu-bound-thread");
    finding.cost = scaled(finding.cost, task.share);
    finding.advice =
        "Make this work faster, spread it over more threads, move it to the GPU, or do it while the GPU is busy.";
    const bool hasLine = !task.functions.empty() && task.functions.front().place.line != 0;
    const StackId owners = hasLine ? StackId::None : ownersStackAt(evidence_.analysis, thread_, finding.evidence.begin);
    std::vector<std::string> places;
    for (const Task::Function& function : mainFunctionsOf(task)) places.push_back(function.place.phrase());
    if (owners != StackId::None) {
      locate(placeOf(trace_, owners), finding);
      finding.title += ", working for " + finding.function;
      places = {placeOf(finding)};
    } else if (!places.empty()) {
      locate(task.functions.front().place, finding);
      finding.title += ", running " + finding.function;
    } else if (range_ == NameId::None) {
      finding.advice += task.functions.empty()
                            ? " NVTX ranges around its parts, or --cpu-sampling, would show which one it is."
                            : " The cpu report lists its functions.";
    }
    if (isAtExit() && finding.line == 0)
      finding.advice = "This comes once, after the last GPU work. In a longer run it matters less.";
    if (finding.subject.empty()) finding.subject = finding.function;
    const bool isKnown = time_.mostly(&Entry::use, Use::OwnWork) == Use::OwnWork;
    finding.detail =
        spending(finding, isKnown ? "on its own CPU work" : "outside CUDA (this file cannot tell work from sleep)",
                 owners != StackId::None ? ", which is asked of it" + placeOf(finding) : describeFunctions(task));
    finding.move = fmt::format("shorten or overlap what {} does{}", label(),
                               !where_.empty()  ? where_
                               : places.empty() ? " between its calls"
                                                : fmt::to_string(fmt::join(places, " and")));
    return finding;
  }

  void noteImbalance(const Imbalance& imbalance, const Task& task, Suspect& suspect) const {
    const char* group = evidence_.lives[thread_].isInTeam ? "team" : "pool";
    Finding& finding = suspect.finding;
    finding.detail += fmt::format(
        " It has {:.1f} times the work of the others in its {}, and the saving is for making it as quick as they are.",
        1 / imbalance.others, group);
    finding.advice = "Share the work out evenly, or hand it out in small pieces as workers come free.";
    finding.move = fmt::format("give {} no more work than the rest of its {}{}", label(), group, placeOf(finding));
    suspect.fix = without(isWork, task.share * (1 - imbalance.others));
    // A team's turns are known only to the nearest sample, so one of many always seems late. At best none is.
    if (evidence_.lives[thread_].isInTeam) {
      const auto team = std::make_shared<SharedWork>(colleaguesAt(evidence_.analysis, thread_, task, stretches()));
      suspect.fix = alsoIn(team, std::move(*suspect.fix), 0, 1);
    }
    suspect.otherFix = without(isWork, task.share * (1 - imbalance.even));
    suspect.otherFixIs = "Sharing the same work out evenly";
  }

  /// What a pool would gain from more workers, or from using those that it has. Returns whether it is one.
  bool noteWorkers(const Task& task, Suspect& suspect) const {
    if (pool_.size() < 2 || spansRanks()) return false;
    const double atWork = std::max(1.0, membersAtWork(evidence_.analysis, pool_, evidence_.stretches));
    const std::int64_t members = membersAtOnce(evidence_.analysis, pool_);
    const double shareAtWork = atWork / static_cast<double>(members);
    if (shareAtWork < kShareAtWorkWhenFull || (members == 1 && shared_->empty())) {
      suspect.finding.detail += atWork < kAboutOne
                                    ? " They work one at a time."
                                    : fmt::format(" On average {:.1f} of them are at work meanwhile.", atWork);
      suspect.finding.advice =
          "Hand out more tasks before waiting for one, or split the tasks up. Or make this work faster.";
    }
    if (members == 1) return true;
    const bool isFull = shareAtWork >= kShareAtWorkWhenFull;
    suspect.otherFix = shortening(task, isFull ? 0.5 : 1 - shareAtWork);
    suspect.otherFixIs = isFull ? "Twice as many workers, each with a core,"
                                : fmt::format("Keeping all {} at work, each with a core,", members);
    return true;
  }

  void priceHottestAlone(const Task& task, Suspect& suspect) const {
    if (mainFunctionsOf(task).empty() || task.functions.front().share >= kNearlyAll) return;
    suspect.otherFix = shortening(task, task.functions.front().share);
    suspect.otherFixIs = fmt::format("The part in {} alone", task.functions.front().place.function);
  }

  std::shared_ptr<const SharedWork> shared_;  ///< Of the task in hand.
};

}  // namespace

std::vector<Suspect> workAtFault(const Evidence& evidence, std::span<const OwnTime> times) {
  std::vector<SlowTask> tasks;
  for (const OwnTime& time : times) std::ranges::move(Worker(evidence, time).slowTasks(), std::back_inserter(tasks));
  std::ranges::stable_sort(tasks, {},
                           [](const SlowTask& task) { return std::pair(task.hasLine(), task.suspect.finding.cost); });
  for (auto task = tasks.begin(); task != tasks.end();) task = task->isCoveredBy(tasks) ? tasks.erase(task) : task + 1;
  std::vector<Suspect> suspects;
  suspects.reserve(tasks.size());
  for (SlowTask& task : tasks) suspects.push_back(std::move(task.suspect));
  return suspects;
}

}  // namespace kernlane::rules
