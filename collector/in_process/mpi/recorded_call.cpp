#include "collector/in_process/mpi/recorded_call.h"

#include <sys/mman.h>
#include <algorithm>

#include <utility>

#include "collector/in_process/base/channel.h"
#include "collector/in_process/libc/waiting.h"

namespace kernlane::mpi {
namespace {

constexpr std::size_t kLargestStatus = 24;

/// Tests that follow one another with no work between them are one wait.
class Polling {
 public:
  /// When the wait began that this test goes on with, or else when the test did.
  std::int64_t add(const preload::Waiting& test, bool hasMissed) {
    const std::int64_t gap = test.began() - lastMiss_;
    const bool isTight = lastMiss_ != 0 && gap <= kLongestTightGap;
    inTests_ += test.ended() - test.began() + (isTight ? gap : 0);
    if (!isTight && (lastMiss_ != 0 || hasMissed)) {
      // Across a longer gap, the thread may only have slept or lost its core.
      const std::int64_t used = wire::threadCpuTime();
      if (lastMiss_ == 0 || used - cpuTime_ > inTests_ + std::max(kMaxWorkInGap, inTests_ / 2)) since_ = test.began();
      cpuTime_ = used;
      inTests_ = 0;
    }
    return std::exchange(lastMiss_, hasMissed ? test.ended() : 0) != 0 || hasMissed ? since_ : test.began();
  }
  void stop() { lastMiss_ = 0; }

 private:
  /// A loop that only tests comes round within this, even in Python.
  static constexpr std::int64_t kLongestTightGap = 5'000;
  /// Going to sleep and waking take less. After many tests, an interrupt may take more.
  static constexpr std::int64_t kMaxWorkInGap = 40'000;

  std::int64_t since_ = 0;
  std::int64_t lastMiss_ = 0;
  std::int64_t cpuTime_ = 0;
  std::int64_t inTests_ = 0;  ///< Since `cpuTime_` was read.
};
constinit thread_local Polling polling;

/// Room for a call's requests as they were, and for statuses that the program does not want.
class Scratch {
 public:
  explicit Scratch(std::size_t count) : count_(count) {
    if (count * kEach <= sizeof few_) return;
    const long pages =
        wire::systemCall(SYS_mmap, 0, count * kEach, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    bytes_ = pages >= 0 ? reinterpret_cast<std::uint64_t*>(pages) : nullptr;
  }
  Scratch(const Scratch&) = delete;
  ~Scratch() {
    if (bytes_ != few_ && bytes_ != nullptr) wire::systemCall(SYS_munmap, bytes_, count_ * kEach);
  }

  std::uint64_t* requests() const { return bytes_; }
  long statuses() const { return reinterpret_cast<long>(bytes_ + count_); }

 private:
  static constexpr std::size_t kEach = sizeof(std::uint64_t) + kLargestStatus;
  std::uint64_t few_[1024];
  std::size_t count_;
  std::uint64_t* bytes_ = few_;
};

/// Sends a call's parts, a batch at a time.
class Report {
 public:
  Report(const char* name, std::int64_t began, const preload::Waiting& waiting)
      : name_(name), message_{began, waiting.site()}, ended_(waiting.ended()) {}

  void add(const wire::MpiPart& part) {
    if (count_ == std::size(parts_)) send(true);
    parts_[count_++] = part;
  }
  void send(bool hasMore) {
    message_.hasMoreParts = hasMore ? 1 : 0;
    wire::sendAt(ended_, message_, name_,
                 {reinterpret_cast<const char*>(parts_), std::exchange(count_, 0) * sizeof(wire::MpiPart)});
  }

 private:
  const char* name_;
  wire::MpiCall message_;
  std::int64_t ended_;
  wire::MpiPart parts_[32];
  std::size_t count_ = 0;
};

class Arguments {
 public:
  Arguments(const Call& call, const Signature& signature, const Interface& mpi)
      : call_(call), signature_(signature), mpi_(mpi) {}

  long operator[](std::int8_t position) const { return call_.arguments[static_cast<std::uint8_t>(position)]; }
  int number(std::int8_t position) const { return position != kNone ? static_cast<int>((*this)[position]) : -1; }
  const int* numbers(std::int8_t position) const { return reinterpret_cast<const int*>((*this)[position]); }
  std::uint64_t handle(std::int8_t position) const { return position != kNone ? mpi_.handle((*this)[position]) : 0; }

  /// All that is known before the call.
  wire::MpiPart outline(const Signature::Part& part) const {
    const bool isWithNobody = part.tag != kNone && number(part.peer) == mpi_.noProcess;
    return {.communicator = handle(signature_.communicator),
            .peer = number(part.peer),
            .tag = number(part.tag),
            .kind = static_cast<std::uint8_t>(part.kind),
            .act = isWithNobody ? Act::None : part.act};
  }

