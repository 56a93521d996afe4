#include <cstdlib>

#include "collector/recorder/ranks/nccl_ledger.h"
#include "model/reports/event_facts.h"
#include "model/reports/reports.h"
#include "tests/support/files.h"

namespace kernlane::test {
namespace {

using testing::Contains;
using testing::Pair;

const std::string kPrograms = SOURCE_FOLDER "/tests/programs/";
const std::string kCompile = R"(${CC:-cc} -O1 -g )";

#define NEEDS_BOTH_MPIS() \
  if (std::getenv("KERNLANE_MPICH") == nullptr) GTEST_SKIP() << "./dev test installs Open MPI and MPICH for this"

/// Its parameter is the variable that names an MPI's folder.
class Mpi : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { NEEDS_BOTH_MPIS(); }

  Outcome shell(const std::string& line) const {
    const bool isOpenMpi = GetParam() == "OPENMPI";
    return scratch.shell(fmt::format(
        R"(mpi=$KERNLANE_{}; link="-I$mpi/include -L$mpi/lib -Wl,-rpath,$mpi/lib -Wl,--allow-shlib-undefined {} -lmpi"
           launch="$mpi/bin/mpiexec {} -n 4"; {})",
        GetParam(), isOpenMpi ? "-lmpi_mpifh" : "-lmpifort",
        isOpenMpi ? "--allow-run-as-root --oversubscribe --bind-to none" : "", line));
  }

  void compile() const {
    const Outcome outcome = shell(kCompile + kPrograms + "mpi_program.c -o program $link");
    ASSERT_EQ(outcome.status, 0) << outcome.errors;
  }

  TracePtr run(const std::string& command, bool inEachRank = false) const {
    const std::string record = "kernlane record -f -o job/t.klane ";
    const Outcome outcome =
        shell("rm -rf job; mkdir job; " + (inEachRank ? "$launch " + record : record + "$launch ") + command);
    EXPECT_EQ(outcome.status, 0) << outcome.errors;
    return load(scratch / "job");
  }

  static void expectLate(const TracePtr& trace, const char* rank, const char* function) {
    const auto first = report("findings", trace).at(0);
    EXPECT_EQ(first.at("rule"), "late-rank") << first.at("title");
    EXPECT_THAT(first.at("title"), testing::StartsWith(fmt::format("Rank {} ", rank)));
    EXPECT_EQ(first.at("rank"), rank);
    EXPECT_THAT(first.at("function"), HasSubstr(function)) << first.at("detail");
  }

  Scratch scratch;
};

TEST_P(Mpi, TheSlowRankAndItsFunctionAreNamedHoweverTheRanksTalk) {
  compile();
  for (const std::string pattern : {"allreduce", "ring", "halo", "polled", "rooted"}) {
    SCOPED_TRACE(pattern);
    const TracePtr trace = run("./program " + pattern + " 2", pattern == "ring" || pattern == "polled");
    expectLate(trace, "2", "refine_mesh");
    EXPECT_EQ(sum(report("collectives", trace), "unmatched", "name"), 0);
  }
}

TEST_P(Mpi, ASlowRankThatChangesIsSaidTo) {
  compile();
  const auto first = report("findings", run("./program allreduce each")).at(0);
  EXPECT_THAT(first.at("title"), HasSubstr("A different rank is late"));
  EXPECT_EQ(first.at("function"), "refine_mesh");
}

TEST_P(Mpi, AwkwardCallsHaveTheirBytesAndTheirPartners) {
  compile();
  const TracePtr trace = run("./program awkward");
  const Rows rows = report("collectives", trace);
  EXPECT_EQ(sum(rows, "unmatched", "name"), 0);
  EXPECT_EQ(sum(rows, "bytes", "name", "MPI_Allgather"), 4 * 40);
  EXPECT_EQ(sum(rows, "operations", "name", "MPI_Allgather"), 2);
  EXPECT_EQ(sum(rows, "bytes", "name", "MPI_Alltoall"), 4 * 24);
  EXPECT_EQ(sum(rows, "bytes", "name", "MPI_Scatter"), 4 * 7);
  EXPECT_EQ(sum(rows, "bytes", "name", "MPI_Sendrecv"), 3 * 2 * 8);
  EXPECT_EQ(sum(rows, "bytes", "name", "MPI_Startall"), 4 * 3 * 2 * 11);
  EXPECT_THAT(report("collectives", run("--no-mpi ./program awkward", true)), testing::IsEmpty());
}

TEST_P(Mpi, TheAdditionsOfMpi4AreRecorded) {
  compile();
  const Rows inSession = report("collectives", run("./program session"));
  EXPECT_EQ(sum(inSession, "bytes", "name", "MPI_Allreduce"), 4 * 40);
  EXPECT_EQ(sum(inSession, "unmatched", "name"), 0);
  const Rows newer = report("collectives", run("./program newer"));
  EXPECT_EQ(sum(newer, "bytes", "name", "MPI_Start"), 4 * 2 * 24);
  EXPECT_EQ(sum(newer, "bytes", "name", "MPI_Isendrecv"), 4 * 2 * 9);
  EXPECT_EQ(sum(newer, "unmatched", "name"), 0);
}

