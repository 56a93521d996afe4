#include "collector/recorder/ranks/mpi_writer.h"

#include <cstring>

#include "collector/recorder/waits/open_waits.h"
#include "collector/recorder/waits/wait_writer.h"

namespace kernlane::recorder {
namespace {

/// Of a flood of calls, the oldest go without waiting for their stacks.
constexpr std::size_t kMaxHeld = 20'000;

}  // namespace

void MpiWriter::add(const wire::MpiCommunicator& communicator) {
  ledger_.add(communicator);
  if (communicator.news == wire::MpiCommunicator::News::IsWorld && communicator.ranks > 1)
    recording_.catalog.processes[process_].rank = communicator.ownRank;
}

TrackId MpiWriter::trackOf(std::uint32_t tid) {
  const auto [entry, added] = tracks_.try_emplace(recording_.thread(process_, tid));
  if (added) entry->second = recording_.catalog.threadTrack(TrackKind::Ranges, entry->first, kMpiRow);
  return entry->second;
}

void MpiWriter::addExchange(TrackId track, TimeRange span, std::optional<Exchange> exchange) {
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
    if (ledger_.endsTwo(part)) addExchange(trackOf(received.tid), span, ledger_.account(part));
    addExchange(trackOf(received.tid), span, ledger_.account(part));
  }
  if (call.hasMoreParts != 0 || recording_.windows.clip(span).empty()) return;
  held_.push_back(hold(received.tid, span, received.text, call.site));
  if (held_.size() > kMaxHeld) settle(held_.front().span.end + 1);
}

void MpiWriter::addUnfinished(const wire::Ring& ring, Unfinished which) {
  forEachOpen(ring, [&](const wire::OpenWait& open, Time began, const wire::OpenWait::Facts& facts) {
    const TimeRange span{began, which.until};
    if (facts.object.kind != wire::ObjectKind::Ranks || !which.includes(began) || recording_.windows.clip(span).empty())
      return;
    Held call = hold(open.tid, span, {facts.call, strnlen(facts.call, sizeof facts.call)}, facts.site);
    call.descriptor.flags = kUnfinished;
    addExchange(call.track, call.span, ledger_.preview(facts.part));
    write(call);
  });
}

void MpiWriter::addHeld(Unfinished which) {
  for (const Held& call : held_) {
    if (which.includes(call.span.begin)) write(call);
  }
}

void MpiWriter::keepEntries(CatalogUse& use) {
  tracks_.clear();
  for (const Held& call : held_) {
    use.keep(call.track);
    use.keep(call.descriptor);
  }
}

void MpiWriter::write(const Held& call) {
  recording_.add(call.track, {call.span.begin, call.span.length(), recording_.catalog.describe(call.descriptor)},
                 call.site);
}

void MpiWriter::settle(Time until) {
  for (; !held_.empty() && held_.front().span.end < until; held_.pop_front()) write(held_.front());
}

}  // namespace kernlane::recorder
