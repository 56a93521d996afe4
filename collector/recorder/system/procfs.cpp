#include "collector/recorder/system/procfs.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/uio.h>

#include <charconv>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include "collector/recorder/system/posix.h"
#include "collector/shared/wire/protocol.h"

namespace kernlane::recorder::procfs {
namespace {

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
  enum Field : std::uint8_t {
    kParent = 4,
    kFlags = 9,
    kUserTime = 14,
    kSystemTime = 15,
    kThreads = 20,
    kStartTime = 22
  };
  constexpr std::int64_t kExitingFlag = 4;  // PF_EXITING
  std::int64_t field[kStartTime + 1] = {};
  rest >> state;
  for (int i = kParent; i <= kStartTime; ++i) rest >> field[i];

  const Duration tick = kSecond / sysconf(_SC_CLK_TCK);
  const Time boot = wire::now() - wire::timeOn(CLOCK_BOOTTIME);
  return Status{line.substr(open + 1, close - open - 1),
                static_cast<int>(field[kParent]),
                (state != 'Z' && state != 'X') || field[kThreads] > 1,
                boot + field[kStartTime] * tick,
                (field[kUserTime] + field[kSystemTime]) * tick,
                (field[kFlags] & kExitingFlag) != 0};
}

struct Mapping {
  AddressRange range;
  std::string_view rights;
  std::uint64_t offset = 0;
  std::uint64_t inode = 0;
  std::string_view path;
};

/// A line of /proc/PID/maps is "START-END RIGHTS OFFSET DEVICE INODE PATH", with the first three numbers in
/// hexadecimal.
Mapping parseMapping(std::string_view line) {
  const auto takeWord = [&](char separator) {
    const std::string_view word = line.substr(0, line.find(separator));
    line.remove_prefix(std::min(line.find_first_not_of(separator, word.size()), line.size()));
    return word;
  };
  const auto takeNumber = [&](char separator, int base) {
    const std::string_view word = takeWord(separator);
    std::uint64_t number = 0;
    std::from_chars(word.begin(), word.end(), number, base);
    return number;
  };
  Mapping mapping{{takeNumber('-', 16), takeNumber(' ', 16)}, takeWord(' '), takeNumber(' ', 16)};
  takeWord(' ');
  mapping.inode = takeNumber(' ', 10);
  mapping.path = line;
  return mapping;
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

std::vector<int> allProcesses() { return numberedEntries("/proc"); }

std::optional<std::string> readFile(int pid, const char* name) {
  const FileDescriptor file(open(fmt::format("/proc/{}/{}", pid, name).c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  std::string text;
  char block[4096];
  for (ssize_t size = 0; (size = read(file.get(), block, sizeof block)) > 0;) text.append(block, size);
  return text;
}

std::vector<Module> modulesOf(int pid) {
  std::vector<Module> modules;
  const std::string maps = readFile(pid, "maps").value_or("");
  std::string_view filePath;
  std::uint64_t fileStart = 0;
  for (const std::string_view line : absl::StrSplit(maps, '\n')) {
    const Mapping mapping = parseMapping(line);
    const std::string_view path = mapping.path;
    if (path.empty() || path.starts_with("/dev/") || (path.starts_with('[') && path != "[vdso]")) continue;
    if (std::exchange(filePath, path) != path || mapping.offset == 0) fileStart = mapping.range.start;
    if (mapping.rights.find('x') == std::string_view::npos) continue;
    if (modules.empty() || modules.back().start != fileStart)
      modules.push_back({fileStart, 0, mapping.inode, std::string(path)});
    modules.back().end = mapping.range.end;
  }
  return modules;
}

const Module* moduleHolding(const std::vector<Module>& modules, std::uint64_t address) {
  const auto module = std::ranges::upper_bound(modules, address, {}, &Module::end);
  return module != modules.end() && module->start <= address ? &*module : nullptr;
}

std::optional<std::vector<AddressRange>> sharedMemoryOf(int pid) {
  const std::string maps = readFile(pid, "maps").value_or("");
  if (maps.empty()) return std::nullopt;
  std::vector<AddressRange> ranges;
  for (const std::string_view line : absl::StrSplit(maps, '\n', absl::SkipEmpty())) {
    if (const Mapping mapping = parseMapping(line); mapping.rights.ends_with('s')) ranges.push_back(mapping.range);
  }
  return ranges;
}

std::vector<int> descriptorsOf(int pid) { return numberedEntries(fmt::format("/proc/{}/fd", pid)); }

std::string targetOf(int pid, int descriptor) {
  std::error_code vanished;
  return std::filesystem::read_symlink(fmt::format("/proc/{}/fd/{}", pid, descriptor), vanished);
}

bool writesToPipe(int pid, std::uint64_t inode) {
  namespace fs = std::filesystem;
  return std::ranges::any_of(descriptorsOf(pid), [&](int descriptor) {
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
    pages.push_back(
        {reinterpret_cast<void*>(at), std::min(cpu::kPageSize - at % cpu::kPageSize, size - (at - address))});
  std::string bytes(size, '\0');
  const iovec local{bytes.data(), size};
  bytes.resize(std::max<ssize_t>(0, process_vm_readv(pid, &local, 1, pages.data(), pages.size(), 0)));
  return bytes;
}

std::string readString(int pid, std::uint64_t address) {
  std::string text;
  while (text.size() < 2 * wire::kMaxText) {
    const std::string piece =
        readMemory(pid, address + text.size(), cpu::kPageSize - (address + text.size()) % cpu::kPageSize);
    if (piece.empty()) return {};
    text += piece.substr(0, piece.find('\0'));
    if (piece.find('\0') != std::string::npos) break;
  }
  return text;
}

}  // namespace kernlane::recorder::procfs
