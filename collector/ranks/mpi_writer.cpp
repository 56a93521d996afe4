#include "collector/ranks/mpi_writer.h"

#include <cstring>

#include "collector/waits/open_waits.h"
#include "collector/waits/wait_writer.h"

namespace kernlane::recorder {
namespace {

/// Of a flood of calls, the oldest go without waiting for their stacks.
constexpr std::size_t kMostHeld = 20'000;

}  // namespace

void MpiWriter::add(const wire::MpiCommunicator& communicator) {
  ledger_.add(communicator);
  if (communicator.news == wire::MpiCommunicator::News::IsWorld && communicator.ranks > 1)
    recording_.catalog.processes[process_].rank = communicator.ownRank;
}

TrackId MpiWriter::trackOf(std::uint32_t tid) {
  const auto [entry, added] = tracks_.try_emplace(tid);
  if (added)
    entry->second =
        recording_.catalog.threadTrack(TrackKind::Ranges, recording_.catalog.thread(process_, tid), kMpiRow);
  return entry->second;
}

void MpiWriter::addPart(TrackId track, TimeRange span, const wire::MpiPart& part) {
  std::optional<Exchange> exchange = ledger_.account(part);
  if (!exchange || recording_.windows.clip(span).empty()) return;
  exchange->start = span.begin;
  recording_.writer.add(track, *exchange);
}

MpiWriter::Held MpiWriter::hold(std::uint32_t tid, TimeRange span, std::string_view name, std::uint64_t site) {
  return {trackOf(tid),
          span,
          {.kind = EventKind::Range, .name = recording_.catalog.intern(name)},
          {static_cast<int>(recording_.catalog.processes[process_].pid), waits_.siteWithPython(tid, site)}};
}

void MpiWriter::add(const wire::MpiCall& call, const Received& received) {
  if (!isValidTime(call.began) || received.text.empty()) return;
  const TimeRange span{call.began, std::max(received.time, call.began + 1)};
  for (std::string_view rest = received.detail; rest.size() >= sizeof(wire::MpiPart);
       rest.remove_prefix(sizeof(wire::MpiPart))) {
    wire::MpiPart part{};
    std::memcpy(&part, rest.data(), sizeof part);
    addPart(trackOf(received.tid), span, part);
  }
  if (call.hasMoreParts != 0 || recording_.windows.clip(span).empty()) return;
  held_.push_back(hold(received.tid, span, received.text, call.site));
  if (held_.size() > kMostHeld) settle(held_.front().span.end + 1);
}

void MpiWriter::takeOpen(const wire::Ring& ring, Time end) {
  settle(kTimeLimit);
  forEachOpen(ring, [&](const wire::OpenWait& open, Time began, const wire::OpenWait::Facts& facts) {
    if (facts.object.kind != wire::ObjectKind::Ranks || recording_.windows.clip({began, end}).empty()) return;
    Held call = hold(open.tid, {began, end}, {facts.call, strnlen(facts.call, sizeof facts.call)}, facts.site);
    call.descriptor.flags = kUnfinished;
    addPart(call.track, call.span, facts.part);
    write(call);
  });
}

void MpiWriter::write(const Held& call) {
  recording_.add(call.track, {call.span.begin, call.span.length(), recording_.catalog.describe(call.descriptor)},
                 call.site);
}

void MpiWriter::settle(Time until) {
  for (; !held_.empty() && held_.front().span.end < until; held_.pop_front()) write(held_.front());
}

}  // namespace kernlane::recorder
