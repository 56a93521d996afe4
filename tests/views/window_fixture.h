#pragma once

#include <QTest>

#include "tests/support/files.h"
#include "views/panels/table_view.h"
#include "views/window/main_window.h"

namespace kernlane::test {

/// The real window with settings of its own, driven by mouse and key events.
class Window : public testing::Test {
 protected:
  Window();
  ~Window() override;

  static bool waitFor(const std::function<bool()>& condition) { return QTest::qWaitFor(condition, 60'000); }
  void settle();
  void open(const fs::path& file = kSample);
  void press(const char* keys);
  /// Does `act` to the next modal dialog, once it shows.
  static void onNextDialog(const std::function<void(QWidget&)>& act);

  TraceTab& tab() { return *window->currentTab(); }
  Session& session() { return tab().session(); }
  QWidget* canvas() { return tab().timeline().viewport(); }
  QStringList rowLabels();
  /// The middle of the label of the first row with this text, scrolled into view.
  QPoint labelOf(const QString& text);
  /// The middle of an event with this name, zoomed into view.
  QPoint pointAt(const char* name);
  void drag(QPoint from, QPoint to, Qt::KeyboardModifiers keys = {});
  void clickTab(const QString& title);
  std::string selectedName();

  /// All that a panel says, once it is up to date.
  std::string textOf(const char* panel);
  /// Of the labels and cells that can be seen without scrolling.
  std::string textInSight();
  TableView& tableOf(const char* panel);
  QPushButton* button(const QString& text, QWidget* within = nullptr);

  Scratch scratch;
  std::unique_ptr<MainWindow> window;
};

}  // namespace kernlane::test
