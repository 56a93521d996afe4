#include "collector/recorder/decoding/message_decoder.h"

#include <fmt/format.h>

#include <bit>

#include "collector/recorder/waits/wait_writer.h"
#include "model/records/frameworks.h"
#include "model/records/units.h"

namespace kernlane::recorder {
namespace {

constexpr std::size_t kMaxOtherRanges = 12;
/// Each frame repeats them, and a program that has more than this never ends its ranges.
constexpr std::int64_t kMaxOpenRangesRepeated = 10'000;

}  // namespace

std::size_t MessageDecoder::decode(wire::Ring& ring, bool isGone) {
  mpi_.settle(sampler_.settledUntil());
  if (hasTooManyOpenRanges_)
    recording_.run.properties["Open ranges"] =
        fmt::format("until its end, the file holds {} of a process's", formatCount(kMaxOpenRangesRepeated));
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
  if (!stack.empty() && stack.back().depth == message.depth) return closeInnermost(stack, received.time);
  ++strayEnds_;
}

void MessageDecoder::on(const wire::RangeStart& message, const Received& received) {
  started_[message.id] = openRange(EventKind::Range, message.domain, message.payload, received);
}

void MessageDecoder::on(const wire::RangeEnd& message, const Received& received) {
  if (const auto range = started_.extract(message.id)) return close(range.mapped(), received.time);
  ++strayEnds_;
}

void MessageDecoder::on(const wire::Mark& message, const Received& received) {
  close(openRange(EventKind::Mark, message.domain, message.payload, received), received.time);
}

void MessageDecoder::on(const wire::OtherRange& /*message*/, const Received& received) {
  if (recording_.otherRanges.size() < kMaxOtherRanges) recording_.otherRanges.emplace(received.text);
}

void MessageDecoder::on(const wire::DomainName& message, const Received& received) {
  domains_[message.domain] = received.text;
}

void MessageDecoder::on(const wire::ThreadName& message, const Received& received) {
  const ThreadId id = recording_.thread(process_, message.tid);
  catalog_.threads[id].name = received.text;
  namedByProgram_.insert(id);
  recording_.writer.mention(id);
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
  recording_.writer.mention(id);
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
      .first->second.add(message, senderOf(received), received.time);
}

void MessageDecoder::on(const wire::ThreadStart& message, const Received& received) {
  // Ranges that an earlier thread with this tid left open are not this one's.
  if (const Time earlierEnd = catalog_.threads[senderOf(received)].end; earlierEnd != kNoTime)
    closeRangesOf(received.tid, earlierEnd);
  const ThreadId id = recording_.startThread(process_, received.tid);
  Thread& thread = catalog_.threads[id];
  thread.start = received.time;
  thread.parentTid = message.parentTid;
  tidsByHandle_[message.handle] = received.tid;
  recording_.writer.add(catalog_.threadTrack(TrackKind::CpuTime, id), Sample{received.time, 0});
}

void MessageDecoder::on(const wire::ThreadEnd& message, const Received& received) {
  const ThreadId id = senderOf(received);
  catalog_.threads[id].end = received.time;
  suggestName(id, received.text);
  operators_.endThread(id);
  joining_.erase(received.tid);  // It was cancelled in a join.
  recording_.writer.add(catalog_.threadTrack(TrackKind::CpuTime, id), Sample{received.time, message.cpuTime});
}

void MessageDecoder::on(const wire::JoinBegin& message, const Received& received) {
  joining_[received.tid] = {catalog_.threadTrack(TrackKind::Joins, senderOf(received)), received.time, message.handle,
                            catalog_.intern(received.text)};
}

void MessageDecoder::on(const wire::JoinEnd& message, const Received& received) {
  const auto entry = joining_.extract(received.tid);
  if (!entry) return;
  const Join& join = entry.mapped();
  if (message.hasJoined != 0) return closeJoin(join, received.time);
  // A join that timed out waited for nobody.
  waits_.add(senderOf(received), wire::Wait{.began = join.start, .timedOut = 1},
             {.tid = received.tid, .time = received.time, .text = catalog_.strings[join.call]});
}

/// The thread is looked up only now, since it may not have announced itself when the join began.
void MessageDecoder::closeJoin(const Join& join, Time end) {
  const auto joined = tidsByHandle_.find(join.handle);
  close({join.track,
         join.start,
         {.kind = EventKind::Join, .name = join.call, .otherTid = joined != tidsByHandle_.end() ? joined->second : 0}},
        end);
}

void MessageDecoder::on(const wire::ProcessStart& message, const Received& received) {
  const ThreadId main = senderOf(received);
  catalog_.threads[main].parentTid = message.parentTid;
  if (message.wasForked != 0) catalog_.threads[main].start = catalog_.processes[process_].start = received.time;
  catalog_.processes[process_].waitsRecorded = message.recordsWaits != 0;
  catalog_.processes[process_].joinsRecorded = true;
  waits_.addProcess(main);
}

void MessageDecoder::on(const wire::PythonLoaded& message, const Received& received) {
  waits_.addPython(process_, message);
  if (!recording_.readsPython || sampler_.python().addProcess(pid_, message, received.text)) return;
  recording_.run.warn(fmt::format(
      "Python {}{} is shown as the interpreter's own functions: Kernlane reads CPython 3.9 to 3.15, with its lock.",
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
  recording_.tally.dropped += static_cast<std::uint32_t>(message.count);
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

void MessageDecoder::on(const wire::Missed& message, const Received& received) {
  recording_.missed.miss(message.reason, received.text);
  // The analysis must infer what it is no longer told.
  if (message.isSender != 0)
    catalog_.processes[process_].waitsRecorded = catalog_.processes[process_].joinsRecorded = false;
}

void MessageDecoder::suggestName(ThreadId id, std::string_view systemName) {
  if (namedByProgram_.contains(id)) return;
  const Process& process = catalog_.processes[process_];
  const ThreadId main = recording_.thread(process_, process.pid);
  // A thread inherits its creator's name, which then tells nothing apart.
  const bool isInherited = process.name.starts_with(systemName) || systemName == catalog_.threads[main].name;
  if ((id != main && isInherited) || catalog_.threads[id].name == systemName) return;
  catalog_.threads[id].name = systemName;
  recording_.writer.mention(id);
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

void MessageDecoder::closeUnfinished(OpenEvent event, Time end) {
  if (!recording_.isProvisional() && rangesNeverEnded_++ == 0) firstNeverEnded_ = event.name.substr(0, 100);
  event.descriptor.flags |= kUnfinished;
  close(event, end);
}

void MessageDecoder::closeRangesOf(std::uint32_t tid, Time end) {
  const auto first = pushed_.lower_bound({tid, 0});
  const auto last = pushed_.upper_bound({tid, UINT32_MAX});
  for (const auto& [key, stack] : std::ranges::subrange(first, last)) {
    for (const OpenEvent& range : stack) closeUnfinished(range, end);
  }
  pushed_.erase(first, last);
}

void MessageDecoder::addUnfinishedCalls(const wire::Ring& ring, Unfinished which) {
  names_.calls.addUnfinished(ring, which);
  mpi_.addUnfinished(ring, which);
}

void MessageDecoder::addUnfinished(Unfinished which) {
  mpi_.addHeld(which);
  operators_.addUnfinished(which);
  if (which.isThorough) {
    for (const auto& entry : tensors_) TensorLedger(entry.second).finish();
  }
  std::int64_t count = 0;
  const auto add = [&](const OpenEvent& range) {
    const Time threadEnd = catalog_.threads[catalog_.tracks[range.track].thread].end;
    closeUnfinished(range, threadEnd == kNoTime ? which.until : threadEnd);
    return ++count < kMaxOpenRangesRepeated || which.isThorough;
  };
  const bool areAllThere = std::ranges::all_of(pushed_ | std::views::values | std::views::join, add) &&
                           std::ranges::all_of(started_ | std::views::values, add);
  hasTooManyOpenRanges_ |= !areAllThere;
  for (const Join& join : joining_ | std::views::values) {
    if (which.includes(join.start)) closeJoin(join, which.until);
  }
}

void MessageDecoder::finish(Time end) {
  mpi_.settle(kTimeLimit);
  addUnfinished({end});
  recording_.windows.close(process_, end);
  sampler_.python().removeProcess(pid_);
  if (rangesNeverEnded_ > 0)
    recording_.run.warn(
        fmt::format("{} never ended, such as '{}'.", countOf(rangesNeverEnded_, "NVTX range"), firstNeverEnded_));
  if (strayEnds_ > 0) recording_.run.warn(fmt::format("{} matched no open range.", countOf(strayEnds_, "NVTX pop")));
}

void MessageDecoder::keepEntries(CatalogUse& use) {
  const auto keep = [&](const OpenEvent& range) {
    use.keep(range.track);
    use.keep(range.descriptor);
  };
  std::erase_if(pushed_, [](const auto& entry) { return entry.second.empty(); });
  std::erase_if(tidsByHandle_, [&](const auto& entry) {
    return !recording_.knowsThread(process_, entry.second) &&
           std::ranges::count(joining_ | std::views::values, entry.first, &Join::handle) == 0;
  });
  for (const auto& entry : pushed_) std::ranges::for_each(entry.second, keep);
  std::ranges::for_each(started_ | std::views::values, keep);
  for (const Join& join : joining_ | std::views::values) {
    use.keep(join.track);
    use.keep(join.call);
  }
  for (const auto* names : {&names_.kernels, &names_.graphNodeRanges}) {
    for (const auto& entry : *names) use.keep(entry.second);
  }
  names_.calls.keepEntries(use);
  operators_.keepEntries(use);
  mpi_.keepEntries(use);
  for (auto& entry : tensors_) entry.second.keepEntries(use);
  // A thread that something else keeps has ended too, and will not be named again.
  std::erase_if(namedByProgram_, [&](ThreadId id) { return !use.keeps(id); });
}

}  // namespace kernlane::recorder
