#pragma once

#include <cstdint>
#include <string_view>

#include "model/records/one_of.h"

namespace kernlane {

/// What a CUDA call does, as far as waiting and cost go.
enum class Role : std::uint8_t {
  OtherCall,
  Launch,  ///< Of a kernel or a graph.
  Memset,
  BlockingCopy,
  AsyncCopy,
  Allocate,
  Free,   ///< Also waits for the whole device.
  Unmap,  ///< Gives memory back without waiting.
  DeviceWait,
  StreamWait,
  EventWait,
  Query,  ///< Asks whether a stream or an event is done.
  EventRecord,
  StreamWaitEvent,
  StreamWaitOutside,  ///< Has a stream wait for a value in memory or for another API's semaphore.
  Prefetch,
  HostFunction,
  BeginCapture,
  ModuleLoad,
  StartUp,  ///< Starting the driver or making a context, which no program can avoid.
};

/// From the whole name of a call in CUDA's runtime or driver, or in HIP. One that is not listed is an OtherCall.
Role roleOf(std::string_view call);

constexpr bool isWait(Role role) { return isOneOf(role, {Role::DeviceWait, Role::StreamWait, Role::EventWait}); }
constexpr bool isCopy(Role role) { return role == Role::BlockingCopy || role == Role::AsyncCopy; }
constexpr bool managesMemory(Role role) { return isOneOf(role, {Role::Allocate, Role::Free, Role::Unmap}); }

constexpr bool launchesAGraph(std::string_view call) { return call.find("GraphLaunch") != std::string_view::npos; }

/// Whether the call answers "no" through its result, which is then no failure.
bool answersThroughResult(std::string_view call);

}  // namespace kernlane
