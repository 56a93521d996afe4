#include "collector/recorder/trace/missed_processes.h"

#include <fmt/ranges.h>

#include <filesystem>

#include "collector/shared/wire/rank.h"
#include "model/records/units.h"

namespace kernlane::recorder {
namespace {

/// Enough to know them by, in one line.
constexpr std::size_t kMaxNames = 5;
/// They may start every rank on another node.
constexpr std::array kLaunchers{"mpirun", "mpiexec", "srun", "jsrun", "aprun"};

const char* explain(wire::Obstacle obstacle) {
  switch (obstacle) {
    case wire::Obstacle::FileSizeLimit:
      return "could not be recorded: raise ulimit -f, which limits the collector's memory too";
    case wire::Obstacle::WithoutGlibc:
      return "called NVTX, which cannot be recorded in a program that is linked statically or to another C library";
    default: return "could not be recorded: there was no memory or descriptor to share; raise ulimit -v and -n";
  }
}

const char* explain(wire::Miss reason) {
  switch (reason) {
    case wire::Miss::UnreadableLibrary: return "could not be recorded: that could not read the collector's files";
    case wire::Miss::SeccompFilter:
      return "installed a seccomp filter, so its waits, threads and children were left alone from then on";
    case wire::Miss::Valgrind: return "ran under Valgrind, so its waits and threads were left alone";
    default: return MissedProcesses::kClearedEnvironment;
  }
}

}  // namespace

void MissedProcesses::count(const wire::Hello& process) {
  if (process.rank < 0) return;
  ranks_.insert(process.rank);
  ranksInJob_ = std::max(ranksInJob_, process.ranksInJob);
}

void MissedProcesses::miss(const char* why, std::string_view name) {
  Missed& missed = missed_[why];
  ++missed.count;
  if (missed.someNames.size() < kMaxNames) missed.someNames.emplace(name);
}

void MissedProcesses::miss(wire::Miss reason, std::string_view name) { miss(explain(reason), name); }

bool MissedProcesses::hasMissed(std::string_view name) const {
  return std::ranges::any_of(missed_, [name](const auto& entry) {
    return std::ranges::any_of(entry.second.someNames,
                               [name](const std::string& known) { return known.starts_with(name); });
  });
}

void MissedProcesses::miss(wire::Obstacle obstacle, const wire::Hello& process) {
  // Each of our libraries meets it.
  if (const std::pair image(process.pid, process.image); std::exchange(lastObstructed_, image) != image)
    miss(explain(obstacle), process.name);
}

bool MissedProcesses::report(const std::string& program, RunInfo& run) const {
  for (const auto& [why, missed] : missed_) {
    run.warn(fmt::format("{} process{} ({}) {}.", formatCount(missed.count), missed.count == 1 ? "" : "es",
                         fmt::join(missed.someNames, ", "), why));
  }
  const bool isLauncher = std::ranges::count(kLaunchers, std::filesystem::path(program).stem().string()) > 0;
  const bool missesRanks =
      wire::rankFromEnvironment().rank < 0 && (ranks_.empty() ? isLauncher : std::ssize(ranks_) < ranksInJob_);
  if (missesRanks) {
    run.warn(fmt::format(
        "A recorder sees its own node only, where {} ran: for all of them, put 'kernlane record' after the launcher.",
        ranks_.empty() ? "none of the job's ranks"
                       : fmt::format("{} of the job's {} ranks", ranks_.size(), ranksInJob_)));
  }
  return !missed_.empty() || (missesRanks && ranks_.empty());
}

}  // namespace kernlane::recorder
