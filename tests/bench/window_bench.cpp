// usage: window_bench TRACE. Measures the real window, with its timeline at 1920x1080.
#include <fmt/format.h>

#include <QApplication>
#include <QSettings>
#include <QTemporaryDir>
#include <QTest>
#include <QTimer>
#include <fstream>
#include <random>

#include "model/query/query.h"
#include "model/reports/reports.h"
#include "views/window/main_window.h"

namespace {

using namespace kernlane;

double millisecondsFor(const std::function<void()>& work) {
  QElapsedTimer clock;
  clock.start();
  work();
  return static_cast<double>(clock.nsecsElapsed()) / 1e6;
}

void print(const char* what, std::vector<double> times) {
  std::ranges::sort(times);
  fmt::print("{:<28}median {:7.2f} ms   99th {:7.2f} ms   worst {:7.2f} ms\n", what, times[times.size() / 2],
             times[times.size() * 99 / 100], times.back());
}

double peakBytes() {
  std::ifstream status("/proc/self/status");
  double kilobytes = 0;
  for (std::string word; status >> word && word != "VmHWM:";) {
  }
  status >> kilobytes;
  return kilobytes * 1024;
}

void runUntil(const std::function<bool()>& condition) {
  QTimer heartbeat;
  heartbeat.start(2);
  while (!condition()) QApplication::processEvents(QEventLoop::WaitForMoreEvents);
}

void measureOpening(MainWindow& window, const QString& file) {
  const double idle = peakBytes();
  QElapsedTimer clock;
  clock.start();
  TraceTab& tab = window.open({file});
  runUntil([&] { return tab.session().trace().eventCount() > 0; });
  tab.timeline().viewport()->repaint();
  const qint64 first = clock.elapsed();
  runUntil([&] { return !tab.loader().isBusy(); });
  const auto events = static_cast<double>(tab.session().trace().eventCount());
  fmt::print("{:.0f} events: first picture {} ms, loaded {} ms at {:.0f} MB, {:.1f} bytes an event\n", events, first,
             clock.elapsed(), peakBytes() / 1e6, (peakBytes() - idle) / events);
  std::vector<double> pauses;
  QElapsedTimer sinceTurn;
  sinceTurn.start();
  runUntil([&] {
    pauses.push_back(static_cast<double>(sinceTurn.nsecsElapsed()) / 1e6);
    sinceTurn.start();
    return window.isSettled();
  });
  fmt::print("idle after {} ms, at {:.0f} MB in all\n", clock.elapsed(), peakBytes() / 1e6);
  print("pauses while analysing", pauses);
}

void measureReopening(const QString& file) {
  MainWindow window;
  window.show();
  fmt::print("reopened and drawn in {:.0f} ms\n", millisecondsFor([&] {
               TraceTab& tab = window.open({file});
               runUntil([&] { return !tab.loader().isBusy(); });
               tab.timeline().viewport()->repaint();
             }));
}

/// From the whole run down to microseconds and back, panning on the way, at 60 frames a second.
void measureFrames(TraceTab& tab) {
  QWidget* canvas = tab.timeline().viewport();
  std::vector<double> frames;
  std::vector<double> sharpening;
  tab.session().show(tab.session().trace().span);
  for (int frame = 0; frame < 1200; ++frame) {
    const QPoint pointer(400 + frame % 900, 300);
    const QPoint turn =
        frame % 40 >= 20 ? QPoint(frame % 80 >= 40 ? 30 : -30, 0) : QPoint(0, frame % 600 < 300 ? 45 : -45);
    frames.push_back(millisecondsFor([&] {
      QWheelEvent wheel(pointer, pointer, {}, turn, {}, {}, Qt::NoScrollPhase, false);
      QApplication::sendEvent(canvas, &wheel);
      canvas->repaint();
    }));
    QTest::qWait(std::max(1, 16 - static_cast<int>(frames.back())));
    if (frame % 20 == 0)
      sharpening.push_back(millisecondsFor([&] { runUntil([&] { return tab.timeline().isSharp(); }); }));
  }
  print("frame", frames);
  print("until full detail", sharpening);
}

void measureQueries(TraceTab& tab) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): benchmarks must repeat
  QWidget* canvas = tab.timeline().viewport();
  const TimeRange whole = tab.session().trace().span;
  std::array<std::vector<double>, 3> times;
  for (int i = 0; i < 300; ++i) {
    const Duration length = whole.length() >> (i % 15);
    const Time begin = whole.begin + (whole.length() - length) / 1000 * static_cast<Duration>(random() % 1000);
    tab.session().show({begin, begin + length});
    const QPointF point(300 + random() % 1600, 40 + random() % 1000);
    const auto send = [&](QEvent::Type type, Qt::MouseButton button) {
      QMouseEvent event(type, point, point, button, button, {});
      QApplication::sendEvent(canvas, &event);
    };
    times[0].push_back(millisecondsFor([&] { send(QEvent::MouseMove, Qt::NoButton); }));
    times[1].push_back(millisecondsFor([&] {
      send(QEvent::MouseButtonPress, Qt::LeftButton);
      send(QEvent::MouseButtonRelease, Qt::LeftButton);
    }));
    times[2].push_back(
        millisecondsFor([&] { quickSummaryReport(Analysis(tab.session().sharedTrace(), {{begin, begin + length}})); }));
  }
  print("hover", times[0]);
  print("click", times[1]);
  print("summary of a range", times[2]);
  std::vector<double> queries;
  for (Duration from = 0; from < whole.length(); from += whole.length() / 20) {
    const std::string sql =
        fmt::format("SELECT * FROM events WHERE start_ns BETWEEN {} AND {}", from, from + kMillisecond);
    queries.push_back(millisecondsFor([&] { query::run(*tab.session().analysis(), sql); }));
  }
  print("query of a millisecond", queries);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  setlinebuf(stdout);
  const QTemporaryDir home;
  for (const char* variable : {"XDG_DATA_HOME", "XDG_CONFIG_HOME"}) qputenv(variable, home.path().toLocal8Bit());
  if (qEnvironmentVariableIsEmpty("DISPLAY")) qputenv("QT_QPA_PLATFORM", "offscreen");
  const QApplication application(argc, argv);
  {
    MainWindow window;
    window.resize(1920, 1080);
    window.show();
    measureOpening(window, argv[1]);
    TraceTab& tab = *window.currentTab();
    for (QWidget* panel : tab.findChildren<QWidget*>(Qt::FindDirectChildrenOnly))
      panel->setVisible(panel == tab.centralWidget());
    QTest::qWait(50);
    window.resize(window.size() + QSize(1920, 1080) - tab.timeline().viewport()->size());
    QTest::qWait(50);
    const Scene scene = tab.timeline().scene();
    fmt::print("timeline {}x{}, {} rows showing\n", scene.size.width(), scene.size.height(),
               std::ranges::count_if(scene.layout.rows, [&](const PlacedRow& row) { return scene.isOnScreen(row); }));
    measureFrames(tab);
    measureQueries(tab);
    fmt::print("at most {:.0f} MB\n", peakBytes() / 1e6);
    measureReopening(argv[1]);
  }
  Job::waitForAll();
}
