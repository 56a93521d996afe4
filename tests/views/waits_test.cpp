#include <QScrollBar>

#include "tests/views/window_fixture.h"
#include "views/theme.h"

namespace kernlane::test {
namespace {

/// A real recording: main waits for relay, which waits for the process producer.
class WaitsInTheWindow : public Window {
 protected:
  WaitsInTheWindow() {
    window->resize(1366, 1000);
    open(SOURCE_FOLDER "/tests/data/waits/chain.klane");
  }

  std::string selectedThread() { return session().trace().catalog.threads[session().selectedThread()].name; }
  QImage picture() {
    settle();
    return canvas()->grab().toImage();
  }
};

TEST_F(WaitsInTheWindow, TheStateStripTellsRunningFromBlocked) {
  const QPoint wait = pointAt("pthread_cond_*wait");
  const QImage image = picture();
  const int y = wait.y() + 5;
  EXPECT_EQ(tab().timeline().scene().rowAt(y)->row->label, "State");
  EXPECT_EQ(image.pixel(wait.x(), y), colourFor(Activity::Blocked));
  int running = 0;
  for (int x = 0; x < image.width(); ++x) running += image.pixel(x, y) == kRunningColour ? 1 : 0;
  EXPECT_GT(running, 10);
}

TEST_F(WaitsInTheWindow, AWaitPointsAtItsWakerAndCanBeFollowed) {
  const QPoint wait = pointAt("pthread_cond_*wait");
  const auto accentIn = [](const QImage& image) {
    int count = 0;
    for (int i = 0; i < image.width() * image.height(); ++i)
      count += image.pixel(i % image.width(), i / image.width()) == theme().accent.rgb() ? 1 : 0;
    return count;
  };
  const int before = accentIn(picture());
  QTest::mouseClick(canvas(), Qt::LeftButton, {}, wait);
  EXPECT_GT(accentIn(picture()), before + 30);
  EXPECT_THAT(textOf("Properties"), HasSubstr("relay"));
  press("G");
  EXPECT_EQ(std::pair(selectedThread(), selectedName()), std::pair(std::string("relay"), std::string("read")));
  press("G");
  EXPECT_EQ(selectedThread(), "producer");
}

TEST_F(WaitsInTheWindow, ThePanelListsWaitsWithTheirWakers) {
  EXPECT_THAT(textOf("Waits"), HasSubstr("relay|read|pipe 1|producer|"));
}

TEST_F(Window, ThreadsThatNeverMatterFoldAway) {
  open(SOURCE_FOLDER "/tests/data/waits/queue.klane");
  EXPECT_TRUE(rowLabels().contains("decoder"));
  EXPECT_EQ(rowLabels().filter("other thread").size(), 1);
  EXPECT_FALSE(rowLabels().contains("cuda-EvtHandlr"));
}

}  // namespace
}  // namespace kernlane::test
