// What a program could leave in the collector's ring of messages.
#include <memory>

#include "collector/recorder/message_decoder.h"
#include "tests/fuzz/exercise.h"

using namespace kernlane;

void fuzz(std::string_view input) {
  static const auto ring = std::make_unique<wire::Ring>();
  ring->read = 0;
  ring->written = input.copy(reinterpret_cast<char*>(ring->bytes), wire::kRingSize);
  std::string file;
  recorder::Recording recording([&](std::string_view bytes) { file += bytes; });
  recorder::MessageDecoder decoder(recording, recording.catalog.processes.add({.pid = 1}));
  decoder.drain(*ring);
  decoder.finish(kSecond);
  recording.writer.finish();
  test::exercise(file);
}
