#include "model/import/nvprof_measurements.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <set>

#include "model/records/nvprof_counters.h"
#include "model/records/units.h"

namespace kernlane {
namespace {

/// A metric's value is a union of eight bytes.
double valueOf(NvprofCounter::Kind kind, Cell cell) {
  std::uint64_t bits = 0;
  if (kind != NvprofCounter::Event) cell.bytes().copy(reinterpret_cast<char*>(&bits), sizeof bits);
  switch (kind) {
    case NvprofCounter::Real: return std::bit_cast<double>(bits);
    case NvprofCounter::Count: return static_cast<double>(bits);
    case NvprofCounter::Percent: return std::bit_cast<double>(bits) / 100;
    case NvprofCounter::BytesPerSecond: return static_cast<double>(bits) / 1e9;
    case NvprofCounter::Level: return static_cast<std::uint32_t>(bits);
    case NvprofCounter::Event: break;
  }
  return static_cast<double>(*cell);
}

struct Sums {
  std::set<std::uint32_t> launches;
  std::map<std::string, std::pair<double, std::int64_t>> counters;
};

}  // namespace

void readNvprofMeasurements(SqliteFile& file, const CuptiTables& tables, RunInfo& run) {
  if (file.rowsIn(CuptiTables::table("METRIC")) + file.rowsIn(CuptiTables::table("EVENT")) == 0) return;
  run.warn("This run collected counters, so its kernels ran one at a time.");
  std::map<std::uint32_t, std::string> kernels;
  for (const char* kind : {"KERNEL", "CONCURRENT_KERNEL"}) {
    file.forEach(CuptiTables::table(kind), {"correlationId", "name"},
                 [&](Cell launch, Cell name) { kernels[launch.u32()] = tables.text(name); });
  }
  std::map<std::pair<bool, std::uint32_t>, std::pair<std::string, NvprofCounter::Kind>> known;
  for (const NvprofCounter& counter : nvprofCounters()) {
    const bool isEvent = counter.kind == NvprofCounter::Event;
    for (const std::uint32_t id : counter.ids) {
      if (id != 0) known[{isEvent, id}] = {std::string(isEvent ? "event " : "") + counter.name, counter.kind};
    }
  }
  std::map<std::string, Sums> sums;
  std::int64_t unknown = 0;
  for (const bool isEvent : {false, true}) {
    file.forEach(CuptiTables::table(isEvent ? "EVENT" : "METRIC"), {"id", "value", "correlationId"},
                 [&](Cell id, Cell cell, Cell launch) {
                   const auto counter = known.find({isEvent, id.u32()});
                   const auto kernel = kernels.find(launch.u32());
                   const double value = counter != known.end() ? valueOf(counter->second.second, cell) : NAN;
                   if (kernel == kernels.end() || !std::isfinite(value)) return void(++unknown);
                   sums[kernel->second].launches.insert(launch.u32());
                   auto& [sum, count] = sums[kernel->second].counters[counter->second.first];
                   sum += value;
                   ++count;
                 });
  }
  for (const auto& [kernel, summed] : sums) {
    Measurement& measurement = run.measurements.emplace_back(kernel, std::ssize(summed.launches));
    for (const auto& [name, sum] : summed.counters)
      measurement.counters[name] = sum.first / static_cast<double>(sum.second);
  }
  if (unknown > 0) {
    run.warn(
        fmt::format("{} left out: the file numbers its counters, and their names are known for Maxwell to Volta only.",
                    countOf(unknown, "reading")));
  }
}

}  // namespace kernlane
