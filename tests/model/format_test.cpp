#include <sstream>

#include "model/export/table_output.h"
#include "model/format/frames.h"
#include "model/format/trace.pb.h"
#include "model/format/trace_writer.h"
#include "tests/support/files.h"

namespace kernlane::test {
namespace {

/// Three frames of ten events, and where each ends.
class ThreeFrames : public testing::Test {
 protected:
  ThreeFrames() {
    CatalogBuilder catalog;

    const RunInfo running;
    const TrackId track = catalog.threadTrack(TrackKind::Calls, catalog.thread(catalog.processes.add({}), 1));
    TraceWriter writer(catalog, running, [&](std::string_view more) { bytes += more; });
    for (Time i = 0; i < 30; ++i) {
      writer.add(track, {1000 * i, 10, catalog.describe({.name = catalog.intern("cudaFree")})});
      if (i % 10 != 9) continue;
      i == 29 ? writer.finish() : writer.flush();
      ends.push_back(bytes.size());
    }
  }

  TracePtr open(const std::string& contents) const { return load(scratch.write("trace.klane", contents)); }

  Scratch scratch;
  std::string bytes;
  std::vector<std::size_t> ends;
};

TEST_F(ThreeFrames, AFileCutAtAnyByteKeepsItsWholeFrames) {
  for (std::size_t size = 1; size < bytes.size(); ++size) {
    const TracePtr trace = open(bytes.substr(0, size));
    ASSERT_EQ(trace->eventCount(), 10 * (std::ranges::upper_bound(ends, size) - ends.begin())) << size;
    ASSERT_THAT(warningsOf(*trace), HasSubstr("stops short"));
  }
  EXPECT_EQ(warningsOf(*open(bytes)), "");
}

TEST_F(ThreeFrames, DamageLosesOnlyTheFrameThatItTouches) {
  for (std::size_t at = ends[0]; at < ends[1]; ++at) {
    std::string damaged = bytes;
    damaged[at] ^= 0x55;
    const TracePtr trace = open(damaged);
    ASSERT_EQ(sum(report("summary", trace), "calls", "name", "cudaFree"), 20) << at;
    ASSERT_THAT(warningsOf(*trace), HasSubstr("damaged"));
    ASSERT_EQ(trace->sources[0].run.losses.at(0).span, (TimeRange{9010, 20000}));
  }
}

TEST_F(ThreeFrames, ALaterReleasesRecordsAreSkippedAndCounted) {
  format::Frame frame;
  format::Batch& batch = *frame.add_batches();
  batch.set_track(static_cast<format::Batch::Track>(99));
  for (int i = 0; i < 4; ++i) batch.add_start_deltas(1);
  const TracePtr trace = open(bytes + format::packFrame(frame.SerializeAsString(), {}));
  EXPECT_EQ(trace->eventCount(), 30);
  EXPECT_THAT(warningsOf(*trace), HasSubstr("4 records of a kind"));
}

TEST_F(ThreeFrames, ALaterReleasesListsAreSkippedAndCounted) {
  constexpr const char* kFieldFifteen = "\x7a\x02hi";
  const TracePtr trace = open(bytes + format::packFrame(kFieldFifteen, {}));
  EXPECT_EQ(trace->eventCount(), 30);
  EXPECT_THAT(warningsOf(*trace), HasSubstr("1 record of a kind"));
}

TEST_F(ThreeFrames, ALaterFormatVersionIsRefusedByName) {
  bytes[format::kSignature.size()] = 2;
  EXPECT_THAT(refusalOf(scratch.write("later.klane", bytes)), HasSubstr("format version 2"));
}

/// Columns may be added, so only those that the stored report has are compared.
TEST(FormatVersion1, StillGivesItsReports) {
  const TracePtr trace = load(SOURCE_FOLDER "/tests/data/version-1/planted.klane");
  for (const char* name : {"summary", "threads", "ranges", "occupancy", "memory"}) {
    const std::string expected = readFile(SOURCE_FOLDER "/tests/data/version-1/" + std::string(name) + ".csv");
    const std::string header = "," + expected.substr(0, expected.find('\n')) + ",";
    Table table = findReport(name)->make(Analysis(trace));
    std::erase_if(table.columns,
                  [&](const Column& column) { return header.find("," + column.key + ",") == std::string::npos; });
    std::ostringstream actual;
    writeCsv(table, actual);
    EXPECT_EQ(actual.str(), expected) << name;
  }
}

}  // namespace
}  // namespace kernlane::test
