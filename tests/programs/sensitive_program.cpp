// usage: sensitive_program CHECK
// Each check looks at something that a recorder could disturb, and prints what it saw. The output must be the same
// whether or not it is recorded.
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstddef>
#include <cstdio>
#include <map>
#include <string_view>
#include <tuple>
#include <vector>

extern "C" [[gnu::weak]] int weakMpiInit(int*, char***) asm("MPI_Init");

namespace {

void findOptionalLibraries() {
  std::printf("weak %d\n", weakMpiInit != nullptr);
  for (const char* name : {"MPI_Init", "mpi_init_", "PMPI_Send", "GOMP_critical_start", "cuptiSubscribe",
                           "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE", "epoll_pwait2", "_Fork"})
    std::printf("%s %d\n", name, dlsym(RTLD_DEFAULT, name) != nullptr);
}

void lockAllMemory() {
  const rlimit usual{8 << 20, 8 << 20};
  setrlimit(RLIMIT_MEMLOCK, &usual);
  std::printf("%d\n", mlockall(MCL_CURRENT | MCL_FUTURE));
}

/// A thread gets an arena of its own at its first call to malloc or free.
void countArenas() {
  static pthread_barrier_t barrier;
  std::array<pthread_t, 8> threads{};
  pthread_barrier_init(&barrier, nullptr, threads.size() + 1);
  const auto idle = [](void*) -> void* {
    usleep(1000);
    pthread_barrier_wait(&barrier);
    pause();
    return nullptr;
  };
  for (pthread_t& thread : threads) pthread_create(&thread, nullptr, idle, nullptr);
  pthread_barrier_wait(&barrier);
  char* text = nullptr;
  std::size_t size = 0;
  FILE* stream = open_memstream(&text, &size);
  malloc_info(0, stream);
  std::fclose(stream);
  std::printf("a second arena %d\n", std::string_view(text, size).find("<heap nr=\"1\"") != std::string_view::npos);
}

/// The filter allows the calls that are made here, and kills for any other.
void filterSystemCalls(bool byPrctl) {
  std::array<int, 2> ends{};
  std::ignore = pipe(ends.data());
  std::vector<sock_filter> filter{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  for (const unsigned call : {SYS_read, SYS_write, SYS_nanosleep, SYS_clock_nanosleep, SYS_exit_group}) {
    filter.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1));
    filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  }
  filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL));
  const sock_fprog program{static_cast<unsigned short>(filter.size()), filter.data()};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  if (byPrctl) {
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
  } else {
    syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program);
  }
  std::array<char, 3> text{};
  std::ignore = write(ends[1], "ok\n", text.size());
  usleep(2000);
  std::ignore = read(ends[0], text.data(), text.size());
  std::ignore = write(STDOUT_FILENO, text.data(), text.size());
  _exit(0);
}

/// Whoever adopts an orphan must not be the process that started this one.
void becomeAnOrphan() {
  const pid_t starter = getppid();
  const pid_t parent = getpid();
  if (fork() != 0) return;
  while (getppid() == parent) usleep(1000);
  std::printf("adopted by its starter %d\n", getppid() == starter);
}

void countChildrenAndDescriptors() {
  std::printf("children %d\n", waitpid(-1, nullptr, WNOHANG | __WALL) != -1);
  std::printf("next descriptor %d\n", dup(STDOUT_FILENO));
}

/// Go's threads have small stacks, so every handler in the process must use the alternate one.
void waitOnAnAlternateStack() {
  static std::array<char, 1 << 16> memory;
  const stack_t stack{.ss_sp = memory.data(), .ss_flags = 0, .ss_size = memory.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_flags = SA_ONSTACK;
  action.sa_handler = [](int) {
    stack_t now{};
    sigaltstack(nullptr, &now);
    std::printf("on the alternate stack %d\n", now.ss_flags == SS_ONSTACK);
  };
  sigaction(SIGURG, &action, nullptr);
  std::raise(SIGURG);
}

}  // namespace

int main(int, char** arguments) {
  const std::map<std::string_view, void (*)()> checks{{"libraries", findOptionalLibraries},
                                                      {"mlockall", lockAllMemory},
                                                      {"arenas", countArenas},
                                                      {"prctl", [] { filterSystemCalls(true); }},
                                                      {"seccomp", [] { filterSystemCalls(false); }},
                                                      {"orphan", becomeAnOrphan},
                                                      {"belongings", countChildrenAndDescriptors},
                                                      {"sigaltstack", waitOnAnAlternateStack}};
  checks.at(arguments[1])();
}
