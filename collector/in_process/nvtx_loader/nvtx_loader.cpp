// NVTX loads this library first. A program that is linked statically, or to another C library, crashes if it loads
// anything that needs glibc. So this library needs nothing, and loads the collector only into a program that has glibc.

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "collector/shared/wire/offer.h"

#pragma weak dlopen
#pragma weak dlsym
#pragma weak environ
#pragma weak gnu_get_libc_version

namespace {

using namespace kernlane;

// Both point into the environment as it was when this library was loaded.
const char* collectorPath = nullptr;
const char* socketPath = nullptr;

const char* valueOf(const char* variable, char** environment) {
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    const char* entry = *environment;
    const char* wanted = variable;
    for (; *wanted != '\0' && *entry == *wanted; ++wanted) ++entry;
    if (*wanted == '\0' && *entry == '=') return entry + 1;
  }
  return nullptr;
}

/// Only glibc gives a constructor arguments, and only a dynamically linked program has `environ` for us to find.
[[gnu::constructor]] void readSettings(int /*count*/, char** /*arguments*/, char** staticEnvironment) {
  char** environment = &environ != nullptr ? environ : staticEnvironment;
  collectorPath = valueOf(wire::kCollectorVariable, environment);
  socketPath = valueOf(wire::kSocketVariable, environment);
}

void tellRecorder() {
  static constinit wire::Offer refusal{.kind = wire::SegmentKind::None, .obstacle = wire::Obstacle::WithoutGlibc};
  refusal.hello.pid = static_cast<std::uint32_t>(cpu::systemCall(SYS_getpid));
  cpu::systemCall(SYS_prctl, PR_GET_NAME, reinterpret_cast<long>(refusal.hello.name));
  std::size_t size = 0;
  while (socketPath != nullptr && socketPath[size] != '\0' && size + 1 < sizeof(sockaddr_un::sun_path)) ++size;
  wire::sendOffer({socketPath, size}, refusal);
}

int passOn(const char* entry, void* argument) {
  if (&gnu_get_libc_version == nullptr || &dlopen == nullptr || &dlsym == nullptr) {
    tellRecorder();
    return 0;
  }
  // It is loaded only once, since a program that sets its title later overwrites the environment.
  static constinit std::atomic<void*> library = nullptr;
  if (library == nullptr && collectorPath != nullptr) library = dlopen(collectorPath, RTLD_LAZY);
  void* function = library != nullptr ? dlsym(library, entry) : nullptr;
  return function != nullptr ? reinterpret_cast<int (*)(void*)>(function)(argument) : 0;
}

}  // namespace

extern "C" int InitializeInjectionNvtx2(void* tables) { return passOn(__func__, tables); }
extern "C" int InitializeInjectionNvtxExtension(void* extension) { return passOn(__func__, extension); }
