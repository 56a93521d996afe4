#include <fmt/format.h>

#include "tests/support/recording_fixture.h"

namespace kernlane::test {
namespace {

const fs::path kKernels = SOURCE_FOLDER "/tests/data/kernels";

class SourceLines : public Recording {
 protected:
  void SetUp() override {
    for (const char* name : {"scale.cubin", "scale.cu"}) scratch.write(name, readFile(kKernels / name));
  }
};

TEST_F(SourceLines, SamplesGoToTheLineThatWasInlined) {
  const Outcome outcome = record("--source-lines env CUBIN=\"$PWD/scale.cubin\" cuda_program context sampled");
  EXPECT_THAT(outcome.errors, HasSubstr("holds the source and machine code of 1 kernel"));
  EXPECT_THAT(outcome.errors, HasSubstr("sampled but not counted"));
  fs::remove(scratch / "scale.cu");
  const std::string lines = scratch.shell("kernlane report source t.klane --format csv").out;
  EXPECT_THAT(lines,
              testing::ContainsRegex("scale.cu.?,3,0.75,750,.?long_scoreboard.*return 2 . .from;.*scale.cu.?,10,0.25"));
  const KernelCode code = *trace()->sources[0].run.kernelCodes.at(0);
  EXPECT_THAT(code.instructions.at(8).lines, testing::ElementsAre(CodeLine{0, 3}, CodeLine{0, 9}));
  EXPECT_EQ(code.instructions.at(8).tally.idleSamples, 700);
}

TEST_F(SourceLines, TheDisassemblerIsUsedWhereItIsInstalled) {
  scratch.write("nvdisasm", "#!/bin/sh\nprintf 'scale:\\n\\t/*0080*/   FADD   R7, R2, R2 ;\\n'\n");
  fs::permissions(scratch / "nvdisasm", fs::perms::owner_all);
  scratch.shell(
      "PATH=$PWD:$PATH CUBIN=\"$PWD/scale.cubin\" kernlane record --source-lines -o t.klane cuda_program context "
      "sampled");
  EXPECT_EQ(trace()->sources[0].run.kernelCodes.at(0)->instructions.at(8).text, "FADD R7, R2, R2");
}

TEST_F(SourceLines, ADamagedModuleKeepsItsSamples) {
  scratch.write("scale.cubin", readFile(kKernels / "scale.cubin").substr(0, 900));
  EXPECT_THAT(record("--source-lines env CUBIN=\"$PWD/scale.cubin\" cuda_program context sampled").errors,
              HasSubstr("could not be read"));
  EXPECT_THAT(scratch.shell("kernlane report instructions t.klane").out, HasSubstr("75.0 %"));
}

TEST_F(SourceLines, WithNowhereForCubinsTheTraceIsStillWhole) {
  const Outcome outcome = scratch.shell(
      R"(TMPDIR=/absent CUBIN="$PWD/scale.cubin" kernlane record --source-lines -o t.klane cuda_program context sampled)");
  EXPECT_THAT(outcome.errors, HasSubstr("could not be read: "));
  EXPECT_TRUE(trace()->sources[0].run.complete);
}

TEST_F(SourceLines, ForbiddenCountersSayHowToAllowThemAndKeepTheTimeline) {
  const Outcome outcome = record("--source-lines env COUNTERS_ARE_FORBIDDEN=1 cuda_program context 10");
  EXPECT_THAT(outcome.errors, HasSubstr("NVreg_RestrictProfilingToAdminUsers"));
  EXPECT_EQ(std::pair(outcome.status, calls("tick")), std::pair(0, 10L));
}

TEST_F(SourceLines, AnAnalysisGetsAnEarlierTimeline) {
  scratch.shell("kernlane record -o earlier.klane cuda_program 25");
  const char* command =
      "CUBIN=\"$PWD/scale.cubin\" kernlane analyse -f -o {} --trace earlier.klane cuda_program context sampled";
  EXPECT_THAT(scratch.shell(fmt::format(fmt::runtime(command), "t.klane")).out,
              HasSubstr("75.0 % waiting for global or local memory"));
  EXPECT_EQ(std::pair(calls("tick"), trace()->sources[0].run.kernelCodes.size()), std::pair(25L, 1UL));
  EXPECT_EQ(scratch.shell(fmt::format(fmt::runtime(command), "earlier.klane")).status, 2);
}

}  // namespace
}  // namespace kernlane::test
