// Whatever happened is in the file, at its true time, or the file says what is missing.
#include <fmt/format.h>

#include <set>

#include "tests/support/recording_fixture.h"
#include "tests/support/scenario.h"

namespace kernlane::test {
namespace {

class NothingLost : public Recording {
 protected:
  std::int64_t waitsIn(const char* call) const { return sum(report("waits", trace()), "waits", "call", call); }

  /// Each range of churning_program ends in the id of its thread. Returns how many there are.
  static std::size_t expectEachRangeOnItsOwnThread(const Trace& trace) {
    std::size_t ranges = 0;
    for (const TrackId track : trace.tracksOf(TrackKind::Ranges)) {
      const std::uint64_t tid = trace.catalog.threads[trace.key(track).thread].tid;
      std::size_t here = 0;
      trace.forEach(track, TimeRange::all(), [&](EventRef, const Event& event) {
        EXPECT_THAT(trace.wholeName(event), testing::EndsWith(fmt::format(" {}", tid)));
        ++here;
      });
      EXPECT_EQ(here, 1U) << tid;
      ranges += here;
    }
    return ranges;
  }
};

TEST_F(NothingLost, ADeadlockOutlivesAKillOfTheWholeJob) {
  for (const std::string options : {"", "--keep-last 60s"}) {
    interrupt(options + " churning_program deadlock",
              "until kernlane report waits t.klane 2>&1 | grep -c mutex_lock | grep -q '[12]'; do sleep 0.2; done;"
              "sleep 1; kill -KILL -$job");
    EXPECT_EQ(waitsIn("pthread_mutex_lock"), 2) << options;
  }
}

TEST_F(NothingLost, ThousandsOfWaitsAreUnderWayAtTheEnd) {
  record("churning_program sleepers 2000");
  EXPECT_EQ(waitsIn("pause"), 2000);
}

TEST_F(NothingLost, LessUsualWaitsHaveTheirCallAndTheirWaker) {
  ASSERT_EQ(record("blocking_program").status, 0);
  const Rows waits = where(report("waits", trace()), "thread", "blocking");
  for (const char* call : {"mtx_lock", "cnd_wait", "sigwaitinfo"})
    EXPECT_EQ(sum(where(waits, "call", call), "waits", "waker", "waker"), 1) << call;
  for (const char* call : {"semop", "msgrcv", "flock"}) EXPECT_EQ(sum(waits, "waits", "call", call), 1) << call;
}

TEST_F(NothingLost, ThreadsThatGetTheSameIdStayApart) {
  // In a namespace of its own, a job may choose the next id.
  const std::string job =
      "for i in $(seq 20); do echo 500 >/proc/sys/kernel/ns_last_pid; churning_program threads 2; done";
  if (scratch.shell("unshare -Urpf --mount-proc true").status != 0) GTEST_SKIP() << "namespaces are barred here";
  const Outcome outcome =
      scratch.shell(fmt::format("unshare -Urpf --mount-proc kernlane record -o t.klane sh -c '{}'", job));
  ASSERT_EQ(outcome.status, 0) << outcome.errors;
  const TracePtr recorded = trace();
  EXPECT_EQ(expectEachRangeOnItsOwnThread(*recorded), 40U);
  std::set<std::uint64_t> ids;
  for (const TrackId track : recorded->tracksOf(TrackKind::Ranges))
    ids.insert(recorded->catalog.threads[recorded->key(track).thread].tid);
  EXPECT_LT(ids.size(), 40U) << "no id was used twice";
}

TEST_F(NothingLost, AProcessInAnotherNetworkNamespaceIsReached) {
  if (scratch.shell("unshare -Urn true").status != 0) GTEST_SKIP() << "namespaces are barred here";
  record("unshare -Urn churning_program threads 30");
  EXPECT_EQ(sum(report("ranges", trace()), "calls", "name", "thread"), 30);
}

TEST_F(NothingLost, WhatIsKeptKeepsItsNamesWhileOlderThreadsAreForgotten) {
  for (const char* what : {"threads", "processes"}) {
    record(fmt::format("--timeout 6s --keep-last 500ms churning_program {} 100000000", what));
    EXPECT_GT(expectEachRangeOnItsOwnThread(*trace()), 0U) << what;
    EXPECT_THAT(warningsOf(*trace()), Not(HasSubstr("damaged")));
  }
}

TEST_F(NothingLost, AKeptStretchThatIsCutSaysSo) {
  record("--timeout 3s --keep-last 1s churning_program threads 100000000");
  const std::string whole = readFile(scratch / "t.klane");
  EXPECT_TRUE(trace()->sources[0].run.complete);
  for (std::size_t percent = 30; percent < 100; percent += 10) {
    const fs::path cut = scratch.write("cut.klane", whole.substr(0, whole.size() * percent / 100));
    EXPECT_TRUE(refusalOf(cut) != "it opened" || !load(cut)->sources[0].run.complete) << percent;
  }
}

TEST_F(NothingLost, AStepOfTheWallClockChangesNoLengthAndNoDeadline) {
  scratch.write("step.py", R"(
import ctypes, mmap, os, struct, sys, time
double = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"]).InitializeInjection()
step = mmap.mmap(os.open(os.environ["CLOCK_STEP"], os.O_RDWR), 8)
double.cudaLaunchByName(b"tick")
began = time.monotonic_ns()
for seconds in 0, 3600, -7200, 0:
    step[:] = struct.pack("q", seconds)
    time.sleep(0.2)
    double.cudaLaunchByName(b"tick")
print(time.monotonic_ns() - began)
)");
  scratch.write("step", std::string(8, '\0'));
  const Outcome outcome = scratch.shell("CLOCK_STEP=$PWD/step LD_PRELOAD=" BUILD_FOLDER
                                        "/tests/libclock_step.so "
                                        "kernlane record --timeout 10m -o t.klane python3 step.py " BUILD_FOLDER
                                        "/tests/libcupti-double.so");
  ASSERT_EQ(outcome.status, 0) << outcome.errors;
  EXPECT_EQ(calls("tick"), 5);
  EXPECT_LT(trace()->span.length(), 600 * kSecond);
  const Duration slept = sum(report("waits", trace()), "wait_ns", "call", "sleep");
  EXPECT_GE(slept, 800 * ms);
  EXPECT_LE(slept, std::stoll(outcome.out));
}

TEST_F(NothingLost, CuptiMayKeepAnotherClock) {
  // As it does under WSL2.
  record(fmt::format("--keep-last 100s env CUPTI_CLOCK={} cuda_program 50", CLOCK_MONOTONIC_RAW));
  EXPECT_EQ(calls("tick"), 50);
  EXPECT_LT(trace()->span.length(), 100 * kSecond);
}

}  // namespace
}  // namespace kernlane::test
