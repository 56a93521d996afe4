#pragma once

#include <QMainWindow>
#include <QStackedWidget>
#include <QTabWidget>

#include "views/window/search_bar.h"
#include "views/window/start_page.h"
#include "views/window/trace_tab.h"

namespace kernlane {

/// The tabs, and the ways to fill them. main_window_menus.cpp lists every action.
class MainWindow : public QMainWindow {
  Q_OBJECT

 public:
  MainWindow();
  ~MainWindow() override;

  /// As one timeline in a new tab.
  TraceTab& open(const QStringList& files);
  TraceTab& run(const LaunchSettings& settings);
  TraceTab* currentTab() const { return static_cast<TraceTab*>(tabs_->currentWidget()); }

  /// Whether no program runs, and all that is on show is worked out and drawn.
  bool isSettled() const;

 protected:
  void closeEvent(QCloseEvent* event) override;
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;

 private:
  using TabAction = std::function<void(TraceTab&)>;

  QAction* addTabAction(QMenu* menu, const QString& text, const QKeySequence& keys, const TabAction& act);
  void addFileMenu();
  void addRecordingActions(QMenu* menu);
  void addViewMenu();
  void addGoMenu();
  void addSelectMenu();
  void addRowsMenu();
  void addPanelsMenu();
  void addHelpMenu();
  void addMainToolBar();
  void setTheme(const QString& choice);

  TraceTab& addTab();
  bool closeTab(int index);
  void followTabs();
  void remember(const QString& file);
  std::optional<LaunchSettings> askForSession(const LaunchSettings& initial);
  void askToOpen();
  void askToAttach();
  void askToCompare(TraceTab& tab);
  void askToExport(TraceTab& tab);
  void runAgain(TraceTab& tab);
  void analyse(TraceTab& tab, const QString& kernel);

  QStackedWidget* pages_ = new QStackedWidget;
  StartPage* start_ = new StartPage;
  QTabWidget* tabs_ = new QTabWidget;
  SearchBar* search_ = new SearchBar;
  QLineEdit* rowFilter_ = new QLineEdit;
  QMenu* recent_ = nullptr;
  QList<QAction*> needATab_;
  QList<QAction*> contextActions_;
  /// Each brings some action's state into line with the current tab.
  std::vector<TabAction> updaters_;
  Timeline::Tool tool_ = Timeline::Tool::Pan;
  RecorderControl control_;
};

}  // namespace kernlane
