#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "collector/shared/wire/messages.h"
#include "model/records/exchange.h"

namespace kernlane::recorder {

/// Makes exchanges of what one process's NCCL says in its ranges. A communicator's size is said only as it is made.
class NcclLedger {
 public:
  /// Nothing for a call that exchanges nothing.
  std::optional<Exchange> account(std::string_view call, const wire::NcclFacts& facts);

 private:
  std::map<std::uint64_t, Exchange> communicators_;
};

}  // namespace kernlane::recorder
