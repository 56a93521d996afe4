#pragma once

#include <cupti.h>

/// Tells the recorder from which stack each launch, copy, allocation and wait was called.
namespace kernlane::inject {

/// Asks for callbacks on those calls, if the user wants their stacks.
void watchCallOrigins(CUpti_SubscriberHandle subscriber);

/// For any callback on a call of the runtime or the driver.
void noteOrigin(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData& call);

}  // namespace kernlane::inject
