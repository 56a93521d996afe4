#include "model/trace/chunk.h"

#include <array>

#include "model/trace/spare_columns.h"

namespace kernlane {
namespace {

/// What a thread used last, so that going through a chunk takes no lock. Chunks that are in use together were made
/// together, and so have keys that lie close.
template <class Content>
class Pins {
 public:
  static const Content* find(std::uint64_t key) {
    const Pin& pin = pins[key % kCount];
    return pin.key == key ? pin.content : nullptr;
  }

  template <class Load>
  [[gnu::noinline]] static const Content* fetch(std::uint64_t key, std::uint64_t page, Load load) {
    static thread_local std::array<std::shared_ptr<const void>, kCount> owners;
    owners[key % kCount] = paging::fetch(page, load);
    pins[key % kCount] = {key, static_cast<const Content*>(owners[key % kCount].get())};
    return pins[key % kCount].content;
  }

 private:
  static constexpr std::size_t kCount = 256;

  struct Pin {
    std::uint64_t key;
    const Content* content;
  };

  /// Apart from the owners, whose destructors would cost a check at each use.
  static constinit inline thread_local std::array<Pin, kCount> pins{};
};

template <class Item>
std::string_view bytesOf(const std::vector<Item>& items) {
  return {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(Item)};
}

template <class Item>
std::vector<Item> itemsIn(std::string_view bytes) {
  std::vector<Item> items(bytes.size() / sizeof(Item));
  bytes.copy(reinterpret_cast<char*>(items.data()), items.size() * sizeof(Item));
  return items;
}

}  // namespace

Chunk::Chunk(std::span<const Event> events, const std::shared_ptr<paging::PageFile>& file) {
  Lump& whole = summary_.whole = {{events.front().start, events.back().end()}, 0, events.front()};
  summary_.size = static_cast<std::uint32_t>(events.size());
  for (std::size_t first = 0; first < events.size(); first += kInLump) {
    const std::size_t end = std::min(first + kInLump, events.size());
    Lump lump{{events[first].start, events[end - 1].end()}, 0, events[first], first};
    for (std::size_t i = first; i < end; ++i) {
      const Event& event = events[i];
      lump.busy += event.duration;
      if (event.duration > lump.longest.duration) std::tie(lump.longest, lump.longestAt) = std::pair(event, i);
      summary_.lowestCorrelation =
          std::min(summary_.lowestCorrelation, event.correlation != 0 ? event.correlation : UINT32_MAX);
      summary_.highestCorrelation = std::max(summary_.highestCorrelation, event.correlation);
    }
    whole.busy += lump.busy;
    if (lump.longest.duration > whole.longest.duration)
      std::tie(whole.longest, whole.longestAt) = std::tie(lump.longest, lump.longestAt);
    digest_.lumps.push_back(lump);
  }
  summary_.correlationsAscend = std::ranges::is_sorted(events, {}, &Event::correlation);
  tally(events);

  if (file) room_ = paging::Reservation(Columns::bytesFor(events.size()));
  if (!file || room_) {
    columns_ = Columns(events);
    return;
  }
  write(events, *file, summary_);
  digest_ = {};
  file_ = file;
  key_ = paging::newKey();
}

void Chunk::write(std::span<const Event> events, paging::PageFile& file, Summary& summary) const {
  summary.columns = file.append(Columns::pack(events));
  summary.digest = file.append(std::string(bytesOf(digest().lumps)).append(bytesOf(digest().tallies)));
}

Chunk::Summary Chunk::savedIn(paging::PageFile& file) const {
  Summary summary = summary_;
  if (file_.get() == &file) return summary;
  std::vector<Event> events(size());
  for (std::size_t i = 0; i < size(); ++i) events[i] = (*this)[i];
  write(events, file, summary);
  return summary;
}

const Columns& Chunk::pagedColumns() const {
  if (const Columns* pinned = Pins<Columns>::find(key_)) [[likely]]
    return *pinned;
  return *Pins<Columns>::fetch(key_, 2 * key_, [this] {
    const std::shared_ptr<Columns> columns(new Columns(file_->read(summary_.columns), size(), whole().span.begin),
                                           [](Columns* used) {
                                             SpareColumns::give(std::move(*used));
                                             delete used;
                                           });
    return paging::Page{columns, Columns::bytesFor(size())};
  });
}

const Chunk::Digest& Chunk::pagedDigest() const {
  if (const Digest* pinned = Pins<Digest>::find(key_)) return *pinned;
  return *Pins<Digest>::fetch(key_, 2 * key_ + 1, [this] {
    const std::string stored = file_->read(summary_.digest);
    const std::string_view bytes = stored;
    const std::size_t lumps = (size() + kInLump - 1) / kInLump * sizeof(Lump);
    return paging::Page{
        std::make_shared<Digest>(Digest{itemsIn<Lump>(bytes.substr(0, lumps)), itemsIn<Total>(bytes.substr(lumps))}),
        bytes.size()};
  });
}

IndexRange Chunk::mayHaveCorrelationsIn(std::uint32_t low, std::uint32_t high) const {
  if (low > summary_.highestCorrelation || high < summary_.lowestCorrelation) return {};
  if (!summary_.correlationsAscend) return {0, size()};
  const std::span<const std::uint32_t> ids = columns().correlations();
  return {static_cast<std::size_t>(std::ranges::lower_bound(ids, low) - ids.begin()),
          static_cast<std::size_t>(std::ranges::upper_bound(ids, high) - ids.begin())};
}

void Chunk::tally(std::span<const Event> events) {
  constexpr std::size_t kMaxTallies = 192;
  constexpr std::size_t kSlots = 1024;
  std::array<std::uint8_t, kSlots> positions{};  // open addressing; 0 is free
  std::vector<Total>& tallies = digest_.tallies;
  for (const Event& event : events) {
    std::size_t slot = indexOf(event.descriptor) % kSlots;
    while (positions[slot] != 0 && tallies[positions[slot] - 1].descriptor != event.descriptor)
      slot = (slot + 1) % kSlots;
    if (positions[slot] == 0) {
      if (tallies.size() == kMaxTallies) {
        tallies.clear();
        break;
      }
      tallies.push_back({event.descriptor});
      positions[slot] = static_cast<std::uint8_t>(tallies.size());
    }
    tallies[positions[slot] - 1].tally.add(event.duration);
  }
  tallies.shrink_to_fit();
}

}  // namespace kernlane
