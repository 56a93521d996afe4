#include "model/import/load_job.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <map>
#include <mutex>
#include <thread>

#include "model/ranks/outline.h"

namespace kernlane {
namespace {

/// Each holds a whole file.
constexpr unsigned kMostReaders = 4;

/// The last to arrive at a collective spends least time in it.
Duration leastTimeTalking(const Trace& outline) {
  std::map<ProcessId, Duration> times;
  for (const TrackId track : outline.tracks.ids()) {
    for (const Lane& lane : outline.tracks[track].lanes)
      times[outline.key(track).process] += lane.busyTime(TimeRange::all());
  }
  return times.empty() ? kTimeLimit : std::ranges::min(times | std::views::values);
}

}  // namespace

TracePtr loadJob(const std::vector<std::filesystem::path>& files, const std::function<void(const TracePtr&)>& visit,
                 Keep keep) {
  std::map<std::filesystem::path, TracePtr> outlines;
  std::vector<std::pair<Duration, std::size_t>> byTime;
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  const auto read = [&] {
    for (std::size_t i = 0; (i = next++) < files.size();) {
      const TracePtr file = loadTrace({files[i]});
      TraceBuilder builder;
      addOutline(*file, builder);
      const TracePtr outline = builder.snapshot();
      const std::scoped_lock lock(mutex);
      visit(file);
      outlines[files[i]] = outline;
      if (outline->eventCount() > 0) byTime.emplace_back(leastTimeTalking(*outline), i);
    }
  };
  std::vector<std::future<void>> readers(std::clamp(std::thread::hardware_concurrency(), 1U, kMostReaders));
  for (std::future<void>& reader : readers) reader = std::async(std::launch::async, read);
  for (std::future<void>& reader : readers) reader.get();
  if (keep == Keep::OnlyOutlines) byTime.clear();

  std::ranges::sort(byTime);
  if (!byTime.empty()) outlines.erase(files[byTime[byTime.size() / 2].second]);
  for (const auto& [time, i] : std::views::take(byTime, kMostWholeFiles - 1)) outlines.erase(files[i]);
  return loadTrace(files, {.outline = [&](const std::filesystem::path& file) {
                     const auto outline = outlines.extract(file);
                     return outline ? outline.mapped() : nullptr;
                   }});
}

}  // namespace kernlane
