// The real injected library and the real recorder, against a double of libcupti.
#include <fmt/format.h>

#include "model/records/units.h"
#include "model/reports/event_facts.h"
#include "model/trace/event_search.h"
#include "tests/support/recording_fixture.h"
#include "tests/support/scenario.h"

namespace kernlane::test {
namespace {

TEST_F(Recording, LeavesTheFileWhereItWasStartedThoughTheProgramMoves) {
  const Outcome outcome = record("cuda_program 5000");
  EXPECT_EQ(std::pair(outcome.status, outcome.out), std::pair(0, std::string()));
  EXPECT_EQ(std::pair(calls("tick(float*)"), calls("cudaLaunchKernel")), std::pair(5000L, 5000L));
  EXPECT_EQ(report("gpu-trace", trace()).at(0).at("thread"), "cuda_program");
  EXPECT_THAT(outcome.errors, HasSubstr(countOf(trace()->eventCount(), "event")));
  EXPECT_EQ(warningsOf(*trace()), "");
}

TEST_F(Recording, LeavesOutQuestionsUnlessAsked) {
  record("cuda_program 1");
  EXPECT_FALSE(has("cudaGetDevice"));
  EXPECT_TRUE(trace()->sources[0].run.properties.contains("Calls left out"));
  record("--api all cuda_program 1");
  EXPECT_EQ(calls("cudaGetDevice"), 1);
  record("--api none cuda_program 1");
  EXPECT_EQ(std::pair(has("cuda"), calls("tick")), std::pair(false, 1L));
  EXPECT_EQ(warningsOf(*trace()), "");
}

TEST_F(Recording, FollowsChildrenThreadsAndDaemons) {
  record("sh -c 'cuda_program 10 fork 10; cuda_program threads; (setsid cuda_program nap 7 &)'");
  EXPECT_EQ(calls("tick"), 327);
  EXPECT_GE(trace()->activeThreads().size(), 302);
}

TEST_F(Recording, PassesArgumentsAndSettingsUnchanged) {
  EXPECT_EQ(
      record("--env A='b c' --directory / -- sh -c 'printf \"%s|\" \"$A\" \"$PWD\" \"$@\"' sh '[a,b]' '' -o -- report")
          .out,
      "b c|/|[a,b]||-o|--|report|");
  EXPECT_EQ(record("echo -f -- diff").out, "-f -- diff\n");
}

struct Ending {
  const char* how;
  int status;
  const char* said;
};

void PrintTo(const Ending& ending, std::ostream* out) { *out << ending.how; }

class Endings : public Recording, public testing::WithParamInterface<Ending> {};

TEST_P(Endings, KeepEveryRecordAndSayHow) {
  // The first launch gives the recorder the kernel's name, as a real program's start-up does.
  EXPECT_EQ(record(fmt::format("cuda_program 1 nap 20000 {}", GetParam().how)).status, GetParam().status);
  EXPECT_EQ(std::pair(calls("tick"), calls("cudaLaunchKernel")), std::pair(20001L, 20001L));
  EXPECT_EQ(ending(), GetParam().said);
}

INSTANTIATE_TEST_SUITE_P(
    Each, Endings,
    testing::Values(Ending{"exit", 3, "exited with status 3"}, Ending{"_exit", 0, "exited with status 0"},
                    Ending{"exec", 0, "exited with status 0"}, Ending{"abort", 134, "killed by SIGABRT"},
                    Ending{"segfault", 139, "killed by SIGSEGV"}, Ending{"kill", 137, "killed by SIGKILL"}));

TEST_F(Recording, ReadsTheRecordsOfEachCuptiRelease) {
  for (const auto& [version, bytes] : {std::pair(24, 208), {130001, 216}, {130101, 224}, {130200, 224}}) {
    record(fmt::format("env CUPTI_VERSION={} KERNEL_RECORD_BYTES={} cuda_program 1 nap 100 kill", version, bytes));
    EXPECT_EQ(calls("tick"), 101) << version;
  }
  record("env CUPTI_VERSION=130200 KERNEL_RECORD_BYTES=256 cuda_program 100");
  EXPECT_EQ(calls("tick"), 100);
  EXPECT_THAT(record("env CUPTI_VERSION=150000 KERNEL_RECORD_BYTES=256 cuda_program 100").errors,
              HasSubstr("does not know CUPTI's API version 150000"));
  EXPECT_EQ(calls("tick"), 100);
}

TEST_F(Recording, ATimeoutNamesTheKernelThatNeverEnded) {
  record("--timeout 1s cuda_program 10 hang pause");
  EXPECT_THAT(ending(), HasSubstr("timed out"));
  const auto last = report("gpu-trace", trace()).back();
  EXPECT_EQ(std::pair(last.at("name"), last.at("state")),
            std::pair(std::string("never_ends()"), std::string("unfinished")));
  EXPECT_EQ(trace()->sources[0].run.losses.at(0).what, "Salvaged");
}

TEST_F(Recording, CtrlCReachesTheProgram) {
  EXPECT_EQ(interrupt("cuda_program 100 nap ready pause", "kill -INT -$job").status, 130);
  EXPECT_EQ(std::pair(calls("tick"), ending()), std::pair(100L, std::string("killed by SIGINT")));
}

TEST_F(Recording, StopEndsTheProgram) {
  EXPECT_EQ(interrupt("cuda_program 100 ready pause", "kill -TERM $job").status, 143);
  EXPECT_EQ(std::pair(calls("tick"), ending()), std::pair(100L, std::string("stopped, then killed by SIGTERM")));
}

TEST_F(Recording, AKilledRecorderLeavesAllThatIsOlderThanASecond) {
  interrupt("cuda_program 3000 ready pause", "sleep 1; kill -KILL -$job");
  EXPECT_EQ(calls("tick"), 3000);
  EXPECT_THAT(warningsOf(*trace()), HasSubstr("stops short"));
}

TEST_F(Recording, ADeadRecorderNeverBlocksTheProgram) {
  EXPECT_EQ(interrupt("sh -c 'cuda_program 1 ready nap 1500000 && touch survived'",
                      "kill -KILL $job; until [[ -e survived ]]; do sleep 0.1; done")
                .status,
            137);
  EXPECT_TRUE(fs::exists(scratch / "survived"));
}

TEST_F(Recording, AFullDiskNeverHarmsTheProgram) {
  const Outcome outcome = scratch.shell("kernlane record -f -o /dev/full cuda_program 20000 ready");
  EXPECT_EQ(std::pair(outcome.status, outcome.out), std::pair(125, std::string("ready\n")));
  EXPECT_THAT(outcome.errors, HasSubstr("No space left"));
}

TEST_F(Recording, DroppedRecordsAreCountedAndMarked) {
  EXPECT_THAT(record("cuda_program drop 5").errors, HasSubstr("12 records dropped"));
  EXPECT_EQ(trace()->sources[0].run.losses.at(0).what, "Records dropped");
  EXPECT_THAT(record("env DROPS_ARE_UNKNOWN=1 cuda_program 5").errors, HasSubstr("could not say whether it dropped"));
}

TEST_F(Recording, AnotherProfilerInTheProgramIsNamed) {
  EXPECT_THAT(record("cuda_program 10 takeover 100 100 100").errors, HasSubstr("torch.profiler"));
  EXPECT_EQ(calls("tick"), 10);
  EXPECT_THAT(record("cuda_program 10 subscribe").errors, HasSubstr("torch.profiler, asked for CUPTI"));
  EXPECT_THAT(record("env CUPTI_IS_TAKEN=1 cuda_program 10").errors, HasSubstr("torch.profiler"));
}

TEST_F(Recording, ACallThatNeverReturnsIsKeptOnce) {
  record("--timeout 500ms cuda_program stuck");
  EXPECT_EQ(std::pair(calls("cudaStreamSynchronize"), has("cuStreamSynchronize")), std::pair(1L, false));
  EXPECT_TRUE(std::ranges::any_of(trace()->catalog.descriptors, [](const Descriptor& call) {
    return call.kind == EventKind::Call && call.has(kUnfinished);
  }));
  record("--api driver --timeout 500ms cuda_program stuck");
  EXPECT_EQ(std::pair(has("cudaStreamSynchronize"), calls("cuStreamSynchronize")), std::pair(false, 1L));
}

TEST_F(Recording, ACallThatOutlastsItsWindowEndsWithIt) {
  record("--capture-profiler-api cuda_program start stuck-beside nap stop start 1 stop");
  EXPECT_TRUE(has("cudaStreamSynchronize"));
  EXPECT_TRUE(std::ranges::none_of(trace()->catalog.descriptors, [](const Descriptor& call) {
    return call.kind == EventKind::Call && call.has(kUnfinished);
  }));
}

TEST_F(Recording, AWaitThatItsWindowCutsShortHidesNoHungKernel) {
  EXPECT_THAT(record("--capture-profiler-api cuda_program start hang stuck-beside nap stop").errors,
              HasSubstr("was unfinished"));
}

TEST_F(Recording, CallbacksEndAfterAWindowButNotUnderACall) {
  const std::string options = "--capture-profiler-api --timeout ";
  EXPECT_EQ(record(options + "60s cuda_program unwatched start 5 stop unwatched start 7 stop").status, 0);
  EXPECT_EQ(calls("cudaLaunchKernel"), 12);
  EXPECT_EQ(record(options + "1s cuda_program start stuck-beside nap stop unwatched").status, 143);
}

TEST_F(Recording, CapturesOnlyWithinTheProfilerCalls) {
  record("--capture-profiler-api cuda_program 1 start 20 stop 300 start 4 stop");
  EXPECT_EQ(std::pair(calls("tick"), warningsOf(*trace())), std::pair(24L, std::string()));
  EXPECT_EQ(std::pair(calls("cudaLaunchKernel"), has("cudaGetDevice")), std::pair(24L, false));
  EXPECT_THAT(record("--capture-profiler-api cuda_program 1").errors, HasSubstr("did not call cudaProfilerStart"));
}

TEST_F(Recording, SamplesTheGpuWithinCaptureWindows) {
  record("--gpu-sampling --capture-profiler-api cuda_program context context nap start 1 nap 1 stop nap");
  const Rows rows = report("counters", trace());
  EXPECT_EQ(std::pair(sum(rows, "min", "name", "SM activity"), sum(rows, "max", "name", "DRAM")), std::pair(75L, 900L));
  const TracePtr sampled = trace();
  const SharedList<Sample>& samples = sampled->tracks[sampled->tracksOf(TrackKind::Counter).at(0)].samples;
  EXPECT_GE(samples.size(), 200);
  EXPECT_EQ(samples.back().value, kNoReading);
  EXPECT_LT(samples.back().time - samples.front().time, sampled->span.length() + 150 * ms);
  EXPECT_EQ(warningsOf(*sampled), "");
}

TEST_F(Recording, ForbiddenCountersCostOnlyTheirRows) {
  const Outcome outcome = record("--gpu-sampling env COUNTERS_ARE_FORBIDDEN=1 cuda_program context 10");
  EXPECT_THAT(outcome.errors, HasSubstr("NVreg_RestrictProfilingToAdminUsers"));
  EXPECT_EQ(std::pair(outcome.status, calls("tick")), std::pair(0, 10L));
  EXPECT_THAT(report("counters", trace()), testing::IsEmpty());
}

TEST_F(Recording, SaysWhyThereIsNothing) {
  EXPECT_THAT(record("true").errors, testing::AnyOf(HasSubstr("no NVIDIA driver"), HasSubstr("no CUDA call")));
  EXPECT_THAT(record("env KERNLANE_CUPTI=/absent.so cuda_program 1").errors, HasSubstr("no CUPTI library"));
  EXPECT_THAT(record("--metrics all cuda_program 1").errors, HasSubstr("No kernel was measured"));
  EXPECT_EQ(record("./absent").status, 127);
  EXPECT_EQ(record("/etc/passwd").status, 126);
  EXPECT_THAT(scratch.shell("kernlane record -o no/folder.klane true").errors, HasSubstr("not writable"));
}

TEST_F(Recording, NeverOverwritesUnasked) {
  scratch.write("t.klane", "mine");
  EXPECT_EQ(scratch.shell("kernlane record -o t.klane true").status, 125);
  EXPECT_EQ(record("./absent").status, 127);
  EXPECT_EQ(readFile(scratch / "t.klane"), "mine");
  EXPECT_EQ(scratch.shell("JOB=x kernlane record -o '%q{JOB}-100%%.klane' true; test -e x-100%.klane").status, 0);
  EXPECT_EQ(scratch.shell("pid=$(kernlane record -o %h-%p.klane sh -c 'echo $$'); test -e $HOSTNAME-$pid.klane").status,
            0);
}

TEST_F(Recording, NvtxAloneMakesATimeline) {
  ASSERT_EQ(record("nvtx_program features").status, 0);
  std::map<std::string, std::string> domains;
  for (const auto& row : report("ranges", trace())) domains[row.at("name")] = row.at("domain");
  EXPECT_EQ(domains, (std::map<std::string, std::string>{
                         {"outer", ""}, {"größe", ""}, {"registered", "library"}, {"crossing", ""}, {"nap", ""}}));
  const Rows threads = report("threads", trace());
  EXPECT_GT(sum(threads, "waiting_thread_ns", "thread", "director"), 50 * ms);
  EXPECT_GT(sum(threads, "blocked_ns", "thread", "helper"), 50 * ms);
}

TEST_F(Recording, EachOfManyRangesKeepsItsNameAndItsPayload) {
  ASSERT_EQ(record("nvtx_program numbered").status, 0);
  const TracePtr steps = trace();
  EXPECT_EQ(report("ranges", steps).size(), 20'000U);
  for (const std::string number : {"7", "19998"}) {
    const EventSet found(*steps, [&](std::string_view text) { return text == number + ".25"; });
    EXPECT_EQ(countMatches(*steps, found), 1);
    const EventRef range =
        nextMatch(*steps, steps->tracksOf(TrackKind::Ranges), found, {-kTimeLimit, {}}, true).value();
    EXPECT_EQ(steps->wholeName(steps->event(range)), "step " + number);
    EXPECT_THAT(factsAbout(*steps, range), testing::Contains(testing::Pair("Payload", number + ".25")));
  }
}

TEST_F(Recording, AnyKindOfNvtxNameOpensACaptureWindow) {
  for (const char* name : {"größe", "registered", "crossing"}) {
    record(fmt::format("--capture-range {} nvtx_program features", name));
    EXPECT_EQ(sum(report("ranges", trace()), "calls", "name", name), 1) << name;
    EXPECT_THAT(where(report("ranges", trace()), "name", "outer"), testing::IsEmpty()) << name;
  }
}

TEST_F(Recording, AMisspeltRangeListsThoseThatWereSeen) {
  EXPECT_THAT(record("--capture-range otuer nvtx_program features").errors,
              testing::AllOf(HasSubstr("named 'otuer', but"), HasSubstr("'outer'")));
}

TEST_F(Recording, KeepsTheVersionsOfWhatTookPart) {
  record("sh -c 'cuda_program 1; nvtx_program features'");
  EXPECT_THAT(
      report("info", trace()).at(0).at("properties"),
      testing::AllOf(HasSubstr("API version 28"), HasSubstr("NVTX: version 3"), HasSubstr("Recorded by: Kernlane")));
}

TEST_F(Recording, OddArgumentsAreReadAsAUserMeansThem) {
  EXPECT_EQ(record("--timeout 1h --keep-last 5m cuda_program 3").status, 0);
  EXPECT_THAT(scratch.shell("kernlane what-if tick t.klane --faster nan").errors, HasSubstr("not a number"));
  EXPECT_THAT(scratch.shell("kernlane report run-12:30.klane").errors,
              testing::AllOf(HasSubstr("No such file"), Not(HasSubstr("ssh"))));
}

TEST_F(Recording, UnbalancedRangesAreFlagged) {
  EXPECT_THAT(record("nvtx_program unbalanced").errors,
              testing::AllOf(HasSubstr("'left open'"), HasSubstr("1 NVTX pop matched no")));
}

TEST_F(Recording, TheOldNvtxLibraryWorks) {
  const std::string library =
      scratch.shell("printf %s \"$(ls \"$(dirname \"$(command -v mpirun)\")\"/../lib/libnvToolsExt.so.1)\"").out;
  if (library.empty()) GTEST_SKIP() << "libnvToolsExt is not installed";
  record("nvtx_program old " + library);
  EXPECT_EQ(report("ranges", trace()).at(0).at("name"), "old");
}

TEST_F(Recording, NvprofRunsAProgram) {
  const Outcome outcome = scratch.shell("nvprof cuda_program 10 exit");
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.errors,
              testing::ContainsRegex("^==[0-9]+== NVPROF is profiling process [0-9]+, command: cuda_program 10 "
                                     "exit\n.*GPU activities:  100.00% +100ns +10 .*tick"));
  EXPECT_THAT(scratch.shell("nvprof -o t.klane cuda_program 10").errors,
              testing::AllOf(HasSubstr("Generated result file"), Not(HasSubstr("GPU activities"))));
}

TEST_F(Recording, TheDoctorListsWhatWorks) {
  EXPECT_THAT(scratch.shell("kernlane doctor").out,
              testing::ContainsRegex("Driver +(yes|no) .*GPUs .*CUDA tracing .*Counters .*CPU sampling +yes"));
}

}  // namespace
}  // namespace kernlane::test
