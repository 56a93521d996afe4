#include "tests/bench/synthetic_job.h"
#include "tests/views/window_fixture.h"
#include "views/charts/heat_map.h"

namespace kernlane::test {
namespace {

TEST_F(Window, TheHeatMapShowsTheLateRankAndLeadsToItsStep) {
  SyntheticJob{.slowRank = 2}.write(scratch / "job");
  open(scratch / "job");
  EXPECT_THAT(textOf("Ranks"), HasSubstr("AllReduce"));
  auto* map = tab().showPanel("Ranks")->findChild<HeatMap*>();
  const QImage image = map->grab().toImage();
  for (std::size_t rank = 0; rank < 4; ++rank) {
    const QColor colour = image.pixelColor(map->boxOf(rank, 5).center().toPoint());
    EXPECT_EQ(colour.red() > colour.blue(), rank == 2) << rank;
  }

  QTest::mouseClick(map, Qt::LeftButton, {}, map->boxOf(0, 5).center().toPoint());
  settle();
  const Trace& trace = session().trace();
  EXPECT_LT(session().viewport().length(), trace.span.length() / 15);
  ASSERT_EQ(session().arrows().size(), 3);
  for (const auto& [wait, arrival] : session().arrows())
    EXPECT_EQ(trace.catalog.processes[trace.key(arrival.track).process].rank, 2);
}

}  // namespace
}  // namespace kernlane::test
