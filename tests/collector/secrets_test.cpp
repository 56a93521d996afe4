// What a user would not want to send along stays out of traces and of what is made from them.
#include "tests/support/recording_fixture.h"

namespace kernlane::test {
namespace {

using Secrets = Recording;

const std::string kWithSecrets = "env API_TOKEN=hush1 sh -c 'sleep 0.01; echo $API_TOKEN $2' sh --password hush2";

TEST_F(Secrets, TheProgramGetsItsCredentialsAndTheTraceDoesNot) {
  EXPECT_EQ(record(kWithSecrets).out, "hush1 hush2\n");
  EXPECT_THAT(trace()->sources[0].commandToRun, testing::Each(Not(HasSubstr("hush"))));
  EXPECT_THAT(trace()->sources[0].commandToRun, testing::Contains("API_TOKEN=<hidden>"));
}

TEST_F(Secrets, NoOutputShowsThoseThatATraceHolds) {
  record("--keep-credentials " + kWithSecrets);
  EXPECT_THAT(trace()->sources[0].commandToRun, testing::Contains("hush2"));
  const Outcome outcome = scratch.shell(
      "set -e; kernlane report t.klane; kernlane report info t.klane --format json; kernlane nvprof -i t.klane 2>&1;"
      "for ending in html json sqlite klane; do kernlane export t.klane -o copy.$ending; done;"
      "cat copy.html copy.json copy.sqlite");
  EXPECT_EQ(outcome.status, 0) << outcome.errors;
  EXPECT_THAT(outcome.out, testing::AllOf(HasSubstr("API_TOKEN"), Not(HasSubstr("hush"))));
  EXPECT_THAT(load(scratch / "copy.klane")->sources[0].commandToRun, testing::Each(Not(HasSubstr("hush"))));
}

TEST_F(Secrets, ThePageNamesDataFilesWithoutTheirFolders) {
  scratch.shell("mkdir 'Ann Smith'; head -c 50000000 /dev/zero >'Ann Smith/scan.bin'");
  record("dd 'if=Ann Smith/scan.bin' of=/dev/null bs=50M");
  EXPECT_THAT(scratch.shell("kernlane report waits t.klane").out, HasSubstr("Ann Smith/scan.bin"));
  EXPECT_THAT(scratch.shell("kernlane export t.klane -o t.html; cat t.html").out,
              testing::AllOf(HasSubstr("scan.bin"), Not(HasSubstr("Smith"))));
}

TEST_F(Secrets, AnExportIsNoMoreOpenThanItsTraceOrTheFileThatItReplaces) {
  record("true");
  const Outcome outcome = scratch.shell(
      "umask 022; touch old.json; chmod 640 old.json; kernlane export t.klane -f -o old.json;"
      "chmod 600 t.klane; kernlane export t.klane -o new.json; stat -c %a old.json new.json");
  EXPECT_EQ(outcome.out, "640\n600\n");
}

}  // namespace
}  // namespace kernlane::test
