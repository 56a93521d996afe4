// Started by root, sshd wants an account of its own to drop to. The tests lend it "nobody", and add no account.
#include <dlfcn.h>
#include <pwd.h>

#include <cstring>

extern "C" passwd* getpwnam(const char* name) {
  static const auto real = reinterpret_cast<passwd* (*)(const char*)>(dlsym(RTLD_NEXT, "getpwnam"));
  return real(std::strcmp(name, "sshd") == 0 ? "nobody" : name);
}
