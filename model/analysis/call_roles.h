#pragma once

#include <cstdint>
#include <string_view>

namespace kernlane {

/// What a step of a thread does, as far as waiting and cost go.
enum class Role : std::uint8_t {
  OtherCall,
  Launch,
  BlockingCopy,
  AsyncCopy,
  Allocate,
  Free,  ///< Also waits for the whole device.
  DeviceWait,
  StreamWait,
  EventWait,
  ModuleLoad,
  StartUp,  ///< Starting the driver or making a context, which no program can avoid.
  // These are not calls.
  Begin,
  Signal,  ///< The instant at which a thread lets another go on.
  Join,
  End,
};

/// From the name of a runtime or driver call.
Role roleOf(std::string_view call);

constexpr bool isWait(Role role) { return role >= Role::DeviceWait && role <= Role::EventWait; }
constexpr bool isCopy(Role role) { return role == Role::BlockingCopy || role == Role::AsyncCopy; }

}  // namespace kernlane
