#include "views/window/trace_tab.h"

#include <QBoxLayout>
#include <QDir>
#include <QDockWidget>
#include <QSplitter>

#include "views/panels/console_panel.h"
#include "views/text.h"
#include "views/timeline/overview_strip.h"
#include "views/window/earlier_run.h"
#include "views/window/question_bar.h"

namespace kernlane {

TraceTab::TraceTab()
    : timeline_(new Timeline(session_)),
      earlier_(new EarlierRun(session_)),
      questions_(new QuestionBar(*this, session_)) {
  setWindowFlags(Qt::Widget);
  auto* middle = new QWidget;
  auto* layout = new QVBoxLayout(middle);
  layout->setContentsMargins({});
  layout->setSpacing(0);
  layout->addWidget(banner_);
  layout->addWidget(new OverviewStrip(session_));
  auto* runs = new QSplitter(Qt::Vertical);
  runs->addWidget(timeline_);
  runs->addWidget(earlier_);
  runs->setChildrenCollapsible(false);
  runs->setSizes({5000, 5000});
  layout->addWidget(runs, 1);
  layout->addWidget(questions_);
  setCentralWidget(middle);
  setFocusProxy(timeline_);
  addPanels();
  connect(&loader_, &TraceLoader::progressed, banner_, &Banner::setProgress);
  connect(&loader_, &TraceLoader::finished, this, &TraceTab::onLoaded);
  connect(&loader_, &TraceLoader::failed, this, &TraceTab::fail);
  const auto warn = [this](const QString& message) { banner_->warn({message}); };
  connect(earlier_, &EarlierRun::failed, this, warn);
  for (const Session* run : {&session_, &earlier_->session()}) connect(run, &Session::failed, this, warn);
  connect(&loader_, &TraceLoader::foundNothing, this, warn);
  connect(&watcher_, &QFileSystemWatcher::fileChanged, this, [this](const QString& file) {
    watcher_.removePath(file);
    const bool exists = QFile::exists(file);
    const QString news = QString("%1 has been %2. This is the trace as it was opened.")
                             .arg(QFileInfo(file).fileName(), exists ? "changed" : "deleted");
    exists ? banner_->tell(news, "Open Again", [this] { reopenAs(QStringList(files_)); }) : banner_->warn({news});
  });
  connect(&launcher_, &Launcher::runningChanged, this, &TraceTab::statusChanged);
  connect(&launcher_, &Launcher::finished, this, [this](const QString& lastMessage) {
    if (const QString analysis = std::exchange(analysis_, {}); !analysis.isEmpty()) {
      if (launcher_.wasStopped()) return banner_->warn({"The analysis was stopped, so nothing was added."});
      return QFile::exists(analysis) ? loader_.join(analysis) : banner_->warn({lastMessage});
    }
    recordersLastWords_ = lastMessage;
    loader_.stopFollowing();
    if (!earlier_->isHidden()) showPanel("Compare");
  });
}

TraceTab::~TraceTab() {
  saveView();
  // They refer to the session, which would otherwise go first.
  qDeleteAll(findChildren<QDockWidget*>());
  delete centralWidget();
}

void TraceTab::saveView() {
  if (session_.trace().sources.empty()) return;
  ViewState state = session_.state();
  state.docks = questions_->saveLayout();
  state.save(files_);
}

void TraceTab::open(const QStringList& files) {
  files_ = files;
  failure_.clear();
  session_.restoreState(ViewState::load(files));
  restorePanels(session_.state().docks);
  banner_->tell("Opening " + title() + "…", "Cancel", [this] {
    loader_.cancel();
    onLoaded();
  });
  loader_.load(files);
  emit statusChanged();
}

void TraceTab::reopenAs(const QStringList& files) {
  files_ = files;
  saveView();
  open(files);
}

void TraceTab::follow() {
  if (files_.size() != 1 || session_.trace().sources.empty() || session_.trace().sources.front().format != "klane") {
    return banner_->warn({"Only a single .klane file can be followed as it grows."});
  }
  session_.select(std::nullopt);
  banner_->tell("Following this file as it is written.", "Stop Following", [this] { loader_.stopFollowing(); });
  loader_.follow(files_.front(), true);
  emit statusChanged();
}

void TraceTab::run(const LaunchSettings& settings) {
  failure_.clear();
  session_.restoreState({.launch = settings.toMap()});
  session_.setTrace(std::make_shared<Trace>(), true);
  console_->beginRun(settings.program + ' ' + settings.arguments);
  showPanel("Console");
  isPaused_ = settings.flags.contains("--paused");
  tellOfRecording();
  files_ = {launcher_.start(settings)};
  loader_.follow(files_.front(), false);
  emit statusChanged();
}

void TraceTab::analyse(const LaunchSettings& settings) {
  console_->beginRun(settings.program + ' ' + settings.arguments);
  banner_->tell("The program is running again, to look inside its kernels.", "Stop", [this] { launcher_.stop(); });
  showInside();
  analysis_ = launcher_.start(settings);
}

void TraceTab::attach(const RecorderControl::Running& recording) {
  files_ = {recording.file};
  attachedTo_ = recording.pid;
  isPaused_ = recording.isPaused;
  tellOfRecording();
  loader_.follow(recording.file, true);
  emit statusChanged();
}

void TraceTab::tellOfRecording() {
  const char* state = isPaused_ ? "The program is running, and its recording is paused."
                                : "The program is running. The timeline grows as it goes.";
  if (attachedTo_ != 0) return banner_->tell(state, "Detach", [this] { loader_.stopFollowing(); });
  banner_->tell(state, "Stop", [this] { launcher_.stop(); });
}

void TraceTab::setPaused(bool paused) {
  control_.send({paused ? "stop" : "start", QString::number(recorder())},
                [this, paused](bool succeeded, const QString& said) {
                  if (succeeded) isPaused_ = paused;
                  if (recorder() != 0) succeeded ? tellOfRecording() : banner_->warn({said});
                  emit statusChanged();
                });
}

void TraceTab::saveCopy() {
  control_.send({"save", QString::number(recorder())}, [this](bool succeeded, const QString& said) {
    if (!succeeded) return banner_->warn({said});
    emit copySaved(said);
  });
}

void TraceTab::onLoaded() {
  attachedTo_ = 0;
  const Trace& trace = session_.trace();
  if (trace.sources.empty()) return fail(recordersLastWords_.isEmpty() ? "Nothing was read." : recordersLastWords_);
  if (std::ranges::all_of(trace.sources, [](const Source& source) { return source.run.complete; })) watchFiles();
  QStringList warnings;
  for (const Source& source : trace.sources) {
    const std::string& ending = source.run.ending;
    if (!ending.empty() && ending != "exited with status 0" && source.format == "klane")
      warnings << "How the program ended: " + shown(ending) + '.';
    for (const std::string& warning : source.run.warnings) warnings << shown(warning);
  }
  warnings.removeDuplicates();
  banner_->warn(warnings);
  if (const QString remote = recordersLastWords_.section("The whole trace is at ", 1); !remote.isEmpty()) {
    banner_->tell(std::exchange(recordersLastWords_, {}), "Fetch the Rest", [this, remote] { reopenAs({remote}); });
  } else if (const RunInfo& run = trace.sources.front().run;
             !run.complete && run.ending.empty() && files_.size() == 1 && trace.sources.front().format == "klane") {
    banner_->tell(banner_->text(), "Follow", [this] { follow(); });
  }
  emit statusChanged();
}

void TraceTab::watchFiles() {
  for (const QString& file : files_) {
    if (QFileInfo(file).isFile()) watcher_.addPath(file);
  }
}

void TraceTab::redraw() {
  session_.redraw();
  earlier_->session().redraw();
}

void TraceTab::giveUp(const QString& message) {
  earlier_->hide();
  for (Session* run : {&session_, &earlier_->session()}) {
    run->select(std::nullopt);
    run->setTrace(std::make_shared<Trace>(), false);
  }
  fail(message);
}

void TraceTab::fail(const QString& message) {
  failure_ = message;
  attachedTo_ = 0;
  banner_->warn({message.left(1).toUpper() + message.mid(1)});
  emit statusChanged();
}

void TraceTab::compareWith(const QStringList& earlierFiles) {
  earlier_->open(earlierFiles);
  if (!launcher_.isRunning()) showPanel("Compare");
}

void TraceTab::exportTo(const QString& file, const Exporter& exporter) {
  banner_->tell("Exporting…", "Cancel", [this] {
    export_.cancel();
    banner_->hide();
  });
  export_.start(
      [trace = session_.sharedTrace(), earlier = earlier_->session().sharedTrace(), range = session_.scope().range,
       isCompared = !earlier_->isHidden() && !earlier_->session().isGrowing(), &exporter,
       file](const std::stop_token& stop) {
        const Analysis before(earlier, {}, stop);
        exportTrace(Analysis(trace, {range}, stop), exporter, pathOf(file), true,
                    isCompared && range == TimeRange::all() ? &before : nullptr);
        return file;
      },
      [this](const QString& written) {
        banner_->tell("Exported to " + written, "Dismiss", [this] { banner_->hide(); });
      },
      [this](const QString& message) { banner_->warn({message}); });
}

QString TraceTab::title() const {
  return QFileInfo(files_.value(0)).fileName() +
         (files_.size() > 1 ? QString(" and %1 more").arg(files_.size() - 1) : "");
}

LaunchSettings TraceTab::launchSettings() const {
  if (!session_.state().launch.isEmpty() || session_.trace().sources.empty())
    return LaunchSettings::fromMap(session_.state().launch);
  const RunInfo& run = session_.trace().sources.front().run;
  QStringList command;
  for (const std::string& word : session_.trace().sources.front().commandToRun) command << QString::fromStdString(word);
  return LaunchSettings::forCommand(command, run.directory.empty() ? QFileInfo(files_.front()).absolutePath()
                                                                   : QString::fromStdString(run.directory));
}

}  // namespace kernlane
