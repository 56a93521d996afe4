// kernlane-synth --events N -o FILE, or with --ranks N a folder of that many files
#include <iostream>
#include <map>

#include "model/records/units.h"
#include "tests/bench/synthetic_job.h"
#include "tests/bench/synthetic_trace.h"

int main(int argc, char** argv) try {
  std::map<std::string, std::string> options{{"--ranks", "0"}};
  for (int i = 1; i + 1 < argc; i += 2) options[argv[i]] = argv[i + 1];
  std::int64_t events = 0;
  std::int64_t ranks = 0;
  if (argc % 2 == 0 || !kernlane::parseScaled(options["--events"], 0, events) ||
      !kernlane::parseScaled(options["--ranks"], 0, ranks) || options["-o"].empty() || options.size() != 3) {
    std::cerr << "usage: kernlane-synth --events N [--ranks N] -o FILE\n";
    return 2;
  }
  if (ranks > 0) {
    kernlane::SyntheticJob{static_cast<int>(ranks), events, static_cast<int>(ranks * 3 / 4)}.write(options["-o"]);
  } else {
    kernlane::writeSyntheticTrace(options["-o"], events);
  }
  return 0;
} catch (const std::system_error&) {
  std::cerr << "kernlane-synth: the file could not be written\n";
  return 1;
}
