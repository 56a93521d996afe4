#include "collector/in_process/libc/interpose.h"

#include <cerrno>

#include "collector/in_process/base/loaded_objects.h"

namespace kernlane::preload {
namespace {

/// Nothing is bound to a function that glibc lacks, so this only keeps a lookup from being repeated.
long unsupported(long /*a*/, long /*b*/, long /*c*/, long /*d*/, long /*e*/, long /*f*/) {
  errno = ENOSYS;
  return -1;
}

/// The objects that came with the program, which include glibc, are never unloaded. So their list needs no lock.
const link_map& ownLinkMap() {
  const link_map* object = _r_debug.r_map;
  while (object->l_ld != _DYNAMIC) object = object->l_next;
  return *object;
}

}  // namespace

AnyFunction* findNext(const char* name) {
  for (const link_map* object = ownLinkMap().l_next; object != nullptr; object = object->l_next) {
    if (void* next = wire::LoadedObject(object->l_addr, object->l_ld).addressOf(name))
      return reinterpret_cast<AnyFunction*>(next);
  }
  return unsupported;
}

const char* ownPath() { return ownLinkMap().l_name; }

}  // namespace kernlane::preload
