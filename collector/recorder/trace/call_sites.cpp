#include "collector/recorder/trace/call_sites.h"

namespace kernlane::recorder {

bool CallSites::announce(Site site) {
  const auto [known, isNew] = sites_.try_emplace(site);
  known->second.isUsed = true;
  return isNew;
}

void CallSites::settle(Site site, StackId stack) {
  Known& known = sites_[site];
  known.stack = stack;
  for (const auto& [track, call] : std::exchange(known.waiting, {})) write(site, track, call, false);
}

void CallSites::write(Site site, TrackId track, Event call, bool mayWait) {
  if (const auto found = sites_.find(site); found != sites_.end()) {
    Known& known = found->second;
    known.isUsed = true;
    if (!known.stack && mayWait) return known.waiting.push_back({track, call});
    Descriptor descriptor = catalog_.descriptors[call.descriptor];
    descriptor.stack = known.stack.value_or(StackId::None);
    call.descriptor = catalog_.describe(descriptor);
  }
  writer_.add(track, call);
}

void CallSites::addWaiting() {
  for (const auto& [site, known] : sites_) {
    for (const auto& [track, call] : known.waiting) writer_.add(track, call);
  }
}

void CallSites::keep(Site site) {
  if (const auto known = sites_.find(site); known != sites_.end()) known->second.isUsed = true;
}

void CallSites::keepEntries(CatalogUse& use) {
  std::erase_if(sites_, [](const auto& entry) { return !entry.second.isUsed && entry.second.stack; });
  for (auto& [site, known] : sites_) {
    known.isUsed = false;
    use.keep(known.stack.value_or(StackId::None));
    for (const auto& [track, call] : known.waiting) {
      use.keep(track);
      use.keep(call.descriptor);
    }
  }
}

}  // namespace kernlane::recorder
