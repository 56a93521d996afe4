#include "collector/recorder/waits/object_names.h"

#include <fmt/format.h>

#include "model/records/frameworks.h"

namespace kernlane::recorder {
namespace {

using enum wire::ObjectKind;

/// A program may make a new future or open a new file for every item. Past so many, they go by their kind alone.
constexpr int kMaxNumbered = 200;
constexpr int kMaxPaths = 10'000;

std::string_view wordFor(wire::ObjectKind kind) {
  switch (kind) {
    case Lock: return "lock";
    case Condition: return "condition variable";
    case Semaphore: return "semaphore";
    case Barrier: return "barrier";
    case Futex: return "futex";
    case Signal: return "signal";
    case SystemV: return "System V object";
    case File: return "file";
    case PipeData:
    case PipeRoom: return "pipe";
    case Listener:
    case Socket: return "socket";
    case EventCounter: return "event descriptor";
    case Child: return "child process";
    default: return "";
  }
}

}  // namespace

bool ObjectNames::isInterpreterLock(ProcessId process, wire::Object object) const {
  const auto found = pythons_.find(process);
  return (object.kind == Condition || object.kind == Lock) && found != pythons_.end() &&
         object.id >= found->second.runtimeBegin && object.id < found->second.runtimeEnd;
}

StringId ObjectNames::nameOf(ProcessId process, wire::Object object, std::string_view path) {
  if (isInterpreterLock(process, object)) return catalog_.intern(kInterpreterLock);
  const std::string_view word = wordFor(object.kind);
  if (word.empty() || object.kind == Child || object.kind == Signal) return catalog_.intern(word.empty() ? path : word);
  const bool isItsOwn = belongsToOneProcess(object.kind);
  const std::tuple key(object.kind == PipeRoom ? PipeData : object.kind, object.id,
                       isItsOwn ? catalog_.processes[process].serial : 0);
  const auto known = names_.find(key);
  if (known != names_.end() && (path.empty() || path == catalog_.strings[known->second])) return known->second;
  int& count = counts_[word];
  if (count >= (object.kind == File ? kMaxPaths : kMaxNumbered) || (object.kind == File && path.empty()))
    return catalog_.intern(word);
  ++count;
  return names_[key] = catalog_.intern(object.kind == File ? std::string(path) : fmt::format("{} {}", word, count));
}

void ObjectNames::keepEntries(CatalogUse& use) {
  std::erase_if(pythons_, [&](const auto& entry) { return !use.keeps(entry.first); });
  for (const auto& entry : names_) use.keep(entry.second);
}

}  // namespace kernlane::recorder
