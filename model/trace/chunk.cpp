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
    const Pin& pin = pins[placeOf(key)];
    return pin.key == key ? pin.content : nullptr;
  }

  /// Of what was just found or fetched.
  static const std::shared_ptr<const Content>& owner(std::uint64_t key) { return owners()[placeOf(key)]; }

  template <class Load>
  [[gnu::noinline]] static const Content* fetch(std::uint64_t key, Load load) {
    owners()[placeOf(key)] = std::static_pointer_cast<const Content>(paging::fetch(key, load));
    pins[placeOf(key)] = {key, owner(key).get()};
    return owner(key).get();
  }

 private:
  /// Odd, since chunks take their keys two at a time.
  static constexpr std::size_t kCount = 255;

  static std::size_t placeOf(std::uint64_t key) { return key % kCount; }
  static auto& owners() {
    static thread_local std::array<std::shared_ptr<const Content>, kCount> all;
    return all;
  }

  struct Pin {
    std::uint64_t key;
    const Content* content;
  };

  /// Apart from the owners, whose destructors would cost a check at each use.
  static constinit inline thread_local std::array<Pin, kCount> pins{};
};

}  // namespace

Chunk::Chunk(std::span<const Event> events, const std::shared_ptr<paging::PageFile>& file) {
  Lump& whole = summary_.whole = {{events.front().start, events.back().end()}, 0, events.front()};
  Digest digest{.tallies = tally(events)};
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
    digest.lumps.push_back(lump);
  }
  summary_.correlationsAscend = std::ranges::is_sorted(events, {}, &Event::correlation);

  if (paging::Reservation room(file ? Columns::bytesFor(events.size()) : 0); !file || room) {
    resident_ = std::make_unique<Resident>(Columns(events), std::move(digest), std::move(room));
    return;
  }
  write(events, digest, *file, summary_);
  file_ = file;
  key_ = paging::newKeys(kPages);
}

void Chunk::write(std::span<const Event> events, const Digest& digest, paging::PageFile& file, Summary& summary) {
  summary.columns = file.append(Columns::pack(events));
  summary.digest =
      file.append(std::string(paging::bytesOf<Lump>(digest.lumps)).append(paging::bytesOf<Total>(digest.tallies)));
}

Chunk::Summary Chunk::savedIn(paging::PageFile& file) const {
  Summary summary = summary_;
  if (file_.get() == &file) return summary;
  std::vector<Event> events(size());
  for (std::size_t i = 0; i < size(); ++i) events[i] = (*this)[i];
  write(events, digest(), file, summary);
  return summary;
}

const Columns& Chunk::pagedColumns() const {
  if (const Columns* pinned = Pins<Columns>::find(key_)) [[likely]]
    return *pinned;
  return *Pins<Columns>::fetch(key_, [this] {
    const std::shared_ptr<Columns> columns(new Columns(file_->read(summary_.columns), size(), whole().span.begin),
                                           [](Columns* used) {
                                             SpareColumns::give(std::move(*used));
                                             delete used;
                                           });
    return paging::Page{columns, Columns::bytesFor(size())};
  });
}

std::shared_ptr<const Columns> Chunk::heldColumns() const {
  const Columns& found = columns();
  return resident_ ? std::shared_ptr<const Columns>(std::shared_ptr<void>(), &found) : Pins<Columns>::owner(key_);
}

const Chunk::Digest& Chunk::pagedDigest() const {
  if (const Digest* pinned = Pins<Digest>::find(key_ + 1)) return *pinned;
  return *Pins<Digest>::fetch(key_ + 1, [this] {
    const std::string stored = file_->read(summary_.digest);
    const std::string_view bytes = stored;
    const std::size_t lumps = (size() + kInLump - 1) / kInLump * sizeof(Lump);
    return paging::Page{std::make_shared<Digest>(Digest{paging::itemsIn<Lump>(bytes.substr(0, lumps)),
                                                        paging::itemsIn<Total>(bytes.substr(lumps))}),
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

std::vector<Chunk::Total> Chunk::tally(std::span<const Event> events) {
  constexpr std::size_t kMaxTallies = 192;
  constexpr std::size_t kSlots = 1024;
  std::array<std::uint8_t, kSlots> positions{};  // open addressing; 0 is free
  std::vector<Total> tallies;
  for (const Event& event : events) {
    std::size_t slot = indexOf(event.descriptor) % kSlots;
    while (positions[slot] != 0 && tallies[positions[slot] - 1].descriptor != event.descriptor)
      slot = (slot + 1) % kSlots;
    if (positions[slot] == 0) {
      if (tallies.size() == kMaxTallies) return {};
      tallies.push_back({event.descriptor});
      positions[slot] = static_cast<std::uint8_t>(tallies.size());
    }
    tallies[positions[slot] - 1].tally.add(event.duration);
  }
  tallies.shrink_to_fit();
  return tallies;
}

}  // namespace kernlane
