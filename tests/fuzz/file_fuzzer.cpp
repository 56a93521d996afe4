// Any file. Its seeds decide which importer it reaches.
#include "tests/fuzz/exercise.h"

void fuzz(std::string_view input) { kernlane::test::exercise(input); }
