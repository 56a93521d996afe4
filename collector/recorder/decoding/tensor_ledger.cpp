#include "collector/recorder/decoding/tensor_ledger.h"

#include <fmt/format.h>

#include "model/records/frameworks.h"
#include "model/records/units.h"

namespace kernlane::recorder {

void TensorLedger::Readings::add(Sample reading, TensorLedger& ledger, std::string_view row) {
  if (reading.time >= since_ + kMillisecond) flush(ledger, row);
  if (reading.value == last_.value) return;
  if (!highest_) since_ = reading.time;
  if (!highest_ || reading.value > highest_->value) highest_ = reading;
  last_ = reading;
}

void TensorLedger::Readings::flush(TensorLedger& ledger, std::string_view row) {
  if (!highest_) return;
  const TrackId track = ledger.recording_.catalog.deviceTrack(TrackKind::TensorBytes, ledger.device_, row);
  ledger.recording_.writer.add(track, *highest_);
  if (last_ != *highest_) ledger.recording_.writer.add(track, last_);
  highest_.reset();
}

void TensorLedger::add(const wire::TensorChange& change, ThreadId thread, Time time) {
  constexpr std::int64_t kLargest = std::int64_t{1} << 44;  // far past any device, and safe to add up
  const auto isSane = [](std::int64_t bytes, std::int64_t least) { return bytes >= least && bytes <= kLargest; };
  if (!isSane(change.bytes, -kLargest) || !isSane(change.allocated, 0) || !isSane(change.reserved, 0)) return;
  const Maker maker(thread, change.site);
  if (change.address == 0) {
    refusal_ = {time, change, live_};
    refused_ = maker;
    return;
  }
  if (change.bytes < 0 || change.allocated <= peak_.change.allocated || change.isCaptured == 0) settlePeak();
  if (const auto freed = byAddress_.extract(change.address)) freed.mapped().first->bytes -= freed.mapped().second;
  if (change.bytes > 0) {
    Made& made = live_[maker];
    made = {made.bytes + change.bytes, time};
    byAddress_[change.address] = {&made, change.bytes};
  }
  if (change.isCaptured == 0) return;
  if (change.allocated > peak_.change.allocated) {
    peak_.time = time;
    peak_.change = change;
    isAtPeak_ = true;
  }
  allocated_.add({time, change.allocated}, *this, kTensorsRow);
  reserved_.add({time, change.reserved}, *this, kReservedRow);
}

void TensorLedger::settlePeak() {
  if (!std::exchange(isAtPeak_, false)) return;
  std::erase_if(live_, [](const auto& entry) { return entry.second.bytes == 0; });
  peak_.live = live_;
}

void TensorLedger::write(const Moment& moment, std::string_view name) {
  CatalogBuilder& catalog = recording_.catalog;
  const ProcessId process = catalog.devices[device_].process;
  // What was made late in a pause was not reported, and has no line.
  ByMaker live = moment.live;
  std::int64_t unknown = moment.change.allocated;
  for (const auto& entry : live) unknown -= entry.second.bytes;
  if (unknown > 0) {
    Made& made = live[{recording_.thread(process, catalog.processes[process].pid), 0}];
    made = {made.bytes + unknown, moment.time};
  }
  for (const auto& [maker, made] : live) {
    if (made.bytes <= 0) continue;
    const DescriptorId descriptor = catalog.describe(
        {.kind = EventKind::Tensors, .name = catalog.intern(name), .bytes = static_cast<std::uint64_t>(made.bytes)});
    const Time start = std::min(made.latest, moment.time);
    recording_.add(catalog.track({TrackKind::LiveTensors, process, maker.first, device_}),
                   {start, moment.time - start, descriptor}, Site(pid_, maker.second));
  }
}

void TensorLedger::keepEntries(CatalogUse& use) {
  std::erase_if(live_, [](const auto& entry) { return entry.second.bytes == 0; });
  const auto keep = [&](const Maker& maker) {
    use.keep(maker.first);
    recording_.callSites.keep({pid_, maker.second});
  };
  for (const ByMaker* makers : {&live_, &peak_.live, &refusal_.live})
    std::ranges::for_each(*makers | std::views::keys, keep);
  if (refusal_.time != kNoTime) keep(refused_);
}

void TensorLedger::finish() {
  settlePeak();
  allocated_.flush(*this, kTensorsRow);
  reserved_.flush(*this, kReservedRow);
  write(peak_, "at the peak");
  if (refusal_.time == kNoTime) return;
  write(refusal_, "out of memory");
  write({.time = refusal_.time, .live = {{refused_, {refusal_.change.bytes, refusal_.time}}}}, "refused");
  recording_.run.warn(
      fmt::format("PyTorch ran out of memory on GPU {}: it wanted {} more, with {} in tensors and {} reserved. The "
                  "report 'tensors' has their lines.",
                  refusal_.change.device, formatBytes(refusal_.change.bytes), formatBytes(refusal_.change.allocated),
                  formatBytes(refusal_.change.reserved)));
}

}  // namespace kernlane::recorder
