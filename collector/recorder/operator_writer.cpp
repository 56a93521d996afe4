#include "collector/recorder/operator_writer.h"

#include <absl/strings/str_split.h>

#include "model/records/frameworks.h"
#include "model/records/operator_inputs.h"

namespace kernlane::recorder {

void OperatorWriter::add(const wire::Operator& message, const Received& received) {
  if (!isValidTime(message.began)) return;
  CatalogBuilder& catalog = recording_.catalog;
  ThreadState& thread = threads_[message.tid];
  if (!thread.operators)
    thread.operators = catalog.threadTrack(TrackKind::Ranges, catalog.thread(process_, message.tid), kOperatorsRow);
  thread.lastEnd = received.time;
  const DescriptorId descriptor =
      catalog.describe({.kind = EventKind::Operator,
                        .name = catalog.intern(received.text),
                        .detail = catalog.intern(inputsWorthKeeping(received.text, received.detail))});
  recording_.add(*thread.operators, {message.began, TimeRange{message.began, received.time}.length(), descriptor},
                 Site(pid_, message.site));
}

void OperatorWriter::add(const wire::Modules& /*message*/, const Received& received) {
  const std::vector<std::string_view> lines = absl::StrSplit(received.text, '\n', absl::SkipEmpty());
  std::vector<OpenModule>& open = threads_[received.tid].modules;
  closeModulesFrom(std::ranges::mismatch(open, lines, {}, &OpenModule::line).in1 - open.begin(), received.tid);
  while (open.size() < lines.size()) open.push_back({std::string(lines[open.size()]), received.time});
}

void OperatorWriter::closeModulesFrom(std::size_t depth, std::uint32_t tid) {
  CatalogBuilder& catalog = recording_.catalog;
  ThreadState& thread = threads_[tid];
  // Outermost first: of two events with the same times, the one that is written first is the outer.
  for (const auto& [line, start] : std::span(thread.modules).subspan(depth)) {
    const StringId name = catalog.intern(std::string_view(line).substr(line.find(' ') + 1));
    recording_.add(catalog.threadTrack(TrackKind::Ranges, catalog.thread(process_, tid), kModulesRow),
                   {start, TimeRange{start, thread.lastEnd}.length(),
                    catalog.describe({.kind = EventKind::Operator, .name = name})});
  }
  thread.modules.resize(depth);
}

void OperatorWriter::finish() {
  for (const auto& entry : threads_) closeModulesFrom(0, entry.first);
}

}  // namespace kernlane::recorder
