#include <fmt/format.h>

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include "model/import/load_trace.h"
#include "tests/support/files.h"
#include "tests/support/scenario.h"

namespace kernlane::test {
namespace {

std::string fixture(const char* name) { return readFile(fs::path(SOURCE_FOLDER "/tests/data") / name); }

const std::string kNvprof = fixture("nvprof/small.sql");
const std::string kNsys = fixture("nsys/small.sql");
const std::string kKineto = fixture("chrome/small.json");
const std::string kLog = fixture("profile-log/small.log");
const std::string kCsv = fixture("nvprof-csv/small.csv");

class Importing : public testing::Test {
 protected:
  Scratch scratch;
};

TEST_F(Importing, NvprofWithAGpuClockHoursAhead) {
  const fs::path file = scratch.writeDatabase("misnamed.nsys-rep", kNvprof);
  const std::string before = readFile(file);
  const TracePtr trace = load(file);
  const auto kernel = report("gpu-trace", trace).at(0);
  EXPECT_EQ(std::tuple(kernel.at("name"), kernel.at("thread"), kernel.at("duration_ns")),
            std::tuple("step(float*)", "4294967294", "30000"));
  EXPECT_LT(trace->span.length(), ms);
  EXPECT_THAT(warningsOf(*trace), HasSubstr("ahead of the CPU's"));
  EXPECT_EQ(report("api-trace", trace).at(1).at("name"), "Runtime call 9999");
  EXPECT_EQ(report("ranges", trace).at(0).at("gpu_ns"), "30000");
  EXPECT_EQ(trace->trackLabel(trace->tracksOf(TrackKind::Ranges).at(1)), "OpenMP");
  EXPECT_EQ(readFile(file), before);
  EXPECT_EQ(std::distance(fs::directory_iterator(scratch.path()), {}), 1);
}

TEST_F(Importing, AVisualProfilerSessionInPieces) {
  scratch.writeDatabase("inner", kNvprof);
  scratch.shell("head -c 5000 inner | gzip >a; tail -c +5001 inner | gzip >b");
  const TracePtr trace = load(scratch.write(
      "s.nvvp",
      fmt::format(
          R"(<?xml version="1.0"?><session version="2"><executable file="./app" args='-n "two words"' cwd="/data"/>
      <timelinepdm><pdm><split>{}</split><split>{}</split></pdm></timelinepdm></session>)",
          absl::Base64Escape(readFile(scratch / "a")), absl::Base64Escape(readFile(scratch / "b")))));
  EXPECT_EQ(sum(report("summary", trace), "calls", "kind", "kernel"), 1);
  EXPECT_THAT(trace->sources[0].run.command, testing::ElementsAre("./app", "-n", "two words"));
}

TEST_F(Importing, NsightSystemsWithIdsThatRepeatBetweenProcesses) {
  const TracePtr trace = load(scratch.writeDatabase("export", kNsys));
  const Rows summary = report("summary", trace);
  EXPECT_EQ(sum(summary, "calls", "name", "cudaLaunchKernel"), 2);
  EXPECT_EQ(sum(summary, "bytes", "kind", "migration"), 4096);
  EXPECT_EQ(report("gpu-trace", trace).at(0).at("thread"), "worker");
}

TEST_F(Importing, AnNsightReportGoesThroughNsysIfItIsThere) {
  scratch.writeDatabase("export", kNsys);
  scratch.write("run.nsys-rep", "NVIDIA Tegra Profiler Report 1");
  EXPECT_THAT(scratch.shell("PATH=$2/bin kernlane report info run.nsys-rep").errors,
              HasSubstr("nsys export --type sqlite --output run.sqlite '"));
  const Outcome converted = scratch.shell(
      R"(printf '#!/bin/sh\ncp export "$5"' >nsys; chmod +x nsys; PATH=$PWD:$PATH kernlane report summary run.nsys-rep)");
  EXPECT_THAT(converted.out, HasSubstr("step"));
}

TEST_F(Importing, KinetoKeepsItsNanoseconds) {
  const TracePtr trace = load(scratch.write("t.json", kKineto));
  EXPECT_EQ(trace->span.begin, 1712195495520833313);
  const auto call = report("api-trace", trace).at(0);
  EXPECT_EQ(std::pair(call.at("start_ns"), call.at("duration_ns")), std::pair(std::string("1"), std::string("2001")));
  EXPECT_EQ(report("gpu-trace", trace).size(), 1);
  EXPECT_EQ(trace->gpus.front().label, "GPU 0: Late GPU");
  EXPECT_EQ(trace->activeThreads().size(), 1);
}

TEST_F(Importing, JsonThatIsCutShortKeepsWhatItHas) {
  const TracePtr trace = load(scratch.write("t.json", std::string_view(kKineto).substr(0, 340)));
  EXPECT_EQ(trace->eventCount(), 2);
  EXPECT_THAT(warningsOf(*trace), HasSubstr("cut short"));
}

TEST_F(Importing, ALogWithoutStartTimesIsLaidEndToEnd) {
  const TracePtr csv = load(scratch.write("a.log", kLog));
  const auto kernel = report("gpu-trace", csv).at(1);
  EXPECT_EQ(std::pair(kernel.at("start_ns"), kernel.at("logged_cpu_ns")),
            std::pair(std::string("832"), std::string("8000")));
  EXPECT_EQ(report("occupancy", csv).at(0).at("theoretical"), "0.5");
  EXPECT_THAT(warningsOf(*csv), HasSubstr("end to end"));
  const TracePtr pairs = load(scratch.write("b.log",
                                            "# CUDA_PROFILE_LOG_VERSION 2.0\nmethod,gputime,cputime,occupancy\n"
                                            "method=[ memcpyHtoD ] gputime=[ 0.832 ] cputime=[ 5.000 ] \nmethod=[ "
                                            "_Z4stepPf ] gputime=[ 4.096 ] cputime=[ 8.000 ] occupancy=[ 0.500 ] \n"));
  EXPECT_EQ(report("gpu-trace", pairs), report("gpu-trace", csv));
}

TEST_F(Importing, RowsLaidEndToEndAreNotBlamedForTakingTurns) {
  std::string log = "method,gputime\n";
  for (int i = 0; i < 10; ++i) log += "memcpyHtoD,500\nstep,500\n";
  EXPECT_THAT(where(report("findings", load(scratch.write("turns.log", log))), "rule", "overlap"), testing::IsEmpty());
}

TEST_F(Importing, NvprofsCsvWithItsUnits) {
  const Rows rows = report("gpu-trace", load(scratch.write("t.csv", kCsv)));
  EXPECT_EQ(
      std::tuple(rows.at(0).at("name"), rows[0].at("duration_ns"), rows[0].at("correlation_id"), rows[0].at("device")),
      std::tuple("step(float*, int)", "24450", "12", "1"));
  EXPECT_EQ(std::pair(rows.at(1).at("start_ns"), rows[1].at("bytes")),
            std::pair(std::string("500000"), std::string("4096")));
}

TEST_F(Importing, TextSavedByWindowsOrZippedGivesTheSameResult) {
  for (const std::string& text : {kKineto, kLog, kCsv}) {
    const Rows clean = report("summary", load(scratch.write("clean", text)));
    for (const char* save : {"sed 's/$/\\r/' clean", "tr '\\n' '\\r' <clean", "printf '\\xef\\xbb\\xbf'; cat clean",
                             "iconv -f utf-8 -t utf-16 clean", "gzip -c clean", "sed '2s/$/\\x00/' clean"}) {
      ASSERT_EQ(scratch.shell(fmt::format("({}) >saved", save)).status, 0);
      EXPECT_EQ(report("summary", load(scratch / "saved")), clean) << save << '\n' << text;
    }
  }
}

TEST_F(Importing, ASpreadsheetsSemicolonsAndDecimalCommasAreUnderstood) {
  const std::string saved = absl::StrReplaceAll(kLog, {{",", ";"}, {".", ","}, {"C2050", "C2050;;;"}});
  EXPECT_EQ(report("gpu-trace", load(scratch.write("saved", saved))),
            report("gpu-trace", load(scratch.write("clean", kLog))));
  EXPECT_THAT(refusalOf(scratch.write("hex", "method,gputime,gpustarttimestamp\nk,1,1.48E+15\n")),
              HasSubstr("line 2 has '1.48E+15'"));
}

TEST_F(Importing, WhatCannotBeReadIsNamed) {
  EXPECT_THAT(refusalOf(scratch / "absent"), HasSubstr("No such file"));
  EXPECT_THAT(refusalOf(scratch.write("empty", "")), HasSubstr("is empty"));
  EXPECT_THAT(refusalOf(scratch.write("notes", "hello")), HasSubstr("not a trace"));
  EXPECT_THAT(refusalOf(scratch.write("package.json", R"({"name": "x"})")), HasSubstr("no trace events"));
  EXPECT_THAT(refusalOf(scratch.writeDatabase("other", "CREATE TABLE t (a)")), HasSubstr("not nvprof's"));
  EXPECT_THAT(refusalOf(scratch.write("cut", readFile(scratch.writeDatabase("whole", kNvprof)).substr(0, 9000))),
              HasSubstr("cut short"));
}

TEST_F(Importing, WhatIsPastALimitIsRefused) {
  EXPECT_THAT(refusalOf(scratch.write("deep.json", "[{\"a\":" + std::string(100'000, '['))),
              HasSubstr("nested over 1000"));
  EXPECT_THAT(refusalOf(scratch.write("long.json", "[{\"name\":\"" + std::string(65 << 20, 'a'))),
              HasSubstr("over 64 MiB"));
  EXPECT_THAT(refusalOf(scratch.write("long.log", kLog + std::string(5 << 20, 'a'))), HasSubstr("longer than 4 MiB"));
}

TEST_F(Importing, ADatabaseGivesEveryRowWhateverItsIds) {
  for (const char* id : {"i + 2", "i * 1000000007", "-i", "i + 9223372036854700000"}) {
    const fs::path file = scratch.writeDatabase(id, kNvprof + fmt::format(R"(
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)
        INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME (rowid, cbid, start, end, threadId)
        SELECT {}, 20, 2000000 + 10 * i, 2000005 + 10 * i, 1 FROM n)",
                                                                          id));
    EXPECT_EQ(sum(report("summary", load(file)), "calls", "name", "cudaMalloc"), 20'000) << id;
  }
}

TEST_F(Importing, SeveralFilesOrAFolderMakeOneTimeline) {
  scratch.write("notes.txt", "hello");
  const std::vector files{scratch.write("a.json", kKineto), scratch.write("b.json", kKineto)};
  EXPECT_EQ(loadTrace(files)->gpus.size(), 2);
  EXPECT_EQ(load(scratch.path())->eventCount(), 6);
}

TEST_F(Importing, ADamagedDatabaseInAFolderIsNamed) {
  scratch.write("a.json", kKineto);
  const std::string whole = readFile(scratch.writeDatabase("other.db", "CREATE TABLE results (score)"));
  EXPECT_EQ(load(scratch.path())->eventCount(), 3);
  scratch.write("rank1.nvprof", whole.substr(0, 120));
  const TracePtr rest = load(scratch.path());
  EXPECT_EQ(rest->eventCount(), 3);
  EXPECT_THAT(warningsOf(*rest), HasSubstr("rank1.nvprof was left out: its SQLite database is damaged"));
}

TEST_F(Importing, JsonEventsThatNeverEndAreKept) {
  const TracePtr trace =
      load(scratch.write("t.json", R"([{"ph":"B","cat":"user_annotation","name":"epoch","pid":1,"tid":1,"ts":10},
      {"ph":"X","cat":"cpu_op","name":"add","pid":1,"tid":1,"ts":40,"dur":5}])"));
  EXPECT_EQ(sum(report("ranges", trace), "total_ns", "name", "epoch"), 35'000);
  EXPECT_THAT(warningsOf(*trace), HasSubstr("1 event never ended"));
}

TEST(PublicTraces, EachUnreadableFileGetsItsOwnMessage) {
  NEEDS_PUBLIC_TRACES();
  for (const fs::path& file : fs::directory_iterator(kPublicTraces / "unreadable")) {
    EXPECT_THAT(refusalOf(file), testing::AllOf(HasSubstr(": it is "), Not(HasSubstr("not a trace")))) << file;
  }
}

TEST_F(Importing, OtherJsonInAFolderIsPassedOver) {
  scratch.write("a.json", kKineto);
  scratch.write("config.json", R"({"layers": 12})");
  EXPECT_EQ(load(scratch.path())->eventCount(), 3);
}

TEST_F(Importing, AKernelMayBeABeginningAndAnEnd) {
  const TracePtr trace = load(scratch.write("t.json", R"([{"ph":"B","cat":"kernel","name":"k","pid":0,"tid":7,"ts":10},
      {"ph":"E","pid":0,"tid":7,"ts":25}])"));
  EXPECT_EQ(sum(report("summary", trace), "total_ns", "name", "k"), 15'000);
}

TEST_F(Importing, ARangeThatNeverEndedLastsAsLongAsTheCallsAndWhatIsNotReadIsCounted) {
  const fs::path file = scratch.writeDatabase("t.sqlite", kNsys + R"(
      INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (9000, 10050, 0, (1 << 48) + (5 << 24) + 6, 9, 1);
      CREATE TABLE NVTX_EVENTS (eventType, globalTid, text, start, end);
      INSERT INTO NVTX_EVENTS VALUES (59, (1 << 48) + (5 << 24) + 6, 'epoch', 50, NULL), (71, 0, 'other', 60, 70))");
  scratch.write("t.sqlite-wal", "changes");
  const TracePtr trace = load(file);
  EXPECT_EQ(sum(report("ranges", trace), "total_ns", "name", "epoch"), 10'000);
  EXPECT_THAT(
      trace->sources[0].run.properties,
      testing::IsSupersetOf({testing::Key(HasSubstr("NVTX events of type 71")), testing::Key(HasSubstr("-wal"))}));
}

}  // namespace
}  // namespace kernlane::test
