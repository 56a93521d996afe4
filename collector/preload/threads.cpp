// Loaded through LD_PRELOAD to see what CUDA and NVTX cannot: when processes and threads start, end and are joined.

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "collector/preload/timer_sampling.h"
#include "collector/preload/waiting.h"

extern "C" [[gnu::weak, gnu::visibility("default")]] char pythonRuntime asm("_PyRuntime");
extern "C" [[gnu::weak, gnu::visibility("default")]] char pythonCodeType asm("PyCode_Type");
extern "C" [[gnu::weak, gnu::visibility("default")]] const char* pythonVersion() asm("Py_GetVersion");

namespace kernlane::preload {
namespace {

struct Launch {
  void* (*routine)(void*);
  void* argument;
  std::uint32_t parent;
  std::int64_t createdAt;
};

constinit pthread_key_t endOfThread = 0;
constinit pthread_once_t keyIsMade = PTHREAD_ONCE_INIT;
constinit wire::ProcessStart process{};
constinit std::string_view python;
constinit thread_local std::uint32_t forkingTid = 0;

void reportEnd(void* /*unused*/) {
  stopSamplingThisThread();
  endThisThreadsWaits();
  char name[17] = {};
  prctl(PR_GET_NAME, name);
  wire::send(wire::ThreadEnd{wire::threadCpuTime()}, name);
}

void* runThread(void* memory) {
  const Launch launch = *static_cast<Launch*>(memory);
  std::free(memory);
  wire::sendAt(launch.createdAt, wire::ThreadStart{pthread_self(), launch.parent});
  // A key's destructor runs however the thread ends: by return, pthread_exit or cancellation.
  pthread_setspecific(endOfThread, &endOfThread);
  startSamplingThisThread();
  return launch.routine(launch.argument);
}

long create(const Call& call) {
  // Set up here, since another library's constructor may start a thread before ours has run.
  pthread_once(&keyIsMade, [] {
    wire::declareJoinTracing();
    pthread_key_create(&endOfThread, reportEnd);
  });
  auto* launch = static_cast<Launch*>(std::malloc(sizeof(Launch)));
  if (launch == nullptr) return EAGAIN;
  *launch = {call.at<void* (*)(void*)>(2), call.at<void*>(3), wire::currentTid(), wire::now()};
  Call wrapped = call;
  wrapped.arguments[2] = reinterpret_cast<long>(&runThread);
  wrapped.arguments[3] = reinterpret_cast<long>(launch);
  const long error = wrapped.run();
  if (static_cast<int>(error) != 0) std::free(launch);
  return error;
}

long join(const Call& call) {
  wire::send(wire::JoinBegin{call.at<pthread_t>(0)});
  const long error = call.run();
  wire::send(wire::JoinEnd());
  return error;
}

void announceChild() {
  forgetWaitsInChild();
  const bool recorded = recordsWaits.exchange(false);  // connecting makes calls of its own
  process.parentTid = forkingTid;
  process.wasForked = 1;
  wire::send(process, python);
  recordsWaits = recorded && wire::sharedRing() != nullptr;
}

[[gnu::constructor(103)]] void announceProcess() {
  // A console behind a pipe should still show each line as it is printed.
  if (std::getenv(wire::kLineBufferVariable) != nullptr) std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const char* waits = std::getenv(wire::kWaitsVariable);
  process.recordsWaits = waits != nullptr && *waits != '\0' ? 1 : 0;
  if (process.recordsWaits == 0 && std::getenv(wire::kSamplingVariable) == nullptr) return;

  Dl_info library{};
  void* symbol = nullptr;
  if (&pythonRuntime != nullptr && dladdr1(&pythonRuntime, &library, &symbol, RTLD_DL_SYMENT) != 0 &&
      symbol != nullptr) {
    process.interpreterBegin = reinterpret_cast<std::uintptr_t>(&pythonRuntime);
    process.interpreterEnd = process.interpreterBegin + static_cast<const Elf64_Sym*>(symbol)->st_size;
  }
  process.codeType = reinterpret_cast<std::uintptr_t>(&pythonCodeType);
  if (&pythonVersion != nullptr) python = pythonVersion();
  process.parentTid = static_cast<std::uint32_t>(getppid());
  wire::declareJoinTracing();
  wire::send(process, python);
  pthread_atfork([] { forkingTid = wire::currentTid(); }, nullptr, announceChild);
  if (process.recordsWaits != 0 && wire::sharedRing() != nullptr) Awaited::create();
}

}  // namespace

INTERPOSE_IF(true, pthread_create, create)
INTERPOSE_IF(true, pthread_join, join)

}  // namespace kernlane::preload
