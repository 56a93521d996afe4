// kernlane-synth --events N -o FILE
#include <iostream>
#include <map>

#include "model/records/units.h"
#include "tests/bench/synthetic_trace.h"

int main(int argc, char** argv) try {
  std::map<std::string, std::string> options;
  for (int i = 1; i + 1 < argc; i += 2) options[argv[i]] = argv[i + 1];
  std::int64_t events = 0;
  if (argc != 5 || !kernlane::parseScaled(options["--events"], 0, events) || options["-o"].empty()) {
    std::cerr << "usage: kernlane-synth --events N -o FILE\n";
    return 2;
  }
  kernlane::writeSyntheticTrace(options["-o"], events);
  return 0;
} catch (const std::ios::failure&) {
  std::cerr << "kernlane-synth: the file could not be written\n";
  return 1;
}
