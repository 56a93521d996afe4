// A .klane file. It keeps its signature, without which it would only be offered to the other importers.
#include "model/format/frames.h"
#include "tests/fuzz/exercise.h"

using namespace kernlane;

void fuzz(std::string_view input) {
  test::exercise(std::string(input).replace(0, format::kSignature.size(), format::kSignature));
}
