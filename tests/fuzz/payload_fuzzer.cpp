// The inside of a .klane frame, which random bytes would never get past the checksums to.
#include "model/format/frames.h"
#include "tests/fuzz/exercise.h"

using namespace kernlane;

void fuzz(std::string_view input) { test::exercise(format::fileHeader() + format::packFrame(input, {})); }