  std::uint64_t bytesOf(const Signature::Part& part) const {
    using enum Signature::Counted;
    const bool isInPlace = part.data.buffer != kNone && (*this)[part.data.buffer] == mpi_.inPlace;
    const Signature::Data data = isInPlace ? part.ifInPlace : part.data;
    // Between two groups, a root's own group passes arguments that mean nothing.
    if (data.count == kNone || (part.tag == kNone && part.peer != kNone && number(part.peer) < 0)) return 0;
    const int ranks = part.counted == Once ? 1 : ranksIn(handle(signature_.communicator));
    std::int64_t count = 0;
    if (part.counted == ByRank) {
      for (int rank = 0; rank < ranks; ++rank)
        count += call_.hasLargeCounts ? reinterpret_cast<const std::int64_t*>((*this)[data.count])[rank]
                                      : numbers(data.count)[rank];
    } else {
      count = (call_.hasLargeCounts ? (*this)[data.count] : number(data.count)) * ranks;
    }
    return count > 0 ? count * bytesInOne(handle(data.type)) : 0;
  }

  /// How many of its requests it has dealt with.
  std::size_t countDone(std::size_t requests) const {
    if (signature_.indices == kNone) return requests;
    if (signature_.indexCount == kNone) return *numbers(signature_.indices) >= 0 ? 1 : 0;
    return *numbers(signature_.indexCount) > 0 ? *numbers(signature_.indexCount) : 0;
  }

 private:
  const Call& call_;
  const Signature& signature_;
  const Interface& mpi_;
};

void reportParts(const Arguments& arguments, const Signature& signature, const Interface& mpi, Report& report) {
  for (const Signature::Part& form : signature.parts) {
    wire::MpiPart part = form.act != Act::None ? arguments.outline(form) : wire::MpiPart();
    if (part.act == Act::None) continue;
    announceUse(part.communicator);
    if (form.kind == ExchangeKind::Receive && signature.status != kNone) {
      mpi.readStatus(arguments[signature.status], 0, part);
      part.act = form.act;
    } else {
      part.bytes = arguments.bytesOf(form);
    }
    if (signature.request != kNone) part.request = mpi.handleAt(arguments[signature.request]);
    report.add(part);
  }
}

}  // namespace

int record(Call& call, const Signature& signature, const Interface& mpi) {
  const Arguments arguments(call, signature, mpi);
  const int given = signature.requestCount != kNone ? arguments.number(signature.requestCount) : 1;
  const std::size_t requests =
      signature.requests != kNone && arguments[signature.requests] != 0 && given > 0 ? given : 0;
  const Scratch scratch(requests > 0 ? requests : 1);
  if (scratch.requests() == nullptr) return call.run();
  for (std::size_t i = 0; i < requests; ++i) scratch.requests()[i] = mpi.handleAt(arguments[signature.requests], i);
  if (signature.status != kNone && arguments[signature.status] == mpi.ignoredStatus)
    call.arguments[static_cast<std::uint8_t>(signature.status)] = scratch.statuses();
  const std::uint64_t freed =
      signature.extra == Extra::FreesCommunicator && arguments[0] != 0 ? mpi.handleAt(arguments[0]) : 0;

  if (signature.extra == Extra::EndsSession && arguments[0] != 0) forgetSession(mpi.handleAt(arguments[0]));

  const preload::Call shown{.name = call.name, .caller = call.caller};
  wire::MpiPart awaited = arguments.outline(signature.parts[signature.parts[1].act != Act::None ? 1 : 0]);
  if (signature.extra == Extra::EndsMpi) awaited.act = Act::Does;
  preload::Waiting waiting(shown, {wire::ObjectKind::Ranks}, nullptr, &awaited);
  const int result = call.run();
  waiting.end();

  const bool hasMissed =
      result == 0 && ((signature.flag != kNone && *arguments.numbers(signature.flag) == 0) ||
                      (signature.indexCount != kNone && *arguments.numbers(signature.indexCount) == 0));
  if (signature.flag == kNone && signature.indexCount == kNone) polling.stop();
  const std::int64_t began = polling.add(waiting, hasMissed);
  if (hasMissed) return result;

  Report report(call.name, began, waiting);
  if (result == 0) {
    reportParts(arguments, signature, mpi, report);
    for (std::size_t i = 0, done = arguments.countDone(requests); i < done && i < requests; ++i) {
      const std::size_t at = signature.indices != kNone ? arguments.numbers(signature.indices)[i] : i;
      wire::MpiPart part{.request = at < requests ? scratch.requests()[at] : 0, .act = signature.onRequests};
      if (signature.status != kNone) mpi.readStatus(arguments[signature.status], i, part);
      report.add(part);
    }
    if (signature.extra == Extra::EndsMpi) report.add(awaited);
    if (signature.extra == Extra::StartsMpi) announceWorld();
    if (signature.extra == Extra::StartsSession) noteSession(mpi.handleAt(arguments[signature.made]));
    if (signature.extra == Extra::MakesCommunicator) announceNew(mpi.handleAt(arguments[signature.made]));
    if (signature.extra == Extra::FreesCommunicator) announceFreed(freed);
  }
  report.send(false);
  return result;
}

}  // namespace kernlane::mpi
