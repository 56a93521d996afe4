#include <algorithm>
#include <array>

#include "tests/simulator/program.h"

namespace kernlane::simulator {
namespace {

using enum Action;
using Code = std::vector<Instruction>;
constexpr Nanoseconds us = 1000;

class Author {
 public:
  explicit Author(Dice& dice) : dice_(dice), rounds_(static_cast<int>(dice.between(8, 30))) {
    const int devices = dice.oneIn(5) ? 2 : 1;
    for (int device = 0; device < devices; ++device) program_.streams.push_back({device, Stream::Kind::LegacyDefault});
    for (int i = 0; i < 4; ++i)
      program_.streams.push_back({i % devices, dice.oneIn(2) ? Stream::Kind::Blocking : Stream::Kind::NonBlocking});
  }

  Program write() {
    constexpr std::array kStyles{&Author::oneStream, &Author::manyStreams, &Author::doubleBuffering, &Author::deepQueue,
                                 &Author::workers,   &Author::producer,    &Author::helper};
    (this->*dice_.pick(kStyles))();
    for (Code& thread : program_.threads) {
      for (Instruction& instruction : thread) {
        instruction.length = instruction.length * dice_.between(90, 110) / 100;
        instruction.callCost = dice_.between(3 * us, 7 * us);
        instruction.latency = dice_.between(1 * us, 4 * us);
      }
    }
    return program_;
  }

 private:
  /// From tens of microseconds to milliseconds, about evenly by magnitude.
  Nanoseconds anyLength() { return dice_.between(10, 20) * us << dice_.between(0, 8); }
  int anyStream() { return static_cast<int>(dice_.between(0, std::ssize(program_.streams) - 1)); }
  int ownStream(int i) const { return static_cast<int>(program_.streams.size()) - 1 - i; }

  std::string newName(const char* stem) {
    return program_.names.emplace_back(std::string(stem) + "_" + static_cast<char>('a' + program_.names.size() % 26));
  }

  static void append(Code& code, const Code& more) { code.insert(code.end(), more.begin(), more.end()); }

  Code inRange(Code body, const char* stem) {
    body.insert(body.begin(), {BeginRange, newName(stem)});
    body.push_back({EndRange});
    return body;
  }

  Code ownWork() { return inRange({{dice_.oneIn(4) ? Sleep : Compute, "", anyLength()}}, "prepare"); }

  Code kernels(int stream) {
    if (dice_.oneIn(8)) return {{LaunchGraph, newName("graph"), anyLength(), stream}};
    const Instruction launch{Launch, newName("kernel"), anyLength(), stream, 0, fillsGpu_};
    const Instruction between{Compute, "", dice_.between(1, 40) * us};
    Code code;
    for (std::int64_t left = dice_.between(1, 5); left > 0; --left) append(code, {launch, between});
    return dice_.oneIn(4) ? inRange(code, "layer") : code;
  }

  Code wait(int stream) {
    const int event = events_++;
    switch (dice_.between(0, 4)) {
      case 0: return {{WaitForDevice, "", 0, stream}};
      case 1: return {{WaitForStream, "", 0, stream}};
      case 2: return {{PollStream, "", 0, stream}};
      case 3: return {{Copy, "", anyLength() / 8, stream}};
      default: return {{RecordEvent, "", 0, stream, event}, {WaitForEvent, "", 0, stream, event}};
    }
  }

  Code body(int stream) {
    Code code = dice_.oneIn(2) ? ownWork() : Code();
    if (dice_.oneIn(3)) code.push_back({CopyAsync, "", anyLength(), stream});
    for (std::int64_t left = dice_.between(1, 3); left > 0; --left) append(code, kernels(stream));
    if (dice_.oneIn(8)) code.push_back({HostFunction, "", anyLength(), stream});
    if (dice_.oneIn(3)) append(code, ownWork());
    if (dice_.oneIn(2)) append(code, wait(stream));
    return code;
  }

  Code repeated(const Code& round) const {
    Code code;
    for (int i = 0; i < rounds_; ++i) append(code, round);
    return code;
  }

  /// The main thread starts the others, does `code`, joins them and waits for every GPU.
  void finish(const char* style, const Code& code, const std::vector<Code>& others = {}) {
    Code main{{Launch, "first", 20 * us, 0}};
    for (int i = 1; i <= std::ssize(others); ++i) main.push_back({StartThread, "", 0, 0, i});
    append(main, code);
    for (int i = 1; i <= std::ssize(others); ++i) main.push_back({JoinThread, "", 0, 0, i});
    for (int stream = 0; program_.streams[stream].kind == Stream::Kind::LegacyDefault; ++stream)
      main.push_back({WaitForDevice, "", 0, stream});
    program_.style = style;
    program_.threads = {main};
    program_.threads.insert(program_.threads.end(), others.begin(), others.end());
  }

