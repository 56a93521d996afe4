#include "collector/inject/sites.h"

#include <pthread.h>
#include <sched.h>

#include <unordered_set>

#include "collector/inject/capture.h"
#include "collector/inject/native_stacks.h"
#include "collector/inject/own_python.h"
#include "collector/wire/channel.h"

namespace kernlane::inject {

struct Line {
  std::uint64_t hash = 0;
  std::string frames;  ///< Packed.
};

namespace {

constexpr std::size_t kMostSitesRemembered = 100'000;
/// Each takes a few kilobytes, and is never freed.
constexpr std::size_t kMostLines = 20'000;

struct ThreadState {
  NativeStacks stacks;
  std::unordered_set<std::uint64_t> sitesSent;
  std::unordered_map<std::uint64_t, const Line*> lines;
  const Line* workedFor = nullptr;
  std::uint64_t workedForAt = 0;  ///< The hash of its own frames then.
};

constinit std::atomic<bool> isTaking = false;
constinit std::atomic<std::size_t> linesKept = 0;
constinit std::atomic<std::uint64_t> sentUpTo = 0;  ///< In the ring, by the last site.
/// Not a thread_local, since a thread's last destructors may still call CUDA.
constinit pthread_key_t stateKey = 0;

ThreadState& thisThread() {
  if (pthread_getspecific(stateKey) == nullptr) pthread_setspecific(stateKey, new ThreadState);
  return *static_cast<ThreadState*>(pthread_getspecific(stateKey));
}

/// The recorder can name a site's addresses only while the process lives, so one that ends straight away waits for it.
void awaitRecorder() {
  constexpr std::int64_t kLongestWait = 100'000'000;
  const std::int64_t until = wire::now() + kLongestWait;
  while (sentUpTo != 0 && wire::sharedRing()->read < sentUpTo && wire::now() < until) sched_yield();
}

void sendSite(std::uint64_t site, const NativeStacks::Stack* stack, std::string_view frames) {
  std::vector<std::uint64_t> addresses;
  if (stack != nullptr) {
    for (const NativeStacks::Return& frame : stack->returns) addresses.push_back(frame.address);
  }
  wire::send(wire::CallSite{site},
             {reinterpret_cast<const char*>(addresses.data()), addresses.size() * sizeof(std::uint64_t)}, frames);
  if (const wire::Ring* ring = wire::sharedRing()) sentUpTo = ring->taken.load();
}

}  // namespace

void startTakingSites() {
  if (wantsExtra("python")) findPython();
  if (!wantsExtra("stacks") ||
      pthread_key_create(&stateKey, [](void* state) { delete static_cast<ThreadState*>(state); }) != 0)
    return;
  pthread_atfork(nullptr, nullptr, [] {
    thisThread().sitesSent.clear();
    sentUpTo = 0;
  });
  std::atexit(awaitRecorder);
  isTaking = true;
}

std::uint64_t currentSite(NativeFrames native) {
  if (!isTaking) return 0;
  ThreadState& self = thisThread();
  const std::uint64_t own = hashOfPythonFrames();
  const Line* line = own == self.workedForAt ? self.workedFor : nullptr;
  const std::uint64_t python = line != nullptr ? ~line->hash : own;
  const bool wantsNative = native == NativeFrames::Always || (native == NativeFrames::WithoutPython && python == 0);
  const NativeStacks::Stack* stack = wantsNative ? self.stacks.current() : nullptr;
  if (stack == nullptr && python == 0) return 0;
  const std::uint64_t site = wire::mix(stack != nullptr ? stack->hash : 0, python);
  if (self.sitesSent.size() >= kMostSitesRemembered) self.sitesSent.clear();
  if (self.sitesSent.insert(site).second)
    sendSite(site, stack, line != nullptr ? line->frames : python::pack(pythonFrames()));
  return site;
}

const Line* keepLine() {
  const std::uint64_t hash = isTaking ? hashOfPythonFrames() : 0;
  if (hash == 0) return nullptr;
  auto& lines = thisThread().lines;
  if (const auto known = lines.find(hash); known != lines.end()) return known->second;
  if (++linesKept > kMostLines) return nullptr;
  python::Frames frames = pythonFrames();
  frames.push_back({"backward", "<frozen autograd>"});
  return lines[hash] = new Line{hash, python::pack(frames)};
}

void workFor(const Line* line) {
  if (!isTaking) return;
  thisThread().workedFor = line;
  thisThread().workedForAt = hashOfPythonFrames();
}

const Line* lineWorkedFor() { return isTaking ? thisThread().workedFor : nullptr; }

}  // namespace kernlane::inject
