// What NVTX loads first. A statically linked program crashes if it loads anything that needs the C library, so this
// needs nothing, and loads the collector only where the program's own C library is there to do so.

#include <dlfcn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "collector/wire/protocol.h"

#pragma weak dlopen
#pragma weak dlsym

namespace {

using namespace kernlane;

const char* collector = nullptr;
constinit sockaddr_un recorder{AF_UNIX, {}};
long recorderSize = 0;
constinit wire::Offer refusal{.kind = wire::SegmentKind::None, .obstacle = wire::Obstacle::StaticProgram};

const char* valueOf(const char* variable, char** environment) {
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    const char* entry = *environment;
    const char* wanted = variable;
    while (*wanted != '\0' && *entry == *wanted) ++entry, ++wanted;
    if (*wanted == '\0' && *entry == '=') return entry + 1;
  }
  return nullptr;
}

[[gnu::constructor]] void readSettings(int /*count*/, char** /*arguments*/, char** environment) {
  collector = valueOf(wire::kCollectorVariable, environment);
  const char* name = valueOf(wire::kSocketVariable, environment);
  std::size_t size = 1;
  for (; name != nullptr && *name != '\0' && size < sizeof recorder.sun_path; ++size) recorder.sun_path[size] = *name++;
  recorderSize = static_cast<long>(offsetof(sockaddr_un, sun_path) + size);
}

long systemCall(long number, long a, long b = 0, long c = 0, long d = 0, long e = 0, long f = 0) {
  asm volatile("mov %4, %%r10; mov %5, %%r8; mov %6, %%r9; syscall"
               : "+a"(number)
               : "D"(a), "S"(b), "d"(c), "r"(d), "r"(e), "r"(f)
               : "rcx", "r8", "r9", "r10", "r11", "memory");
  return number;
}

void tellRecorder() {
  refusal.hello.pid = static_cast<std::uint32_t>(systemCall(SYS_getpid, 0));
  systemCall(SYS_prctl, PR_GET_NAME, reinterpret_cast<long>(refusal.hello.name));
  const long link = systemCall(SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC);
  systemCall(SYS_sendto, link, reinterpret_cast<long>(&refusal), sizeof refusal, MSG_DONTWAIT,
             reinterpret_cast<long>(&recorder), recorderSize);
  systemCall(SYS_close, link);
}

int passOn(const char* entry, void* argument) {
  if (&dlopen == nullptr || &dlsym == nullptr) return tellRecorder(), 0;
  // Once, since a program that sets its title later overwrites the environment.
  static constinit std::atomic<void*> library = nullptr;
  if (library == nullptr && collector != nullptr) library = dlopen(collector, RTLD_LAZY);
  void* function = library != nullptr ? dlsym(library, entry) : nullptr;
  return function != nullptr ? reinterpret_cast<int (*)(void*)>(function)(argument) : 0;
}

}  // namespace

extern "C" int InitializeInjectionNvtx2(void* tables) { return passOn(__func__, tables); }
extern "C" int InitializeInjectionNvtxExtension(void* extension) { return passOn(__func__, extension); }
