// Real recordings of tests/gpu/programs/kernel_*.cu, from an H200.
#include <regex>

#include "model/analysis/answers/findings.h"
#include "model/analysis/kernels/guide.h"
#include "model/analysis/kernels/sass.h"
#include "model/export/export_trace.h"
#include "tests/support/files.h"

namespace kernlane::test {
namespace {

using testing::UnorderedElementsAre;

TracePtr recordedKernels(const std::string& name) {
  return load(SOURCE_FOLDER "/tests/data/kernels/" + name + ".klane");
}

/// Each as its rule, its kernel, and the comment on its line.
std::vector<std::string> faultsIn(const TracePtr& trace) {
  const std::regex ours(
      "uncoalesced-access|bank-conflicts|divergence|atomic-contention|double-precision|register-spills");
  std::vector<std::string> faults;
  const Analysis analysis(trace);
  for (const Finding& finding : analysis.get<Findings>().ranked) {
    if (!std::regex_match(finding.rule, ours)) continue;
    std::string text;
    for (const auto& code : trace->sources[0].run.kernelCodes) {
      for (const CodeFile& file : code->files) {
        if (file.path == finding.file && file.text.contains(finding.line)) text = file.text.at(finding.line);
      }
    }
    faults.push_back(finding.rule + " in " + finding.subject.substr(0, finding.subject.find('<')) + ":" +
                     text.substr(std::min(text.rfind("//") + 2, text.size())));
  }
  return faults;
}

TEST(InsideKernels, EachOfFiveHasItsRuleAndItsLine) {
  EXPECT_THAT(faultsIn(recordedKernels("five")),
              UnorderedElementsAre("uncoalesced-access in uncoalesced: SLOW", "bank-conflicts in bank_conflicts: SLOW",
                                   "divergence in divergent: SLOW", "atomic-contention in contended_atomic: SLOW",
                                   "double-precision in accidental_double: SLOW"));
  EXPECT_THAT(faultsIn(recordedKernels("five-fixed")),
              UnorderedElementsAre("atomic-contention in contended_atomic: SLOW"));
}

TEST(InsideKernels, OtherShapesAreFoundAndSoundKernelsAreNot) {
  for (const auto& [program, count] : {std::pair("kernel_shapes", 8), {"kernel_uses", 6}}) {
    const std::vector<std::string> faults = faultsIn(recordedKernels(program));
    EXPECT_EQ(faults.size(), count);
    for (const std::string& fault : faults)
      EXPECT_EQ(fault.substr(0, fault.find(':')), fault.substr(fault.find(':') + 2));
    EXPECT_THAT(faultsIn(recordedKernels(std::string(program) + "-fixed")), testing::IsEmpty());
  }
}

TEST(InsideKernels, TheProfilersOwnThreadsGetNoBlame) {
  const Analysis analysis(recordedKernels("five"));
  EXPECT_EQ(analysis.get<Findings>().ranked.size(), 5);
}

TEST(InsideKernels, TheRealGainLiesInThePredictedRange) {
  const auto rows = report("findings", recordedKernels("five"));
  for (const char* kernel : {"uncoalesced", "bank_conflicts", "divergent", "accidental_double"}) {
    const std::int64_t gain = sum(report("summary", recordedKernels("five")), "total_ns", "name", kernel) -
                              sum(report("summary", recordedKernels("five-fixed")), "total_ns", "name", kernel);
    EXPECT_LE(sum(rows, "saving_low_ns", "subject", kernel), gain) << kernel;
    EXPECT_GE(sum(rows, "saving_high_ns", "subject", kernel), gain) << kernel;
  }
}

TEST(InsideKernels, ALaterRunIsJoinedAndExported) {
  const Scratch scratch;
  const TracePtr joined = withKernelsOf(*recordedKernels("five"), *recordedKernels("analysed"));
  exportTrace(Analysis(joined), exporterFor("klane", {}), scratch / "joined.klane", false);
  const std::vector<KernelGuide> guides = kernelGuides(*load(scratch / "joined.klane"));
  ASSERT_EQ(guides.size(), 5);
  const auto measured =
      std::ranges::find_if(guides, [](const KernelGuide& guide) { return guide.counters.has_value(); });
  EXPECT_THAT(measured->verdict(), testing::StartsWith("It is bound by memory"));
  EXPECT_EQ(*measured->samples->code, *recordedKernels("analysed")->sources[0].run.kernelCodes.at(0));
  EXPECT_EQ(measured->flows().at(0).read, 8.0 * 8192 * 8192 * sizeof(float));
}

TEST(InsideKernels, OpcodesAreKnownWhole) {
  using enum Sass::Kind;
  for (const auto& [text, kind] : {std::pair("@!P0 REDG.E.ADD.F32 desc[UR4][R4.64], R3", GlobalAtomic),
                                   {"REDUX.SUM UR4, R0", Other},
                                   {"ATOMS.CAST.SPIN R3, [R0], R2, R3", SharedAtomic},
                                   {"STL [R1+0x94], R6", Spill},
                                   {"LDL R2, [R12+0x4]", LocalArray},
                                   {"@", Other}})
    EXPECT_EQ(Sass(text).kind, kind) << text;
}

}  // namespace
}  // namespace kernlane::test
