#include "tests/views/window_fixture.h"

#include <QApplication>
#include <QScrollBar>
#include <QSettings>
#include <QTimer>

namespace kernlane::test {

Window::Window() {
  qputenv("XDG_DATA_HOME", (scratch / "data").string());
  QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope, QString::fromStdString(scratch / "config"));
  window = std::make_unique<MainWindow>();
  window->resize(1600, 1000);
  window->show();
  EXPECT_TRUE(QTest::qWaitForWindowActive(window.get()));
}

Window::~Window() {
  window.reset();
  Job::waitForAll();
}

void Window::settle() {
  for (int turn = 0; turn < 3; ++turn) {
    QTest::qWait(5);
    ASSERT_TRUE(waitFor([this] { return window->isSettled(); }));
  }
}

void Window::open(const fs::path& file) {
  window->open({QString::fromStdString(file)});
  settle();
}

void Window::press(const char* keys) {
  window->activateWindow();
  ASSERT_TRUE(QTest::qWaitForWindowActive(window.get()));
  const QKeyCombination key = QKeySequence(keys)[0];
  QTest::keyClick(window->windowHandle(), key.key(), key.keyboardModifiers());
}

void Window::onNextDialog(const std::function<void(QWidget&)>& act) {
  QTimer::singleShot(10, [act] {
    QApplication::activeModalWidget() != nullptr ? act(*QApplication::activeModalWidget()) : onNextDialog(act);
  });
}

QStringList Window::rowLabels() {
  QStringList labels;
  for (const PlacedRow& placed : tab().timeline().scene().layout.rows) labels << placed.row->label;
  return labels;
}

QPoint Window::labelOf(const QString& text) {
  const PlacedRow& row = tab().timeline().scene().layout.rows.at(rowLabels().indexOf(text));
  if (!tab().timeline().scene().isOnScreen(row)) tab().timeline().verticalScrollBar()->setValue(row.top);
  return {80, tab().timeline().scene().topOf(row) + 8};
}

QPoint Window::pointAt(const char* name) {
  session().setSearch(name);
  // A sample may have caught the host's stub of a kernel, which has the kernel's name.
  const auto isSampled = [this] {
    return isOneOf(session().trace().key(session().selection().value().track).kind,
                   {TrackKind::Stacks, TrackKind::Hotspots});
  };
  session().stepThroughMatches(true);
  for (const EventRef first = session().selection().value(); isSampled();) {
    session().stepThroughMatches(true);
    if (session().selection() == first) break;
  }
  session().setSearch("");
  const EventRef event = session().selection().value();
  session().showInContext(session().trace().event(event).span());
  session().select(std::nullopt);
  const Scene scene = tab().timeline().scene();
  for (const Scene::Appearance& place : scene.appearancesOf(event)) {
    if (scene.isOnScreen(*place.row)) return place.box.center().toPoint();
  }
  throw std::runtime_error(std::string("no row in sight shows ") + name);
}

void Window::drag(QPoint from, QPoint to, Qt::KeyboardModifiers keys) {
  QTest::mousePress(canvas(), Qt::LeftButton, keys, from);
  QTest::mouseMove(canvas(), (from + to) / 2);
  QTest::mouseMove(canvas(), to);
  QTest::mouseRelease(canvas(), Qt::LeftButton, keys, to);
}

std::string Window::selectedName() {
  return session().selection()
             ? session().trace().name(session().trace().event(*session().selection()).descriptor).brief
             : "";
}

std::string Window::textOf(const char* panel) {
  const QWidget* shown = tab().showPanel(panel);
  settle();
  QString text;
  for (const QLabel* label : shown->findChildren<QLabel*>()) text += label->isVisible() ? label->text() + '\n' : "";
  for (const TableView* view : shown->findChildren<TableView*>()) {
    for (int row = 0; view->isVisible() && row < std::min(200, view->rows().rowCount()); ++row) {
      for (int column = 0; column < view->rows().columnCount(); ++column)
        text += view->rows().index(row, column).data().toString() + '|';
    }
  }
  return text.toStdString();
}

TableView& Window::tableOf(const char* panel) {
  textOf(panel);
  return *tab().showPanel(panel)->findChild<TableView*>();
}

std::string Window::textInSight() {
  settle();
  QString text;
  for (const QLabel* label : window->findChildren<QLabel*>())
    text += label->visibleRegion().isEmpty() ? "" : label->text() + '\n';
  for (const QTableView* view : window->findChildren<QTableView*>()) {
    const QRect seen = view->viewport()->visibleRegion().boundingRect();
    for (int row = view->rowAt(0);
         row >= 0 && row < view->model()->rowCount() && view->rowViewportPosition(row) < seen.height(); ++row) {
      for (int column = 0; column < view->model()->columnCount(); ++column) {
        const QModelIndex cell = view->model()->index(row, column);
        text += view->visualRect(cell).intersects(seen) ? cell.data().toString() + '|' : "";
      }
    }
  }
  return text.toStdString();
}

void Window::clickTab(const QString& title) {
  for (QTabBar* tabs : tab().findChildren<QTabBar*>()) {
    for (int i = 0; tabs->isVisible() && i < tabs->count(); ++i) {
      if (tabs->tabText(i) != title) continue;
      QTest::mouseClick(tabs, Qt::LeftButton, {}, tabs->tabRect(i).center());
      return settle();
    }
  }
  FAIL() << "no tab " << title.toStdString();
}

QPushButton* Window::button(const QString& text, QWidget* within) {
  for (QPushButton* each : (within != nullptr ? within : window.get())->findChildren<QPushButton*>()) {
    if (each->isVisible() && each->text() == text) return each;
  }
  throw std::runtime_error("no button " + text.toStdString());
}

}  // namespace kernlane::test

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  qputenv("QT_QPA_PLATFORM", "offscreen");
  const QApplication application(argc, argv);
  QApplication::setOrganizationName("kernlane-tests");
  return RUN_ALL_TESTS();
}