  void oneStream() {
    fillsGpu_ = dice_.oneIn(2);
    finish("one stream", repeated(body(anyStream())));
  }

  void manyStreams() {
    fillsGpu_ = dice_.oneIn(4);
    Code round;
    int previous = anyStream();
    for (std::int64_t left = dice_.between(2, 4); left > 0; --left) {
      const int stream = anyStream();
      if (const int event = events_++; stream != previous && !dice_.oneIn(3))
        append(round, {{RecordEvent, "", 0, previous, event}, {StreamWaitEvent, "", 0, stream, event}});
      append(round, body(previous = stream));
    }
    finish(fillsGpu_ ? "streams that compete" : "many streams", repeated(round));
  }

  /// Uploads go into one of two buffers while kernels read the other.
  void doubleBuffering() {
    const int copying = ownStream(0);
    const int computing = ownStream(2);
    const Code prepare = ownWork();
    const Code compute = kernels(computing);
    const Nanoseconds upload = anyLength();
    Code code;
    for (int i = 0; i < rounds_; ++i) {
      if (i >= 2) code.push_back({WaitForEvent, "", 0, 0, 1 + i % 2});
      append(code, prepare);
      append(code,
             {{CopyAsync, "", upload, copying}, {RecordEvent, "", 0, copying}, {StreamWaitEvent, "", 0, computing}});
      append(code, compute);
      code.push_back({RecordEvent, "", 0, computing, 1 + i % 2});
    }
    finish("double buffering", code);
  }

  /// Enough launches without a wait to fill the queue.
  void deepQueue() {
    const int stream = anyStream();
    const Instruction large{Launch, newName("kernel"), dice_.between(20, 200) * us, stream};
    const Instruction small{Launch, newName("kernel"), dice_.between(5, 40) * us, stream};
    Code round = inRange({{Compute, "", dice_.between(100, 4000) * us}}, "prepare");
    for (int i = 0; i < 40; ++i) append(round, {large, small});
    rounds_ = 20;
    finish("deep queue", repeated(round));
  }

  void workers() {
    std::vector<Code> others;
    for (int i = 0, count = static_cast<int>(dice_.between(2, 3)); i < count; ++i) {
      Code round = body(ownStream(i));
      // Which other thread's work a device-wide wait covers is a race, and no trace can say how that would go.
      std::ranges::replace_if(
          round, [](const Instruction& each) { return each.action == WaitForDevice; },
          Instruction{WaitForStream, "", 0, ownStream(i)});
      others.push_back(repeated(round));
    }
    finish("workers", {}, others);
  }

  /// A loader fills a bounded queue, and the main thread feeds the GPU from it.
  void producer() {
    constexpr int kFull = 0;
    constexpr int kFree = 1;
    Code loading{{Take, "", 0, 0, kFree}};
    append(loading, ownWork());
    if (dice_.oneIn(2)) loading.push_back({Copy, "", anyLength() / 4, ownStream(1)});
    loading.push_back({Post, "", 0, 0, kFull});
    Code feeding{{Take, "", 0, 0, kFull}};
    append(feeding, kernels(ownStream(0)));
    append(feeding, {{WaitForStream, "", 0, ownStream(0)}, {Post, "", 0, 0, kFree}});
    Code code(dice_.between(1, 4), {Post, "", 0, 0, kFree});
    append(code, repeated(feeding));
    finish("producer", code, {repeated(loading)});
  }

  /// The main thread hands part of each round to another and waits for it, as for a backward pass.
  void helper() {
    constexpr int kBegin = 0;
    constexpr int kDone = 1;
    Code helping{{Take, "", 0, 0, kBegin}};
    for (int i = 0; i < 3; ++i) append(helping, {{Compute, "", dice_.between(30, 300) * us}, kernelOnDefault()});
    helping.push_back({Post, "", 0, 0, kDone});
    Code round = ownWork();
    append(round, {kernelOnDefault(), {Post, "", 0, 0, kBegin}, {Take, "", 0, 0, kDone}, kernelOnDefault()});
    if (dice_.oneIn(2)) append(round, wait(0));
    finish("helper", repeated(round), {repeated(helping)});
  }

  Instruction kernelOnDefault() { return {Launch, newName("kernel"), anyLength(), 0, 0, true}; }

  Dice& dice_;
  int rounds_;
  int events_ = 0;
  bool fillsGpu_ = false;
  Program program_;
};

}  // namespace

Program randomProgram(Dice& dice) { return Author(dice).write(); }

}  // namespace kernlane::simulator
