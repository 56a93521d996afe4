#include "model/trace/columns.h"

#include <zstd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <numeric>

#include "model/paging/page_file.h"
#include "model/trace/spare_columns.h"

namespace kernlane {
namespace {

/// An event as four small numbers: the gap before it, its duration, its descriptor, and its id's step from the last.
constexpr std::size_t kNumbers = 4;
using Numbers = std::array<std::vector<std::uint64_t>, kNumbers>;

Numbers& numbersFor(std::size_t size) {
  static thread_local Numbers numbers;
  for (std::vector<std::uint64_t>& column : numbers) column.resize(size);
  return numbers;
}

/// With the width known, the loop is vectorised.
template <std::size_t kWidth>
void widen(const std::uint8_t* __restrict planes, std::size_t size, std::uint64_t* __restrict values) {
  for (std::size_t i = 0; i < size; ++i) {
    std::conditional_t<kWidth <= 4, std::uint32_t, std::uint64_t> value = 0;
    for (std::size_t byte = kWidth; byte-- > 0;) value = value << 8 | planes[byte * size + i];
    values[i] = value;
  }
}

constexpr std::array kWideners{widen<0>, widen<1>, widen<2>, widen<3>, widen<4>,
                               widen<5>, widen<6>, widen<7>, widen<8>};

}  // namespace

template <class EventAt>
void Columns::fill(std::size_t size, EventAt eventAt) {
  starts_.resize(size);
  durations_.resize(size);
  descriptors_.resize(size);
  correlations_.resize(size);
  longDurations_.clear();
  blockStarts_.clear();
  blocks_.clear();
  blockStarts_.reserve((size + kBlock - 1) / kBlock);
  blocks_.reserve(blockStarts_.capacity());
  Duration busy = 0;
  for (std::size_t first = 0; first < size; first += kBlock) {
    Block block{busy, 0, static_cast<std::uint32_t>(first)};
    Duration longest = -1;
    for (std::size_t i = first, end = std::min(first + kBlock, size); i < end; ++i) {
      const Event event = eventAt(i);
      starts_[i] = event.start;
      descriptors_[i] = event.descriptor;
      correlations_[i] = event.correlation;
      durations_[i] = static_cast<std::uint32_t>(event.duration);
      if (event.duration >= kLong) [[unlikely]] {
        durations_[i] = kLong | static_cast<std::uint32_t>(longDurations_.size());
        longDurations_.push_back(event.duration);
      }
      block.longest = event.duration > longest ? static_cast<std::uint32_t>(i) : block.longest;
      longest = std::max(longest, event.duration);
      busy += event.duration;
    }
    block.longestDuration = durations_[block.longest];
    blockStarts_.push_back(starts_[first]);
    blocks_.push_back(block);
  }
}

Columns::Columns(std::span<const Event> events) {
  fill(events.size(), [&](std::size_t i) { return events[i]; });
}

/// The bytes of one weight lie together, since the high ones hardly vary. First come the columns' widths.
std::string Columns::pack(std::span<const Event> events) {
  auto& [gaps, durations, descriptors, steps] = numbersFor(events.size());
  Event last{events.front().start};
  for (std::size_t i = 0; i < events.size(); last = events[i++]) {
    const auto step = static_cast<std::int32_t>(events[i].correlation - last.correlation);
    gaps[i] = events[i].start - last.end();
    durations[i] = events[i].duration;
    descriptors[i] = indexOf(events[i].descriptor);
    steps[i] = static_cast<std::uint32_t>(step) << 1 ^ static_cast<std::uint32_t>(step >> 31);
  }
  std::string packed;
  std::string planes;
  for (const std::vector<std::uint64_t>* column : {&gaps, &durations, &descriptors, &steps}) {
    const int width = (static_cast<int>(std::bit_width(
                           std::reduce(column->begin(), column->end(), std::uint64_t{0}, std::bit_or()))) +
                       7) /
                      8;
    packed += static_cast<char>(width);
    for (int byte = 0; byte < width; ++byte) {
      planes.resize(planes.size() + events.size());
      std::ranges::transform(*column, planes.end() - std::ssize(events),
                             [=](std::uint64_t value) { return static_cast<char>(value >> 8 * byte); });
    }
  }
  static thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                         ZSTD_freeCCtx);
  packed.resize(kNumbers + ZSTD_compressBound(planes.size()));
  packed.resize(kNumbers + ZSTD_compressCCtx(context.get(), &packed[kNumbers], packed.size() - kNumbers, planes.data(),
                                             planes.size(), 1));
  return packed;
}

Columns::Columns(std::string_view packed, std::size_t size, Time start) : Columns(SpareColumns::take()) {
  static thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                         ZSTD_freeDCtx);
  static thread_local std::vector<std::uint8_t> planes;
  planes.resize(size * std::reduce(packed.begin(), packed.begin() + kNumbers, 0));
  if (ZSTD_decompressDCtx(context.get(), planes.data(), planes.size(), &packed[kNumbers], packed.size() - kNumbers) !=
      planes.size())
    throw paging::Damaged();
  Numbers& numbers = numbersFor(size);
  const std::uint8_t* plane = planes.data();
  for (std::size_t column = 0; column < kNumbers; ++column) {
    kWideners.at(packed[column])(plane, size, numbers[column].data());
    plane += packed[column] * size;
  }
  const auto& [gaps, durations, descriptors, steps] = numbers;
  fill(size, [&, last = Event{start}](std::size_t i) mutable {
    const auto step = static_cast<std::uint32_t>(steps[i]);
    return last = {last.end() + static_cast<Duration>(gaps[i]), static_cast<Duration>(durations[i]),
                   static_cast<DescriptorId>(descriptors[i]), last.correlation + (step >> 1 ^ -(step & 1))};
  });
}

std::size_t Columns::countBefore(Time time) const {
  const std::size_t blocksBefore = std::ranges::lower_bound(blockStarts_, time) - blockStarts_.begin();
  if (blocksBefore == 0) return 0;
  std::size_t count = (blocksBefore - 1) * kBlock;
  for (std::size_t i = count, end = std::min(i + kBlock, size()); i < end; ++i) count += starts_[i] < time ? 1 : 0;
  return count;
}

Duration Columns::busyIn(std::size_t count) const {
  Duration busy = blocks_[count / kBlock].busyBefore;
  for (std::size_t i = count - count % kBlock; i < count; ++i) busy += duration(i);
  return busy;
}

std::size_t Columns::longestIn(std::size_t first, std::size_t last) const {
  std::size_t best = first;
  Duration bestDuration = -1;
  const auto consider = [&](std::size_t i, Duration length) {
    if (length <= bestDuration) return;
    best = i;
    bestDuration = length;
  };
  for (std::size_t i = first; i < last;) {
    const Block& block = blocks_[i / kBlock];
    const std::size_t stop = std::min(last, (i / kBlock + 1) * kBlock);
    if (block.longest >= i && block.longest < stop) {
      consider(block.longest, expand(block.longestDuration));
    } else if (expand(block.longestDuration) > bestDuration) {
      for (; i < stop; ++i) consider(i, duration(i));
    }
    i = stop;
  }
  return best;
}

}  // namespace kernlane
