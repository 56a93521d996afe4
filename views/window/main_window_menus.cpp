// Every action, with its place in the menus and its shortcut. Help lists them from here.
#include <QActionGroup>
#include <QApplication>
#include <QDir>
#include <QDockWidget>
#include <QInputDialog>
#include <QMenuBar>
#include <QMessageBox>
#include <QSettings>
#include <QToolBar>
#include <QToolButton>

#include "model/records/units.h"
#include "model/trace/merged_lanes.h"
#include "views/dialogs/save_dialog.h"
#include "views/dialogs/shortcuts_dialog.h"
#include "views/panels/table_view.h"
#include "views/text.h"
#include "views/window/main_window.h"

namespace kernlane {
namespace {

constexpr double kZoomStep = 1.4;
constexpr double kPanStep = 0.12;

QAction* named(QAction* action) {
  action->setObjectName(action->text().remove('&').remove(QChar(0x2026)));
  return action;
}

QAction* chosenFrom(QActionGroup* group, QAction* action) {
  action->setCheckable(true);
  return group->addAction(named(action));
}

/// The selection if it is in view, and otherwise the middle.
Time pointOfInterest(const Session& session) {
  const TimeRange view = session.viewport();
  const TimeRange selected = session.selectedSpan().value_or(TimeRange::none());
  const TimeRange middleOf = view.shows(selected) ? selected.clippedTo(view) : view;
  return middleOf.begin + middleOf.length() / 2;
}

std::optional<TimeRange> selectedSpan(const Session& session) {
  if (const std::optional<TimeRange> span = session.selectedSpan()) return span;
  return session.scope().range != TimeRange::all() ? std::optional(session.scope().range) : std::nullopt;
}

void saveTable(TraceTab& tab) {
  auto* table = qobject_cast<TableView*>(QApplication::focusWidget());
  for (TableView* other : tab.findChildren<TableView*>()) {
    if (table == nullptr && !other->visibleRegion().isEmpty()) table = other;
  }
  if (table != nullptr) return table->askToSaveCsv();
  QMessageBox::information(&tab, "Save Table",
                           "No table is on show. Bring a panel such as Summary to the front first.");
}

void savePicture(TraceTab& tab) {
  askToSave(&tab, "Save Timeline", "timeline.png", "Pictures (*.png *.svg)",
            [&](const QString& file) { return tab.timeline().saveAs(file); });
}

void goToNextBookmark(TraceTab& tab) {
  std::vector<Bookmark> marks = tab.session().state().bookmarks;
  if (marks.empty()) return;
  std::ranges::sort(marks, {}, &Bookmark::time);
  const TimeRange view = tab.session().viewport();
  const auto next = std::ranges::upper_bound(marks, view.begin + view.length() / 2, {}, &Bookmark::time);
  const Time begin = (next != marks.end() ? *next : marks.front()).time - view.length() / 2;
  tab.session().setViewport({begin, begin + view.length()});
}

void toggleFocus(TraceTab& tab) {
  const PlacedRow* row = tab.timeline().currentRow();
  const ThreadId thread =
      row != nullptr && row->row->thread != ThreadId::None ? row->row->thread : tab.session().selectedThread();
  tab.session().setFocus(tab.session().scope().threads == std::vector{thread} ? ThreadId::None : thread);
}

}  // namespace

QAction* MainWindow::addTabAction(QMenu* menu, const QString& text, const QKeySequence& keys, const TabAction& act) {
  needATab_ << named(menu->addAction(text, keys, this, [this, act] { act(*currentTab()); }));
  return needATab_.back();
}

void MainWindow::addFileMenu() {
  QMenu* menu = menuBar()->addMenu("&File");
  named(menu->addAction("&New Session…", QKeySequence("Ctrl+N"), this, [this] {
    const QVariant last = QSettings().value("launch", QVariantMap{{"directory", QDir::currentPath()}});
    if (const std::optional<LaunchSettings> settings = askForSession(LaunchSettings::fromMap(last.toMap())))
      run(*settings);
  }));
  QAction* again = addTabAction(menu, "&Run Again", {"Ctrl+R"}, [this](TraceTab& tab) { runAgain(tab); });
  QAction* stop = addTabAction(menu, "&Stop", {"Ctrl+."}, [](TraceTab& tab) { tab.launcher().stop(); });
  addRecordingActions(menu);
  menu->addSeparator();
  named(menu->addAction("&Open…", QKeySequence("Ctrl+O"), this, &MainWindow::askToOpen));
  named(menu->addAction("Open on a &Host…", QKeySequence("Ctrl+Shift+O"), this, [this] {
    if (const QString file = QInputDialog::getText(this, "Open on a Host", "host:path, as for scp"); !file.isEmpty())
      open({file});
  }));
  recent_ = menu->addMenu("Open R&ecent");
  QAction* follow = addTabAction(menu, "&Follow as It Grows", {"Ctrl+L"}, &TraceTab::follow);
  addTabAction(menu, "Co&mpare With…", {"Ctrl+D"}, [this](TraceTab& tab) { askToCompare(tab); });
  menu->addSeparator();
  QAction* save = addTabAction(menu, "E&xport…", {"Ctrl+E"}, [this](TraceTab& tab) { askToExport(tab); });
  addTabAction(menu, "Save Timeline as &Picture…", {"Ctrl+Shift+E"}, savePicture);
  addTabAction(menu, "Save &Table as CSV…", {"Ctrl+Shift+T"}, saveTable);
  menu->addSeparator();
  addTabAction(menu, "&Close Tab", {"Ctrl+W"}, [this](TraceTab&) { closeTab(tabs_->currentIndex()); });
  named(menu->addAction("&Quit", QKeySequence("Ctrl+Q"), this, &QWidget::close));
  updaters_.emplace_back([=](TraceTab& tab) {
    const bool isIdle = !tab.launcher().isRunning() && !tab.loader().isBusy();
    again->setEnabled(isIdle);
    follow->setEnabled(isIdle);
    save->setEnabled(!tab.session().trace().sources.empty());
    stop->setEnabled(tab.launcher().isRunning());
  });
}

void MainWindow::addRecordingActions(QMenu* menu) {
  named(menu->addAction("&Attach to a Recording…", QKeySequence("Ctrl+Shift+N"), this, &MainWindow::askToAttach));
  QAction* pause =
      addTabAction(menu, "Pa&use Recording", {"Ctrl+P"}, [](TraceTab& tab) { tab.setPaused(!tab.isPaused()); });
  QAction* copy = addTabAction(menu, "Save a Cop&y", {"Ctrl+S"}, &TraceTab::saveCopy);
  updaters_.emplace_back([=](TraceTab& tab) {
    pause->setText(tab.isPaused() ? "Res&ume Recording" : "Pa&use Recording");
    for (QAction* action : {pause, copy}) action->setVisible(tab.recorder() != 0);
  });
}

void MainWindow::addViewMenu() {
  QMenu* menu = menuBar()->addMenu("&View");
  addTabAction(menu, "Zoom &In", {"W"},
               [](TraceTab& tab) { tab.session().zoom(kZoomStep, pointOfInterest(tab.session())); });
  addTabAction(menu, "Zoom &Out", {"S"},
               [](TraceTab& tab) { tab.session().zoom(1 / kZoomStep, pointOfInterest(tab.session())); });
  addTabAction(menu, "Pan &Left", {"A"}, [](TraceTab& tab) { tab.session().pan(-kPanStep); });
  addTabAction(menu, "Pan &Right", {"D"}, [](TraceTab& tab) { tab.session().pan(kPanStep); });
  contextActions_ << addTabAction(menu, "Fit &Selection", {"F"}, [](TraceTab& tab) {
    tab.session().show(selectedSpan(tab.session()).value_or(busiestStretch(tab.session().trace())));
  });
  addTabAction(menu, "Fit &All", {"Shift+F"}, [](TraceTab& tab) { tab.session().show(tab.session().trace().span); });
  menu->addSeparator();
  auto* tools = new QActionGroup(this);
  using enum Timeline::Tool;
  for (const auto& [tool, title, key] : {std::tuple(Pan, "Drag to Pan", "1"),
                                         {SelectRange, "Drag to Select a Range", "2"},
                                         {Zoom, "Drag to Zoom", "3"},
                                         {Measure, "Drag to Measure", "4"}}) {
    chosenFrom(tools,
               addTabAction(menu, title, {key}, [this, tool](TraceTab& tab) { tab.timeline().setTool(tool_ = tool); }))
        ->setChecked(tool == tool_);
  }
  menu->addSeparator();
  QAction* path = addTabAction(menu, "Highlight the &Critical Path", {"C"}, [](TraceTab& tab) {
    tab.timeline().showCriticalPath(!tab.timeline().showsCriticalPath());
  });
  path->setCheckable(true);
  auto* colours = new QActionGroup(this);
  for (const auto& [by, title, key] : {std::tuple(ColourBy::Name, "Colour by Name", "Ctrl+1"),
                                       {ColourBy::Stream, "Colour by Stream", "Ctrl+2"},
                                       {ColourBy::Thread, "Colour by Thread", "Ctrl+3"},
                                       {ColourBy::Process, "Colour by Process", "Ctrl+4"}}) {
    QAction* colour = addTabAction(menu, title, {key}, [by](TraceTab& tab) {
      tab.session().changeState([by](ViewState& state) { state.colourBy = by; });
    });
    chosenFrom(colours, colour);
    updaters_.emplace_back([colour, by](TraceTab& tab) { colour->setChecked(tab.session().state().colourBy == by); });
  }
  updaters_.emplace_back([=](TraceTab& tab) { path->setChecked(tab.timeline().showsCriticalPath()); });
  menu->addSeparator();
  auto* themes = new QActionGroup(this);
  for (const auto& [choice, title, keys] : {std::tuple("", "System Theme", "Ctrl+Shift+Y"),
                                            {"light", "Light Theme", "Ctrl+Shift+L"},
                                            {"dark", "Dark Theme", "Ctrl+Shift+D"}}) {
    chosenFrom(themes, menu->addAction(title, QKeySequence(keys), this, [this, choice] {
      QSettings().setValue("theme", choice);
      setTheme(choice);
    }))->setChecked(QSettings().value("theme").toString() == choice);
  }
}

void MainWindow::addGoMenu() {
  QMenu* menu = menuBar()->addMenu("&Go");
  addTabAction(menu, "&Back", {"Alt+Left"}, [](TraceTab& tab) { tab.session().stepHistory(false); });
  addTabAction(menu, "&Forward", {"Alt+Right"}, [](TraceTab& tab) { tab.session().stepHistory(true); });
  menu->addSeparator();
  addTabAction(menu, "&Previous Event", {","}, [](TraceTab& tab) { tab.timeline().stepAlongRow(false); });
  addTabAction(menu, "&Next Event", {"."}, [](TraceTab& tab) { tab.timeline().stepAlongRow(true); });
  contextActions_ << addTabAction(menu, "&Go to Its Call, GPU Work or Waker", {"G"}, [](TraceTab& tab) {
    if (!tab.session().linked().empty()) tab.session().reveal(tab.session().linked().front());
  });
  menu->addSeparator();
  addTabAction(menu, "&Search", {"Ctrl+F"}, [this](TraceTab&) { search_->setFocus(); });
  addTabAction(menu, "Next &Match", {"F3"}, [](TraceTab& tab) { tab.session().stepThroughMatches(true); });
  addTabAction(menu, "Previous M&atch", {"Shift+F3"}, [](TraceTab& tab) { tab.session().stepThroughMatches(false); });
  addTabAction(menu, "Next Boo&kmark", {"N"}, goToNextBookmark);
}

void MainWindow::addSelectMenu() {
  QMenu* menu = menuBar()->addMenu("&Select");
  contextActions_ << addTabAction(menu, "Focus on &Thread", {"T"}, toggleFocus);
  contextActions_ << addTabAction(menu, "Select Its Time &Range", {"R"}, [](TraceTab& tab) {
    tab.session().setRange(selectedSpan(tab.session()).value_or(tab.session().viewport()));
  });
  contextActions_ << addTabAction(menu, "&Analyse This Kernel", {"Ctrl+K"}, [this](TraceTab& tab) {
    const Name* kernel = tab.session().selectedKernel();
    kernel != nullptr ? analyse(tab, QString::fromStdString(kernel->full)) : void(tab.showPanel("Inside"));
  });
  addTabAction(menu, "Select &Nothing", {"Esc"}, [](TraceTab& tab) {
    tab.session().select(std::nullopt);
    tab.session().setRange(TimeRange::all());
    tab.session().setFocus(ThreadId::None);
    tab.setFocus();
  });
  menu->addSeparator();
  contextActions_ << addTabAction(menu, "&Measure Selection", {"M"}, [](TraceTab& tab) {
    if (const auto span = selectedSpan(tab.session()))
      tab.session().changeState([&](ViewState& state) { state.rulers.push_back(*span); });
  });
  contextActions_ << addTabAction(menu, "Add &Bookmark…", {"B"}, [](TraceTab& tab) {
    const QString name = QInputDialog::getText(&tab, "Add Bookmark", "Name");
    if (!name.isEmpty())
      tab.session().changeState(
          [&](ViewState& state) { state.bookmarks.push_back({name.left(80), pointOfInterest(tab.session())}); });
  });
  addTabAction(menu, "Remove Rulers in View", {"Shift+M"}, [](TraceTab& tab) {
    tab.session().changeState([](ViewState& state) {
      std::erase_if(state.rulers, [&](TimeRange ruler) { return state.viewport.shows(ruler); });
    });
  });
  addTabAction(menu, "Remove Bookmarks in View", {"Shift+B"}, [](TraceTab& tab) {
    tab.session().changeState([](ViewState& state) {
      std::erase_if(state.bookmarks, [&](const Bookmark& mark) { return state.viewport.contains(mark.time); });
    });
  });
}

void MainWindow::addRowsMenu() {
  QMenu* menu = menuBar()->addMenu("&Rows");
  addTabAction(menu, "&Open or Close", {"O"}, [](TraceTab& tab) { tab.timeline().toggleOpen(); });
  contextActions_ << addTabAction(menu, "&Pin or Unpin Row", {"P"},
                                  [](TraceTab& tab) { tab.timeline().togglePinned(); });
  contextActions_ << addTabAction(menu, "&Hide Row", {"H"}, [](TraceTab& tab) { tab.timeline().hideRow(); });
  addTabAction(menu, "Move &Up", {"Alt+Up"}, [](TraceTab& tab) { tab.timeline().moveRow(-1); });
  addTabAction(menu, "Move &Down", {"Alt+Down"}, [](TraceTab& tab) { tab.timeline().moveRow(1); });
  menu->addSeparator();
  addTabAction(menu, "Open All", {"]"}, [](TraceTab& tab) { tab.timeline().setAllOpen(true); });
  addTabAction(menu, "Close All", {"["}, [](TraceTab& tab) { tab.timeline().setAllOpen(false); });
  addTabAction(menu, "&Filter", {"Ctrl+Shift+F"}, [this](TraceTab&) { rowFilter_->setFocus(); });
  addTabAction(menu, "Show &All", {"Shift+H"}, [this](TraceTab& tab) {
    rowFilter_->clear();
    tab.session().changeState([](ViewState& state) { state.hiddenRows.clear(); });
  });
  rowFilter_->setObjectName("row filter");
  rowFilter_->setPlaceholderText("Filter rows");
  rowFilter_->setClearButtonEnabled(true);
  rowFilter_->setFixedWidth(130);
  connect(rowFilter_, &QLineEdit::textChanged, this, &MainWindow::followTabs);
  updaters_.emplace_back([this](TraceTab& tab) { tab.timeline().setRowFilter(rowFilter_->text()); });
}

void MainWindow::addPanelsMenu() {
  QMenu* menu = menuBar()->addMenu("&Panels");
  for (const auto& [title, key] : TraceTab::panelKeys()) {
    addTabAction(menu, title, {QString("Ctrl+Alt+%1").arg(key)}, [title](TraceTab& tab) {
      QWidget* panel = tab.showPanel(title);
      auto* table = panel->findChild<TableView*>();
      (table != nullptr && panel->focusProxy() == nullptr ? table : panel)->setFocus();
    });
  }
  menu->addSeparator();
  addTabAction(menu, "Reset Layout", {"Ctrl+Alt+0"}, &TraceTab::resetPanels);
}

void MainWindow::addHelpMenu() {
  QMenu* menu = menuBar()->addMenu("&Help");
  named(menu->addAction("&Keys and Mouse", QKeySequence("F1"), this, [this] { showShortcuts(*menuBar(), this); }));
  named(menu->addAction("Open the &Sample", QKeySequence("Shift+F1"), this, [this] { open({sampleTrace()}); }));
  named(menu->addAction("&About", QKeySequence("Ctrl+F1"), this, [this] {
    QMessageBox::about(
        this, "About",
        "Kernlane " KERNLANE_VERSION
        ", a timeline profiler for CUDA programs.\nIt uses Qt, and is based in part on the work of the Qwt project.");
  }));
}

void MainWindow::addMainToolBar() {
  QToolBar* bar = addToolBar("Main");
  bar->setMovable(false);
  bar->setIconSize({16, 16});
  bar->toggleViewAction()->setVisible(false);
  const auto add = [&](const char* name, const char* picture, Qt::ToolButtonStyle style) {
    auto* action = findChild<QAction*>(name);
    action->setProperty("iconName", picture);
    action->setToolTip(QString("%1 (%2)").arg(name, action->shortcut().toString()));
    bar->addAction(action);
    static_cast<QToolButton*>(bar->widgetForAction(action))->setToolButtonStyle(style);
  };
  for (const auto& [name, picture] :
       {std::pair("New Session", "new"), {"Open", "open"}, {"Run Again", "again"}, {"Stop", "stop"}})
    add(name, picture, Qt::ToolButtonTextBesideIcon);
  for (const char* name : {"Pause Recording", "Save a Copy"}) {
    bar->addAction(findChild<QAction*>(name));
    bar->actions().back()->setVisible(false);
  }
  bar->addSeparator();
  for (const auto& [name, picture] : {std::pair("Drag to Pan", "pan"),
                                      {"Drag to Select a Range", "range"},
                                      {"Drag to Zoom", "zoom"},
                                      {"Drag to Measure", "measure"}})
    add(name, picture, Qt::ToolButtonIconOnly);
  bar->addSeparator();
  add("Fit All", "fit", Qt::ToolButtonIconOnly);
  findChild<QAction*>("Highlight the Critical Path")->setIconText("Critical Path");
  add("Highlight the Critical Path", "path", Qt::ToolButtonTextBesideIcon);
  bar->addSeparator();
  needATab_ << bar->addWidget(rowFilter_);
  search_->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
  bar->addWidget(search_);
}

}  // namespace kernlane
