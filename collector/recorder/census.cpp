#include "collector/recorder/census.h"

#include <fmt/ranges.h>

#include <filesystem>

#include "collector/wire/rank.h"
#include "model/records/units.h"

namespace kernlane::recorder {
namespace {

/// Enough to know them by, in one line.
constexpr std::size_t kMostNames = 5;
/// They may start every rank on another node.
constexpr std::array kLaunchers{"mpirun", "mpiexec", "srun", "jsrun", "aprun"};

const char* explain(wire::Obstacle obstacle) {
  switch (obstacle) {
    case wire::Obstacle::FileSizeLimit:
      return "could not be recorded: raise ulimit -f, which limits the collector's memory too";
    case wire::Obstacle::StaticProgram: return "called NVTX, which cannot be recorded in a statically linked program";
    default: return "could not be recorded: there was no memory or descriptor to share; raise ulimit -v and -n";
  }
}

}  // namespace

void Census::count(const wire::Hello& process) {
  if (process.rank < 0) return;
  ranks_.insert(process.rank);
  ranksInJob_ = std::max(ranksInJob_, process.ranksInJob);
}

void Census::miss(const char* why, std::string_view name) {
  Missed& missed = missed_[why];
  ++missed.count;
  if (missed.someNames.size() < kMostNames) missed.someNames.emplace(name);
}

void Census::miss(wire::Obstacle obstacle, const wire::Hello& process) {
  // Each of our libraries meets it.
  if (const std::pair image(process.pid, process.image); std::exchange(lastObstructed_, image) != image)
    miss(explain(obstacle), process.name);
}

bool Census::report(const std::string& program, RunInfo& run) const {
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
