#include "collector/recorder/decoding/call_writer.h"

#include <cupti_callbacks.h>

#include "model/records/cupti_codes.h"

namespace kernlane::recorder {
namespace {

constexpr std::size_t kRecentCalls = 1 << 18;
constexpr std::size_t kLaunchesInFlight = 200;

std::uint32_t keyOf(std::uint32_t domain, std::uint32_t id) { return domain << 16 | id; }

}  // namespace

void CallWriter::add(const wire::CallName& call, std::string_view name) {
  const std::string plain(cupti::plainCallName(name));
  const auto holds = [&](const char* part) { return plain.find(part) != std::string::npos ? 1 : 0; };
  known_[keyOf(call.domain, call.id)] = {recording_.catalog.intern(plain), roleOf(plain),
                                         holds("BeginCapture") - holds("EndCapture")};
}

void CallWriter::add(const wire::Call& call, Time end, bool isStuck) {
  const bool hasReturned = !isStuck && call.isCutShort == 0;
  const Recent* before = recent(call.correlation);
  if (!isValidTime(call.began) || (before != nullptr && before->began == call.began && !before->isProvisional)) return;
  recent_[call.correlation % kRecentCalls / kPage][call.correlation % kPage] = {
      call.correlation, hasReturned, recording_.isProvisional(), call.began, hasReturned ? end : call.began};
  CatalogBuilder& catalog = recording_.catalog;
  const Known& known = known_[keyOf(call.domain, call.id)];
  const int flags = (call.domain == CUPTI_CB_DOMAIN_DRIVER_API ? kDriverApi : 0) | (isStuck ? kUnfinished : 0);
  const DescriptorId descriptor =
      catalog.describe({.flags = static_cast<std::uint16_t>(flags), .name = known.name, .result = call.result});
  recording_.add(catalog.threadTrack(TrackKind::Calls, recording_.thread(process_, call.tid)),
                 {call.began, TimeRange{call.began, end}.length(), descriptor, call.correlation},
                 call.site != 0 ? std::optional(Site(pid_, call.site)) : std::nullopt);
  if (!hasReturned || call.result != 0) return;
  capturesOpen_ = std::max(capturesOpen_ + known.capturesOpened, 0);
  if (known.role == Role::DeviceWait) lastDeviceWait_ = std::max(lastDeviceWait_, call.began);
  if (known.role != Role::Launch || capturesOpen_ > 0) return;
  if (lastLaunches_.size() == kLaunchesInFlight) lastLaunches_.pop_front();
  lastLaunches_.push_back(call.correlation);
}

void CallWriter::addUnfinished(const wire::Ring& ring, Unfinished which) {
  const std::size_t used = std::min<std::size_t>(ring.openCallsEverUsed, std::size(ring.openCalls));
  for (const wire::OpenCall& open : std::span(ring.openCalls).first(used)) {
    const std::optional<wire::Call> call = open.readIfSince(ring.callsSince);
    if (!call) continue;
    recording_.callSites.keep({pid_, call->site});
    if (which.includes(call->began)) add(*call, which.until, true);
  }
}

void CallWriter::keepEntries(CatalogUse& use) const {
  for (const auto& entry : known_) use.keep(entry.second.name);
}

const CallWriter::Recent* CallWriter::recent(std::uint32_t correlation) const {
  const auto page = recent_.find(correlation % kRecentCalls / kPage);
  const Recent* found = page != recent_.end() ? &page->second[correlation % kPage] : nullptr;
  return found != nullptr && found->correlation == correlation && found->end != 0 ? found : nullptr;
}

bool CallWriter::launchedMuchAfter(std::uint32_t correlation) const {
  return lastLaunches_.size() == kLaunchesInFlight &&
         static_cast<std::int32_t>(lastLaunches_.front() - correlation) > 0;
}

}  // namespace kernlane::recorder
