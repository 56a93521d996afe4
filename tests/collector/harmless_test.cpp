// A program behaves under the recorder as it does alone, and whatever the recording misses is said.
#include <fmt/format.h>

#include <csignal>

#include "tests/support/recording_fixture.h"

namespace kernlane::test {
namespace {

using Harmless = Recording;

TEST_F(Harmless, ASignalToTheRecorderReachesTheProgramAlone) {
  for (const int number : {SIGTERM, SIGINT, SIGHUP, SIGALRM, SIGXCPU, SIGRTMIN}) {
    const Outcome outcome = interrupt(fmt::format("signal_program {}", number), fmt::format("kill -{} $job", number));
    EXPECT_EQ(outcome.status, 0) << number;
    EXPECT_THAT(outcome.errors, HasSubstr("program 1, worker 0")) << number;
  }
}

TEST_F(Harmless, ASignalToTheJobArrivesOnce) {
  for (const int number : {SIGTERM, SIGINT, SIGRTMIN}) {
    EXPECT_THAT(interrupt(fmt::format("signal_program {}", number), fmt::format("kill -{} -$job", number)).errors,
                HasSubstr("program 1, worker 1"));
  }
  EXPECT_THAT(interrupt("signal_program 15 own-group", "kill -TERM -$job").errors, HasSubstr("program 1"));
  EXPECT_THAT(interrupt("signal_program 15", "kill -TERM $job $(cat /proc/$job/task/$job/children)").errors,
              HasSubstr("program 1, worker 0"));
}

TEST_F(Harmless, TheTerminalEndsALoopOfRecordingsAndAProgram) {
  scratch.write("terminal.py", R"(
import os, pty, signal
def start(*command):
    pid, terminal = pty.fork()
    if pid == 0:
        for number in (signal.SIGINT, signal.SIGHUP): signal.signal(number, signal.SIG_DFL)
        os.execvp(command[0], command)
    while b"ready" not in os.read(terminal, 999): pass
    return pid, terminal
pid, terminal = start("bash", "-c", "kernlane record -o a.klane cuda_program ready pause; touch went-on")
os.write(terminal, b"\3")
print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
pid, terminal = start("kernlane", "record", "-o", "t.klane", "cuda_program", "ready", "pause")
os.close(terminal)
os.waitpid(pid, 0)
)");
  EXPECT_EQ(scratch.shell("python3 terminal.py").out, "-2\n");
  EXPECT_FALSE(fs::exists(scratch / "went-on"));
  EXPECT_EQ(ending(), "killed by SIGHUP");
}

TEST_F(Harmless, StopLeavesOrphansAloneButATimeoutEndsThem) {
  const Outcome outcome =
      interrupt("sh -c 'sleep 60 >/dev/null & echo $! >orphan; echo ready; wait'", "kill -TERM $job");
  EXPECT_THAT(outcome.errors, HasSubstr("1 process (sleep) outlived the recording"));
  EXPECT_EQ(scratch.shell("kill $(cat orphan)").status, 0);
  record("--timeout 500ms --kill-after 100s sh -c 'sleep 600 & echo $! >orphan; wait'");
  EXPECT_THAT(scratch.shell("cat /proc/$(cat orphan)/stat").out, Not(HasSubstr("(sleep) S")));
}

TEST_F(Harmless, NothingWritesOverAFileThatIsBeingRecorded) {
  const Outcome outcome =
      interrupt("cuda_program 7 ready pause", "kernlane record -f -o t.klane true; kernlane export -f -o t.klane '" +
                                                  kSample.string() + "'; kill $job");
  EXPECT_THAT(outcome.errors, testing::ContainsRegex("being recorded just now.*being recorded just now"));
  EXPECT_EQ(calls("tick"), 7);
}

TEST_F(Harmless, AProcessThatIsNotReachedRunsAndIsNamed) {
  const Outcome outcome = record("nvtx_static numbered");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(warningsOf(*trace()), HasSubstr("1 process (nvtx_static) called NVTX, which cannot be recorded"));
  record("sh -c 'nvtx_program features; env -i $(command -v nvtx_program) features'");
  EXPECT_THAT(warningsOf(*trace()), testing::ContainsRegex(R"(1 process \(nvtx_program\) .* cleared the environment)"));
  EXPECT_THAT(scratch.shell("ulimit -f 4000; kernlane record -o u.klane nvtx_program features").errors,
              testing::AllOf(HasSubstr("1 process (nvtx_program) could not be recorded: raise ulimit -f"),
                             Not(HasSubstr("no NVTX"))));
}

TEST_F(Harmless, RanksOnOtherNodesAreMissed) {
  EXPECT_THAT(record("env PMI_RANK=1 PMI_SIZE=8 nvtx_program features").errors, HasSubstr("1 of the job's 8 ranks"));
  scratch.shell("ln -s $(type -P true) srun");
  EXPECT_THAT(record("./srun").errors, HasSubstr("none of the job's ranks"));
}

TEST_F(Harmless, TheInnermostLauncherNamesTheFile) {
  const auto nameUnder = [&](const std::string& variables, const char* pattern = "a.klane") {
    return scratch
        .shell(fmt::format("rm -f *.klane; {} kernlane record -o {} true; echo -n *.klane", variables, pattern))
        .out;
  };
  EXPECT_EQ(nameUnder("RANK=0 OMPI_COMM_WORLD_RANK=1"), "a.rank1.klane");
  EXPECT_EQ(nameUnder("RANK=5 LOCAL_RANK=1 OMPI_COMM_WORLD_RANK=1"), "a.rank5.klane");
  EXPECT_EQ(nameUnder("SLURM_PROCID=2 SLURM_STEP_ID=0"), "a.rank2.klane");
  EXPECT_EQ(nameUnder("SLURM_PROCID=0 SLURM_STEP_ID=4294967290"), "a.klane");
  EXPECT_EQ(nameUnder("SLURM_PROCID=0 SLURM_STEP_ID=0 SLURM_PTY_PORT=4040"), "a.klane");
  EXPECT_THAT(nameUnder("PMI_RANK=3", "%h.klane"), testing::EndsWith(".rank3.klane"));
}

}  // namespace
}  // namespace kernlane::test
