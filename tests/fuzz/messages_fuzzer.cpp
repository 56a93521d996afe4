// What a program could leave in the collector's ring of messages.
#include <memory>

#include "collector/recorder/decoding/message_decoder.h"
#include "collector/recorder/waits/wait_writer.h"
#include "tests/fuzz/exercise.h"

using namespace kernlane;

void fuzz(std::string_view input) {
  static const auto ring = std::make_unique<wire::Ring>();
  ring->read = 0;
  ring->taken = input.copy(reinterpret_cast<char*>(ring->bytes), wire::kRingSize) / 8 * 8;
  std::string file;
  recorder::Recording recording([&](std::string_view bytes) { file += bytes; });
  recording.readsPython = true;
  constexpr int kNoProcess = INT32_MAX;
  recorder::CpuSampler sampler(recording, kNoProcess, nullptr, recorder::CpuSampler::Extent::Nothing);
  recorder::WaitWriter waits(recording, sampler);
  recorder::MessageDecoder decoder(recording, sampler, waits, recording.addProcess(kNoProcess, {.pid = 1}), kNoProcess);
  decoder.decode(*ring, true);
  decoder.finish(kSecond);
  sampler.finish();
  waits.finish(true);
  recording.writer.finish();
  test::exercise(file);
}
