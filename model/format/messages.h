#pragma once

#include <optional>
#include <span>

#include "model/format/trace.pb.h"
#include "model/records/catalog.h"

/// The catalog's entries as protobuf messages, and back. Each pair is the other's inverse.
namespace kernlane::format {

void encode(const RunInfo& run, Run& message);
void decode(const Run& message, RunInfo& run);

void encode(const kernlane::KernelCode& code, KernelCode& message);
void decode(const KernelCode& message, kernlane::KernelCode& code);

/// Leaves the streams alone: a frame describes only those that it uses.
void encode(const kernlane::Process& process, Process& message);
void decode(const Process& message, kernlane::Process& process);

void encode(const kernlane::Stream& stream, Stream& message);
void decode(const Stream& message, kernlane::Stream& stream);

void encode(const kernlane::Thread& thread, Thread& message);
void decode(const Thread& message, kernlane::Thread& thread);

void encode(const kernlane::Device& device, Device& message);
void decode(const Device& message, kernlane::Device& device);

/// Leaves the strings and the stack alone, since their numbers belong to the frame.
void encode(const Descriptor& descriptor, Shape& message);
/// Nothing for a kind of event that this release does not know.
std::optional<Descriptor> decode(const Shape& message);

/// `value` as an `Enum`, unless it comes from a later release.
template <class Enum>
std::optional<Enum> known(int value) {
  if (value < 0 || value > static_cast<int>(Enum::Last)) return std::nullopt;
  return static_cast<Enum>(value);
}

}  // namespace kernlane::format
