// Preloaded, it steps the wall clock of one job and leaves the machine's alone. The step is the number of seconds
// that the file named by CLOCK_STEP holds, as a 64-bit integer.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <ctime>

namespace {

const volatile std::int64_t* step = nullptr;

[[gnu::constructor]] void mapTheStep() {
  const int file = open(std::getenv("CLOCK_STEP"), O_RDONLY);
  step = static_cast<std::int64_t*>(mmap(nullptr, sizeof *step, PROT_READ, MAP_SHARED, file, 0));
  close(file);
}

}  // namespace

extern "C" int steppedTime(clockid_t clock, timespec* time) asm("clock_gettime");
int steppedTime(clockid_t clock, timespec* time) {
  static auto* const kNext = reinterpret_cast<decltype(steppedTime)*>(dlsym(RTLD_NEXT, "clock_gettime"));
  const int result = kNext(clock, time);
  if (step != nullptr && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)) time->tv_sec += *step;
  return result;
}
