#include "collector/recorder/message_decoder.h"

#include <fmt/format.h>

#include <cstring>

#include "collector/recorder/posix.h"
#include "model/records/cupti_codes.h"
#include "model/records/units.h"

namespace kernlane::recorder {
namespace {

using wire::MessageType;

constexpr std::size_t kMostOtherRanges = 12;

}  // namespace

std::size_t MessageDecoder::drain(wire::Ring& ring) {
  const std::uint64_t end = ring.written.load(std::memory_order_acquire);
  const std::uint64_t begin = ring.read;
  std::uint64_t position = begin;
  for (int count = 1; position != end && end - position <= wire::kRingSize; ++count) {
    wire::Message message;
    copyFromRing(ring.bytes, position, &message, sizeof message);
    const std::size_t size = wire::sizeWithText(message.textSize);
    if (message.textSize > wire::kMaxText || size > end - position || !isValidTime(message.time)) break;
    scratch_.resize(message.textSize);
    copyFromRing(ring.bytes, position + sizeof message, scratch_.data(), scratch_.size());
    decode(message, scratch_);
    position += size;
    if (count % 4096 == 0) {  // lets a writer that is waiting for room go on
      ring.read.store(position, std::memory_order_release);
      ring.recorderSeenAt = wire::now();
    }
  }
  if (position != end) recording_.run.warn("The program overwrote the collector's memory, and some records are lost.");
  ring.read.store(end, std::memory_order_release);
  ring.recorderSeenAt = wire::now();
  recording_.dropped += static_cast<std::uint32_t>(ring.dropped.exchange(0));
  return position - begin;
}

void MessageDecoder::decode(const wire::Message& message, std::string_view text) {
  CatalogBuilder& catalog = recording_.catalog;
  const std::size_t nul = std::min(text.find('\0'), text.size());
  const std::string_view afterNul = text.substr(std::min(nul + 1, text.size()));
  text = text.substr(0, nul);
  const auto number = static_cast<std::uint32_t>(message.a);
  switch (message.type) {
    case MessageType::RangePush:
    case MessageType::RangePop:
    case MessageType::RangeStart:
    case MessageType::RangeEnd:
    case MessageType::Mark: decodeRange(message, text, afterNul); break;
    case MessageType::ThreadName:
    case MessageType::ThreadStart:
    case MessageType::ThreadEnd:
    case MessageType::JoinBegin:
    case MessageType::JoinEnd: decodeThread(message, text); break;
    case MessageType::DomainName: domains_[message.a] = text; break;
    case MessageType::StreamName: catalog.processes[process_].streams[number].name = text; break;
    case MessageType::DeviceName: catalog.devices[catalog.device(process_, number)].name = text; break;
    case MessageType::KernelName: names_.kernels[message.a] = catalog.intern(text); break;
    case MessageType::CallName:
      names_.calls[{message.a, message.b}] = catalog.intern(cupti::plainCallName(text));
      break;
    case MessageType::Sync:
      if (message.a >> 32 > indexOf(SyncKind::Last)) break;
      lastWatchedCall_ = std::max(lastWatchedCall_, message.c);
      recording_.writer.add({static_cast<SyncKind>(message.a >> 32), process_, message.c, number, message.b});
      break;
    case MessageType::GraphNode:
      if (const auto original = names_.graphNodeRanges.find(message.b); original != names_.graphNodeRanges.end()) {
        names_.graphNodeRanges[message.a] = original->second;
      } else if (const auto& open = pushed_[{message.tid, 0}]; message.b == 0 && !open.empty()) {
        names_.graphNodeRanges[message.a] = open.back().descriptor.name;
      }
      break;
    case MessageType::Hello: break;
    case MessageType::Counter:
      recording_.addCounter(std::string(text), std::string(afterNul), std::bit_cast<double>(message.a));
      break;
    case MessageType::Reading:
      recording_.writer.add(catalog.deviceTrack(TrackKind::Counter, catalog.device(process_, number), text),
                            Sample{message.time, static_cast<std::int64_t>(message.b)});
      break;
    case MessageType::CaptureBegin:
      recording_.captureBegan = true;
      if (captureEnded_ != kNoTime)
        recording_.run.markLoss({std::exchange(captureEnded_, kNoTime), message.time}, "Between capture windows");
      break;
    case MessageType::CaptureEnd: captureEnded_ = message.time; break;
    case MessageType::OtherRange:
      if (recording_.otherRanges.size() < kMostOtherRanges) recording_.otherRanges.emplace(text);
      break;
    case MessageType::Dropped:
      recording_.dropped += number;
      recording_.run.markLoss({message.time - 250 * kMillisecond, message.time},
                              "Records dropped");  // since the last flush
      break;
    case MessageType::Overhead:
      if (!isValidTime(static_cast<Time>(message.a))) break;
      close({catalog.threadTrack(TrackKind::Overhead, catalog.thread(process_, message.tid)),
             static_cast<Time>(message.a),
             {.kind = EventKind::Overhead, .name = catalog.intern(text)}},
            message.time);
      break;
    case MessageType::Property: recording_.run.properties[std::string(text)] = afterNul; break;
    case MessageType::Failure: recording_.failed = true; [[fallthrough]];
    case MessageType::Warning: recording_.run.warn(std::string(text)); break;
  }
}

void MessageDecoder::decodeRange(const wire::Message& message, std::string_view name, std::string_view detail) {
  CatalogBuilder& catalog = recording_.catalog;
  sawNvtx_ = true;
  const auto open = [&](EventKind kind) {
    return OpenEvent{catalog.threadTrack(TrackKind::Ranges, catalog.thread(process_, message.tid), domains_[message.a]),
                     message.time,
                     {.kind = kind, .name = catalog.intern(name), .detail = catalog.intern(detail)}};
  };
  if (message.type == MessageType::Mark) {
    close(open(EventKind::Mark), message.time);
  } else if (message.type == MessageType::RangePush) {
    pushed_[{message.tid, message.a}].push_back(open(EventKind::Range));
  } else if (message.type == MessageType::RangeStart) {
    started_[message.b] = open(EventKind::Range);
  } else if (auto& stack = pushed_[{message.tid, message.a}]; message.type == MessageType::RangePop && !stack.empty()) {
    close(stack.back(), message.time);
    stack.pop_back();
  } else if (message.type == MessageType::RangeEnd && started_.contains(message.b)) {
    close(started_.extract(message.b).mapped(), message.time);
  } else {
    ++strayEnds_;
  }
}

void MessageDecoder::decodeThread(const wire::Message& message, std::string_view text) {
  CatalogBuilder& catalog = recording_.catalog;
  const ThreadId id = catalog.thread(process_, message.type == MessageType::ThreadName ? message.a : message.tid);
  Thread& thread = catalog.threads[id];
  const auto noteCpuTime = [&](std::uint64_t spent) {
    recording_.writer.add(catalog.threadTrack(TrackKind::CpuTime, id),
                          Sample{message.time, static_cast<Duration>(spent)});
  };
  if (message.type == MessageType::ThreadName) {
    thread.name = text;
    namedByProgram_.insert(id);
  } else if (message.type == MessageType::ThreadStart) {
    if (thread.start == kNoTime) thread.start = message.time;
    thread.end = kNoTime;
    thread.parentTid = message.a;
    tidsByHandle_[message.b] = message.tid;
    noteCpuTime(0);
  } else if (message.type == MessageType::ThreadEnd) {
    thread.end = message.time;
    suggestName(id, text);
    noteCpuTime(message.a);
  } else if (message.type == MessageType::JoinBegin) {
    joining_[message.tid] = {message.time, message.b};
  } else if (const auto join = joining_.extract(message.tid)) {
    // Looked up at the end: the thread may not have announced itself when the join began.
    const auto [start, handle] = join.mapped();
    close({catalog.threadTrack(TrackKind::Joins, id),
           start,
           {.kind = EventKind::Join,
            .name = catalog.intern("pthread_join"),
            .otherTid = static_cast<std::uint32_t>(tidsByHandle_[handle])}},
          message.time);
  }
}

void MessageDecoder::suggestName(ThreadId id, std::string_view systemName) {
  if (namedByProgram_.contains(id)) return;
  CatalogBuilder& catalog = recording_.catalog;
  Thread& thread = catalog.threads[id];
  const Process& process = catalog.processes[process_];
  // A thread inherits its creator's name, which then tells nothing apart.
  const bool isMain = thread.tid == process.pid;
  const bool isInherited =
      process.name.starts_with(systemName) || systemName == catalog.threads[catalog.thread(process_, process.pid)].name;
  if (isMain || !isInherited) catalog.threads[id].name = systemName;
}

void MessageDecoder::close(const OpenEvent& event, Time end) {
  recording_.add(event.track,
                 {event.start, TimeRange{event.start, end}.length(), recording_.catalog.describe(event.descriptor)});
}

void MessageDecoder::finish(Time end) {
  std::vector<OpenEvent> open;
  for (const auto& entry : pushed_) open.insert(open.end(), entry.second.begin(), entry.second.end());
  for (const auto& entry : started_) open.push_back(entry.second);
  for (OpenEvent& event : open) {
    event.descriptor.flags |= kUnfinished;
    const Time threadEnd = recording_.catalog.threads[recording_.catalog.tracks[event.track].thread].end;
    close(event, threadEnd == kNoTime ? end : threadEnd);
  }
  for (const auto& [tid, join] : std::map(joining_)) decodeThread({MessageType::JoinEnd, 0, tid, 0, 0, end}, {});
  if (!open.empty()) {
    recording_.run.warn(fmt::format("{} never ended, such as '{}'.", countOf(std::ssize(open), "NVTX range"),
                                    recording_.catalog.strings[open.front().descriptor.name].substr(0, 100)));
  }
  if (strayEnds_ > 0) recording_.run.warn(fmt::format("{} matched no open range.", countOf(strayEnds_, "NVTX pop")));
}

}  // namespace kernlane::recorder
