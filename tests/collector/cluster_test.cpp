#include <fmt/format.h>

#include "tests/support/ssh_server.h"

namespace kernlane::test {
namespace {

class Cluster : public testing::Test {
 protected:
  void SetUp() override {
    if (scratch.shell("command -v mpirun").status != 0) GTEST_SKIP() << "Open MPI is not installed";
  }

  void expectFourRanksWithTheThirdSlow() const {
    const Rows ranks = report("ranks", load(scratch.path()));
    ASSERT_EQ(ranks.size(), 4);
    for (int rank = 0; rank < 4; ++rank) {
      EXPECT_EQ(ranks[rank].at("rank"), std::to_string(rank));
      EXPECT_EQ(ranks[rank].at("straggler"), rank == 2 ? "true" : "false");
    }
  }

  Scratch scratch;
  const std::string mpirun = "mpirun --allow-run-as-root --oversubscribe --bind-to none -n 4 ";
};

TEST_F(Cluster, EachRankGetsItsOwnFile) {
  const Outcome outcome = scratch.shell(mpirun + "kernlane record -o job.klane nvtx_program rank");
  ASSERT_TRUE(fs::exists(scratch / "job.rank3.klane")) << outcome.errors;
  expectFourRanksWithTheThirdSlow();
}

TEST_F(Cluster, OneRecorderInFrontOfTheLauncherLabelsTheRanks) {
  ASSERT_EQ(scratch.shell("kernlane record -o job.klane " + mpirun + "nvtx_program rank").status, 0);
  expectFourRanksWithTheThirdSlow();
}

TEST(KilledJob, LeavesAReadableFileForEveryRank) {
  const Scratch scratch;
  scratch.shell(R"(set -m
    for rank in $(seq 0 31); do RANK=$rank kernlane record -o job.klane sh -c "trap '' TERM; exec nvtx_program endless" & jobs+=(-$!); done
    until [[ $(kernlane report ranks . --format csv | wc -l) == 33 ]]; do sleep 0.2; done
    kill -TERM -- "${jobs[@]}"; sleep 1; kill -KILL -- "${jobs[@]}"; wait)");
  for (int rank = 0; rank < 32; ++rank)
    EXPECT_GT(sum(report("ranges", load(scratch / fmt::format("job.rank{}.klane", rank))), "calls"), 0) << rank;
}

TEST(Remote, ArgumentsInputAndTheTraceCrossUnchanged) {
  const Scratch scratch;
  if (!SshServer::isInstalled(scratch)) GTEST_SKIP() << "OpenSSH is not installed";
  const SshServer server(scratch);
  const Outcome outcome = scratch.shell(
      R"(echo typed | kernlane record --host box --prefix env --prefix A=1 -t 50s -o t.klane -- "$2/tests/nvtx_program" echo 'a b' '$HOME' "it's \"so\"" '')");
  EXPECT_EQ(outcome.status, 0) << outcome.errors;
  EXPECT_EQ(outcome.out, "<a b>\n<$HOME>\n<it's \"so\">\n<>\n");
  EXPECT_EQ(sum(report("ranges", load(scratch / "t.klane")), "calls", "name", "typed"), 1);
  const Outcome second = scratch.shell("kernlane record --host behind -o u.klane -- sh -c 'exit 7'");
  EXPECT_EQ(second.status, 7);
  EXPECT_THAT(second.errors, Not(HasSubstr("copying")));
  EXPECT_THAT(scratch.shell(R"(kernlane report ranges "box:$PWD/t.klane")").out, HasSubstr("typed"));
  EXPECT_THAT(scratch.shell("kernlane report ranges box:absent").errors, HasSubstr("box has no readable file"));
}

TEST(Remote, KernelsAreAnalysedThere) {
  const Scratch scratch;
  if (!SshServer::isInstalled(scratch)) GTEST_SKIP() << "OpenSSH is not installed";
  const SshServer server(scratch);
  const Outcome outcome =
      scratch.shell("kernlane analyse --host box -o t.klane --kernels scale --env CUBIN=" SOURCE_FOLDER
                    R"(/tests/data/kernels/scale.cubin -- "$2/tests/cuda_program" context sampled)");
  EXPECT_THAT(outcome.out, HasSubstr("75.0 % waiting for global or local memory")) << outcome.errors;
}

TEST(Remote, StreamsFlowBothWaysAndClose) {
  const Scratch scratch;
  if (!SshServer::isInstalled(scratch)) GTEST_SKIP() << "OpenSSH is not installed";
  const SshServer server(scratch);
  EXPECT_EQ(scratch.shell("head -c 30000000 /dev/zero | kernlane record --host box -o t.klane cat | wc -c").out,
            "30000000\n");
  EXPECT_EQ(scratch.shell("kernlane record --host box -o u.klane yes | head -1; echo ${PIPESTATUS[0]}").out,
            "y\n141\n");
}

TEST(Remote, AHostNameIsNeverAnOption) {
  const Scratch scratch;
  EXPECT_THAT(scratch.shell("kernlane record '--host=-oProxyCommand=touch taken' true").errors,
              HasSubstr("is not a host"));
  EXPECT_THAT(refusalOf("-oProxyCommand=touch taken:x"), HasSubstr("is not a host"));
  EXPECT_TRUE(fs::is_empty(scratch.path()));
}

}  // namespace
}  // namespace kernlane::test
