#include "model/analysis/totals/summary.h"
#include "model/export/nvprof/nvprof_reports.h"
#include "model/export/table_output.h"
#include "model/records/names.h"

namespace kernlane::nvprof {
namespace {

struct Traffic {
  Tally time;
  Tally size;
};

void printTraffic(const Style& style, const std::string& device,
                  const std::map<std::pair<int, std::string>, Traffic>& kinds, std::ostream& out) {
  std::vector<Row> rows;
  for (const auto& [kind, traffic] : kinds) {
    const Tally& size = traffic.size;
    rows.push_back(size.total == 0
                       ? Row{number(traffic.time.count), {}, {}, {}, {}, number(traffic.time.total), kind.second}
                       : Row{number(size.count), number(size.total / size.count), number(size.shortest),
                             number(size.longest), number(size.total), number(traffic.time.total), kind.second});
  }
  if (!style.csv) {
    using enum Quantity;
    out << "Device \"" << printable(device) << "\"\n";
    return print(
        {},
        {{"Count", 8, Count},
         {"Avg Size", 8, Size},
         {"Min Size", 8, Size},
         {"Max Size", 8, Size},
         {"Total Size", 10, Size},
         {"Total Time", 10, Time},
         {"Name"}},
        rows.size(), [&](std::size_t i) { return rows[i]; }, out);
  }
  // Here alone nvprof's CSV has a unit on each value, and it gives a count of faults as a size.
  for (Row& row : rows) {
    if (row[4] == Cell()) std::swap(row[0], row[4]);
    std::string line = csvString(printable(device));
    for (std::size_t i = 0; i < 6; ++i) {
      const Column column{"", 0, i == 0 ? Quantity::Count : i == 5 ? Quantity::Time : Quantity::Size, true};
      line += ',' + (row[i] == Cell() ? "" : withOwnUnit(column, std::get<double>(row[i])));
    }
    out << line << ',' << csvString(std::get<std::string>(row[6])) << '\n';
  }
}

}  // namespace

void printUnifiedMemory(const Analysis& analysis, const Style& style, std::ostream& out) {
  const Trace& trace = analysis.trace();
  std::map<DeviceId, std::map<std::pair<int, std::string>, Traffic>> devices;
  std::int64_t cpuFaults = 0;
  for (const TrackTally& part : tallyInScope(analysis, TrackKind::UnifiedMemory)) {
    const Descriptor& descriptor = trace.catalog.descriptors[part.descriptor];
    const DeviceId device = trace.key(part.track).device;
    if (device == DeviceId::None) {
      cpuFaults += part.tally.count;
      continue;
    }
    // In nvprof's order. What it has no row for comes last.
    constexpr std::pair<CopyKind, const char*> kDirections[] = {{CopyKind::HostToDevice, "Host To Device"},
                                                                {CopyKind::DeviceToHost, "Device To Host"},
                                                                {CopyKind::DeviceToDevice, "Device To Device"}};
    const auto* direction = std::ranges::find(kDirections, descriptor.copy, [](const auto& row) { return row.first; });
    const std::string name = direction != std::end(kDirections) ? direction->second
                             : descriptor.faults > 0            ? "Gpu page fault groups"
                                                                : trace.name(part.descriptor).full;
    Traffic& traffic = devices[device][{static_cast<int>(direction - std::begin(kDirections)), name}];
    const auto bytes = static_cast<std::int64_t>(descriptor.bytes);
    traffic.time.add(part.tally);
    traffic.size.add({part.tally.count, bytes * part.tally.count, bytes, bytes});
  }
  if (devices.empty() && cpuFaults == 0) return;
  out << '\n' << style.prefix << " Unified Memory profiling result:\n";
  if (style.csv) out << R"("Device","Count","Avg Size","Min Size","Max Size","Total Size","Total Time","")" << '\n';
  for (const auto& [device, kinds] : devices) printTraffic(style, nameOf(trace.catalog.devices[device]), kinds, out);
  if (cpuFaults > 0) out << "Total CPU Page faults: " << cpuFaults << '\n';
}

}  // namespace kernlane::nvprof
