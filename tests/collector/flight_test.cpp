// Keeping the latest stretch, pausing, and saving copies of a recording that runs on.
#include <fmt/format.h>

#include "tests/support/recording_fixture.h"
#include "tests/support/scenario.h"

namespace kernlane::test {
namespace {

class Flight : public Recording {
 protected:
  static void expectTheLastSecond(const TracePtr& kept) {
    const Rows ranges = report("ranges", kept);
    EXPECT_THAT(where(ranges, "name", "first"), testing::IsEmpty());
    EXPECT_EQ(sum(ranges, "calls", "name", "whole run"), 1);
    EXPECT_GE(kept->span.length(), kSecond);
    EXPECT_LT(kept->span.length(), 3 * kSecond);
    EXPECT_THAT(warningsOf(*kept), Not(HasSubstr("damaged")));
  }
};

TEST_F(Flight, KeepsTheLastStretchWholeWhoeverIsKilled) {
  interrupt("--keep-last 1s nvtx_program within",
            "sleep 3.5; kill -KILL $(kernlane control list --format csv | grep -F \"$PWD\" | cut -d, -f2)");
  expectTheLastSecond(trace());
  EXPECT_EQ(ending(), "killed by SIGKILL");
  interrupt("--keep-last 1s nvtx_program within", "sleep 3.5; kill -KILL -$job");
  expectTheLastSecond(trace());
}

TEST_F(Flight, ACopyIsWholeAndTheRecordingGoesOn) {
  const Outcome outcome = interrupt(
      "--keep-last 1s nvtx_program within",
      "sleep 3.5; kernlane control save $job; kernlane control save $job -o t.klane -f; sleep 0.5; kill $job");
  EXPECT_THAT(outcome.out, testing::EndsWith("/t.saved/1.klane\n"));
  EXPECT_THAT(outcome.errors, HasSubstr("being recorded just now"));
  const TracePtr copy = load(scratch / "t.saved/1.klane");
  expectTheLastSecond(copy);
  EXPECT_EQ(std::pair(copy->sources[0].run.complete, warningsOf(*copy)), std::pair(true, std::string()));
  EXPECT_GT(trace()->span.end, copy->span.end);
  expectTheLastSecond(trace());
}

TEST_F(Flight, OnlyWhatIsBetweenStartAndStopIsRecorded) {
  // Opening a pipe to write waits for its reader, so each `on` leaves the program at rest. Each wait has a pipe of
  // its own, or a quick program would take the closing of one for the next signal.
  const std::string script =
      "on() { echo >&3; exec 3>go$1; }; exec 3>go1; "
      "kernlane control start $job; on 2; kernlane control stop $job; on 3; kernlane control start $job; on 4; echo "
      ">&3";
  const std::string program = "env AWAITED=\"$PWD/go\" cuda_program 1 ready await 20 await 300 await 4000 await";
  scratch.shell("mkfifo go1 go2 go3 go4");
  interrupt("--paused " + program, script);
  EXPECT_EQ(std::pair(calls("tick"), calls("cudaLaunchKernel")), std::pair(4020L, 4020L));
  interrupt(program, script);
  EXPECT_EQ(std::pair(calls("tick"), calls("cudaLaunchKernel")), std::pair(4021L, 4021L));
  EXPECT_EQ(std::pair(trace()->sources[0].run.losses.at(0).what, warningsOf(*trace())),
            std::pair(std::string("Paused"), std::string()));
  EXPECT_THAT(record("--paused cuda_program 1").errors, HasSubstr("kernlane control start"));
}

TEST_F(Flight, AProcessThatStartsLaterFollowsTheWishFromItsFirstRange) {
  record("--paused sh -c 'nvtx_program unbalanced; kernlane control start $$; nvtx_program features'");
  EXPECT_EQ(report("ranges", trace()).size(), 5U);
}

TEST_F(Flight, APauseAgesNothing) {
  record("--keep-last 2s sh -c 'nvtx_program features; kernlane control stop $$; sleep 3'");
  EXPECT_EQ(sum(report("ranges", trace()), "calls", "name", "outer"), 1);
}

TEST_F(Flight, AStalledGpuSavesACopyThatNamesTheKernel) {
  const Outcome outcome = interrupt("--keep-last 4s cuda_program 10 hang ready pause",
                                    "until kernlane report info t.saved/1.klane 2>&1 | grep -q 'still running'; do "
                                    "sleep 0.2; done; sleep 0.2; kill $job");
  EXPECT_THAT(outcome.errors, HasSubstr("the GPU had finished nothing for"));
  const auto first = report("findings", load(scratch / "t.saved/1.klane")).at(0);
  EXPECT_EQ(first.at("rule") + ' ' + first.at("subject"), "hang never_ends");
}

TEST_F(Flight, ASlowStepSavesOneCopyThatHoldsIt) {
  record(
      "--keep-last 4s --save-when-stalled 0s --save-when-slower 20 cuda_program steps steps nap nap nap nap steps "
      "steps steps steps steps");
  EXPECT_EQ(std::distance(fs::directory_iterator(scratch / "t.saved"), {}), 1);
  EXPECT_GT(sum(report("steps", load(scratch / "t.saved/1.klane")), "duration_ns", "pace", "slow"), 800 * ms);
}

TEST_F(Flight, OnlyItsOwnUserControlsARecording) {
  EXPECT_THAT(scratch.shell("kernlane control stop $$").errors, HasSubstr("is not being recorded"));
  if (geteuid() != 0) return;
  scratch.write("other.py", R"(
import os, socket, sys
link = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
name = f"\0kernlane-control-{os.stat('/proc/self/ns/pid').st_ino}-{sys.argv[1]}"
os.seteuid(65534)
link.connect(name)
try:
    link.send(b"|")
    print(link.recv(99) or "refused")
except ConnectionError:
    print("refused")
)");
  EXPECT_THAT(
      interrupt("nvtx_program within", "python3 other.py $job; kernlane control list | grep -F \"$PWD\"; kill $job")
          .out,
      testing::ContainsRegex("^refused\n.* recording "));
}

}  // namespace
}  // namespace kernlane::test
