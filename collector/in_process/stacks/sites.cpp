#include "collector/in_process/stacks/sites.h"

#include <pthread.h>

#include <unordered_set>

#include "collector/in_process/base/channel.h"
#include "collector/in_process/base/settings.h"
#include "collector/in_process/memory/per_thread.h"
#include "collector/in_process/stacks/native_stacks.h"
#include "collector/in_process/stacks/own_python.h"

namespace kernlane::inject {

struct Line {
  std::uint64_t hash = 0;
  std::string frames;  ///< Packed.
};

namespace {

constexpr std::size_t kMaxSitesRemembered = 100'000;
/// Each takes a few kilobytes, and is never freed.
constexpr std::size_t kMaxLines = 20'000;

struct ThreadSites {
  NativeStacks stacks;
  std::unordered_set<std::uint64_t> sitesSent;
  std::uint32_t siteEpoch = 0;
  std::unordered_map<std::uint64_t, const Line*> lines;
  const Line* workedFor = nullptr;
  std::uint64_t workedForAt = 0;  ///< The hash of its own frames then.
};

constinit std::atomic<bool> isTaking = false;
constinit std::atomic<std::size_t> linesKept = 0;
constinit std::atomic<std::uint64_t> sentUpTo = 0;  ///< In the ring, by the last site.
/// The recorder can name a site's addresses only while the process lives, so one that ends straight away waits for it.
void awaitRecorder() {
  constexpr std::int64_t kLongestWait = 100'000'000;
  const std::int64_t until = wire::now() + kLongestWait;
  while (sentUpTo != 0 && wire::sharedRing()->read < sentUpTo && wire::now() < until) wire::yield();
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
  findPython();
  if (!wire::wantsExtra("stacks")) return;
  pthread_atfork(nullptr, nullptr, [] {
    perThread<ThreadSites>().sitesSent.clear();
    sentUpTo = 0;
  });
  std::atexit(awaitRecorder);
  isTaking = true;
}

std::uint64_t currentSite(NativeFrames native) {
  if (!isTaking) return 0;
  ThreadSites& self = perThread<ThreadSites>();
  const std::uint64_t own = hashOfPythonFrames();
  const Line* line = own == self.workedForAt ? self.workedFor : nullptr;
  const std::uint64_t python = line != nullptr ? ~line->hash : own;
  const bool wantsNative = native == NativeFrames::Always || (native == NativeFrames::WithoutPython && python == 0);
  const NativeStacks::Stack* stack = wantsNative ? self.stacks.current() : nullptr;
  if (stack == nullptr && python == 0) return 0;
  const std::uint64_t site = wire::mix(stack != nullptr ? stack->hash : 0, python);
  const std::uint32_t epoch = wire::siteEpoch();
  if (std::exchange(self.siteEpoch, epoch) != epoch || self.sitesSent.size() >= kMaxSitesRemembered)
    self.sitesSent.clear();
  if (self.sitesSent.insert(site).second)
    sendSite(site, stack, line != nullptr ? line->frames : python::pack(pythonFrames()));
  return site;
}

const Line* keepLine() {
  const std::uint64_t hash = isTaking ? hashOfPythonFrames() : 0;
  if (hash == 0) return nullptr;
  auto& lines = perThread<ThreadSites>().lines;
  if (const auto known = lines.find(hash); known != lines.end()) return known->second;
  if (++linesKept > kMaxLines) return nullptr;
  python::Frames frames = pythonFrames();
  frames.push_back({"backward", "<frozen autograd>"});
  return lines[hash] = new Line{hash, python::pack(frames)};
}

void workFor(const Line* line) {
  if (!isTaking) return;
  perThread<ThreadSites>().workedFor = line;
  perThread<ThreadSites>().workedForAt = hashOfPythonFrames();
}

const Line* lineWorkedFor() { return isTaking ? perThread<ThreadSites>().workedFor : nullptr; }

}  // namespace kernlane::inject
