#include "model/import/chrome/counters.h"

#include "model/records/frameworks.h"

namespace kernlane {

void ChromeCounters::read(const JsonRecord& record, Time time, ChromeRows& rows, Unread& unread) {
  // Only our own export says that a counter is a GPU's.
  const std::optional<std::int64_t> device = record.number("device");
  const ProcessId process = rows.process(record.text(device ? "process" : "pid"));
  const std::string name(record.text("name"));
  record.forEachNested([&](std::string_view series, std::string_view text) {
    std::int64_t value = 0;
    if (!parseScaled(text, 3, value)) return unread.add("counters' readings that are not numbers");
    thousandths_[{process, device, series == "value" ? name : name + ": " + std::string(series)}].push_back(
        {time, value});
  });
}

void ChromeCounters::writeTo(TraceBuilder& builder) const {
  CatalogBuilder& catalog = builder.catalog();
  for (const auto& [key, samples] : thousandths_) {
    const bool isWhole = std::ranges::all_of(samples, [](Sample sample) { return sample.value % 1000 == 0; });
    const bool holdsTensors = key.device && (key.name == kTensorsRow || key.name == kReservedRow);
    const TrackId track = catalog.track(
        {.kind = holdsTensors ? TrackKind::TensorBytes : TrackKind::Counter,
         .process = key.process,
         .device = key.device ? catalog.device(key.process, static_cast<std::uint32_t>(*key.device)) : DeviceId::None,
         .name = catalog.intern(isWhole ? key.name : key.name + " (thousandths)")});
    for (const Sample sample : samples) builder.add(track, Sample{sample.time, sample.value / (isWhole ? 1000 : 1)});
  }
}

}  // namespace kernlane
