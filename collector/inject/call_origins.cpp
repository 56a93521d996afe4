#include "collector/inject/call_origins.h"

#include <bitset>
#include <utility>

#include "collector/inject/capture.h"
#include "collector/inject/cupti_library.h"
#include "collector/inject/sites.h"
#include "collector/wire/channel.h"
#include "model/records/call_roles.h"

namespace kernlane::inject {
namespace {

constinit std::bitset<kCallIdLimit> wantedOfRuntime;
constinit std::bitset<kCallIdLimit> wantedOfDriver;
constinit thread_local std::uint32_t lastCorrelation = 0;

std::bitset<kCallIdLimit>& wantedOf(CUpti_CallbackDomain domain) {
  return domain == CUPTI_CB_DOMAIN_RUNTIME_API ? wantedOfRuntime : wantedOfDriver;
}

}  // namespace

void watchCallOrigins(CUpti_SubscriberHandle subscriber) {
  if (!wantsExtra("stacks")) return;
  forEachCall([&](CUpti_CallbackDomain domain, CUpti_CallbackId id, std::string_view name) {
    const Role role = roleOf(name.substr(0, name.find('_', 2)));
    if (role != Role::Launch && role != Role::Memset && !isCopy(role) && !managesMemory(role) && !isWait(role)) return;
    wantedOf(domain).set(id);
    cupti.cuptiEnableCallback(1, subscriber, domain, id);
  });
}

void noteOrigin(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData& call) {
  if (id >= kCallIdLimit || !wantedOf(domain)[id] || !isCapturing()) return;
  // The runtime's own calls to the driver have its id.
  if (std::exchange(lastCorrelation, call.correlationId) == call.correlationId) return;
  wire::sendAt(0, wire::CallOrigin{currentSite(NativeFrames::Always), call.correlationId});
}

}  // namespace kernlane::inject
