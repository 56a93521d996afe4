// What a dying program could leave in CUPTI's buffers.
#include "collector/recorder/decoding/buffer_reader.h"
#include "tests/fuzz/exercise.h"

using namespace kernlane;

void fuzz(std::string_view input) {
  if (input.empty()) return;
  const int choices = static_cast<unsigned char>(input.back());
  recorder::Mapping<wire::Activity> activity(static_cast<wire::Activity*>(mmap(
      nullptr, sizeof(wire::Activity), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)));
  activity->cuptiVersion = std::array{22, 26, 130000, 130200}[choices % 4];
  for (auto& size : activity->recordSizes) size = choices / 8 * 8;
  activity->buffersEverUsed = 1;
  activity->validBytes[0] = input.copy(reinterpret_cast<char*>(activity->buffers[0]), wire::kBufferSize);
  activity->states[0] = (choices & 4) != 0 ? wire::BufferState::Full : wire::BufferState::Filling;

  std::string file;
  recorder::Recording recording([&](std::string_view bytes) { file += bytes; });
  const ProcessId process = recording.addProcess(1, {.pid = 1, .start = 0});
  constexpr int kNoProcess = -1;
  const recorder::PublishedNames names{{recording, process, kNoProcess}};
  recorder::BufferReader reader(std::move(activity), recording, {recording, process, kNoProcess, names});
  for (const Time now : {Time{0}, kSecond}) reader.watch(now);
  reader.consume(reader.fullBuffers());
  reader.finish(2 * kSecond);
  recording.writer.finish();
  test::exercise(file);
}
