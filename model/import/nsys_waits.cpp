#include "model/import/nsys_waits.h"

#include "model/records/frameworks.h"

namespace kernlane {
namespace {

std::map<std::int64_t, StackId> readCallChains(SqliteFile& file, CuptiTables& tables, CatalogBuilder& catalog) {
  std::map<std::int64_t, std::map<std::int64_t, StackFrame, std::greater<>>> chains;
  file.forEach("OSRT_CALLCHAINS", {"id", "symbol", "module", "stackDepth"},
               [&](Cell id, Cell symbol, Cell module, Cell depth) {
                 chains[*id][*depth] = {.function = tables.string(symbol), .file = tables.string(module)};
               });
  std::map<std::int64_t, StackId> stacks;
  for (auto& [id, frames] : chains) {
    StackId caller = StackId::None;
    for (auto& [depth, frame] : frames) {
      frame.caller = caller;
      frame.author = authorOf(catalog.strings[frame.function], catalog.strings[frame.file], {});
      stacks[id] = caller = catalog.stack(frame);
    }
  }
  return stacks;
}

struct Switch {
  Time time = 0;
  bool isIn = false;
  bool stillWantsACore = false;
};

}  // namespace

void readNsysWaits(SqliteFile& file, CuptiTables& tables, TraceBuilder& builder, TimeRange span,
                   const std::function<ThreadId(Cell)>& threadOf) {
  CatalogBuilder& catalog = builder.catalog();
  const auto add = [&](TrackKind kind, ThreadId thread, TimeRange wait, const Descriptor& descriptor) {
    wait = wait.clippedTo(span);
    if (!wait.empty())
      builder.add(catalog.threadTrack(kind, thread), {wait.begin, wait.length(), catalog.describe(descriptor)});
  };
  std::map<std::int64_t, StackId> stacks = readCallChains(file, tables, catalog);
  file.forEach("OSRT_API", {"start", "end", "globalTid", "nameId", "callchainId"},
               [&](Cell start, Cell end, Cell tid, Cell name, Cell chain) {
                 if (const ThreadId thread = threadOf(tid); thread != ThreadId::None) {
                   add(TrackKind::SystemCalls, thread, {tables.time(start), tables.time(end)},
                       {.kind = EventKind::SystemCall,
                        .name = tables.string(name),
                        .stack = chain.isNull() ? StackId::None : stacks[*chain]});
                 }
               });

  // Only newer exports say in what state a thread left its core.
  std::optional<std::int64_t> running;
  file.forEach("ENUM_SAMPLING_THREAD_STATE", {"id", "name"},
               [&](Cell id, Cell name) { running = name.bytes() == "Running" ? *id : running; });
  std::map<ThreadId, std::vector<Switch>> switches;
  file.forEach("SCHED_EVENTS", {"start", "isSchedIn", "globalTid", "threadState"},
               [&](Cell time, Cell isIn, Cell tid, Cell state) {
                 if (const ThreadId thread = threadOf(tid); thread != ThreadId::None)
                   switches[thread].push_back({tables.time(time), *isIn != 0, !state.isNull() && *state == running});
               });
  const Descriptor runnable{.kind = EventKind::Runnable, .name = catalog.intern("runnable")};
  const Descriptor away{.kind = EventKind::Asleep, .name = catalog.intern("off its core")};
  for (auto& [thread, list] : switches) {
    std::ranges::stable_sort(list, {}, &Switch::time);
    for (std::size_t i = 1; i < list.size(); ++i) {
      if (list[i].isIn && !list[i - 1].isIn)
        add(TrackKind::Scheduling, thread, {list[i - 1].time, list[i].time},
            list[i - 1].stillWantsACore ? runnable : away);
    }
  }
}

}  // namespace kernlane
