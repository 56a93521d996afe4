#include <random>

#include "model/records/call_roles.h"
#include "model/records/demangle.h"
#include "model/records/error.h"
#include "model/records/names.h"
#include "model/records/units.h"
#include "model/reports/event_list.h"
#include "model/trace/correlation.h"
#include "tests/support/files.h"
#include "tests/support/scenario.h"

namespace kernlane::test {
namespace {

/// Overlapping, empty and very long events, added in no order.
TracePtr randomTrace(unsigned seed, std::vector<Event>& events) {
  std::mt19937_64 random(seed);
  TraceBuilder builder;
  builder.beginSource("random", "test");
  CatalogBuilder& catalog = builder.catalog();
  const TrackId track = catalog.threadTrack(TrackKind::Calls, catalog.thread(catalog.processes.add({}), 1));
  for (int i = 0; i < 20'000; ++i) {
    const auto duration = static_cast<Duration>(i % 7 == 0 ? 0 : i == 5 ? 5 * kSecond : random() % 2000);
    events.push_back({Scenario::kStart + static_cast<Time>(random() % 20'000'000), duration,
                      catalog.describe({.name = catalog.intern(std::to_string(random() % 300))})});
    builder.add(track, events.back());
  }
  return builder.snapshot();
}

class RandomLanes : public testing::TestWithParam<unsigned> {
 protected:
  std::vector<Event> events;
  TracePtr trace = randomTrace(GetParam(), events);
};

TEST_P(RandomLanes, TheIndexAgreesWithAPlainScan) {
  ASSERT_EQ(trace->eventCount(), std::ssize(events));
  std::mt19937_64 random(GetParam());
  for (const Lane& lane : trace->tracks.front().lanes) {
    for (int query = 0; query < 40; ++query) {
      const Time begin = Scenario::kStart + static_cast<Time>(random() % 21'000'000);
      const TimeRange range{begin, begin + 1 + static_cast<Duration>(random() % (std::uint64_t{1} << query % 25))};
      std::size_t count = 0;
      Duration busy = 0;
      Duration longest = 0;
      for (std::size_t i = 0; i < lane.size(); ++i) {
        if (!range.shows(lane[i].span())) continue;
        ++count;
        busy += lane[i].span().clippedTo(range).length();
        longest = std::max(longest, lane[i].duration);
      }
      ASSERT_EQ(lane.within(range).size(), count);
      ASSERT_EQ(lane.busyTime(range), busy);
      ASSERT_EQ(count == 0 ? 0 : lane[lane.longestIn(lane.within(range))].duration, longest);
    }
  }
}

TEST(Lanes, TensOfThousandsOfOverlappingEventsEachTakeTheFirstThatIsFree) {
  std::vector<Event> events(60'000);
  for (Time start = 0; start < std::ssize(events); ++start) events[start] = {start, start * 7919 % 12'007};
  std::vector<std::vector<Time>> expected;
  std::vector<Time> freeFrom;
  for (const Event& event : events) {
    const std::size_t lane =
        std::ranges::find_if(freeFrom, [&](Time end) { return end <= event.start; }) - freeFrom.begin();
    freeFrom.resize(std::max(freeFrom.size(), lane + 1));
    expected.resize(freeFrom.size());
    freeFrom[lane] = event.end();
    expected[lane].push_back(event.start);
  }
  ASSERT_GT(expected.size(), 5000U);

  // A recorder writes them as they end.
  std::ranges::stable_sort(events, {}, &Event::end);
  TrackBuilder builder;
  for (const Event& event : events) builder.add(event);
  std::vector<std::vector<Time>> starts;
  for (const Lane& lane : builder.snapshot()) {
    starts.emplace_back();
    lane.forEach(lane.whole(), [&](std::size_t, const Event& event) { starts.back().push_back(event.start); });
  }
  EXPECT_EQ(starts, expected);
}

TEST_P(RandomLanes, MergedLanesAreInOrderOfTime) {
  std::ranges::sort(events, {}, &Event::start);
  const MergedLanes merged(*trace, {TrackId()});
  for (const std::size_t position : {0, 1, 4095, 4096, 12345, 19999}) {
    const EventRef found = merged.slice(position, 1).at(0);
    EXPECT_EQ(trace->event(found).start, events[position].start);
    EXPECT_EQ(merged.positionOf(found), position);
  }
}

TEST_P(RandomLanes, SearchStepsThroughEveryMatch) {
  DescriptorSet wanted(trace->nameIds.size());
  wanted[DescriptorId{3}] = 1;
  const auto expected = std::ranges::count(events, DescriptorId{3}, &Event::descriptor);
  EXPECT_EQ(countMatches(*trace, EventSet(wanted)), expected);
  for (const bool forward : {true, false}) {
    int steps = 0;
    std::pair<Time, EventRef> at{forward ? -kTimeLimit : kTimeLimit, {}};
    for (; const auto next = nextMatch(*trace, {TrackId()}, EventSet(wanted), at, forward); ++steps)
      at = {trace->event(*next).start, *next};
    EXPECT_EQ(steps, expected);
  }
}

TEST_P(RandomLanes, TheEventListSortsByDuration) {
  const Table page = EventList(Analysis(trace), {EventList::Order::Duration, true}).page(0);
  EXPECT_EQ(page.rows, events.size());
  EXPECT_EQ(trace->event(*page.evidence(0)).duration, 5 * kSecond);
  EXPECT_EQ(trace->event(*page.evidence(page.rows - 1)).duration, 0);
}

INSTANTIATE_TEST_SUITE_P(Seeded, RandomLanes, testing::Values(1, 2, 3));

TEST(Lanes, OverlappingKernelsAreBothKeptAndEmptyOnesAddNoLane) {
  Scenario scenario;
  scenario.thread("main").launchGraph({{0, 10 * us}, {0, 0}, {5 * us, 10 * us}});
  const TracePtr trace = scenario.trace();
  const TrackId stream = trace->tracksOf(TrackKind::Stream).at(0);
  EXPECT_EQ(trace->tracks[stream].lanes.size(), 2);
  EXPECT_EQ(Correlation(*trace).linkedTo(*Correlation(*trace).issuerOf({stream})).size(), 3);
}

TEST(Snapshots, ShareWhatHasNotChangedAndNeverChangeThemselves) {
  TraceBuilder builder;
  builder.beginSource("growing", "test");
  CatalogBuilder& catalog = builder.catalog();
  const ProcessId process = catalog.processes.add({});
  const TrackId track = catalog.threadTrack(TrackKind::CpuTime, catalog.thread(process, 1));
  const auto with = [&](std::initializer_list<Time> times) {
    for (const Time time : times) builder.add(track, Sample{time, 1});
    return builder.snapshot();
  };
  const auto timesIn = [&](const TracePtr& trace) {
    std::vector<Time> times;
    std::ranges::transform(trace->tracks[track].samples, std::back_inserter(times), &Sample::time);
    return times;
  };
  const TracePtr first = with({10, 30, 20, 40, 50});
  const TracePtr longer = with({70, 60});
  const TracePtr withALateOne = with({15});
  builder.shiftProcess(process, [](Time) { return 1; });
  const TracePtr shifted = with({100});

  EXPECT_EQ(first->tracks[track].samples.begin(), longer->tracks[track].samples.begin());
  EXPECT_EQ(timesIn(first), (std::vector<Time>{10, 20, 30, 40, 50}));
  EXPECT_EQ(timesIn(longer), (std::vector<Time>{10, 20, 30, 40, 50, 60, 70}));
  EXPECT_EQ(timesIn(withALateOne), (std::vector<Time>{10, 15, 20, 30, 40, 50, 60, 70}));
  EXPECT_EQ(timesIn(shifted), (std::vector<Time>{11, 16, 21, 31, 41, 51, 61, 71, 100}));
}

TEST(Snapshots, ShareTheirNamesAndKeepThemAsTheCatalogGrows) {
  TraceBuilder builder;
  builder.beginSource("growing", "test");
  CatalogBuilder& catalog = builder.catalog();
  const auto withKernels = [&](int count) {
    for (int i = 0; i < count; ++i)
      catalog.describe({.kind = EventKind::Kernel, .name = catalog.intern(fmt::format("a kernel with number {}", i))});
    return builder.snapshot();
  };
  const TracePtr first = withKernels(5);
  const TracePtr second = withKernels(6);
  const TracePtr outgrown = withKernels(100);

  EXPECT_EQ(first->catalog.strings.begin(), second->catalog.strings.begin());
  EXPECT_EQ(first->catalog.descriptors.begin(), second->catalog.descriptors.begin());
  EXPECT_EQ(first->names.begin(), second->names.begin());
  EXPECT_EQ(first->names.size(), 5);
  EXPECT_EQ(second->catalog.strings.back(), "a kernel with number 5");
  EXPECT_EQ(outgrown->names[NameId{5}].full, "a kernel with number 5");

  Catalog changed = first->catalog;
  changed.strings.add("another");
  EXPECT_EQ(second->catalog.strings.back(), "a kernel with number 5");
}

TEST(Symbols, OfRustAreDemangledInBothItsSchemes) {
  EXPECT_EQ(demangle("_RNvNtCs1234_7mycrate6solver4step"), "mycrate::solver::step");
  EXPECT_EQ(demangle("_ZN7mycrate6solver4step17h0123456789abcdefE"), "mycrate::solver::step");
  EXPECT_EQ(demangle("_Rubbish"), "_Rubbish");
}

TEST(Symbols, OfGoKeepTheirPackageAndReceiver) {
  EXPECT_EQ(shortenFunctionName("main.(*Solver).Step"), "main.(*Solver).Step");
}

TEST(Roles, NewerCallsHaveThem) {
  using enum Role;
  const std::pair<const char*, Role> calls[] = {
      {"cuMemcpy3DWithAttributesAsync", AsyncCopy}, {"cudaExecutionCtxSynchronize", DeviceWait},
      {"cuGraphLaunchWithArguments", Launch},       {"cuGreenCtxRecordEvent", EventRecord},
      {"cuCtxWaitEvent", StreamWaitEvent},          {"cuStreamWaitValue32", StreamWaitOutside},
      {"cudaMemPrefetchAsync", Prefetch},           {"cuLaunchHostFunc", HostFunction}};
  for (const auto& [call, role] : calls) EXPECT_EQ(roleOf(call), role) << call;
}

TEST(Units, AreReadAndWrittenExactly) {
  std::int64_t time = 0;
  ASSERT_TRUE(parseScaled("1712195495520833.313", 3, time));
  EXPECT_EQ(time, 1712195495520833313);
  EXPECT_EQ(parseDuration("1.5s"), 1500 * ms);
  EXPECT_EQ(parseDuration("1.5h"), 5400 * kSecond);
  EXPECT_EQ(parseDuration("5m"), parseDuration("5min"));
  EXPECT_EQ(parseDuration("5m"), 300 * kSecond);
  EXPECT_THROW(parseDuration("15"), Error);
  EXPECT_THROW(parseDuration("9000000000h"), Error);
  EXPECT_EQ(formatDuration(999'600'000), "1.00 s");
  EXPECT_EQ(formatTime(3600 * kSecond + 7, 1), "1:00:00.000000007");
}

TEST(Names, AreShortenedToWhatTellsThemApart) {
  EXPECT_EQ(shortenFunctionName("void ns::saxpy<256>(float*, int)"), "saxpy<256>");
  EXPECT_EQ(shortenFunctionName("void at::native::vectorized_elementwise_kernel<4, at::native::(anonymous "
                                "namespace)::launch_clamp_scalar(at::TensorIteratorBase&, "
                                "c10::Scalar)::{lambda()#1}::operator()() const::{lambda(float)#1}, std::array<char*, "
                                "2ul> >(int, std::array<char*, 2ul>)"),
            "vectorized_elementwise_kernel<4, launch_clamp_scalar, array<char*, 2ul>>");
  EXPECT_EQ(shortenFunctionName("void ns::Blur<int>::operator()(int) const"), "Blur<int>::operator()");
  EXPECT_EQ(shortenFunctionName("operator()"), "operator()");
  EXPECT_EQ(printable("a\x1b[2J\xff"), "a\\x1b[2J\xef\xbf\xbd");
}

}  // namespace
}  // namespace kernlane::test
