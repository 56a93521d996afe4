#pragma once

#include "collector/shared/wire/messages.h"

namespace kernlane::wire {

/// What the preloaded library tells the injected one. The injected library exports this, since it is loaded privately,
/// whereas whatever the preloaded one exported the program could find.
struct InjectHooks {
  void (*onTensorChange)(TensorChange change);
  void (*onPythonLoaded)();
  void (*barSystemCalls)();
};

constexpr const char* kInjectHooksSymbol = "kernlaneInjectHooks";

}  // namespace kernlane::wire
