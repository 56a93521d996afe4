#include "collector/preload/interpose.h"

#include <dlfcn.h>

#include <cerrno>

namespace kernlane::preload {
namespace {

long unsupported(long /*a*/, long /*b*/, long /*c*/, long /*d*/, long /*e*/, long /*f*/) {
  errno = ENOSYS;
  return -1;
}

}  // namespace

constinit std::atomic<bool> recordsWaits = false;

AnyFunction* findNext(const char* name) {
  const int savedErrno = errno;
  void* next = dlsym(RTLD_NEXT, name);
  // Before glibc 2.36, dlsym gives the condition variables of 2002.
  if (__builtin_strncmp(name, "pthread_cond_", 13) == 0 && next == dlvsym(RTLD_NEXT, name, "GLIBC_2.2.5"))
    next = dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
  dlerror();  // a failure of ours is not for the program to find
  errno = savedErrno;
  return next != nullptr ? reinterpret_cast<AnyFunction*>(next) : unsupported;
}

void* findNextFor(const void* caller, const char* name) {
  void* next = dlsym(RTLD_NEXT, name);
  if (Dl_info library{}; next == nullptr && dladdr(caller, &library) != 0) {
    void* scope = dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    next = scope != nullptr ? dlsym(scope, name) : nullptr;
  }
  dlerror();
  return next;
}

}  // namespace kernlane::preload
