// Another tool's preloaded library: it stands in for a function that ours does too, and says whether it was reached.
#include <dlfcn.h>
#include <poll.h>

#include <atomic>
#include <cstdio>

namespace {

std::atomic<int> calls = 0;

[[gnu::destructor]] void sayIfReached() {
  if (calls > 0) std::puts("reached");
}

}  // namespace

extern "C" int countingPoll(pollfd* descriptors, nfds_t count, int timeout) asm("poll");
int countingPoll(pollfd* descriptors, nfds_t count, int timeout) {
  static auto* const next = reinterpret_cast<decltype(countingPoll)*>(dlsym(RTLD_NEXT, "poll"));
  ++calls;
  return next(descriptors, count, timeout);
}
