#include "model/analysis/answers/findings.h"
#include "tests/support/files.h"
#include "tests/support/scenario.h"

namespace kernlane::test {
namespace {

using Thread = Scenario::Thread;

/// A program with one fault, or the same with that fault mended.
struct Case {
  const char* rule;
  TracePtr (*program)(bool faulty);
};

void PrintTo(const Case& which, std::ostream* out) { *out << which.rule; }

TracePtr shaped(bool faulty, LaunchShape shape) {
  return loop(20, [&](Thread& main) { main.launch("work", ms, 20, faulty ? shape : Scenario::kGoodShape); });
}

TracePtr slowPreparation(bool faulty, void (Thread::*spend)(Duration)) {
  return loop(20, [&](Thread& main) {
    main.range("prepare", [&] { (main.*spend)(faulty ? 30 * ms : 0); });
    main.launch("work", 10 * ms);
  });
}

TracePtr contention(bool faulty) {
  Scenario scenario;
  Thread& first = scenario.thread("first");
  Thread& second = scenario.thread("second");
  for (int i = 0; i < 400; ++i) {
    const bool isTogether = faulty && i >= 100;
    second.now = first.now + (isTogether ? us : 10 * us);
    first.launch("work", 12 * us, 20, Scenario::kGoodShape, isTogether ? 30 * us : 5 * us);
    second.launch("work", 12 * us, 21, Scenario::kGoodShape, isTogether ? 30 * us : 5 * us);
    first.now = second.now + us;
  }
  return scenario.trace();
}

TracePtr pageFaults(bool faulty) {
  Scenario scenario;
  Thread& main = scenario.thread("main");
  if (faulty) scenario.addPageFaults({main.now + ms, main.now + 9 * ms}, 5000);
  main.launch("work", 10 * ms);
  main.waitForDevice();
  return scenario.trace();
}

TracePtr lateStart(bool faulty) {
  Scenario scenario;
  Thread& main = scenario.thread("main");
  main.call("cudaFree", 300 * ms);  // makes the context
  main.compute(faulty ? 400 * ms : 0);
  main.launch("work", 100 * ms);
  main.waitForDevice();
  return scenario.trace();
}

const Case kCases[] = {
    {"cpu-bound-thread", [](bool faulty) { return slowPreparation(faulty, &Thread::compute); }},
    {"blocked-thread", [](bool faulty) { return slowPreparation(faulty, &Thread::sleep); }},
    {"low-occupancy", [](bool faulty) { return shaped(faulty, {{4096, 1, 1}, {256, 1, 1}, 32, 0, 200 << 10}); }},
    {"partial-warps", [](bool faulty) { return shaped(faulty, {{9000, 1, 1}, {16, 1, 1}, 32}); }},
    {"small-grid", [](bool faulty) { return shaped(faulty, {{2, 1, 1}, {256, 1, 1}, 32}); }},
    {"pageable-copy",
     [](bool faulty) {
       return loop(
           20, [=](Thread& main) { main.copy(8 << 20, ms, faulty ? MemoryKind::Pageable : MemoryKind::Pinned, true); });
     }},
    {"tiny-copies",
     [](bool faulty) {
       return loop(faulty ? 500 : 5, [](Thread& main) { main.copy(4, us, MemoryKind::Pinned, true); });
     }},
    {"tiny-launches",
     [](bool faulty) { return loop(1000, [=](Thread& main) { main.launch("work", faulty ? us : 50 * us); }); }},
    {"failed-calls",
     [](bool faulty) {
       return loop(3, [=](Thread& main) { main.call(faulty ? "cudaMalloc" : "cudaEventQuery", 50 * us, 2); });
     }},
    {"device-sync-in-loop",
     [](bool faulty) {
       return loop(20, [=](Thread& main) {
         main.compute(ms);
         main.launch("work", ms);
         if (faulty) main.waitForDevice();
       });
     }},
    {"allocation-in-loop",
     [](bool faulty) {
       return loop(20, [=](Thread& main) {
         main.call("cudaMalloc", 200 * us);
         main.launch("work", ms);
         if (faulty) main.waitForDevice("cudaFree");
       });
     }},
    {"no-copy-compute-overlap",
     [](bool faulty) {
       return loop(20, [=](Thread& main) {
         main.copy(50 << 20, ms, MemoryKind::Pinned, false, faulty ? 20 : 21);
         main.launch("work", ms);
       });
     }},
    {"default-stream-serialisation",
     [](bool faulty) {
       return loop(20, [=](Thread& main) {
         main.launch("one", ms, faulty ? Scenario::kDefaultStream : 21);
         main.launch("other", ms);
       });
     }},
    {"api-contention", contention},
    {"page-fault-storm", pageFaults},
    {"startup-cost", lateStart},
};

class Rule : public testing::TestWithParam<Case> {};

TEST_P(Rule, FiresOnItsFault) {
  EXPECT_GT(sum(report("findings", GetParam().program(true)), "saving_ns", "rule", GetParam().rule), 0);
}

TEST_P(Rule, IsSilentWithoutIt) {
  for (const auto& row : report("findings", GetParam().program(false))) EXPECT_NE(row.at("rule"), GetParam().rule);
}

INSTANTIATE_TEST_SUITE_P(Each, Rule, testing::ValuesIn(kCases));

TEST(Findings, ASleepingThreadIsNeverCalledCpuBound) {
  EXPECT_EQ(sum(report("findings", slowPreparation(true, &Thread::sleep)), "cost_ns", "rule", "cpu-bound"), 0);
}

TEST(Findings, CreatingTheContextIsNeverOfferedAsASaving) {
  EXPECT_NEAR(sum(report("findings", lateStart(true)), "saving_ns"), 400 * ms, ms);
}

TEST(Findings, AGpuBoundProgramHasNone) { EXPECT_EQ(report("findings", shaped(false, {})).size(), 0); }

void expectPlantedFaults(const TracePtr& trace) {
  const Rows rows = report("findings", trace);
  EXPECT_EQ(std::tuple(rows.at(0).at("rule"), rows[0].at("thread"), rows[0].at("subject")),
            std::tuple("cpu-bound-thread", "loader", "prepare"));
  std::set<std::string> found;
  for (const auto& row : rows) found.insert(row.at("thread") + " " + row.at("rule"));
  EXPECT_THAT(found,
              testing::IsSupersetOf({"loader pageable-copy", "solver device-sync-in-loop", "solver low-occupancy",
                                     "solver partial-warps", "solver small-grid", "churner allocation-in-loop",
                                     "churner tiny-launches", "churner tiny-copies"}));
  EXPECT_LT(sum(rows, "saving_ns", "subject", "shared_hog") * 50, std::stoll(rows[0].at("saving_ns")));
}

TEST(Findings, ThePlantedFaultsAreFoundInOurRecording) { expectPlantedFaults(load(kSample)); }

TEST(Findings, ThePlantedFaultsAreFoundInNsightSystemsRecording) {
  NEEDS_PUBLIC_TRACES();
  const TracePtr trace = load(kPublicTraces / "nsys/2025.3-h200-planted.sqlite");
  expectPlantedFaults(trace);
  EXPECT_THAT(report("findings", trace)[0].at("detail"), HasSubstr("outside CUDA"));
}

}  // namespace
}  // namespace kernlane::test
