#pragma once

#include <span>
#include <vector>

#include "model/paging/budget.h"
#include "model/paging/page_file.h"
#include "model/trace/columns.h"

namespace kernlane {

/// Positions [first, last) within a lane or a chunk.
struct IndexRange {
  std::size_t first = 0;
  std::size_t last = 0;

  std::size_t size() const { return last - first; }
  bool empty() const { return last == first; }
};

/// How often something happened and how long it took.
struct Tally {
  std::int64_t count = 0;
  Duration total = 0;
  Duration shortest = kTimeLimit;
  Duration longest = 0;

  void add(Duration duration) { add({1, duration, duration, duration}); }
  void add(const Tally& other) {
    count += other.count;
    total += other.total;
    shortest = std::min(shortest, other.shortest);
    longest = std::max(longest, other.longest);
  }
};

/// Some neighbouring events as one, for a picture in which they are too small to tell apart.
struct Lump {
  TimeRange span;
  Duration busy = 0;
  Event longest;
  std::size_t longestAt = 0;  ///< In its chunk. Of equals, the first.
};

/// A sealed run of one lane's events. If the memory budget has no room for them, only a summary stays, and the rest is
/// read back as it is needed, which may throw paging::Damaged. The spans that it gives last until the thread next uses
/// the same part of another chunk.
class Chunk {
 public:
  static constexpr std::size_t kCapacity = 4096;
  static constexpr std::size_t kInLump = 256;

  /// All that an index holds of it.
  struct Summary {
    Lump whole;
    std::uint32_t size = 0;
    std::uint32_t lowestCorrelation = UINT32_MAX;
    std::uint32_t highestCorrelation = 0;
    bool correlationsAscend = false;
    paging::PageFile::Place columns;
    paging::PageFile::Place digest;
  };

  /// `events` are sorted, do not overlap, and number from 1 to kCapacity. With no file, they stay in memory.
  explicit Chunk(std::span<const Event> events, const std::shared_ptr<paging::PageFile>& file = nullptr);
  Chunk(const Summary& summary, std::shared_ptr<paging::PageFile> file)
      : key_(paging::newKeys(kPages)), summary_(summary), file_(std::move(file)) {}
  /// Puts it in `file`, unless it is there.
  Summary savedIn(paging::PageFile& file) const;

  std::size_t size() const { return summary_.size; }
  const Lump& whole() const { return summary_.whole; }
  Time start(std::size_t i) const { return i == 0 ? whole().span.begin : columns().start(i); }
  Duration duration(std::size_t i) const { return columns().duration(i); }
  DescriptorId descriptor(std::size_t i) const { return columns().descriptor(i); }
  Event operator[](std::size_t i) const { return columns()[i]; }
  const Columns& columns() const { return resident_ ? resident_->columns : pagedColumns(); }
  /// The same, for as long as both this and the result are held.
  std::shared_ptr<const Columns> heldColumns() const;

  /// The number of events that start before `time`.
  std::size_t countBefore(Time time) const { return time > whole().span.end ? size() : columns().countBefore(time); }
  /// The summed durations of the first `count` events.
  Duration busyIn(std::size_t count) const { return count == size() ? whole().busy : columns().busyIn(count); }

  /// The lowest and highest ids other than 0. The first is the greater if there are none.
  std::pair<std::uint32_t, std::uint32_t> correlationBounds() const {
    return {summary_.lowestCorrelation, summary_.highestCorrelation};
  }
  /// No event outside these positions has an id from `low` to `high`.
  IndexRange mayHaveCorrelationsIn(std::uint32_t low, std::uint32_t high) const;

  struct Total {
    DescriptorId descriptor{};
    Tally tally;
  };
  /// Empty when so many descriptors differ that the list would be no quicker than the events.
  std::span<const Total> tallies() const { return digest().tallies; }
  /// Each of kInLump events, but for the last.
  std::span<const Lump> lumps() const { return digest().lumps; }

 private:
  struct Digest {
    std::vector<Lump> lumps;
    std::vector<Total> tallies;
  };

  struct Resident {
    Columns columns;
    Digest digest;
    paging::Reservation room;
  };
  /// Its columns, and its digest.
  static constexpr std::uint64_t kPages = 2;

  const Digest& digest() const { return resident_ ? resident_->digest : pagedDigest(); }
  const Columns& pagedColumns() const;
  const Digest& pagedDigest() const;
  static std::vector<Total> tally(std::span<const Event> events);
  static void write(std::span<const Event> events, const Digest& digest, paging::PageFile& file, Summary& summary);

  std::unique_ptr<const Resident> resident_;  ///< Null if it is paged.
  std::uint64_t key_ = 0;
  Summary summary_;
  std::shared_ptr<paging::PageFile> file_;
};

}  // namespace kernlane
