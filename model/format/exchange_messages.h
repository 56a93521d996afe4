#pragma once

#include <optional>
#include <span>
#include <vector>

#include "model/records/exchange.h"

namespace kernlane::format {

class ExchangeBatch;

void encode(std::span<const Exchange> exchanges, ExchangeBatch& batch);
/// Nothing for each that this release does not know.
std::vector<std::optional<Exchange>> decode(const ExchangeBatch& batch);

}  // namespace kernlane::format
