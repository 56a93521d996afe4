// What is cut, refused or interrupted says so, and leaves nothing behind.
#include <csignal>

#include "tests/support/files.h"

namespace kernlane::test {
namespace {

TEST(Losses, ATableCutWithinARowSaysSo) {
  const Scratch scratch;
  const std::string csv = "Start,Duration,Device,Stream,Name\nms,us,,,\n1.5,24,T4 (0),7,step\n";
  const std::string log = "# CUDA_PROFILE_LOG_VERSION 2.0\nmethod,gputime\nmethod=[ step ] gputime=[ 2.5 ]\n";
  for (const std::string& text : {csv + "2.5,24,T4 (0),7,\"st", csv + "2.5,2", log + "method=[ step ] gputime=[ 1"}) {
    const TracePtr trace = load(scratch.write("t.txt", text));
    EXPECT_EQ(trace->eventCount(), 1);
    EXPECT_THAT(warningsOf(*trace), HasSubstr("cut short within line 4"));
  }
  EXPECT_EQ(warningsOf(*load(scratch.write("t.txt", csv + "2.5,24,T4 (0),7,step"))), "");
}

TEST(Losses, NamesNeverReachTheTerminalAsCommands) {
  const Scratch scratch;
  scratch.write("t.json", R"([{"ph":"X","cat":"kernel","name":"\u001b[2J","pid":0,"tid":7,"ts":1,"dur":5}])");
  EXPECT_THAT(scratch.shell("nvprof -i t.json --csv").errors,
              testing::AllOf(HasSubstr("\\x1b[2J"), Not(HasSubstr("\x1b"))));
}

TEST(Losses, AnExportThatFailsNamesTheCauseAndLeavesNothing) {
  const Scratch scratch;
  const std::string command = "kernlane export '" + kSample.string() + "' -o t.json";
  EXPECT_THAT(scratch.shell("trap '' XFSZ; ulimit -f 8; " + command).errors, HasSubstr("File too large"));
  EXPECT_EQ(scratch.shell("ulimit -c 0 -f 8; " + command).status, 128 + SIGXFSZ);
  EXPECT_TRUE(fs::is_empty(scratch.path()));
}

}  // namespace
}  // namespace kernlane::test