TEST_P(Mpi, AHungJobNamesTheCollectiveAndTheRankThatNeverCame) {
  compile();
  shell(R"(mkfifo said; kernlane record -o t.klane $launch ./program hang none 5 sleep >said & job=$!
           exec 3<said; read -r <&3; sleep 2; kill -TERM $job; wait $job)");
  const auto first = report("findings", load(scratch / "t.klane")).at(0);
  EXPECT_EQ(first.at("title"), "Rank 3 never reached MPI_Barrier");
  EXPECT_THAT(first.at("detail"), HasSubstr("Ranks 0 to 2 waited"));
  EXPECT_THAT(first.at("detail"), HasSubstr("Rank 3 is in pause"));
}

TEST_P(Mpi, FortranIsRecorded) {
  const Outcome built = shell("$KERNLANE_MPICH/bin/*-gfortran -g " + kPrograms + "mpi_program.f90 -o program $link");
  ASSERT_EQ(built.status, 0) << built.errors;
  const TracePtr trace = run("./program");
  expectLate(trace, "1", "smooth");
  EXPECT_EQ(sum(report("collectives", trace), "bytes", "name", "MPI_Allreduce"), 4 * 10 * 400);
}

TEST_P(Mpi, Mpi4pyIsRecordedWithItsLines) {
  const TracePtr trace = run("$mpi/bin/python " + kPrograms + "mpi_program.py");
  expectLate(trace, "2", "load_batch");
  EXPECT_EQ(sum(report("collectives", trace), "bytes", "name", "MPI_Allreduce"), 4 * 12 * 512);
  EXPECT_THAT(where(report("waits", trace), "call", "MPI_Allreduce"),
              Contains(Contains(Pair("line", lineOf(kPrograms + "mpi_program.py", "world.Allreduce")))));
}

INSTANTIATE_TEST_SUITE_P(Each, Mpi, testing::Values("OPENMPI", "MPICH"), [](const auto& each) { return each.param; });

TEST(Nccl, ItsRangesGiveBytesAndPeers) {
  NEEDS_BOTH_MPIS();
  const Scratch scratch;
  scratch.shell("kernlane record -o t.klane $KERNLANE_MPICH/bin/python " + kPrograms +
                "nccl_program.py $KERNLANE_MPICH/lib/libnccl.so.2");
  const TracePtr trace = load(scratch / "t.klane");
  const Table table = findReport("collectives")->make(Analysis(trace));
  const Rows rows = rowsOf(table);
  EXPECT_EQ(sum(rows, "bytes", "name", "AllReduce"), 4000);
  EXPECT_EQ(sum(rows, "bytes", "name", "Broadcast"), 120);
  const auto send = std::ranges::find(rows, "Send", [](const auto& row) { return row.at("name"); });
  ASSERT_NE(send, rows.end());
  EXPECT_THAT(factsAbout(*trace, *table.evidence(send - rows.begin())), Contains(Pair("Send", "20 B to rank 3")));
}

TEST(Nccl, ASplitDoesNotInheritItsParentsSizeAndRank) {
  recorder::NcclLedger ledger;
  ledger.account("ncclCommSplit", {.communicator = 7, .ownRank = 5, .ranks = 8});
  const Exchange exchange = ledger.account("ncclReduceScatter", {.communicator = 7, .bytes = 100}).value();
  EXPECT_EQ(std::tuple(exchange.bytes, exchange.ranks, exchange.parentRanks, exchange.ownRank),
            std::tuple(100U, 0U, 8U, Exchange::kUnknown));
}

TEST(OpenMp, RegionsSharesAndBarriersAreRows) {
  NEEDS_BOTH_MPIS();
  const Scratch scratch;
  const Outcome outcome = scratch.shell(kCompile + "-fopenmp -c " + kPrograms + R"(openmp_program.c &&
      ${CC:-cc} openmp_program.o -L$KERNLANE_MPICH/lib -Wl,-rpath,$KERNLANE_MPICH/lib -lomp -o program &&
      kernlane record -o t.klane ./program)");
  ASSERT_EQ(outcome.status, 0) << outcome.errors;
  const TracePtr trace = load(scratch / "t.klane");
  std::map<std::string, Tally> tallies;
  for (const TrackId track : trace->tracksOf(TrackKind::Ranges)) {
    EXPECT_EQ(trace->trackLabel(track), "OpenMP");
    trace->forEach(track, TimeRange::all(), [&](EventRef, const Event& event) {
      tallies[trace->name(event.descriptor).full].add(event.duration);
      if (trace->name(event.descriptor).full != "omp parallel") return;
      EXPECT_EQ(trace->catalog.strings[trace->catalog.placeOf(trace->descriptor(event).stack).function], "main");
    });
  }
  EXPECT_EQ(tallies["omp parallel"].count, 10);
  EXPECT_EQ(tallies["omp work"].count, 30);
  EXPECT_EQ(tallies["omp barrier"].count, 30);
  // A worker's share ends with its region, and not as the next begins.
  EXPECT_LE(tallies["omp work"].total, 3 * tallies["omp parallel"].total);
  if (trace->tracksOf(TrackKind::Hotspots).empty()) return;
  EXPECT_THAT(where(report("findings", trace), "title", "'omp"), testing::IsEmpty());
}

}  // namespace
}  // namespace kernlane::test
