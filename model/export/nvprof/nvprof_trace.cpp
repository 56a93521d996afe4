#include <fmt/ranges.h>

#include "model/analysis/totals/summary.h"
#include "model/export/nvprof/nvprof_reports.h"
#include "model/records/units.h"

namespace kernlane::nvprof {
namespace {

constexpr const char* kLegend = R"(
Regs: Number of registers used per CUDA thread. This number includes registers used internally by the CUDA driver and/or tools and can be more than what the compiler shows.
SSMem: Static shared memory allocated per CUDA block.
DSMem: Dynamic shared memory allocated per CUDA block.
)";
constexpr const char* kCopyLegend = R"(SrcMemType: The type of source memory accessed by memory operation/copy
DstMemType: The type of destination memory accessed by memory operation/copy
)";

class TraceTable {
 public:
  TraceTable(const Analysis& analysis, const Style& style, Parts parts)
      : trace_(analysis.trace()), correlation_(trace_), style_(style), parts_(parts) {
    const auto list = [&](EventRef ref, const Event& event) {
      events_.emplace_back(event.start, ref);
      const EventKind kind = trace_.descriptor(event).kind;
      hasCopies_ |= kind == EventKind::Memcpy || kind == EventKind::Memset;
    };
    if (parts.api) forEachInScope(analysis, TrackKind::Calls, list);
    if (parts.gpu) forEachInScope(analysis, TrackKind::Stream, list);
    std::ranges::sort(events_);
  }

  void print(std::ostream& out) {
    if (events_.empty()) {
      out << (parts_.gpu ? "No kernels were profiled.\n" : "")
          << (parts_.api ? "No API activities were profiled.\n" : "");
      return;
    }
    const std::vector<Column> layout = columns();
    nvprof::print(
        style_, layout, events_.size(), [&](std::size_t i) { return row(events_[i].second, layout.size()); }, out);
    if (parts_.gpu && !style_.csv) out << kLegend << (hasCopies_ ? kCopyLegend : "");
  }

 private:
  bool showsThreads() const { return style_.threadColumn && parts_.api; }

  std::vector<Column> columns() const {
    using enum Quantity;
    std::vector<Column> all{{"Start", 8, Time}, {"Duration", 8, Time}};
    const auto add = [&](bool wanted, std::initializer_list<Column> more) {
      if (wanted) all.insert(all.end(), more);
    };
    add(parts_.gpu && style_.csv, {{"Grid X", 0, Count},
                                   {"Grid Y", 0, Count},
                                   {"Grid Z", 0, Count},
                                   {"Block X", 0, Count},
                                   {"Block Y", 0, Count},
                                   {"Block Z", 0, Count},
                                   {"Registers Per Thread", 0, Count},
                                   {"Static SMem", 0, Size},
                                   {"Dynamic SMem", 0, Size}});
    add(parts_.gpu && !style_.csv,
        {{"Grid Size", 19}, {"Block Size", 14}, {"Regs*", 8, Count}, {"SSMem*", 8, Size}, {"DSMem*", 8, Size}});
    add(hasCopies_, {{"Size", 8, Size}, {"Throughput", 10, Throughput}, {"SrcMemType", 10}, {"DstMemType", 10}});
    add(parts_.gpu, {{"Device", 15}, {"Context", 8}, {"Stream", 8}});
    add(showsThreads(), {{"Thread", 10}});
    add(true, {{"Name"}});
    add(style_.csv, {{"Correlation_ID", 0, Count}});
    return all;
  }

  void addGpuCells(const TrackKey& key, const Event& event, Row& cells) const {
    const Descriptor& work = trace_.descriptor(event);
    const LaunchShape& launch = work.launch;
    if (work.kind == EventKind::Kernel) {
      for (const auto& sides : {launch.grid, launch.block}) {
        if (!style_.csv) cells.emplace_back(fmt::format("({})", fmt::join(sides, " ")));
        for (std::size_t i = 0; style_.csv && i < sides.size(); ++i) cells.emplace_back(static_cast<double>(sides[i]));
      }
      for (const double value : {launch.registers, launch.staticShared, launch.dynamicShared})
        cells.emplace_back(value);
      if (hasCopies_) cells.resize(cells.size() + 4);
    } else {
      const auto memory = [](MemoryKind kind) { return kind == MemoryKind::Unknown ? Cell() : Cell(memoryName(kind)); };
      const bool isFill = work.kind == EventKind::Memset;
      cells.resize(cells.size() + (style_.csv ? 9 : 5));
      cells.insert(
          cells.end(),
          {static_cast<double>(work.bytes), 1e9 * shareOf(static_cast<std::int64_t>(work.bytes), event.duration),
           memory(isFill ? work.destination : work.source), isFill ? Cell() : memory(work.destination)});
    }
    const std::string device = nameOf(trace_.catalog.devices[key.device]);
    cells.insert(cells.end(),
                 {style_.csv ? device : device.substr(0, 15), std::to_string(key.context), std::to_string(key.stream)});
  }

  std::string labelled(DescriptorId descriptor, std::uint32_t correlation) const {
    const bool isKernel = trace_.catalog.descriptors[descriptor].kind == EventKind::Kernel;
    return nameOf(trace_, style_, descriptor) + (isKernel && !style_.csv ? fmt::format(" [{}]", correlation) : "");
  }

  Row row(EventRef ref, std::size_t size) {
    const TrackKey& key = trace_.key(ref.track);
    const Event event = trace_.event(ref);
    Row cells{static_cast<double>(event.start - events_.front().first), static_cast<double>(event.duration)};
    std::string name = labelled(event.descriptor, event.correlation);
    if (key.kind == TrackKind::Stream) {
      addGpuCells(key, event, cells);
    } else if (const auto call = correlation_.callWith(key.process, event.correlation, event.start);
               call && !style_.csv) {
      const auto issued = correlation_.issuedBy(*call);
      const DescriptorId first = issued.size() == 1 ? trace_.event(issued[0]).descriptor : event.descriptor;
      if (trace_.catalog.descriptors[first].kind == EventKind::Kernel)
        name += fmt::format(" ({})", labelled(first, event.correlation));
    }
    cells.resize(size - 1 - (style_.csv ? 1 : 0));
    if (showsThreads() && key.thread != ThreadId::None) cells.back() = trace_.catalog.threads[key.thread].label();
    cells.emplace_back(name);
    if (style_.csv) cells.emplace_back(static_cast<double>(event.correlation));
    return cells;
  }

  const Trace& trace_;
  Correlation correlation_;
  const Style& style_;
  Parts parts_;
  std::vector<std::pair<Time, EventRef>> events_;
  bool hasCopies_ = false;
};

}  // namespace

void printTrace(const Analysis& analysis, const Style& style, Parts parts, std::ostream& out) {
  TraceTable(analysis, style, parts).print(out);
}

}  // namespace kernlane::nvprof
