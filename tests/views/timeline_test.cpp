#include <QApplication>
#include <QScrollBar>
#include <QToolTip>

#include "tests/bench/synthetic_trace.h"
#include "tests/support/scenario.h"
#include "tests/views/window_fixture.h"
#include "views/theme.h"
#include "views/timeline/overview_strip.h"

namespace kernlane::test {
namespace {

class TimelineTest : public Window {
 protected:
  TimelineTest() { open(); }

  TimeAxis axis() { return tab().timeline().scene().axis(); }
  Duration length() { return session().viewport().length(); }

  void turnWheel(QPoint at, QPoint turn) {
    QWheelEvent event(at, at, {}, turn, {}, {}, Qt::NoScrollPhase, false);
    QApplication::sendEvent(canvas(), &event);
  }

  QColor colourAt(QPoint point) {
    settle();
    return canvas()->grab().toImage().pixelColor(point + QPoint(0, 5));
  }
};

TEST_F(TimelineTest, OpensOnTheWorkWithThreadsAndDeviceRows) {
  EXPECT_GT(session().viewport().begin, session().trace().span.begin + 200 * ms);
  press("]");
  for (const char* row : {"loader", "CUDA calls", "NVTX", "Utilisation", "Compute", "Memcpy HtoD", "Why idle",
                          "NVTX on the GPU", "Memory in use", "Kernels by name", "Streams"}) {
    EXPECT_TRUE(rowLabels().contains(row)) << row;
  }
}

TEST_F(TimelineTest, WheelAndPinchZoomAtThePointerDownToNanoseconds) {
  const QPoint pointer(700, 200);
  const Time under = axis().time(pointer.x());
  const Duration before = length();
  QNativeGestureEvent pinch(Qt::ZoomNativeGesture, QPointingDevice::primaryPointingDevice(), 2, pointer, pointer,
                            pointer, 1, {});
  QApplication::sendEvent(canvas(), &pinch);
  EXPECT_NEAR(length(), before / 2.0, 2);
  for (int notch = 0; notch < 80; ++notch) turnWheel(pointer, {0, 120});
  EXPECT_EQ(length(), 50);
  EXPECT_NEAR(axis().time(pointer.x()) - under, 0, 40);
}

TEST_F(TimelineTest, DraggingPansAndWithCtrlZooms) {
  const TimeRange wanted{axis().time(500), axis().time(600)};
  drag({500, 200}, {600, 200}, Qt::ControlModifier);
  EXPECT_NEAR(length(), wanted.length(), wanted.length() / 10.0);
  const Time held = axis().time(500);
  drag({500, 200}, {800, 200});
  EXPECT_NEAR(axis().time(800) - held, 0, 2);
}

TEST_F(TimelineTest, KeysZoomPanFitAndRetrace) {
  const TimeRange first = session().viewport();
  press("W");
  press("W");
  const TimeRange zoomed = session().viewport();
  EXPECT_LT(zoomed.length(), first.length());
  press("D");
  EXPECT_GT(session().viewport().begin, zoomed.begin);
  press("A");
  EXPECT_EQ(session().viewport(), zoomed);
  press("S");
  EXPECT_GT(length(), zoomed.length());
  const TimeRange last = session().viewport();
  press("Shift+F");
  EXPECT_GE(length(), session().trace().span.length());
  press("Alt+Left");
  EXPECT_EQ(session().viewport(), last);
  press("Alt+Right");
  EXPECT_GE(length(), session().trace().span.length());
}

TEST_F(TimelineTest, TheOverviewMovesTheView) {
  press("W");
  press("W");
  const Time before = session().viewport().begin;
  const QList<QWidget*> widgets = tab().findChildren<QWidget*>();
  QWidget* strip = *std::ranges::find(widgets, "Overview", &QWidget::accessibleName);
  QTest::mouseClick(strip, Qt::LeftButton, {}, {20, 10});
  EXPECT_LT(session().viewport().begin, before);
}

TEST_F(TimelineTest, AClickSelectsAndKeysStepFitAndJump) {
  QTest::mouseClick(canvas(), Qt::LeftButton, {}, pointAt("shared_hog"));
  ASSERT_EQ(selectedName(), "shared_hog");
  const EventRef kernel = *session().selection();
  press("F");
  EXPECT_LT(length(), session().trace().event(kernel).duration * 1.1);
  press(".");
  EXPECT_GT(session().trace().event(*session().selection()).start, session().trace().event(kernel).start);
  press("Left");
  EXPECT_EQ(session().selection(), kernel);
  press("G");
  EXPECT_EQ(selectedName(), "cudaLaunchKernel");
  press("G");
  EXPECT_EQ(session().selection(), kernel);
  press("Esc");
  EXPECT_EQ(selectedName(), "");
}

TEST_F(TimelineTest, HoverDescribesAnEvent) {
  const QPoint point = pointAt("shared_hog");
  QHelpEvent help(QEvent::ToolTip, point, point);
  QApplication::sendEvent(canvas(), &help);
  EXPECT_THAT(QToolTip::text().toStdString(), HasSubstr("cudaLaunchKernel on solver"));
}

TEST_F(TimelineTest, SearchCountsStepsAndDimsTheRest) {
  const QPoint other = pointAt("prepare");
  const QColor bright = colourAt(other);
  for (const char* pattern : {"SAXPY<256", "sa?p*256", "/^void sax.*6>/"}) {
    press("Ctrl+F");
    auto* field = window->findChild<QLineEdit*>("search");
    field->clear();
    QTest::keyClicks(field, pattern);
    settle();
    EXPECT_EQ(field->parentWidget()->findChild<QLabel*>()->text(), "40 matches") << pattern;
  }
  EXPECT_NE(colourAt(other), bright);
  press("Return");
  const EventRef first = session().selection().value();
  press("F3");
  EXPECT_EQ(session().selection()->index, first.index + 1);
  press("Shift+F3");
  EXPECT_EQ(session().selection(), first);
}

TEST_F(TimelineTest, FoldedRowsOpenToShowWhatIsFound) {
  for (const char* file : {"kernels/five", "origins/loader", "origins/operators", "origins/checkpoint"}) {
    open(fs::path(SOURCE_FOLDER "/tests/data") / (file + std::string(".klane")));
    const Trace& trace = session().trace();
    const std::vector<ThreadId> active = trace.activeThreads();
    for (const TrackId track : trace.tracks.ids()) {
      // Of tensors only the sum is drawn, and a thread that was never seen to do anything has no row.
      const TrackKey& key = trace.key(track);
      if (key.kind == TrackKind::LiveTensors ||
          (key.kind == TrackKind::Scheduling && std::ranges::count(active, key.thread) == 0))
        continue;
      for (std::uint32_t lane = 0; lane < trace.tracks[track].lanes.size(); ++lane) {
        session().reveal({track, lane, 0});
        const Scene scene = tab().timeline().scene();
        EXPECT_TRUE(std::ranges::any_of(scene.appearancesOf({track, lane, 0}),
                                        [&](const Scene::Appearance& place) { return scene.isOnScreen(*place.row); }))
            << file << ": " << trace.trackLabel(track) << ", lane " << lane;
      }
    }
  }
}

TEST_F(TimelineTest, TheThinStripesOfADeepRowKeepTheirUnderscores) {
  std::string ranges;
  for (int depth = 0; depth < 12; ++depth) {
    ranges += fmt::format(R"({}{{"ph":"X","name":"________","pid":1,"tid":1,"ts":{},"dur":{}}})",
                          depth == 0 ? '[' : ',', 10 + depth, 1000 - 2 * depth);
  }
  open(scratch.write("deep.json", ranges + ']'));
  const EventRef outermost{session().trace().tracksOf(TrackKind::Ranges).front(), 0, 0};
  const QRect box = tab().timeline().scene().appearancesOf(outermost).back().box.toRect();
  ASSERT_LT(box.height(), canvas()->fontMetrics().height());
  const QImage picture = canvas()->grab(box).toImage();
  int darkest = 255;
  for (int y = 0; y < picture.height(); ++y) darkest = std::min(darkest, qGray(picture.pixel(20, y)));
  EXPECT_LT(darkest, qGray(picture.pixel(picture.width() / 2, picture.height() / 2)) / 2);
}

TEST_F(TimelineTest, ARangeLimitsEveryPanel) {
  drag({700, 200}, {900, 200}, Qt::ShiftModifier);
  EXPECT_EQ(session().scope().range, (TimeRange{axis().time(700), axis().time(900)}));
  for (const char* panel : {"Summary", "Kernels", "Events"})
    EXPECT_THAT(textOf(panel), testing::AllOf(HasSubstr("saxpy"), Not(HasSubstr("shared_hog")))) << panel;
  EXPECT_THAT(textOf("Threads"), Not(HasSubstr("solver")));
  EXPECT_THAT(textOf("Findings"), Not(HasSubstr("churner")));
  press("Esc");
  EXPECT_THAT(textOf("Summary"), HasSubstr("shared_hog"));
}

TEST_F(TimelineTest, ARulerSnapsToEdges) {
  QTest::mouseClick(canvas(), Qt::LeftButton, {}, pointAt("prepare"));
  const TimeRange span = session().trace().event(*session().selection()).span();
  const int y =
      static_cast<int>(tab().timeline().scene().appearancesOf(*session().selection()).front().box.center().y());
  press("4");
  drag({static_cast<int>(axis().x(span.begin)) + 4, y}, {static_cast<int>(axis().x(span.end)) - 3, y});
  EXPECT_THAT(session().state().rulers, testing::ElementsAre(span));
  press("Shift+M");
  EXPECT_TRUE(session().state().rulers.empty());
}

TEST_F(TimelineTest, FocusKeepsOneThreadAndItsGpuWorkBright) {
  const QPoint solversKernel = pointAt("shared_hog");
  const QColor bright = colourAt(solversKernel);
  QTest::mouseClick(canvas(), Qt::LeftButton, {}, solversKernel);
  press("T");
  EXPECT_EQ(colourAt(solversKernel), bright);
  EXPECT_THAT(textOf("Summary"), testing::AllOf(HasSubstr("shared_hog"), Not(HasSubstr("saxpy"))));
  QTest::mouseClick(canvas(), Qt::RightButton, {}, labelOf("loader"));
  press("T");
  EXPECT_NE(colourAt(solversKernel), bright);
}

TEST_F(TimelineTest, ColoursFollowTheChoiceAndTheTheme) {
  const QPoint kernel = pointAt("shared_hog");
  EXPECT_EQ(colourAt(kernel).rgb(), colourFor("shared_hog"));
  QTest::mouseClick(canvas(), Qt::LeftButton, {}, kernel);
  for (const auto& [keys, number] :
       {std::pair("Ctrl+2", std::size_t{session().trace().key(session().selection()->track).stream}),
        {"Ctrl+3", indexOf(session().selectedThread())},
        {"Ctrl+4", 0}}) {
    press(keys);
    EXPECT_EQ(colourAt(kernel).rgb(), colourFor(number)) << keys;
  }
  press("Ctrl+Shift+D");
  EXPECT_LT(colourAt({2, 2}).lightness(), 60);
  press("Ctrl+Shift+L");
  EXPECT_GT(colourAt({2, 2}).lightness(), 200);
}

TEST_F(TimelineTest, TheCriticalPathIsHighlighted) {
  const auto marked = [&] {
    settle();
    const QImage picture = canvas()->grab().toImage();
    return std::count(reinterpret_cast<const QRgb*>(picture.bits()),
                      reinterpret_cast<const QRgb*>(picture.bits() + picture.sizeInBytes()), theme().path.rgb());
  };
  EXPECT_EQ(marked(), 0);
  press("C");
  EXPECT_GT(marked(), 1000);
  press("Ctrl+W");
  open();
  EXPECT_FALSE(window->findChild<QAction*>("Highlight the Critical Path")->isChecked());
}

TEST_F(TimelineTest, RowsCloseHidePinMoveAndFilter) {
  const QPoint work = pointAt("cudaDeviceSynchronize");
  const QStringList before = rowLabels();
  QTest::mouseClick(canvas(), Qt::LeftButton, {}, labelOf("solver"));
  EXPECT_EQ(rowLabels().size(), before.size() - 2);
  EXPECT_NE(colourAt({work.x(), labelOf("solver").y()}), theme().base) << "a closed group still shows its activity";
  press("P");
  EXPECT_EQ(rowLabels().front(), "solver");
  press("P");
  press("Alt+Up");
  EXPECT_LT(rowLabels().indexOf("solver"), rowLabels().indexOf("loader"));
  drag(labelOf("churner"), labelOf("main"));
  EXPECT_LT(rowLabels().indexOf("churner"), rowLabels().indexOf("main"));
  press("H");
  EXPECT_FALSE(rowLabels().contains("churner"));
  press("Shift+H");
  EXPECT_TRUE(rowLabels().contains("churner"));
  press("[");
  EXPECT_FALSE(rowLabels().contains("NVTX"));
  press("Ctrl+Shift+F");
  QTest::keyClicks(QApplication::focusWidget(), "hog");
  EXPECT_EQ(rowLabels().size(), 4);
}

TEST_F(TimelineTest, TheKeyboardAloneReachesAnEvent) {
  for (int i = 0; i <= rowLabels().indexOf("loader") + 1; ++i) press("Down");
  press("Right");
  EXPECT_EQ(selectedName(), "batch");
}

TEST_F(TimelineTest, TheViewComesBackAndTheTraceIsUntouched) {
  const std::string bytes = readFile(kSample);
  QTest::mouseClick(canvas(), Qt::LeftButton, {}, pointAt("shared_hog"));
  press("M");
  press("P");
  onNextDialog([](QWidget& dialog) {
    QTest::keyClicks(dialog.findChild<QLineEdit*>(), "here");
    QTest::keyClick(&dialog, Qt::Key_Return);
  });
  press("B");
  const ViewState left = session().state();
  tab().showPanel("Kernels");
  press("Ctrl+W");
  open();
  EXPECT_EQ(std::tuple(session().viewport(), session().state().rulers, rowLabels().front()),
            std::tuple(left.viewport, left.rulers, "Compute"));
  EXPECT_EQ(session().state().bookmarks.at(0).name, "here");
  EXPECT_FALSE(tab().findChild<QWidget*>("Kernels")->visibleRegion().isEmpty());
  for (int i = 0; i < 10; ++i) press("D");
  press("N");
  EXPECT_TRUE(session().viewport().contains(left.bookmarks[0].time));
  EXPECT_EQ(readFile(kSample), bytes);
}

TEST_F(TimelineTest, IsSavedAsPngAndSvg) {
  ASSERT_TRUE(tab().timeline().saveAs(QString::fromStdString(scratch / "t.png")));
  ASSERT_TRUE(tab().timeline().saveAs(QString::fromStdString(scratch / "t.svg")));
  EXPECT_EQ(QImage(QString::fromStdString(scratch / "t.png")).size(), canvas()->size());
  EXPECT_THAT(readFile(scratch / "t.svg"), HasSubstr(">loader</text>"));
}

TEST_F(Window, ATileFromTheIndexEqualsOneFromEveryEvent) {
  writeSyntheticTrace(scratch / "s.klane", 400'000);
  open(scratch / "s.klane");
  const auto rows = std::make_shared<const RowTree>(session().sharedTrace(), nullptr, "");
  const Colouring colouring(rows, session());
  const Stripe indexed = rows->roots.front().stripes.front();
  Stripe visited = indexed;
  visited.filter = std::make_shared<DescriptorSet>(session().trace().nameIds.size(), 1);
  const Tile::Key key{0, 22, (session().trace().span.begin + session().trace().span.length() / 2) >> 30};
  ASSERT_GT(Tile::cost(visited, key, colouring), 50'000);
  EXPECT_EQ(Tile(indexed, key, colouring).pixels, Tile(visited, key, colouring).pixels);
}

TEST_F(Window, HundredsOfStreamsAndThreadsStartClosed) {
  Scenario scenario;
  for (std::uint32_t i = 0; i < 100; ++i) {
    Scenario::Thread& thread = scenario.thread("<b>worker</b>");
    for (std::uint32_t stream = 0; stream < 3; ++stream) thread.launch("work", ms, 20 + 3 * i + stream);
  }
  exportTrace(Analysis(scenario.trace()), exporterFor("klane", ""), scratch / "wide.klane", false);
  open(scratch / "wide.klane");
  EXPECT_LT(rowLabels().size(), 110);
  QHelpEvent help(QEvent::ToolTip, labelOf("<b>worker</b>"), {});
  QApplication::sendEvent(canvas(), &help);
  EXPECT_THAT(QToolTip::text().toStdString(), HasSubstr("&lt;b&gt;worker"));
}

}  // namespace
}  // namespace kernlane::test
