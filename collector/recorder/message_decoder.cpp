#include "collector/recorder/message_decoder.h"

#include <fmt/format.h>

#include <bit>

#include "collector/waits/wait_writer.h"
#include "model/records/frameworks.h"
#include "model/records/units.h"

namespace kernlane::recorder {
namespace {

constexpr std::size_t kMostOtherRanges = 12;

}  // namespace

std::size_t MessageDecoder::decode(wire::Ring& ring, bool isGone) {
  mpi_.settle(sampler_.settledUntil());
  return drain(ring, isGone, recording_, [this](const Received& received) {
    std::visit([&](const auto& message) { on(message, received); }, received.message);
  });
}

MessageDecoder::OpenEvent MessageDecoder::openRange(EventKind kind, std::uint32_t domain, wire::Payload payload,
                                                    const Received& received) {
  sawNvtx_ = true;
  return {catalog_.threadTrack(TrackKind::Ranges, senderOf(received), domains_[domain]),
          received.time,
          {.kind = kind, .detail = catalog_.intern(received.detail)},
          std::string(received.text),
          payload};
}

/// Ranges that are open at this depth or deeper have lost their pops.
void MessageDecoder::closeLostFrom(std::vector<OpenEvent>& stack, std::int64_t depth, Time time) {
  while (!stack.empty() && stack.back().depth >= depth) {
    stack.back().descriptor.flags |= kUnfinished;
    closeInnermost(stack, time);
  }
}

/// It leaves the stack first, or a frame that it fills would list it as open too.
void MessageDecoder::closeInnermost(std::vector<OpenEvent>& stack, Time time) {
  const OpenEvent range = std::move(stack.back());
  stack.pop_back();
  close(range, time);
}

void MessageDecoder::on(const wire::RangePush& message, const Received& received) {
  std::vector<OpenEvent>& stack = pushed_[{received.tid, message.domain}];
  closeLostFrom(stack, message.depth, received.time);
  stack.emplace_back(openRange(EventKind::Range, message.domain, message.payload, received)).depth = message.depth;
}

void MessageDecoder::on(const wire::RangePop& message, const Received& received) {
  std::vector<OpenEvent>& stack = pushed_[{received.tid, message.domain}];
  closeLostFrom(stack, std::int64_t{message.depth} + 1, received.time);
  if (stack.empty() || stack.back().depth != message.depth) return void(++strayEnds_);
  closeInnermost(stack, received.time);
}

void MessageDecoder::on(const wire::RangeStart& message, const Received& received) {
  started_[message.id] = openRange(EventKind::Range, message.domain, message.payload, received);
}

void MessageDecoder::on(const wire::RangeEnd& message, const Received& received) {
  const auto range = started_.extract(message.id);
  range ? close(range.mapped(), received.time) : void(++strayEnds_);
}

void MessageDecoder::on(const wire::Mark& message, const Received& received) {
  close(openRange(EventKind::Mark, message.domain, message.payload, received), received.time);
}

void MessageDecoder::on(const wire::OtherRange& /*message*/, const Received& received) {
  if (recording_.otherRanges.size() < kMostOtherRanges) recording_.otherRanges.emplace(received.text);
}

void MessageDecoder::on(const wire::DomainName& message, const Received& received) {
  domains_[message.domain] = received.text;
}

void MessageDecoder::on(const wire::ThreadName& message, const Received& received) {
  const ThreadId id = catalog_.thread(process_, message.tid);
  catalog_.threads[id].name = received.text;
  namedByProgram_.insert(id);
}

void MessageDecoder::on(const wire::StreamName& message, const Received& received) {
  catalog_.processes[process_].streams[message.stream].name = received.text;
}

void MessageDecoder::on(const wire::KernelName& message, const Received& received) {
  names_.kernels[message.number] = catalog_.intern(received.text);
}

void MessageDecoder::on(const wire::DeviceName& message, const Received& received) {
  const DeviceId id = catalog_.device(process_, message.ordinal);
  catalog_.devices[id].name = received.text;
}

void MessageDecoder::on(const wire::Sync& message, const Received& received) {
  if (message.kind > indexOf(SyncKind::Last)) return;
  const auto kind = static_cast<SyncKind>(message.kind);
  if (recording_.windows.pauseAt(received.time).empty())
    recording_.writer.add({kind, process_, message.correlation, message.stream, message.event});
  std::pair covered(message.stream, received.time);
  if (kind == SyncKind::EventRecord) recordedEvents_[message.event] = covered;
  if (kind == SyncKind::EventWait) covered = recordedEvents_[message.event];
  if (kind != SyncKind::EventWait && kind != SyncKind::StreamWait) return;
  auto& waits = names_.streamWaits[covered.first];
  waits = {{waits[1], {message.correlation, covered.second}}};
}

void MessageDecoder::on(const wire::CallSite& message, const Received& received) {
  if (!recording_.callSites.announce({pid_, message.site})) return;
  RawStack stack{.kind = RawStack::Kind::Call,
                 .pid = pid_,
                 .tid = received.tid,
                 .time = std::min(received.time, wire::now()),
                 .site = message.site,
                 .python = python::unpack(received.detail)};
  stack.returns.resize(received.text.size() / sizeof(std::uint64_t));
  received.text.copy(reinterpret_cast<char*>(stack.returns.data()), std::span(stack.returns).size_bytes());
  sampler_.addStack(std::move(stack));
}

void MessageDecoder::on(const wire::GraphNode& message, const Received& received) {
  if (const auto original = names_.graphNodeRanges.find(message.clonedFrom); original != names_.graphNodeRanges.end()) {
    names_.graphNodeRanges[message.node] = original->second;
  } else if (const auto& open = pushed_[{received.tid, 0}]; message.clonedFrom == 0 && !open.empty()) {
    names_.graphNodeRanges[message.node] = catalog_.intern(open.back().name);
  }
}

void MessageDecoder::on(const wire::Counter& message, const Received& received) {
  recording_.addCounter(std::string(received.text), std::string(received.detail), message.value);
}

void MessageDecoder::on(const wire::Cubin& message, const Received& received) {
  recording_.kernelSamples.add(message, received.text);
}

void MessageDecoder::on(const wire::InstructionSeen& message, const Received& received) {
  recording_.kernelSamples.add(message, received.text, received.detail);
}

void MessageDecoder::on(const wire::Reading& message, const Received& received) {
  recording_.writer.add(
      catalog_.deviceTrack(TrackKind::Counter, catalog_.device(process_, message.device), received.text),
      Sample{received.time, message.value});
}

void MessageDecoder::on(const wire::TensorChange& message, const Received& received) {
  const auto ordinal = static_cast<std::uint8_t>(message.device);
  tensors_.try_emplace(ordinal, recording_, catalog_.device(process_, ordinal), pid_)
      .first->second.add(message, received);
}

void MessageDecoder::on(const wire::ThreadStart& message, const Received& received) {
  const ThreadId id = senderOf(received);
  Thread& thread = catalog_.threads[id];
  if (thread.start == kNoTime) thread.start = received.time;
  thread.end = kNoTime;
  thread.parentTid = message.parentTid;
  tidsByHandle_[message.handle] = received.tid;
  recording_.writer.add(catalog_.threadTrack(TrackKind::CpuTime, id), Sample{received.time, 0});
}

void MessageDecoder::on(const wire::ThreadEnd& message, const Received& received) {
  const ThreadId id = senderOf(received);
  catalog_.threads[id].end = received.time;
  suggestName(id, received.text);
  recording_.writer.add(catalog_.threadTrack(TrackKind::CpuTime, id), Sample{received.time, message.cpuTime});
}

void MessageDecoder::on(const wire::JoinBegin& message, const Received& received) {
  joining_[received.tid] = {received.time, message.handle};
}

void MessageDecoder::on(const wire::JoinEnd& /*message*/, const Received& received) {
  const auto join = joining_.extract(received.tid);
  if (!join) return;
  // Looked up at the end: the thread may not have announced itself when the join began.
  const auto [start, handle] = join.mapped();
  close({catalog_.threadTrack(TrackKind::Joins, senderOf(received)),
         start,
         {.kind = EventKind::Join, .name = catalog_.intern("pthread_join"), .otherTid = tidsByHandle_[handle]}},
        received.time);
}

void MessageDecoder::on(const wire::ProcessStart& message, const Received& received) {
  const ThreadId main = senderOf(received);
  catalog_.threads[main].parentTid = message.parentTid;
  if (message.wasForked != 0) catalog_.threads[main].start = catalog_.processes[process_].start = received.time;
  catalog_.processes[process_].waitsRecorded = message.recordsWaits != 0;
  waits_.addProcess(main, message);
  if (!recording_.readsPython || sampler_.python().addProcess(pid_, message, received.text) || received.text.empty())
    return;
  recording_.run.warn(fmt::format(
      "Python {}{} is shown as the interpreter's own functions: Kernlane reads CPython 3.9 to 3.14, with its lock.",
      received.text.substr(0, received.text.find(' ')),
      received.text.find("free-threading") != std::string_view::npos ? ", free-threaded," : ""));
}

void MessageDecoder::on(const wire::Wait& message, const Received& received) {
  waits_.add(senderOf(received), message, received);
}

void MessageDecoder::on(const wire::Wake& message, const Received& received) {
  waits_.add(senderOf(received), message, received.time);
}

void MessageDecoder::on(const wire::SocketPair& message, const Received& /*received*/) { waits_.add(message); }

void MessageDecoder::on(const wire::NcclFacts& message, const Received& received) {
  std::vector<OpenEvent>& open = pushed_[{received.tid, message.domain}];
  const std::optional<Exchange> exchange = nccl_.account(open.empty() ? "" : open.back().name, message);
  if (exchange) open.back().exchange = exchange;
}

void MessageDecoder::on(const wire::OpenMpSpan& message, const Received& received) {
  if (!isValidTime(message.began)) return;
  recording_.add(catalog_.threadTrack(TrackKind::Ranges, senderOf(received), kOpenMpRow),
                 {message.began, TimeRange{message.began, received.time}.length(),
                  catalog_.describe({.kind = EventKind::Operator, .name = catalog_.intern(received.text)})},
                 message.site != 0 ? std::optional(Site(pid_, message.site)) : std::nullopt);
}

void MessageDecoder::on(const wire::CaptureBegin& /*message*/, const Received& received) {
  recording_.captureBegan = true;
  recording_.windows.open(process_, received.time);
  if (captureEnded_ != kNoTime)
    recording_.run.markLoss({std::exchange(captureEnded_, kNoTime), received.time}, "Between capture windows");
}

void MessageDecoder::on(const wire::CaptureEnd& /*message*/, const Received& received) {
  captureEnded_ = received.time;
  recording_.windows.close(process_, received.time);
}

void MessageDecoder::on(const wire::Dropped& message, const Received& received) {
  constexpr Duration kSinceLastFlush = 250 * kMillisecond;
  recording_.dropped += static_cast<std::uint32_t>(message.count);
  recording_.run.markLoss({received.time - kSinceLastFlush, received.time}, "Records dropped");
}

void MessageDecoder::on(const wire::Overhead& message, const Received& received) {
  if (!isValidTime(message.began)) return;
  close({catalog_.threadTrack(TrackKind::Overhead, senderOf(received)),
         message.began,
         {.kind = EventKind::Overhead, .name = catalog_.intern(received.text)}},
        received.time);
}

void MessageDecoder::on(const wire::Property& /*message*/, const Received& received) {
  recording_.run.properties[std::string(received.text)] = received.detail;
}

void MessageDecoder::on(const wire::Warning& /*message*/, const Received& received) {
  recording_.run.warn(std::string(received.text));
}

void MessageDecoder::on(const wire::Failure& /*message*/, const Received& received) {
  recording_.failed = true;
  recording_.run.warn(std::string(received.text));
}

void MessageDecoder::on(const wire::Unreached& /*message*/, const Received& received) {
  recording_.census.miss(Census::kLostVariables, received.text);
}

void MessageDecoder::suggestName(ThreadId id, std::string_view systemName) {
  if (namedByProgram_.contains(id)) return;
  Thread& thread = catalog_.threads[id];
  const Process& process = catalog_.processes[process_];
  // A thread inherits its creator's name, which then tells nothing apart.
  const bool isMain = thread.tid == process.pid;
  const bool isInherited = process.name.starts_with(systemName) ||
                           systemName == catalog_.threads[catalog_.thread(process_, process.pid)].name;
  if (isMain || !isInherited) catalog_.threads[id].name = systemName;
}

void MessageDecoder::close(const OpenEvent& event, Time end) {
  using enum wire::Payload::Kind;
  const DescriptorId descriptor =
      event.name.empty() ? catalog_.describe(event.descriptor) : catalog_.describeRange(event.descriptor, event.name);
  if (!recording_.add(event.track, {event.start, TimeRange{event.start, end}.length(), descriptor}, event.name)) return;
  if (std::optional<Exchange> exchange = event.exchange) {
    exchange->start = event.start;
    recording_.writer.add(event.track, *exchange);
  }
  const auto [kind, bits] = event.payload;
  if (kind == None) return;
  Argument::Value value = static_cast<std::int64_t>(bits);
  if (kind == Real) value = std::bit_cast<double>(bits);
  if (kind == Unsigned && bits > INT64_MAX) value = catalog_.intern(std::to_string(bits));
  recording_.writer.add(event.track, Argument{event.start, descriptor, catalog_.intern("Payload"), value}, event.name);
}

void MessageDecoder::listOpen(Time now, std::vector<TraceWriter::OpenRange>& ranges) {
  constexpr std::size_t kMost = 1000;  // each frame repeats them, and a program that has more never ends its ranges
  const auto list = [&](const OpenEvent& range) {
    const DescriptorId descriptor = catalog_.flagged(catalog_.describeRange(range.descriptor, range.name), kUnfinished);
    ranges.push_back({range.track, {range.start, TimeRange{range.start, now}.length(), descriptor}, range.name});
  };
  const auto room = [&] { return static_cast<std::ptrdiff_t>(kMost - ranges.size()); };
  for (const auto& entry : pushed_) std::ranges::for_each(std::views::take(entry.second, room()), list);
  for (const auto& entry : std::views::take(started_, room())) list(entry.second);
}

void MessageDecoder::finish(Time end) {
  operators_.finish();
  mpi_.settle(kTimeLimit);
  for (auto& entry : tensors_) entry.second.finish();
  std::vector<OpenEvent> open;
  for (const auto& entry : std::exchange(pushed_, {}))
    open.insert(open.end(), entry.second.begin(), entry.second.end());
  for (const auto& entry : std::exchange(started_, {})) open.push_back(entry.second);
  for (OpenEvent& event : open) {
    event.descriptor.flags |= kUnfinished;
    const Time threadEnd = catalog_.threads[catalog_.tracks[event.track].thread].end;
    close(event, threadEnd == kNoTime ? end : threadEnd);
  }
  for (const auto& [tid, join] : std::map(joining_)) on(wire::JoinEnd(), {.tid = tid, .time = end});
  recording_.windows.close(process_, end);
  if (!open.empty()) {
    recording_.run.warn(fmt::format("{} never ended, such as '{}'.", countOf(std::ssize(open), "NVTX range"),
                                    open.front().name.substr(0, 100)));
  }
  if (strayEnds_ > 0) recording_.run.warn(fmt::format("{} matched no open range.", countOf(strayEnds_, "NVTX pop")));
}

}  // namespace kernlane::recorder
