#pragma once

#include <unistd.h>

#include "tests/support/files.h"

namespace kernlane::test {

/// Goes before a command. Root gives up its privileges, and keeps only that of reading the build.
inline std::string asUser() {
  return geteuid() != 0 ? "" : "setpriv --bounding-set=-all,+dac_override --inh-caps=-all --no-new-privs ";
}

class Recording : public testing::Test {
 protected:
  Outcome record(const std::string& arguments) const {
    return scratch.shell("kernlane record -f -o t.klane " + arguments);
  }
  TracePtr trace() const { return load(scratch / "t.klane"); }
  std::int64_t calls(const char* name) const { return sum(report("summary", trace()), "calls", "name", name); }
  bool has(const char* name) const { return !where(report("summary", trace()), "name", name).empty(); }
  std::string ending() const { return trace()->sources[0].run.ending; }

  /// Starts a recording of `program` as a job of its own, and runs `then` once it has printed a line.
  Outcome interrupt(const std::string& program, const std::string& then) const {
    return scratch.shell("set -m; rm -f said; mkfifo said; kernlane record -f -o t.klane " + program +
                         " >said & job=$!; read -r <said; " + then + "; wait $job");
  }

  Scratch scratch;
};

}  // namespace kernlane::test
