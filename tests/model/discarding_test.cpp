// Files from which the oldest frames have been discarded, and whose frames lie in any order.
#include "model/format/trace_writer.h"
#include "model/records/catalog_use.h"
#include "tests/support/files.h"

namespace kernlane::test {
namespace {

class Discarding : public testing::Test {
 protected:
  /// Each second allocates 100 bytes and runs a kernel, in a frame of its own.
  Discarding() {
    CatalogBuilder catalog;
    const RunInfo run;
    Time now = 0;
    TraceWriter writer(catalog, run, [this](std::string_view bytes) { pieces.emplace_back(bytes); });
    writer.clockForDiscarding = [&] { return now; };
    const DeviceId device = catalog.device(catalog.processes.add({}), 0);
    catalog.devices[device].name = "Test GPU";
    const DescriptorId kernel = catalog.describe({.kind = EventKind::Kernel, .name = catalog.intern("k")});
    for (int second = 1; second <= 5; ++second) {
      writer.add(catalog.deviceTrack(TrackKind::Allocations, device), Sample{now + 1, 100});
      writer.add(catalog.streamTrack(device, 0, 7), Event{now + 2, second, kernel});
      const TrackId calls = catalog.threadTrack(TrackKind::Ranges, catalog.thread({}, 1), kMpiRow);
      const DescriptorId barrier = catalog.describeRange({.kind = EventKind::Range}, "MPI_Barrier");
      // Both begin in the second before, and the first has ended by then.
      for (const TimeRange span : {TimeRange{now - 9, now - 8}, {now - 7, now + 5}}) {
        writer.add(calls, Exchange{.start = span.begin, .kind = ExchangeKind::Barrier});
        writer.add(calls, Event{span.begin, span.length(), barrier});
      }
      now += kSecond;
      second < 5 ? writer.flush() : writer.finish();
    }
  }

  TracePtr fileOf(std::initializer_list<int> frames) const {
    std::string bytes = pieces.front();
    for (const int frame : frames) bytes += "unused" + pieces.at(frame);
    return load(scratch.write("t.klane", bytes));
  }

  std::vector<std::string> pieces;
  Scratch scratch;
};

TEST(Releasing, TheCatalogStaysSmallWhileThreadsAndNamesComeAndGo) {
  CatalogBuilder catalog;
  const ProcessId process = catalog.addProcess({});
  const TrackId lasting = catalog.threadTrack(TrackKind::Ranges, catalog.thread(process, 1), "lasting");
  for (std::uint64_t round = 2; round < 10'000; ++round) {
    const std::string name = fmt::format("name {}", round);
    const TrackId track = catalog.threadTrack(TrackKind::Ranges, catalog.thread(process, round), name);
    ASSERT_EQ(catalog.strings[catalog.tracks[track].name], name);
    ASSERT_EQ(catalog.threads[catalog.tracks[track].thread].tid, round);
    if (round % 10 != 0) continue;
    CatalogUse use(catalog);
    use.keep(lasting);
    catalog.releaseAllBut(use);
  }
  EXPECT_LT(catalog.threads.size() + catalog.tracks.size() + catalog.strings.size(), 50U);
  EXPECT_EQ(catalog.strings[catalog.tracks[lasting].name], "lasting");
}

TEST_F(Discarding, WhatIsLeftIsWhole) {
  const TracePtr trace = fileOf({5, 3, 4});
  EXPECT_EQ(sum(report("summary", trace), "total_ns"), 3 + 4 + 5);
  EXPECT_EQ(report("memory", trace).at(0).at("peak_bytes"), "500");
  EXPECT_EQ(trace->gpus.front().label, "GPU 0: Test GPU");
  EXPECT_EQ(std::pair(trace->sources[0].run.complete, warningsOf(*trace)), std::pair(true, std::string()));
}

TEST_F(Discarding, AFrameThatIsMissingInBetweenIsDamage) {
  EXPECT_THAT(warningsOf(*fileOf({5, 2, 3})), HasSubstr("damaged"));
}

TEST_F(Discarding, AnExchangeGoesWithItsCall) {
  const TracePtr trace = fileOf({5, 3, 4});
  const Track& calls = trace->tracks[trace->tracksOf(TrackKind::Ranges).at(0)];
  EXPECT_EQ(std::pair(calls.eventCount(), calls.exchanges.size()), std::pair(5UL, 5UL));
}

}  // namespace
}  // namespace kernlane::test
