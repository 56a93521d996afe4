#pragma once

#include <absl/container/flat_hash_map.h>

#include "collector/shared/wire/messages.h"
#include "model/records/catalog_use.h"

namespace kernlane::recorder {

/// Names what threads wait for: a file by its path, and anything else by its kind and a number, as in "lock 2".
class ObjectNames {
 public:
  explicit ObjectNames(CatalogBuilder& catalog) : catalog_(catalog) {}

  void addPython(ProcessId process, const wire::PythonLoaded& python) { pythons_[process] = python; }
  bool isInterpreterLock(ProcessId process, wire::Object object) const;
  /// A file keeps the path that it was last given.
  StringId nameOf(ProcessId process, wire::Object object, std::string_view path);
  /// Call it after all else that keeps processes.
  void keepEntries(CatalogUse& use);

 private:
  CatalogBuilder& catalog_;
  std::map<ProcessId, wire::PythonLoaded> pythons_;
  absl::flat_hash_map<std::tuple<wire::ObjectKind, std::uint64_t, std::size_t>, StringId> names_;
  std::map<std::string_view, int> counts_;
};

}  // namespace kernlane::recorder
