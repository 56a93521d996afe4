// Programs with NVTX and no CUDA.
// usage: nvtx_program features | numbered | unbalanced | echo | endless [TICKS] | within | flood SECONDS | rank |
//        old LIBRARY
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <iostream>
#include <random>
#include <string>
#include <thread>
#include <utility>

namespace {

void sleepIn(const char* range, int milliseconds) {
  nvtxRangePushA(range);
  usleep(milliseconds * 1000);
  nvtxRangePop();
}

int useEveryFeature() {
  nvtxNameOsThreadA(0, "director");
  const int depths = nvtxRangePushA("outer") + 10 * nvtxRangePushW(L"größe");
  nvtxMarkA("mark");
  nvtxRangePop();
  nvtxRangePop();
  nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
  nvtxEventAttributes_t attributes{
      .version = NVTX_VERSION, .size = sizeof attributes, .messageType = NVTX_MESSAGE_TYPE_REGISTERED};
  attributes.message.registered = nvtxDomainRegisterStringA(domain, "registered");
  nvtxDomainRangePushEx(domain, &attributes);
  nvtxDomainRangePop(domain);
  std::thread([crossing = nvtxRangeStartA("crossing")] {
    nvtxNameOsThreadW(0, L"helper");
    sleepIn("nap", 60);
    nvtxRangeEnd(crossing);
  }).join();
  return depths == 10 ? 0 : 1;
}

void numberSteps() {
  for (int i = 0; i < 20'000; ++i) {
    const std::string name = "step " + std::to_string(i);
    nvtxEventAttributes_t attributes{.version = NVTX_VERSION,
                                     .size = sizeof attributes,
                                     .payloadType = NVTX_PAYLOAD_TYPE_DOUBLE,
                                     .messageType = NVTX_MESSAGE_TYPE_ASCII};
    attributes.message.ascii = name.c_str();
    attributes.payload.dValue = i + 0.25;
    nvtxRangePushEx(&attributes);
    nvtxRangePop();
  }
}

/// A million ranges a second, each with a random name, within one that stays open.
void flood(int seconds) {
  using Clock = std::chrono::steady_clock;
  constexpr int kInAMillisecond = 1000;
  std::mt19937_64 random(std::random_device{}());
  nvtxRangePushA("whole run");
  const Clock::time_point start = Clock::now();
  for (int millisecond = 0; millisecond < seconds * 1000; ++millisecond) {
    for (int i = 0; i < kInAMillisecond; ++i) {
      char name[13] = {};
      std::uint64_t bits = random();
      std::generate_n(name, sizeof name - 1,
                      [&] { return static_cast<char>('a' + std::exchange(bits, bits / 26) % 26); });
      nvtxRangePushA(name);
      nvtxRangePop();
    }
    std::this_thread::sleep_until(start + std::chrono::milliseconds(millisecond));
  }
  nvtxRangePop();
}

int useOldLibrary(const char* path) {
  void* library = dlopen(path, RTLD_NOW);
  if (library == nullptr) return 1;
  reinterpret_cast<int (*)(const char*)>(dlsym(library, "nvtxRangePushA"))("old");
  return reinterpret_cast<int (*)()>(dlsym(library, "nvtxRangePop"))();
}

}  // namespace

int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "";
  if (mode == "features") return useEveryFeature();
  if (mode == "old") return useOldLibrary(argv[2]);
  if (mode == "numbered") numberSteps();
  if (mode == "flood") flood(std::stoi(argv[2]));
  if (mode == "unbalanced") {
    nvtxRangePop();
    nvtxRangePushA("left open");
  }
  if (mode == "echo") {
    sleepIn("waiting", 1);
    for (int i = 2; i < argc; ++i) std::cout << '<' << argv[i] << ">\n";
    for (std::string line; std::getline(std::cin, line) && line != "bye";) sleepIn(line.c_str(), 1);
  }
  if (mode == "rank") sleepIn("step", std::string(std::getenv("OMPI_COMM_WORLD_RANK")) == "2" ? 900 : 100);
  if (mode == "within") {
    nvtxRangePushA("whole run");
    sleepIn("first", 1);
    std::cout << "ready" << std::endl;  // NOLINT(performance-avoid-endl)
    for (;;) sleepIn("tick", 10);
  }
  for (int i = 0; mode == "endless" && i < (argc > 2 ? std::stoi(argv[2]) : 6000); ++i) sleepIn("tick", 10);
}
