#include "model/format/messages.h"

namespace kernlane::format {

void encode(const kernlane::KernelCode& code, KernelCode& message) {
  message.set_kernel(code.kernel);
  for (const CodeFile& file : code.files) {
    KernelCode::File& stored = *message.add_files();
    stored.set_path(file.path);
    for (const auto& [number, text] : file.text) {
      stored.add_line_numbers(number);
      stored.add_lines(text);
    }
  }
  for (const auto& [offset, text, lines, tally] : code.instructions) {
    KernelCode::Instruction& stored = *message.add_instructions();
    stored.set_offset(offset);
    stored.set_text(text);
    for (const auto& [file, line] : lines) {
      stored.add_places(file);
      stored.add_places(line);
    }
    stored.mutable_stalls()->Assign(tally.stalls.begin(), tally.stalls.end());
    stored.set_idle_samples(tally.idleSamples);
    stored.mutable_counts()->Assign(tally.counts.begin(), tally.counts.end());
  }
}

void decode(const KernelCode& message, kernlane::KernelCode& code) {
  code.kernel = message.kernel();
  for (const KernelCode::File& stored : message.files()) {
    CodeFile& file = code.files.emplace_back(stored.path());
    for (int i = 0; i < std::min(stored.line_numbers_size(), stored.lines_size()); ++i)
      file.text[stored.line_numbers(i)] = stored.lines(i);
  }
  for (const KernelCode::Instruction& stored : message.instructions()) {
    auto& [offset, text, lines, tally] = code.instructions.emplace_back(stored.offset(), stored.text());
    for (int i = 0; i + 1 < stored.places_size(); i += 2) {
      if (stored.places(i) < code.files.size()) lines.push_back({stored.places(i), stored.places(i + 1)});
    }
    for (int i = 0; i < stored.stalls_size(); ++i)
      tally.stalls[indexOf(known<Stall>(i).value_or(Stall::Other))] += stored.stalls(i);
    tally.idleSamples = stored.idle_samples();
    std::copy_n(stored.counts().begin(), std::min<std::size_t>(stored.counts_size(), tally.counts.size()),
                tally.counts.begin());
  }
}

}  // namespace kernlane::format
