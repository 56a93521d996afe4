#include "views/window/main_window.h"

#include <QApplication>
#include <QDropEvent>
#include <QFileDialog>
#include <QInputDialog>
#include <QMenu>
#include <QMessageBox>
#include <QMimeData>
#include <QScreen>
#include <QSettings>
#include <QStyleHints>
#include <QTabBar>

#include "views/dialogs/new_session_dialog.h"
#include "views/text.h"
#include "views/theme.h"

namespace kernlane {
namespace {

constexpr int kMostRecent = 10;
constexpr int kTitleBar = 40;

QStringList localFilesIn(const QMimeData& data) {
  QStringList files;
  for (const QUrl& url : data.urls()) {
    if (url.isLocalFile()) files << url.toLocalFile();
  }
  return files;
}

}  // namespace

MainWindow::MainWindow() {
  setAcceptDrops(true);
  tabs_->setDocumentMode(true);
  tabs_->setTabsClosable(true);
  tabs_->setMovable(true);
  tabs_->setTabBarAutoHide(true);
  pages_->addWidget(start_);
  pages_->addWidget(tabs_);
  setCentralWidget(pages_);
  addFileMenu();
  addViewMenu();
  addGoMenu();
  addSelectMenu();
  addRowsMenu();
  addPanelsMenu();
  addHelpMenu();
  addMainToolBar();
  connect(tabs_, &QTabWidget::currentChanged, this, [this] {
    search_->attach(currentTab() != nullptr ? &currentTab()->session() : nullptr);
    followTabs();
  });
  connect(tabs_, &QTabWidget::tabCloseRequested, this, &MainWindow::closeTab);
  connect(start_, &StartPage::newSessionWanted, findChild<QAction*>("New Session"), &QAction::trigger);
  connect(start_, &StartPage::openWanted, this, &MainWindow::askToOpen);
  connect(start_, &StartPage::fileWanted, this, [this](const QString& file) { open({file}); });
  connect(QGuiApplication::styleHints(), &QStyleHints::colorSchemeChanged, this,
          [this] { setTheme(QSettings().value("theme").toString()); });
  setTheme(QSettings().value("theme").toString());
  if (!restoreGeometry(QSettings().value("geometry").toByteArray()))
    resize(QSize(1600, 1000).boundedTo(screen()->availableSize() - QSize(0, kTitleBar)));
  search_->attach(nullptr);
  remember({});
  followTabs();
}

MainWindow::~MainWindow() { tabs_->disconnect(this); }

void MainWindow::setTheme(const QString& choice) {
  applyTheme(choice);
  setWindowIcon(icon("kernlane"));
  for (QAction* action : findChildren<QAction*>()) {
    if (const QByteArray name = action->property("iconName").toByteArray(); !name.isEmpty())
      action->setIcon(icon(name));
  }
  for (int i = 0; i < tabs_->count(); ++i) static_cast<TraceTab*>(tabs_->widget(i))->redraw();
}

TraceTab& MainWindow::addTab() {
  auto* tab = new TraceTab;
  tab->timeline().addActions(contextActions_);
  tab->timeline().setContextMenuPolicy(Qt::ActionsContextMenu);
  connect(tab, &TraceTab::statusChanged, this, [this, tab] {
    if (!tab->loader().isBusy() && !tab->session().trace().sources.empty() && tab->files().size() == 1)
      remember(tab->files().front());
    followTabs();
  });
  connect(
      tab, &TraceTab::analysisWanted, this, [this, tab](const QString& kernel) { analyse(*tab, kernel); },
      Qt::QueuedConnection);
  connect(tab, &TraceTab::copySaved, this, [this](const QString& file) { open({file}); });
  tabs_->setCurrentIndex(tabs_->addTab(tab, ""));
  tab->setFocus();
  return *tab;
}

TraceTab& MainWindow::open(const QStringList& files) {
  QStringList absolute;
  for (const QString& file : files) absolute << (QFileInfo::exists(file) ? QFileInfo(file).absoluteFilePath() : file);
  TraceTab& tab = addTab();
  tab.open(absolute);
  return tab;
}

TraceTab& MainWindow::run(const LaunchSettings& settings) {
  TraceTab& tab = addTab();
  tab.run(settings);
  return tab;
}

bool MainWindow::closeTab(int index) {
  auto* tab = static_cast<TraceTab*>(tabs_->widget(index));
  const char* question = "The program is still running. Stop it? What has been recorded is kept.";
  if (tab->launcher().isRunning() && QMessageBox::question(this, "Close", question) != QMessageBox::Yes) return false;
  if (tab->launcher().isRunning()) remember(tab->files().front());
  tabs_->removeTab(index);
  delete tab;
  return true;
}

void MainWindow::followTabs() {
  TraceTab* current = currentTab();
  pages_->setCurrentIndex(current != nullptr ? 1 : 0);
  setWindowTitle(current != nullptr ? current->title() + " – Kernlane" : "Kernlane");
  for (int i = 0; i < tabs_->count(); ++i)
    tabs_->setTabText(i, static_cast<TraceTab*>(tabs_->widget(i))->title().replace('&', "&&"));
  for (QAction* action : needATab_) action->setEnabled(current != nullptr);
  if (current == nullptr) return;
  current->timeline().setTool(tool_);
  for (const TabAction& update : updaters_) update(*current);
}

void MainWindow::remember(const QString& file) {
  QStringList files = QSettings().value("recent").toStringList();
  if (!file.isEmpty() && files.value(0) != file) {
    files.removeAll(file);
    files = QStringList{file} + files.mid(0, kMostRecent - 1);
    QSettings().setValue("recent", files);
  }
  start_->setRecentFiles(files);
  recent_->clear();
  recent_->setDisabled(files.isEmpty());
  for (const QString& each : files)
    connect(
        recent_->addAction(QString(each).replace('&', "&&")), &QAction::triggered, this, [this, each] { open({each}); },
        Qt::QueuedConnection);
}

std::optional<LaunchSettings> MainWindow::askForSession(const LaunchSettings& initial) {
  NewSessionDialog dialog(initial, this);
  if (dialog.exec() != QDialog::Accepted) return std::nullopt;
  makePrivateFolder(QFileInfo(QSettings().fileName()).path());
  QSettings().setValue("launch", dialog.settings().toMap());
  return dialog.settings();
}

void MainWindow::runAgain(TraceTab& tab) {
  // A command that came inside a file is shown before it is run: the file may be a stranger's.
  const bool isKnown = !tab.session().state().launch.isEmpty() && tab.failure().isEmpty();
  const std::optional<LaunchSettings> settings = isKnown ? tab.launchSettings() : askForSession(tab.launchSettings());
  if (!settings) return;
  tab.session().trace().sources.empty() ? tab.run(*settings) : run(*settings).compareWith(tab.files());
}

void MainWindow::analyse(TraceTab& tab, const QString& kernel) {
  if (tab.launcher().isRunning() || tab.loader().isBusy() || tab.session().trace().sources.empty()) return;
  LaunchSettings settings = tab.launchSettings();
  settings.flags = QStringList{"--source-lines", "--metrics=all"};
  settings.kernels = kernel;
  // As for Run Again, a command that came inside a file is shown first.
  if (tab.session().state().launch.isEmpty()) {
    NewSessionDialog dialog(settings, this);
    if (dialog.exec() != QDialog::Accepted) return;
    settings = dialog.settings();
  }
  tab.analyse(settings);
}

void MainWindow::askToOpen() {
  const QString folder = QFileInfo(QSettings().value("recent").toStringList().value(0)).path();
  const QStringList files = QFileDialog::getOpenFileNames(this, "Open Traces as One Timeline", folder);
  if (!files.isEmpty()) open(files);
}

void MainWindow::askToAttach() {
  control_.list([this](const QList<RecorderControl::Running>& all) {
    QStringList choices;
    for (const RecorderControl::Running& recording : all)
      choices << QString("%1 (recorder %2)").arg(recording.file).arg(recording.pid);
    if (all.isEmpty())
      return void(QMessageBox::information(this, "Attach", "None of your recordings is running on this machine."));
    auto* dialog = new QInputDialog(this);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle("Attach");
    dialog->setLabelText("Your recordings that are running on this machine");
    dialog->setComboBoxItems(choices);
    connect(dialog, &QInputDialog::textValueSelected, this,
            [=, this](const QString& chosen) { addTab().attach(all[choices.indexOf(chosen)]); });
    dialog->open();
  });
}

void MainWindow::askToCompare(TraceTab& tab) {
  // The likeliest choice is the trace in the neighbouring tab.
  const int index = tabs_->indexOf(&tab);
  const auto* neighbour = static_cast<TraceTab*>(tabs_->widget(index > 0 ? index - 1 : 1));
  const QString offered = neighbour != nullptr ? neighbour->files().value(0) : QFileInfo(tab.files().value(0)).path();
  if (const QString file = QFileDialog::getOpenFileName(this, "The Earlier Run", offered); !file.isEmpty())
    tab.compareWith({file});
}

void MainWindow::askToExport(TraceTab& tab) {
  QStringList filters;
  for (const Exporter& exporter : allExporters())
    filters << QString("%1 (*%2)").arg(exporter.title, exporter.extension);
  QFileDialog dialog(this, tab.session().scope().range == TimeRange::all() ? "Export" : "Export the Selected Range");
  dialog.setAcceptMode(QFileDialog::AcceptSave);
  dialog.setNameFilters(filters);
  const auto chosen = [&]() -> const Exporter& {
    return allExporters()[std::max<qsizetype>(0, filters.indexOf(dialog.selectedNameFilter()))];
  };
  dialog.setDefaultSuffix(chosen().extension);
  connect(&dialog, &QFileDialog::filterSelected, this, [&] { dialog.setDefaultSuffix(chosen().extension); });
  if (dialog.exec() != QDialog::Accepted) return;
  const QString file = dialog.selectedFiles().front();
  const auto named =
      std::ranges::find_if(allExporters(), [&](const Exporter& exporter) { return file.endsWith(exporter.extension); });
  tab.exportTo(file, named != allExporters().end() ? *named : chosen());
}

bool MainWindow::isSettled() const {
  TraceTab* tab = currentTab();
  return Job::allDone() &&
         (tab == nullptr || (!tab->launcher().isRunning() && !tab->loader().isBusy() && tab->timeline().isSharp()));
}

void MainWindow::closeEvent(QCloseEvent* event) {
  QSettings().setValue("geometry", saveGeometry());
  while (tabs_->count() > 0) {
    if (!closeTab(0)) return event->ignore();
  }
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  if (!localFilesIn(*event->mimeData()).isEmpty()) event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event) { open(localFilesIn(*event->mimeData())); }

}  // namespace kernlane
