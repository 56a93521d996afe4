#pragma once

#include <cstdlib>

#include "model/paging/budget.h"
#include "model/system/temporary_folder.h"

namespace kernlane::test {

/// While it lives, every full chunk lies on disk, in a cache of its own.
class SmallMemory {
 public:
  SmallMemory() {
    setenv("XDG_CACHE_HOME", cache_.path().c_str(), 1);
    paging::setBudget(1000);
  }
  ~SmallMemory() { paging::setBudget(usual_); }

 private:
  TemporaryFolder cache_;
  std::size_t usual_ = paging::budget();
};

}  // namespace kernlane::test
