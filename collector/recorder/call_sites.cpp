#include "collector/recorder/call_sites.h"

#include <utility>

namespace kernlane::recorder {

void CallSites::settle(Site site, StackId stack) {
  Known& known = sites_[site];
  known.stack = stack;
  for (const auto& [track, call] : std::exchange(known.waiting, {})) write(site, track, call);
}

void CallSites::write(Site site, TrackId track, Event call) {
  if (const auto known = sites_.find(site); known != sites_.end()) {
    if (!known->second.stack) return known->second.waiting.push_back({track, call});
    Descriptor descriptor = catalog_.descriptors[call.descriptor];
    descriptor.stack = *known->second.stack;
    call.descriptor = catalog_.describe(descriptor);
  }
  writer_.add(track, call);
}

}  // namespace kernlane::recorder
