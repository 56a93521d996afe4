#include <fmt/format.h>

#include "model/reports/reports.h"

namespace kernlane {

Table devicesReport(const Analysis& analysis) {
  using Row = const Gpu&;
  const Trace& trace = analysis.trace();
  const auto ifKnown = [&trace](auto Device::* field) {
    return [&trace, field](Row row) {
      const auto value = trace.catalog.devices[row.device].*field;
      return value != 0 ? toValue(value) : Value();
    };
  };
  return TableOf<Gpu>(analysis.sharedTrace(), trace.gpus)
      .column("device", "Device", Unit::Text, &Gpu::label)
      .column("compute_capability", "CC", Unit::Text,
              [&trace](Row row) {
                const Device& device = trace.catalog.devices[row.device];
                return device.computeMajor != 0 ? fmt::format("{}.{}", device.computeMajor, device.computeMinor) : "";
              })
      .column("sms", "SMs", Unit::Count, ifKnown(&Device::multiprocessors))
      .column("clock_hz", "Clock (Hz)", Unit::Count, ifKnown(&Device::clockHertz))
      .column("memory_bytes", "Memory", Unit::Bytes, ifKnown(&Device::memoryBytes))
      .column("memory_bytes_per_s", "Memory/s", Unit::Bytes, ifKnown(&Device::memoryBytesPerSecond))
      .column("l2_bytes", "L2", Unit::Bytes, ifKnown(&Device::l2Bytes))
      .column("copy_engines", "Copy engines", Unit::Count, ifKnown(&Device::copyEngines))
      .column("warps_per_sm", "Warps/SM", Unit::Count, ifKnown(&Device::warpsPerSm))
      .column("blocks_per_sm", "Blocks/SM", Unit::Count, ifKnown(&Device::blocksPerSm))
      .column("registers_per_sm", "Registers/SM", Unit::Count, ifKnown(&Device::registersPerSm))
      .column("shared_bytes_per_sm", "Shared/SM", Unit::Bytes, ifKnown(&Device::sharedPerSm));
}

}  // namespace kernlane
