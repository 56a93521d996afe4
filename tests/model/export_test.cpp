#include <sstream>

#include "model/export/export_trace.h"
#include "model/export/table_output.h"
#include "model/import/load_trace.h"
#include "model/import/sqlite_file.h"
#include "model/records/error.h"
#include "tests/support/files.h"
#include "tests/support/scenario.h"

namespace kernlane::test {
namespace {

class Exporting : public testing::Test {
 protected:
  fs::path write(const TracePtr& trace, const char* name, TimeRange range = TimeRange::all()) const {
    exportTrace(Analysis(trace, {range}), exporterFor("", name), scratch / name, true);
    return scratch / name;
  }

  void expectRoundTrips(const TracePtr& trace) const {
    for (const char* name : {"out.klane", "out.json"}) {
      const TracePtr again = load(write(trace, name));
      EXPECT_EQ(report("summary", again), report("summary", trace)) << name;
      for (const auto& [list, column] : {std::pair("ranges", "total_ns"), std::pair("threads", "kernels")}) {
        const Rows before = report(list, trace);
        const Rows after = report(list, again);
        EXPECT_TRUE(before.empty() ? after.empty() : sum(after, column) == sum(before, column)) << name << list;
      }
    }
  }

  Scratch scratch;
};

TEST_F(Exporting, TheSampleComesBackWithTheSameTotals) { expectRoundTrips(load(kSample)); }

TEST_F(Exporting, EveryPublicTraceComesBackWithTheSameTotals) {
  NEEDS_PUBLIC_TRACES();
  for (const char* folder : {"nvprof", "nsys", "kineto", "legacy", "nvprof-text"}) {
    for (const fs::path& file : fs::directory_iterator(kPublicTraces / folder)) {
      SCOPED_TRACE(file);
      expectRoundTrips(load(file));
    }
  }
}

TEST_F(Exporting, ARangeHasThatRangesTotals) {
  const TracePtr trace = load(kSample);
  const TimeRange range{trace->span.begin + 380 * ms, trace->span.begin + 500 * ms};
  for (const char* name : {"part.klane", "part.json"})
    EXPECT_EQ(report("summary", load(write(trace, name, range))), report("summary", trace, {range}));
}

TEST_F(Exporting, SlicesThatCrossGetRowsOfTheirOwnAndComeBack) {
  const TracePtr trace = load(scratch.write("in.json", R"([
    {"ph":"X","cat":"user_annotation","name":"a","pid":1,"tid":2,"ts":1,"dur":10},
    {"ph":"X","cat":"user_annotation","name":"b","pid":1,"tid":2,"ts":5,"dur":10},
    {"ph":"X","cat":"cuda_runtime","name":"cudaFree","pid":1,"tid":2,"ts":1,"dur":2}])"));
  const std::string text = readFile(write(trace, "t.json"));
  EXPECT_THAT(text, testing::AllOf(HasSubstr(R"("a","pid":1,"tid":2,)"), HasSubstr(R"("cudaFree","pid":1,"tid":2,)"),
                                   Not(HasSubstr(R"("b","pid":1,"tid":2,)"))));
  EXPECT_EQ(load(scratch / "t.json")->catalog.threads.size(), 1U);
}

TEST_F(Exporting, ChromeJsonHasThreadNamesAndArrows) {
  EXPECT_THAT(
      readFile(write(load(kSample), "t.json")),
      testing::AllOf(HasSubstr(R"("args":{"name":"loader"})"), HasSubstr(R"("ph":"s")"), HasSubstr(R"("ph":"f")")));
}

TEST_F(Exporting, ChromeJsonHasCounterRows) {
  Scenario scenario;
  scenario.thread("main").launch("work", kSecond);
  CatalogBuilder& catalog = scenario.builder.catalog();
  scenario.builder.add(catalog.deviceTrack(TrackKind::Counter, DeviceId{}, "Power (W)"),
                       Sample{Scenario::kStart + ms, 350});
  const fs::path file = write(scenario.trace(), "t.json");
  EXPECT_THAT(readFile(file),
              testing::ContainsRegex(R"re("ph":"C","name":"Power \(W\)",.*"ts":1000.000,"args":."value":350)re"));
  EXPECT_EQ(load(file)->eventCount(), 2);
}

TEST_F(Exporting, SeveralFilesKeepEachOnesCountersAndLosses) {
  std::vector<fs::path> files;
  for (const char* name : {"a.klane", "b.klane"}) {
    Scenario scenario;
    scenario.thread("main").launch(name, kSecond);
    scenario.builder.run().measurements.push_back({name, 1, {{"dram__bytes.sum", 64}}});
    scenario.builder.run().markLoss({Scenario::kStart, Scenario::kStart + ms}, name);
    files.push_back(write(scenario.trace(), name));
  }
  const TracePtr merged = load(write(loadTrace(files), "both.klane"));
  EXPECT_EQ(report("roofline", merged).size(), 2);
  EXPECT_EQ(merged->sources.at(0).run.losses.size(), 2);
}

TEST_F(Exporting, NamesStayText) {
  const std::string name = "=cmd(\"x\")\x01';--" + std::string(70'000, 'n');
  const TracePtr trace = loop(1, [&](Scenario::Thread& main) { main.launch(name.c_str(), kSecond); });
  expectRoundTrips(trace);
  std::ostringstream csv;
  writeCsv(summaryReport(Analysis(trace)), csv);
  EXPECT_THAT(csv.str(), HasSubstr("\"'=cmd(\"\"x\"\")"));
  int found = 0;
  SqliteFile(write(trace, "t.sqlite"), [](double) {}).forEach("shapes", {"name"}, [&](Cell stored) {
    found += stored.bytes() == name ? 1 : 0;
  });
  EXPECT_EQ(found, 1);
}

TEST_F(Exporting, BytesThatAreNotUtf8AreReplaced) {
  const TracePtr trace = loop(1, [](Scenario::Thread& main) { main.launch("caf\xe9 au lait", kSecond); });
  std::ostringstream csv;
  std::ostringstream json;
  writeCsv(summaryReport(Analysis(trace)), csv);
  writeJson(summaryReport(Analysis(trace)), json);
  for (const std::string& text : {csv.str(), json.str(), readFile(write(trace, "t.json"))})
    EXPECT_THAT(text, testing::AllOf(HasSubstr("caf\uFFFD au lait"), Not(HasSubstr("\xe9"))));
}

TEST_F(Exporting, SqliteHasEveryEvent) {
  const TracePtr trace = load(kSample);
  std::int64_t rows = 0;
  SqliteFile(write(trace, "t.sqlite"), [](double) {}).forEach("records", {"start_ns"}, [&](Cell) { ++rows; });
  EXPECT_EQ(rows, trace->eventCount());
}

TEST_F(Exporting, OtfEntersAndLeavesEveryEvent) {
  const TracePtr trace = load(kSample);
  write(trace, "t.otf");
  EXPECT_EQ(scratch.shell("grep -c ^E t.1.events; grep -c ^L t.1.events").out,
            fmt::format("{0}\n{0}\n", trace->eventCount()));
  // OTF's own reader is in Debian's otf-trace, and not on conda-forge.
  if (scratch.shell("command -v otfprint").status == 0) {
    EXPECT_EQ(scratch.shell("otfprint t.otf | grep -c Enter:").out, fmt::format("{}\n", trace->eventCount()));
  }
}

TEST_F(Exporting, NeverReplacesItsInputOrAnotherFileUnasked) {
  const TracePtr trace = load(scratch.write("in.klane", readFile(kSample)));
  EXPECT_THROW(write(trace, "in.klane"), Error);
  EXPECT_THROW(exportTrace(Analysis(trace), exporterFor("chrome", ""), scratch.write("kept", "mine"), false), Error);
  EXPECT_THROW(write(trace, "no/such/folder.json"), Error);
  EXPECT_EQ(readFile(scratch / "kept"), "mine");
}

}  // namespace
}  // namespace kernlane::test
