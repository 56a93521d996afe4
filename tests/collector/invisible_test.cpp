// A program cannot tell that it is being recorded.
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <set>

#include "tests/support/recording_fixture.h"

namespace kernlane::test {
namespace {

const std::string kPreload = BUILD_FOLDER "/lib/kernlane/libkernlane-preload.so";

class Invisible : public Recording {
 protected:
  /// The dynamic symbols of these files, as NAME, NAME@@DEFAULT_VERSION or NAME@OTHER_VERSION.
  std::set<std::string> symbolsOf(const std::string& files, const char* which = "--defined-only") const {
    const Outcome listed = scratch.shell(fmt::format(
        "set -o pipefail; {} -D {} --with-symbol-versions {} | awk 'NF > 1 && $(NF - 1) != \"A\" {{ print $NF }}'", NM,
        which, files));
    EXPECT_EQ(listed.status, 0) << listed.errors;
    return absl::StrSplit(listed.out, '\n', absl::SkipEmpty());
  }

  /// What a program could find in the preloaded library, but not in the C library of `folder`.
  std::vector<std::string> exportsBeyond(const std::string& folder) const {
    const std::set<std::string> theirs =
        symbolsOf(fmt::format("{0}/libc.so.6 {0}/libpthread.so.0 {0}/libdl.so.2 {0}/librt.so.1", folder));
    std::set<std::string> names;
    std::set<std::string> versions;
    for (const std::string& symbol : theirs) {
      names.insert(symbol.substr(0, symbol.find('@')));
      versions.insert(symbol.substr(symbol.rfind('@') + 1));
    }
    std::vector<std::string> beyond;
    for (const std::string& symbol : symbolsOf(kPreload)) {
      // Only a program that names such a version finds the symbol, and it cannot start on a library without it.
      const bool isHidden = std::ranges::count(symbol, '@') == 1;
      if (isHidden && !versions.contains(symbol.substr(symbol.find('@') + 1))) continue;
      if (!names.contains(symbol.substr(0, symbol.find('@')))) beyond.push_back(symbol);
    }
    return beyond;
  }

  void expectTheSameAsAlone(const std::string& command, const std::string& expected) const {
    const std::string alone = scratch.shell(asUser() + command + " | cat").out;
    EXPECT_THAT(alone, HasSubstr(expected)) << "alone: " << command;
    for (const char* options : {"", "--cpu-sampling --cpu-sampling-method timer"}) {
      const std::string recorded =
          fmt::format("{}kernlane record -f -o t.klane {} {} | cat", asUser(), options, command);
      EXPECT_EQ(scratch.shell(recorded).out, alone) << command << " " << options;
    }
  }
};

TEST_F(Invisible, ThePreloadExportsNothingThatTheCLibraryLacks) {
  ASSERT_THAT(symbolsOf(kPreload), testing::IsSupersetOf({"read", "pthread_mutex_lock"}));
  EXPECT_THAT(exportsBeyond("$(dirname $(ldd /bin/sh | awk '/libc.so/ { print $3 }'))"), testing::IsEmpty());
  // The one that it is built against is the oldest that it runs on.
  EXPECT_THAT(exportsBeyond("$(dirname $(" COMPILER " -print-file-name=libc.so.6))"), testing::IsEmpty());
}

TEST_F(Invisible, ThePreloadBringsInNoAllocatorAndNoCppLibrary) {
  for (const std::string& symbol : symbolsOf(kPreload, "--undefined-only"))
    EXPECT_THAT(symbol, Not(testing::ContainsRegex("^(malloc|calloc|realloc|free)@|GLIBCXX|CXXABI")));
}

TEST_F(Invisible, ALibraryThatIsNotLoadedIsNotFound) {
  expectTheSameAsAlone("sensitive_program libraries", "weak 0\nMPI_Init 0\n");
}

TEST_F(Invisible, LockingAllMemoryFitsTheUsualLimit) { expectTheSameAsAlone("sensitive_program mlockall", "0\n"); }

TEST_F(Invisible, AnIdleThreadGetsNoArena) { expectTheSameAsAlone("sensitive_program arenas", "a second arena 0"); }

TEST_F(Invisible, AFilterSeesOnlyTheProgramsOwnSystemCalls) {
  expectTheSameAsAlone("sensitive_program prctl", "ok");
  expectTheSameAsAlone("sensitive_program seccomp", "ok");
}

TEST_F(Invisible, OrphansChildrenAndDescriptorsAreAsWithoutUs) {
  expectTheSameAsAlone("sensitive_program orphan", "adopted by its starter 0");
  expectTheSameAsAlone("sensitive_program belongings", "children 0");
}

TEST_F(Invisible, AHandlerKeepsItsAlternateStack) {
  expectTheSameAsAlone("sensitive_program sigaltstack", "on the alternate stack 1");
}

TEST_F(Invisible, AChildWithAnotherCLibraryStarts) {
  const std::string musl = "/lib/ld-musl-x86_64.so.1";
  if (!fs::exists(musl)) GTEST_SKIP() << "musl is not installed";
  scratch.write("hello.c", R"(int puts(const char*); void exit(int);
      __attribute__((force_align_arg_pointer)) void _start(void) { puts("hello"); exit(0); })");
  scratch.shell(fmt::format("${{CC:-cc}} -w -nostdlib hello.c -o hello {0} -Wl,--dynamic-linker={0}", musl));
  expectTheSameAsAlone("sh -c './hello 2>&1; env ./hello 2>&1'", "hello\nhello\n");
}

TEST_F(Invisible, A32BitChildsLoaderHasNoComplaint) {
  if (!fs::exists("/lib/ld-linux.so.2")) GTEST_SKIP() << "the 32-bit C library is not installed";
  expectTheSameAsAlone("sh -c '/usr/lib32/libc.so.6 2>&1'", "GNU C Library");
}

TEST_F(Invisible, AFileWithNoInterpreterLineIsNotSpawnedThroughTheShell) {
  scratch.shell("echo 'echo ran' >plain; chmod +x plain");
  scratch.write("spawn.py",
                "import os\ntry: os.posix_spawn('./plain', ['plain'], os.environ)\n"
                "except OSError as error: print(error.strerror)\n");
  expectTheSameAsAlone("python3 spawn.py", "Exec format error");
}

TEST_F(Invisible, AReaderSeesTheEndOfAnOutputThatTheProgramHasClosed) {
  const Outcome outcome = scratch.shell(
      "mkfifo answer; kernlane record --timeout 100s -o t.klane sh -c 'echo asked; exec >&-; read line <answer' |"
      "{ cat; echo >answer; }");
  EXPECT_EQ(outcome.out, "asked\n");
  EXPECT_EQ(ending(), "exited with status 0");
}

TEST_F(Invisible, ResultsStillComeAfterAProgramHasClosedItsOutput) {
  EXPECT_THAT(scratch.shell("kernlane nvprof sh -c 'exec >&- 2>&-; cuda_program 3; sleep 0.5' 2>&1 | cat").out,
              HasSubstr("tick"));
}

TEST_F(Invisible, AStoppedRecorderHoldsNoProcessUpAndMissesNone) {
  scratch.shell("mkfifo go finished");
  interrupt("sh -c 'echo ready; read line <go; churning_program processes 20; echo >finished'",
            "set +m; kill -STOP $job; echo >go; read -r <finished; kill -CONT $job");
  EXPECT_EQ(sum(report("ranges", trace()), "calls", "name", "process"), 20);
}

}  // namespace
}  // namespace kernlane::test
