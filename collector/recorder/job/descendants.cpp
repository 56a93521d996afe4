#include "collector/recorder/job/descendants.h"

#include <ranges>

#include "collector/recorder/system/procfs.h"

namespace kernlane::recorder {
namespace {

/// The kernel gives a start to the nearest tick, and we convert it with two clocks.
constexpr Duration kStartTolerance = 30 * kMillisecond;
/// By then a program has been loaded, and has connected if it ever will.
constexpr Duration kConnectsWithin = 500 * kMillisecond;

/// Why a process has not reached us. Null if it has.
const char* obstacleOf(int pid, bool hasConnected, std::string_view socketName) {
  const std::optional<std::string> maps = procfs::readFile(pid, "maps");
  if (!maps) return hasConnected || !procfs::processStatus(pid) ? nullptr : MissedProcesses::kOtherUser;
  if (maps->empty() || maps->find(std::string("/memfd:") + wire::kSegmentName) != std::string::npos) return nullptr;
  if (maps->find("/libkernlane-preload.so") != std::string::npos)
    return hasConnected ? nullptr : MissedProcesses::kWithoutConnection;
  const bool hasVariables = procfs::readFile(pid, "environ").value_or("").find(socketName) != std::string::npos;
  return hasVariables ? MissedProcesses::kWithoutCollector : MissedProcesses::kClearedEnvironment;
}

}  // namespace

Descendants::Descendants(std::string socketName) : socketName_(std::move(socketName)) {
  std::ranges::copy(procfs::allProcesses(), std::inserter(strangers_, strangers_.end()));
}

void Descendants::add(int pid, std::string_view name) {
  strangers_.erase(pid);
  members_[pid] = {.connectedAs = std::string(name)};
}

bool Descendants::admitNewcomers() {
  std::vector<int> running = procfs::allProcesses();
  std::ranges::sort(running);
  std::erase_if(strangers_, [&](int pid) { return !std::ranges::binary_search(running, pid); });
  bool isCertain = true;
  std::map<int, procfs::Status> newcomers;
  for (const int pid : running) {
    if (members_.contains(pid) || strangers_.contains(pid)) continue;
    const std::optional<procfs::Status> status = procfs::processStatus(pid);
    const std::optional<std::string> environment =
        status && status->running ? procfs::readFile(pid, "environ") : std::nullopt;
    if (environment && environment->find(socketName_) != std::string::npos) {
      add(pid);
    } else if (environment && environment->empty() && wire::now() - status->start < kStartTolerance) {
      isCertain = false;  // A process has no environment in the middle of exec.
    } else if (status) {
      newcomers.emplace(pid, *status);
    }
  }
  const auto admitChild = [this](const auto& entry) {
    if (members_.contains(entry.second.parent)) add(entry.first);
    return members_.contains(entry.first);
  };
  while (std::erase_if(newcomers, admitChild) > 0) {
  }
  std::ranges::copy(newcomers | std::views::keys, std::inserter(strangers_, strangers_.end()));
  return isCertain;
}

bool Descendants::search() {
  // Those that have ended go first, so that whatever they started is in the list that follows.
  for (auto entry = members_.begin(); entry != members_.end();) {
    Member& member = entry->second;
    const std::optional<procfs::Status> status = procfs::processStatus(entry->first);
    if (status && member.start == kNoTime) member.start = status->start;
    if (!status || !status->running || std::abs(status->start - member.start) > kStartTolerance) {
      entry = members_.erase(entry);
      continue;
    }
    if (member.name != status->name) member = {status->name, member.connectedAs, wire::now(), member.start};
    ++entry;
  }
  return !admitNewcomers() || !members_.empty();
}

std::vector<int> Descendants::pids() const {
  const auto keys = members_ | std::views::keys;
  return {keys.begin(), keys.end()};
}

void Descendants::reportUnreached(MissedProcesses& missed) {
  for (auto& [pid, member] : members_) {
    if (member.name.empty() || wire::now() - member.namedSince < kConnectsWithin ||
        std::exchange(member.isChecked, true))
      continue;
    const char* obstacle = obstacleOf(pid, member.connectedAs.starts_with(member.name), socketName_);
    if (obstacle != nullptr && !missed.hasMissed(member.name)) missed.miss(obstacle, member.name);
  }
}

}  // namespace kernlane::recorder
