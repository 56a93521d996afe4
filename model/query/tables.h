#pragma once

#include <span>

#include "model/analysis/analysis.h"
#include "model/query/relation.h"

namespace kernlane::query {

/// A table that queries and the SQLite export both have. docs/queries.md describes them. Scripts rely on them: add,
/// never rename.
struct StoredTable {
  const char* name;
  /// As CREATE TABLE has them. Only the export uses these.
  const char* columns;
  std::unique_ptr<Relation> (*make)(const Analysis& analysis);
};

std::span<const StoredTable> storedTables();

}  // namespace kernlane::query
