#include <QAbstractItemView>
#include <QApplication>
#include <QHeaderView>

#include "tests/bench/synthetic_trace.h"
#include "tests/support/small_memory.h"
#include "tests/views/window_fixture.h"
#include "views/panels/query_editor.h"
#include "views/timeline/readings.h"

namespace kernlane::test {
namespace {

TEST_F(Window, ThePictureIsTheSamePagedAsInMemory) {
  const auto pictures = [&](const char* name) {
    writeSyntheticTrace(scratch / name, 1'200'000);
    open(scratch / name);
    std::vector<QImage> images;
    const TimeRange whole = session().trace().span;
    for (int zoom = 0; zoom < 16; zoom += 3) {
      session().show({whole.end - (whole.length() >> zoom), whole.end});
      settle();
      images.push_back(canvas()->grab().toImage());
    }
    press("Ctrl+W");
    return images;
  };
  const std::vector<QImage> expected = pictures("whole.klane");
  const SmallMemory small;
  EXPECT_TRUE(pictures("paged.klane") == expected);
  EXPECT_TRUE(fs::exists(paging::cacheFolder()));
}

TEST_F(Window, ATraceThatIsChangedOrDeletedSaysSoAndStays) {
  fs::copy_file(kSample, scratch / "t.klane");
  open(scratch / "t.klane");
  fs::resize_file(scratch / "t.klane", 100);
  EXPECT_TRUE(waitFor([this] { return tab().banner().text().contains("t.klane has been changed"); }));
  EXPECT_THAT(textOf("Summary"), HasSubstr("cudaLaunchKernel"));
}

TEST_F(Window, TheConsoleCompletesRunsZoomsRecallsAndCancels) {
  open();
  QWidget* panel = tab().showPanel("Query");
  auto* editor = panel->findChild<QueryEditor*>();
  press("Ctrl+Alt+Y");
  EXPECT_EQ(window->focusWidget(), editor);
  QTest::keyClicks(editor, "SELECT start_ns, durat");
  ASSERT_NE(QApplication::activePopupWidget(), nullptr);
  QTest::keyClick(QApplication::activePopupWidget(), Qt::Key_Return);
  editor->insertPlainText(" FROM events WHERE kind = 'kernel' LIMIT 3");
  const QString first = editor->toPlainText();
  EXPECT_TRUE(first.contains("duration_ns FROM"));
  QTest::keyClick(editor, Qt::Key_Return, Qt::ControlModifier);
  TableView& rows = tableOf("Query");
  ASSERT_EQ(rows.rows().rowCount(), 3);
  QTest::mouseClick(rows.viewport(), Qt::LeftButton, {}, rows.visualRect(rows.model()->index(1, 0)).center());
  const TimeRange kernel = rows.rows().table().stretch(1);
  EXPECT_TRUE(session().viewport().contains(kernel.begin));
  EXPECT_LT(session().viewport().length(), 4 * kernel.length() + 100);

  editor->setPlainText("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n");
  QTest::mouseClick(button("Run", panel), Qt::LeftButton);
  QTest::mouseClick(button("Cancel", panel), Qt::LeftButton);
  EXPECT_THAT(textOf("Query"), HasSubstr("Cancelled."));
  QTest::keyClick(editor, Qt::Key_Up, Qt::ControlModifier);
  EXPECT_EQ(editor->toPlainText(), first);
}

TEST(Readings, APeakAmongManyIsNeverMissed) {
  std::vector<Sample> samples(10'000);
  for (Time time = 0; Sample& sample : samples) sample = {time++, 1};
  samples[4321].value = 9;
  const Readings readings(TrackKind::Counter, SharedList(std::move(samples)));
  EXPECT_EQ(readings.highestIn({7, 9999}), 9);
  EXPECT_EQ(readings.highestIn({7, 4321}), 1);
  EXPECT_EQ(readings.highestIn({4322, 20'000}), 1);
  EXPECT_EQ(readings.highestIn({-5, 0}), kNoReading);
}

TEST_F(Window, ABookmarkOutlivesOpeningAgain) {
  fs::copy_file(kSample, scratch / "t.klane");
  open(scratch / "t.klane");
  session().changeState([&](ViewState& state) { state.bookmarks.push_back({"here", session().trace().span.begin}); });
  scratch.write("t.klane", readFile(kSample));
  ASSERT_TRUE(waitFor([this] { return tab().banner().text().contains("has been changed"); }));
  QTest::mouseClick(button("Open Again"), Qt::LeftButton);
  settle();
  EXPECT_EQ(session().state().bookmarks.size(), 1);
}

TEST_F(Window, SelectingARangeLeavesTheRowsInTheirPlaces) {
  open(SOURCE_FOLDER "/tests/data/waits/queue.klane");
  const QStringList before = rowLabels();
  ASSERT_GT(before.size(), 3);
  session().setRange({session().trace().span.begin, session().trace().span.begin + kMillisecond});
  settle();
  EXPECT_EQ(rowLabels(), before);
}

TEST_F(Window, ATablesTotalComesBeforeItsOtherFigures) {
  open();
  const TableView& table = tableOf("Kernels");
  int shownBefore = 0;
  for (const QHeaderView& header = *table.horizontalHeader();
       table.model()->headerData(header.logicalIndex(shownBefore), Qt::Horizontal) != "Total" && shownBefore < 9;)
    ++shownBefore;
  EXPECT_LE(shownBefore, 2);
}

}  // namespace
}  // namespace kernlane::test
