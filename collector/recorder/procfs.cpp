#include "collector/recorder/procfs.h"

#include <absl/strings/numbers.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/uio.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include "collector/recorder/posix.h"
#include "collector/wire/protocol.h"

namespace kernlane::recorder::procfs {
namespace {

constexpr std::size_t kPage = 4096;

std::string readSmallFile(const std::string& path) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  char text[1024];
  const ssize_t size = read(file.get(), text, sizeof text);
  return size > 0 ? std::string(text, size) : std::string();
}

std::optional<Status> parseStatus(const std::string& line) {
  // The name is in brackets, and may itself hold brackets and spaces.
  const std::size_t open = line.find('(');
  const std::size_t close = line.rfind(')');
  if (open == std::string::npos || close == std::string::npos) return std::nullopt;
  std::istringstream rest(line.substr(close + 1));
  char state = 0;
  // Numbered as in proc(5).
  enum Field : std::uint8_t { kParent = 4, kUserTime = 14, kSystemTime = 15, kThreads = 20, kStartTime = 22 };
  std::int64_t field[kStartTime + 1] = {};
  rest >> state;
  for (int i = kParent; i <= kStartTime; ++i) rest >> field[i];

  const Duration tick = kSecond / sysconf(_SC_CLK_TCK);
  const Time boot = wire::now() - wire::timeOn(CLOCK_BOOTTIME);
  return Status{line.substr(open + 1, close - open - 1), static_cast<int>(field[kParent]),
                (state != 'Z' && state != 'X') || field[kThreads] > 1, boot + field[kStartTime] * tick,
                (field[kUserTime] + field[kSystemTime]) * tick};
}

std::vector<int> numberedEntries(const std::string& folder) {
  std::vector<int> numbers;
  std::error_code vanished;
  for (std::filesystem::directory_iterator entry(folder, vanished), end; entry != end; entry.increment(vanished)) {
    if (int number = 0; absl::SimpleAtoi(entry->path().filename().string(), &number)) numbers.push_back(number);
  }
  return numbers;
}

}  // namespace

std::optional<Status> processStatus(int pid) { return threadStatus(pid, pid); }

std::optional<Status> threadStatus(int pid, int tid) {
  return parseStatus(readSmallFile(fmt::format("/proc/{}/task/{}/stat", pid, tid)));
}

std::optional<Duration> threadCpuTime(int pid, int tid) {
  const std::string statistics = readSmallFile(fmt::format("/proc/{}/task/{}/schedstat", pid, tid));
  if (const Duration spent = std::strtoll(statistics.c_str(), nullptr, 10); spent > 0) return spent;
  const std::optional<Status> status = threadStatus(pid, tid);
  return status ? std::optional(status->cpuTime) : std::nullopt;
}

std::vector<int> threadsOf(int pid) { return numberedEntries(fmt::format("/proc/{}/task", pid)); }

std::vector<int> descendantsOf(int pid) {
  std::multimap<int, int> children;
  for (const int other : numberedEntries("/proc")) {
    if (const auto status = processStatus(other); status && status->running) children.emplace(status->parent, other);
  }
  std::vector<int> found{pid};
  for (std::size_t i = 0; i < found.size(); ++i) {
    for (auto [child, end] = children.equal_range(found[i]); child != end; ++child) found.push_back(child->second);
  }
  found.erase(found.begin());
  return found;
}

std::vector<Module> modulesOf(int pid) {
  std::vector<Module> modules;
  std::ifstream maps(fmt::format("/proc/{}/maps", pid));
  Module file;
  for (std::string line; std::getline(maps, line);) {
    std::istringstream fields(line);
    Module part;
    char dash = 0;
    std::string rights;
    std::string ignored;
    std::uint64_t offset = 0;
    std::getline(
        fields >> std::hex >> part.start >> dash >> part.end >> rights >> offset >> ignored >> ignored >> std::ws,
        part.path);
    if (!part.path.starts_with('/') && part.path != "[vdso]") continue;
    if (offset == 0 || part.path != file.path) file = part;
    if (rights.find('x') == std::string::npos || part.path.starts_with("/dev/")) continue;
    if (modules.empty() || modules.back().start != file.start) modules.push_back(file);
    modules.back().end = part.end;
  }
  return modules;
}

std::string targetOf(int pid, int descriptor) {
  std::error_code vanished;
  return std::filesystem::read_symlink(fmt::format("/proc/{}/fd/{}", pid, descriptor), vanished);
}

bool writesToPipe(int pid, std::uint64_t inode) {
  namespace fs = std::filesystem;
  return std::ranges::any_of(numberedEntries(fmt::format("/proc/{}/fd", pid)), [&](int descriptor) {
    std::error_code vanished;
    const fs::perms mode = fs::symlink_status(fmt::format("/proc/{}/fd/{}", pid, descriptor), vanished).permissions();
    return (mode & fs::perms::owner_write) != fs::perms::none &&
           targetOf(pid, descriptor) == fmt::format("pipe:[{}]", inode);
  });
}

std::int64_t timesThrottled() {
  std::int64_t times = 0;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    // The quota may be that of any group above ours. Version 1 of control groups keeps the CPU's in a folder apart.
    const bool isUnified = line.starts_with("0::");
    if (!isUnified && line.find(":cpu,") == std::string::npos && line.find(":cpu:") == std::string::npos) continue;
    for (std::filesystem::path group = line.substr(line.find(':', line.find(':') + 1) + 1);;
         group = group.parent_path()) {
      const std::string text =
          readSmallFile(fmt::format("/sys/fs/cgroup{}{}/cpu.stat", isUnified ? "" : "/cpu", group.string()));
      constexpr std::string_view kKey = "nr_throttled ";
      if (const std::size_t at = text.find(kKey); at != std::string::npos)
        times += std::strtoll(text.c_str() + at + kKey.size(), nullptr, 10);
      if (!group.has_relative_path()) break;
    }
  }
  return times;
}

std::string readMemory(int pid, std::uint64_t address, std::size_t size) {
  // The kernel stops at the first part that is not mapped, but gives nothing of a part that is so only in the end.
  std::vector<iovec> pages;
  for (std::uint64_t at = address; at - address < size; at += pages.back().iov_len)
    pages.push_back({reinterpret_cast<void*>(at), std::min(kPage - at % kPage, size - (at - address))});
  std::string bytes(size, '\0');
  const iovec local{bytes.data(), size};
  bytes.resize(std::max<ssize_t>(0, process_vm_readv(pid, &local, 1, pages.data(), pages.size(), 0)));
  return bytes;
}

std::string readString(int pid, std::uint64_t address) {
  std::string text;
  while (text.size() < 2 * wire::kMaxText) {
    const std::string piece = readMemory(pid, address + text.size(), kPage - (address + text.size()) % kPage);
    if (piece.empty()) return {};
    text += piece.substr(0, piece.find('\0'));
    if (piece.find('\0') != std::string::npos) break;
  }
  return text;
}

}  // namespace kernlane::recorder::procfs
