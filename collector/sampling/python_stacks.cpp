#include "collector/sampling/python_stacks.h"

#include <sys/uio.h>

#include "collector/recorder/posix.h"
#include "collector/recorder/procfs.h"

namespace kernlane::recorder {
namespace {

/// A running thread may change its frames while they are read.
constexpr int kTries = 6;
constexpr std::size_t kMostThreads = 4096;

/// In the table of offsets with which the runtime begins, from 3.13 on.
constexpr std::uint64_t kOffsetOfInterpreters = 40;
constexpr std::uint64_t kOffsetOfThreads = 72;
constexpr std::uint64_t kNextThread = 8;
/// Where glibc keeps a thread's id, behind its pthread_t.
constexpr std::uint64_t kTidInHandle = 0x2d0;

}  // namespace

bool PythonStacks::addProcess(int pid, const wire::ProcessStart& start, std::string_view version) {
  const std::scoped_lock lock(mutex_);
  interpreters_.erase(pid);
  const python::Layout* layout = python::layoutOf(version);
  if (layout == nullptr || start.interpreterBegin == 0) return false;
  std::erase_if(interpreters_, [](const auto& entry) { return isGone(entry.first); });
  const auto copy = [pid](std::uint64_t address, void* to, std::size_t size) {
    const iovec local{to, size};
    const iovec remote{reinterpret_cast<void*>(address), size};
    return process_vm_readv(pid, &local, 1, &remote, 1, 0) == static_cast<ssize_t>(size);
  };
  interpreters_.emplace(pid, Interpreter{layout, start.interpreterBegin, {*layout, start.codeType, copy}});
  return true;
}

bool PythonStacks::hasAny() {
  const std::scoped_lock lock(mutex_);
  return !interpreters_.empty();
}

void PythonStacks::Interpreter::listThreads() {
  const Time began = wire::now();
  if (began < mayListAt) return;
  const bool saysWhere = layout->mainInterpreter == 0;
  // The main interpreter follows the head of their list.
  const std::uint64_t main = reader.valueAt(
      runtime + (saysWhere ? reader.valueAt(runtime + kOffsetOfInterpreters) + sizeof main : layout->mainInterpreter));
  std::uint64_t state =
      reader.valueAt(main + (saysWhere ? reader.valueAt(runtime + kOffsetOfThreads) : layout->firstThread));
  threads.clear();
  for (std::size_t i = 0; state != 0 && i < kMostThreads; ++i, state = reader.valueAt(state + kNextThread)) {
    const std::uint64_t handle = reader.valueAt(state + layout->threadHandle);
    // The newest come first, and one whose thread is yet to start has its creator's handle.
    threads[reader.valueAt<std::uint32_t>(handle + kTidInHandle)] = {state, handle};
  }
  mayListAt = nextTurn(began, 0);
}

std::uint64_t PythonStacks::Interpreter::stateOf(std::uint32_t tid) {
  const auto find = [&]() -> std::uint64_t {
    const auto found = threads.find(tid);
    const bool isStillIts =
        found != threads.end() && reader.valueAt(found->second.state + layout->threadHandle) == found->second.handle;
    return isStillIts ? found->second.state : 0;
  };
  if (const std::uint64_t state = find()) return state;
  listThreads();
  return find();
}

python::Frames PythonStacks::read(int pid, std::uint32_t tid) {
  const std::scoped_lock lock(mutex_);
  const auto found = interpreters_.find(pid);
  if (found == interpreters_.end()) return {};
  Interpreter& interpreter = found->second;
  const std::uint64_t state = interpreter.stateOf(tid);
  python::Frames yielded;  // a generator that yields while it is read forgets its caller
  for (int i = 0; state != 0 && i < kTries; ++i) {
    python::Frames frames = interpreter.reader.framesOf(state).value_or(python::Frames());
    if (frames.empty()) continue;
    if (frames.front().isGenerator) {
      if (yielded.empty()) yielded = std::move(frames);
      continue;
    }
    if (!frames.back().isGenerator) frames.insert(frames.end(), yielded.begin(), yielded.end());
    python::nameComprehensions(frames);
    return frames;
  }
  if (!yielded.empty()) return yielded;
  interpreter.threads.erase(tid);  // native code makes a state for each call into Python, and frees it
  return {};
}

}  // namespace kernlane::recorder
