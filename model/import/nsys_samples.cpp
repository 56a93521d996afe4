#include "model/import/nsys_samples.h"

#include "model/records/frameworks.h"
#include "model/records/stack_writer.h"

namespace kernlane {
namespace {

/// The period wavers, since it counts cycles. After a longer silence than this many, the thread had slept.
constexpr int kMostPeriodsAwake = 2;

struct Chain {
  Time time = 0;
  std::map<std::int64_t, std::uint32_t, std::greater<>> frames;  ///< By depth.
};

SampledFrame frameOf(const std::string& symbol, const std::string& library) {
  const bool isUnknown = symbol.starts_with("0x");
  const std::string function = isUnknown ? nameOfUnknownIn(library) : symbol;
  return {function, library, authorOf(function, library, {}), partOf(library)};
}

/// The file does not state it. Threads that sleep have longer intervals, so it is the lower quartile.
Duration periodOf(const std::map<ThreadId, std::vector<const Chain*>>& threads) {
  std::vector<Duration> intervals;
  for (const auto& [thread, chains] : threads) {
    for (std::size_t i = 1; i < chains.size(); ++i) intervals.push_back(chains[i]->time - chains[i - 1]->time);
  }
  std::ranges::sort(intervals);
  return intervals.empty() ? 0 : std::min(intervals[intervals.size() / 4], kSecond);
}

}  // namespace

void readNsysSamples(SqliteFile& file, const CuptiTables& tables, TraceBuilder& builder, TimeRange span,
                     const std::function<ThreadId(Cell)>& threadOf, Unread& unread) {
  std::unordered_map<std::int64_t, Chain> chains;
  std::map<ThreadId, std::vector<const Chain*>> threads;
  file.forEach("COMPOSITE_EVENTS", {"id", "start", "globalTid", "cpuCycles"},
               [&](Cell id, Cell time, Cell tid, Cell isTimed) {
                 // The others were taken as a thread left its core.
                 if (*isTimed == 0) return unread.add("call stacks at context switches");
                 const ThreadId thread = threadOf(tid);
                 if (thread == ThreadId::None || !span.contains(tables.time(time)))
                   return unread.add("CPU samples of other threads or times than CUDA's and NVTX's");
                 threads[thread].push_back(&(chains[*id] = {tables.time(time)}));
               });
  std::vector<SampledFrame> frames;
  std::map<std::pair<std::int64_t, std::int64_t>, std::uint32_t> numbers;
  file.forEach("SAMPLING_CALLCHAINS", {"id", "symbol", "module", "stackDepth"},
               [&](Cell id, Cell symbol, Cell module, Cell depth) {
                 const auto chain = chains.find(*id);
                 if (chain == chains.end()) return;
                 const auto [entry, added] = numbers.try_emplace({*symbol, *module}, frames.size());
                 if (added) frames.push_back(frameOf(tables.text(symbol), tables.text(module)));
                 chain->second.frames[*depth] = entry->second;
               });
  for (auto& [thread, samples] : threads) std::ranges::sort(samples, {}, &Chain::time);
  const Duration period = periodOf(threads);
  for (const auto& [thread, samples] : threads) {
    StackWriter writer(builder.catalog(), thread,
                       [&](TrackId track, const Event& event) { builder.add(track, event); });
    for (const Chain* sample : samples) {
      SampledStack stack;
      for (const auto& [depth, number] : sample->frames) {
        // Addresses in one library with no symbols are one frame.
        if (stack.empty() || !frames[number].function.starts_with('[') ||
            stack.back().function != frames[number].function)
          stack.push_back(frames[number]);
      }
      if (stack.empty() || period == 0) {
        unread.add("CPU samples with no call stack or no period");
        continue;
      }
      const bool wasAwake = sample->time - writer.reached() <= kMostPeriodsAwake * period;
      writer.add(TimeRange{wasAwake ? writer.reached() : sample->time - period, sample->time}.clippedTo(span), stack);
    }
    writer.flush();
  }
}

}  // namespace kernlane
