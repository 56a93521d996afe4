// Loaded through LD_PRELOAD to see what CUDA and NVTX cannot: when threads start, end and wait for each other.

#include <dlfcn.h>
#include <pthread.h>
#include <sys/prctl.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "collector/preload/timer_sampling.h"
#include "collector/wire/channel.h"

namespace {

using kernlane::wire::MessageType;
namespace wire = kernlane::wire;

struct Launch {
  void* (*routine)(void*);
  void* argument;
  std::uint32_t parent;
  std::int64_t createdAt;
};

pthread_key_t endOfThread;

void reportEnd(void* /*unused*/) {
  kernlane::preload::stopSamplingThisThread();
  timespec cpu{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu);
  char name[17] = {};
  prctl(PR_GET_NAME, name);
  wire::send(
      {.type = MessageType::ThreadEnd, .a = static_cast<std::uint64_t>(cpu.tv_sec * 1'000'000'000 + cpu.tv_nsec)},
      name);
}

void* runThread(void* memory) {
  const Launch launch = *static_cast<Launch*>(memory);
  std::free(memory);
  wire::send({.type = MessageType::ThreadStart, .time = launch.createdAt, .a = launch.parent, .b = pthread_self()});
  // A key's destructor runs however the thread ends: by return, pthread_exit or cancellation.
  pthread_setspecific(endOfThread, &endOfThread);
  kernlane::preload::startSamplingThisThread();
  return launch.routine(launch.argument);
}

template <class Function>
Function* next(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

/// A console behind a pipe should still show each line as it is printed.
[[gnu::constructor]] void bufferByLine() {
  if (std::getenv(wire::kLineBufferVariable) != nullptr) std::setvbuf(stdout, nullptr, _IOLBF, 0);
}

}  // namespace

extern "C" int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*routine)(void*),
                              void* argument) noexcept {
  // Set up here, since another library's constructor may start a thread before ours has run.
  static const auto create = [] {
    wire::declareJoinTracing();
    pthread_key_create(&endOfThread, reportEnd);
    return next<int(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*)>("pthread_create");
  }();
  auto* launch = static_cast<Launch*>(std::malloc(sizeof(Launch)));
  if (launch == nullptr) return EAGAIN;
  *launch = {routine, argument, wire::currentTid(), wire::now()};
  const int error = create(thread, attributes, runThread, launch);
  if (error != 0) std::free(launch);
  return error;
}

extern "C" int pthread_join(pthread_t thread, void** result) {
  static const auto join = next<int(pthread_t, void**)>("pthread_join");
  wire::send({.type = MessageType::JoinBegin, .b = thread});
  const int error = join(thread, result);
  wire::send({.type = MessageType::JoinEnd});
  return error;
}
