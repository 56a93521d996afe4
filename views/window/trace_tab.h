#pragma once

#include <QFileSystemWatcher>
#include <QMainWindow>

#include "model/export/export_trace.h"
#include "views/session/launcher.h"
#include "views/session/recorder_control.h"
#include "views/session/trace_loader.h"
#include "views/timeline/timeline.h"
#include "views/window/banner.h"

namespace kernlane {

class ConsolePanel;
class EarlierRun;
class QuestionBar;

/// One trace with its timeline and its panels, and the program that is writing it, if any.
class TraceTab : public QMainWindow {
  Q_OBJECT

 public:
  TraceTab();
  ~TraceTab() override;

  void open(const QStringList& files);
  /// Goes on reading a .klane file that is being written elsewhere.
  void follow();
  /// In a tab that has no trace.
  void run(const LaunchSettings& settings);
  /// Runs the program again, and joins what that finds inside its kernels to this trace.
  void analyse(const LaunchSettings& settings);
  /// Shows and controls a recording that was started elsewhere. Closing the tab leaves it running.
  void attach(const RecorderControl::Running& recording);
  /// 0 unless there is a recorder to control.
  qint64 recorder() const {
    return attachedTo_ != 0 ? attachedTo_ : analysis_.isEmpty() ? launcher_.localRecorder() : 0;
  }
  bool isPaused() const { return isPaused_; }
  void setPaused(bool paused);
  void saveCopy();
  void compareWith(const QStringList& earlierFiles);
  /// Of the selected range, if there is one, or else of the comparison, if the format has that.
  void exportTo(const QString& file, const Exporter& exporter);

  Session& session() { return session_; }
  Timeline& timeline() { return *timeline_; }
  Launcher& launcher() { return launcher_; }
  TraceLoader& loader() { return loader_; }
  const Banner& banner() const { return *banner_; }
  const QStringList& files() const { return files_; }
  QString title() const;
  /// Why nothing could be opened or recorded; empty if something was.
  const QString& failure() const { return failure_; }
  /// How this trace was recorded; with no program if that is not known.
  LaunchSettings launchSettings() const;

  /// Every panel's title, with the letter of its shortcut.
  static std::span<const std::pair<const char*, char>> panelKeys();
  /// Brings a panel to the front, and returns it.
  QWidget* showPanel(const QString& title);
  void resetPanels();
  /// As after a change of theme.
  void redraw();
  /// Lets go of the traces on show, one of which can no longer be read.
  void giveUp(const QString& message);

 signals:
  /// Its files, or whether it is busy or running.
  void statusChanged();

  /// Of the kernels whose names hold `kernel`.
  void analysisWanted(const QString& kernel);
  void copySaved(const QString& file);

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  void addPanels();
  void restorePanels(const QByteArray& layout);
  QDockWidget* addPanel(const QString& title, QWidget* panel, Qt::DockWidgetArea area, QDockWidget* behind);
  void showInside();
  void saveView();
  /// With the view as it is now.
  void reopenAs(const QStringList& files);
  void tellOfRecording();
  void onLoaded();
  void fail(const QString& message);
  void watchFiles();

  Session session_;
  TraceLoader loader_{session_};
  Launcher launcher_;
  RecorderControl control_;
  qint64 attachedTo_ = 0;
  bool isPaused_ = false;
  Job export_;
  QFileSystemWatcher watcher_;
  QStringList files_;
  QString analysis_;  ///< The recording that is being made for `analyse`.
  QString failure_;
  QString recordersLastWords_;
  QByteArray defaultLayout_;
  Banner* banner_ = new Banner;
  Timeline* timeline_;
  EarlierRun* earlier_;
  QuestionBar* questions_;
  ConsolePanel* console_ = nullptr;
};

}  // namespace kernlane
