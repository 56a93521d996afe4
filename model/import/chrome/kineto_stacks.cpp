#include "model/import/chrome/kineto_stacks.h"

#include <absl/strings/numbers.h>

#include "model/records/frameworks.h"

namespace kernlane {
namespace {

/// From "train.py(22): step". A built-in function or a module has no file.
StackFrame frameNamed(std::string_view name, CatalogBuilder& catalog) {
  constexpr std::string_view kBeforeFunction = "): ";
  const std::size_t close = name.find(kBeforeFunction);
  const std::size_t open = name.rfind('(', close);
  std::uint32_t line = 0;
  if (close == std::string_view::npos || open == std::string_view::npos ||
      !absl::SimpleAtoi(name.substr(open + 1, close - open - 1), &line))
    return {.function = catalog.intern(name.substr(0, name.find(" at 0x"))), .author = Author::Library};
  const std::string_view file = name.substr(0, open);
  return {StackId::None, catalog.intern(name.substr(close + kBeforeFunction.size())), catalog.intern(file), line,
          hasTrait(file, Trait::Installed) ? Author::Library : Author::User};
}

}  // namespace

void addPythonStacks(TraceBuilder& builder, ProcessId first) {
  const TracePtr trace = builder.snapshot();
  CatalogBuilder& catalog = builder.catalog();
  std::map<DescriptorId, StackFrame> frames;
  const auto stackAt = [&](TrackId functions, Time time) {
    StackId stack = StackId::None;
    trace->forEach(functions, {time, time + 1}, [&](EventRef, const Event& function) {
      const auto [entry, added] = frames.try_emplace(function.descriptor);
      if (added) entry->second = frameNamed(trace->name(function.descriptor).full, catalog);
      entry->second.caller = stack;
      stack = catalog.stack(entry->second);
    });
    return stack;
  };
  for (const TrackId functions : trace->tracksOf(TrackKind::Ranges)) {
    const TrackKey& key = trace->key(functions);
    const std::optional<TrackId> calls = trace->trackOf(TrackKind::Calls, key.thread);
    if (key.process < first || trace->catalog.strings[key.name] != kPythonRow || !calls) continue;
    builder.rewrite(*calls, [&](Event& call) {
      Descriptor descriptor = catalog.descriptors[call.descriptor];
      descriptor.stack = stackAt(functions, call.start);
      call.descriptor = catalog.describe(descriptor);
    });
  }
}

}  // namespace kernlane
