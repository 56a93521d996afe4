#include "collector/in_process/cupti/cupti_library.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "collector/in_process/base/channel.h"

namespace kernlane::inject {

constinit Cupti cupti;

namespace {

constexpr const char* kSonames[] = {"libcupti.so.13", "libcupti.so.12", "libcupti.so.11.8"};

/// Every callback asks, so this is a flag and not a comparison of pids, which would take a system call.
constinit std::atomic<bool> isRunning = false;

[[gnu::constructor]] void stopInChildren() {
  pthread_atfork(nullptr, nullptr, [] { isRunning = false; });
}

std::string folderOf(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

std::string fileHolding(const void* symbol) {
  Dl_info info{};
  return dladdr(symbol, &info) != 0 ? info.dli_fname : "";
}

/// The loaded libraries whose file names begin with `prefix`.
std::vector<std::string> loaded(const std::string& prefix) {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* list) {
        static_cast<std::vector<std::string>*>(list)->emplace_back(info->dlpi_name);
        return 0;
      },
      &paths);
  std::erase_if(paths,
                [&](const std::string& path) { return !path.substr(folderOf(path).size()).starts_with(prefix); });
  return paths;
}

/// Such as "580.95.05"; empty if unknown. The driver cannot be asked yet, but its file is named after its release.
std::string driverRelease() {
  constexpr int kAboveAnySonameVersion = 100;
  for (const std::string& link : loaded("libcuda.so")) {
    char path[PATH_MAX];
    const std::size_t at =
        realpath(link.c_str(), path) != nullptr ? std::string_view(path).rfind(".so.") : std::string_view::npos;
    if (at != std::string_view::npos && std::strtol(path + at + 4, nullptr, 10) > kAboveAnySonameVersion)
      return path + at + 4;
  }
  return {};
}

bool driverSuitsCupti13() {
  constexpr int kFirstForCuda13 = 580;
  const std::string release = driverRelease();
  return release.empty() || std::strtol(release.c_str(), nullptr, 10) >= kFirstForCuda13;
}

std::vector<std::string> candidates() {
  if (const char* chosen = std::getenv(wire::kCuptiVariable)) return {chosen};
  // A second copy beside the program's own would collide with it.
  std::vector<std::string> paths = loaded("libcupti");
  if (!paths.empty()) return paths;

  std::vector<std::string> folders;
  for (const std::string& runtime : loaded("libcudart.so")) {
    for (const char* beside : {"", "../../cuda_cupti/lib/", "../extras/CUPTI/lib64/"}) {
      folders.push_back(folderOf(runtime) + beside);
    }
  }
  folders.emplace_back();  // the loader's own search path

  for (const char* toolkit : {static_cast<const char*>(std::getenv("CUDA_HOME")), "/usr/local/cuda"}) {
    if (toolkit == nullptr) continue;
    for (const char* within : {"/extras/CUPTI/lib64/", "/lib64/"}) folders.push_back(std::string(toolkit) + within);
  }
  const bool newestSuits = driverSuitsCupti13();
  for (const std::string& folder : folders) {
    for (const char* soname : kSonames) {
      if (newestSuits || soname != kSonames[0]) paths.push_back(folder + soname);
    }
  }
  paths.push_back(folderOf(fileHolding(&cupti)) + "libcupti.so");
  return paths;
}

bool bind(void* library) {
  cupti.library = library;
  bool whole = true;
#define KERNLANE_BIND(name) cupti.name = reinterpret_cast<decltype(cupti.name)>(dlsym(library, #name));
#define KERNLANE_REQUIRE(name) KERNLANE_BIND(name) whole = whole && cupti.name != nullptr;
  KERNLANE_CUPTI_FUNCTIONS(KERNLANE_REQUIRE)
  KERNLANE_OPTIONAL_CUPTI_FUNCTIONS(KERNLANE_BIND)
  return whole && cupti.cuptiGetVersion(&cupti.version) == CUPTI_SUCCESS;
}

}  // namespace

const char* Cupti::describe(CUptiResult result) const {
  const char* text = nullptr;
  return cuptiGetResultString(result, &text) == CUPTI_SUCCESS && text != nullptr ? text : "an unknown error";
}

bool loadCupti() {
  if (const std::string release = driverRelease(); !release.empty()) wire::send(wire::Property(), "Driver", release);
  std::string reason;
  for (const std::string& path : candidates()) {
    void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr || !bind(library)) {
      reason = library == nullptr ? dlerror() : path + " lacks functions that are needed";
      continue;
    }
    // The file's name alone: its folder may name the user.
    const std::string file = fileHolding(reinterpret_cast<const void*>(cupti.cuptiSubscribe));
    wire::send(wire::Property(), "CUPTI",
               file.substr(folderOf(file).size()) + ", API version " + std::to_string(cupti.version));
    return true;
  }
  wire::send(wire::Failure(), "The program uses CUDA, but no CUPTI library could be loaded (" + reason +
                                  "). Set KERNLANE_CUPTI to the path of a libcupti.so.");
  return false;
}

std::string cuptiFolder() {
  char path[PATH_MAX];
  return realpath(fileHolding(reinterpret_cast<const void*>(cupti.cuptiSubscribe)).c_str(), path) != nullptr
             ? folderOf(path)
             : "";
}

void* driverFunction(const char* name) { return dlsym(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), name); }

bool cuptiIsRunning() { return isRunning; }

void setCuptiRunning(bool running) { isRunning = running; }

}  // namespace kernlane::inject
