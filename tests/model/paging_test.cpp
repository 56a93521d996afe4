#include <fstream>
#include <random>

#include "model/export/export_trace.h"
#include "model/import/load_trace.h"
#include "model/query/query.h"
#include "model/reports/reports.h"
#include "model/trace/trace_builder.h"
#include "tests/bench/synthetic_job.h"
#include "tests/bench/synthetic_trace.h"
#include "tests/support/files.h"
#include "tests/support/small_memory.h"

namespace kernlane::test {
namespace {

std::vector<Event> eventsOf(const Trace& trace) {
  std::vector<Event> events;
  for (const TrackId track : trace.tracks.ids())
    trace.forEach(track, TimeRange::all(), [&](EventRef, const Event& event) { events.push_back(event); });
  return events;
}

fs::path theIndex() { return fs::directory_iterator(paging::cacheFolder())->path(); }

void spoil(const fs::path& file, std::streamoff offset, std::ios::seekdir from) {
  std::fstream(file, std::ios::in | std::ios::out | std::ios::binary).seekp(offset, from) << "spoilt";
}

/// Events of any length and in any order, some of them far apart.
TracePtr randomTrace(unsigned seed) {
  std::mt19937_64 random(seed);
  TraceBuilder builder;
  builder.beginSource("random", "klane");
  CatalogBuilder& catalog = builder.catalog();
  const TrackId track = catalog.streamTrack(catalog.device(catalog.processes.add({}), 0), 1, 7);
  Time now = -kSecond;
  for (int i = 0; i < 40'000; ++i) {
    const auto draw = [&](int bits) {
      return static_cast<Duration>(random() >> (63 - random() % (random() % 999 == 0 ? bits : 12)));
    };
    now += draw(44);
    builder.add(track,
                {now - draw(20), draw(34), catalog.describe({.kind = EventKind::Kernel, .bytes = random() % 300}),
                 static_cast<std::uint32_t>(i % 2 == 0 ? i : random())});
  }
  builder.shiftDevice({}, 17);
  return builder.snapshot();
}

TEST(Paging, RandomEventsComeBackFromDiskAsTheyWere) {
  for (unsigned seed = 1; seed <= 5; ++seed) {
    const TracePtr whole = randomTrace(seed);
    const SmallMemory small;
    const TracePtr paged = randomTrace(seed);
    ASSERT_TRUE(eventsOf(*paged) == eventsOf(*whole)) << seed;
    EXPECT_EQ(report("summary", paged), report("summary", whole));
    EXPECT_TRUE(fs::exists(paging::cacheFolder()));
  }
}

TEST(Paging, RecordsInAnyOrderComeBackSortedAndEqualOnesAsTheyCame) {
  const SmallMemory small;
  for (const std::uint32_t disorder : {1, 50, 9'000, 1'000'000}) {
    std::mt19937 random(disorder);
    const auto file = std::make_shared<paging::PageFile>();
    PagedListBuilder<SyncRecord> builder(file);
    std::vector<SyncRecord> expected;
    PagedList<SyncRecord> early;
    for (std::uint32_t i = 0; i < 40'000; ++i) {
      builder.add(expected.emplace_back(
          SyncRecord{.correlation = static_cast<std::uint32_t>(i / 3 + random() % disorder), .event = i}));
      if (i == 20'000) early = builder.snapshot();
    }
    const PagedList<SyncRecord> list = builder.snapshot();
    std::ranges::stable_sort(expected, {}, &SyncRecord::correlation);
    std::vector<SyncRecord> found;
    list.forEach([&](const SyncRecord& record) { found.push_back(record); });
    EXPECT_TRUE(found == expected) << disorder;
    EXPECT_TRUE(file->isOpen());

    // These lie on both sides of a block's end.
    const std::uint32_t id = expected[PagedList<SyncRecord>::kInBlock].correlation;
    std::int64_t count = 0;
    list.forEachIn(id, id, [&](std::size_t at, const SyncRecord& record) { count += record == expected[at] ? 1 : 0; });
    EXPECT_EQ(count, std::ranges::count(expected, id, &SyncRecord::correlation));
    count = 0;
    early.forEach([&](const SyncRecord& record) { count += record.event <= 20'000 ? 1 : 0; });
    EXPECT_EQ(count, 20'001);
  }
}

TEST(Paging, WaitsArgumentsAndSynchronisationAreTheSameFromDisk) {
  const Scratch scratch;
  writeSyntheticTrace(scratch / "t.klane", 2'000'000);
  const auto answers = [&] {
    const Analysis analysis(load(scratch / "t.klane"));
    return std::array{rowsOf(waitsReport(analysis)), rowsOf(criticalPathReport(analysis)),
                      rowsOf(query::run(analysis, "SELECT count(*), total(value), total(start_ns) FROM arguments"))};
  };
  const auto whole = answers();
  EXPECT_EQ(whole[0].at(0).at("waker"), "loader");
  const SmallMemory small;
  EXPECT_TRUE(answers() == whole);
}

TEST(Paging, EveryReportIsTheSameInMemoryPagedAndReopened) {
  const Scratch scratch;
  writeSyntheticTrace(scratch / "one.klane", 100'000);
  SyntheticJob{.ranks = 2, .eventsInEach = 20'000}.write(scratch / "job");
  for (const char* name : {"one.klane", "job"}) {
    const TracePtr whole = load(scratch / name);
    const auto reports = [&](const TracePtr& trace) {
      const Analysis all(trace);
      const Analysis part(all, {{whole->span.end - 60 * kMillisecond, whole->span.end - 30 * kMillisecond}});
      std::vector<Rows> rows;
      for (const Report& report : allReports()) {
        rows.push_back(rowsOf(report.make(part)));
        if (!std::string_view(report.name).ends_with("-trace")) rows.push_back(rowsOf(report.make(all)));
      }
      return rows;
    };
    const std::vector<Rows> expected = reports(whole);
    const SmallMemory small;
    EXPECT_TRUE(reports(load(scratch / name)) == expected);
    ASSERT_EQ(theIndex().extension(), ".index");
    bool wasRead = false;
    EXPECT_TRUE(reports(loadTrace({scratch / name}, {.progress = [&](double) { wasRead = true; }})) == expected);
    EXPECT_FALSE(wasRead);
  }
}

class Index : public testing::Test {
 protected:
  Index() { writeSyntheticTrace(file, 100'000); }

  Scratch scratch;
  fs::path file = scratch / "t.klane";
  SmallMemory small;
};

TEST_F(Index, OneThatIsStaleOrDamagedIsMadeAgainWithAMessage) {
  load(file);
  writeSyntheticTrace(file, 90'000);
  const TracePtr changed = load(file);
  EXPECT_LT(changed->eventCount(), 95'000);
  EXPECT_THAT(warningsOf(*changed), HasSubstr("has changed since its index was made"));
  EXPECT_EQ(warningsOf(*load(file)), "");
  spoil(theIndex(), -100, std::ios::end);
  EXPECT_THAT(warningsOf(*load(file)), HasSubstr("index was damaged"));
  fs::resize_file(theIndex(), 10);
  EXPECT_EQ(load(file)->eventCount(), changed->eventCount());
}

TEST_F(Index, DamageThatShowsLaterIsAnErrorAndNotWrongEvents) {
  load(file);
  spoil(theIndex(), 100, std::ios::beg);
  EXPECT_THROW(eventsOf(*load(file)), paging::Damaged);
  EXPECT_EQ(std::ssize(eventsOf(*load(file))), load(file)->eventCount());
}

TEST_F(Index, AnOpenTraceOutlivesItsFileAndTheCache) {
  const std::string before = readFile(file);
  const std::vector<Event> events = eventsOf(*load(file));
  const TracePtr trace = load(file);
  EXPECT_TRUE(readFile(file) == before);
  fs::remove(file);
  fs::remove_all(paging::cacheFolder());
  EXPECT_TRUE(eventsOf(*trace) == events);
}

TEST_F(Index, AFullDiskOrABadBudgetIsNamed) {
  const Outcome full = scratch.shell("trap '' XFSZ; ulimit -f 8; KERNLANE_MEMORY=1K kernlane report info t.klane");
  EXPECT_EQ(full.status, 1);
  EXPECT_THAT(full.errors, HasSubstr("its index cannot be written in"));
  EXPECT_THAT(scratch.shell("KERNLANE_MEMORY=much kernlane report info t.klane").errors, HasSubstr("like 512M or 2G"));
}

TEST_F(Index, WithNoCacheToWriteInATraceStillOpens) {
  const std::string expected = scratch.shell("kernlane report summary t.klane").out;
  for (const std::string variables : {"XDG_CACHE_HOME=$PWD/t.klane", "HOME= XDG_CACHE_HOME="})
    EXPECT_EQ(scratch.shell(variables + " KERNLANE_MEMORY=1K kernlane report summary t.klane").out, expected);
  EXPECT_EQ(std::distance(fs::directory_iterator(scratch.path()), {}), 1);
}

TEST(ManyFiles, FromAndToCountFromTheJobsStartHoweverManyThereAre) {
  const Scratch scratch;
  for (int rank = 0; rank < 9; ++rank) {
    scratch.write(
        fmt::format("r{}.json", rank),
        fmt::format(R"([{{"ph":"X","cat":"kernel","name":"k{0}","pid":0,"tid":7,"ts":{0}000,"dur":10}}])", rank + 1));
  }
  const auto summary = [&](const char* files) {
    return scratch.shell(fmt::format("kernlane report summary {} --from 1.5ms --to 3.5ms --format csv", files)).out;
  };
  EXPECT_THAT(summary("."), testing::AllOf(HasSubstr("k3"), HasSubstr("k4"), Not(HasSubstr("k2"))));
  EXPECT_EQ(summary("."), summary("r[0-7].json"));
}

}  // namespace
}  // namespace kernlane::test
