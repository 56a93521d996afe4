#pragma once

#include <QProcess>
#include <QStringDecoder>
#include <QVariantMap>

namespace kernlane {

/// What New Session asks for. The keys of its map are stored: add, never rename.
struct LaunchSettings {
  QString program;
  QString arguments;  ///< Quoted as in a shell.
  QString directory;
  QString environment;  ///< Lines of NAME=value.
  int timeoutSeconds = 0;
  QString host;       ///< For ssh. Empty for this machine.
  QString prefix;     ///< A launcher such as srun, on that host.
  QStringList flags;  ///< More of `kernlane record`'s.

  QString kernels;  ///< With --metrics, only those whose names hold this.

  static LaunchSettings forCommand(const QStringList& command, const QString& directory);
  static LaunchSettings fromMap(const QVariantMap& map);
  QVariantMap toMap() const;
};

/// Runs `kernlane record`, which owns the trace file: it outlives a crash of the window.
class Launcher : public QObject {
  Q_OBJECT

 public:
  Launcher();
  /// Stops the program, and waits for its trace to be closed.
  ~Launcher() override;

  /// Call before the window sets variables for its own libraries, which the program must not inherit.
  static void rememberEnvironment();

  /// Returns the name of the trace, which is new for each run.
  QString start(const LaunchSettings& settings);
  void stop();
  bool wasStopped() const { return wasStopped_; }
  bool isRunning() const { return process_.state() != QProcess::NotRunning; }
  /// 0 unless a recorder runs on this machine.
  qint64 localRecorder() const { return isRemote_ ? 0 : process_.processId(); }
  void write(const QString& text) { process_.write(text.toUtf8()); }
  void endInput() { process_.closeWriteChannel(); }

 signals:
  void runningChanged();
  void output(const QString& text);
  /// `lastMessage` is the recorder's, which says why if it could not start.
  void finished(const QString& lastMessage);

 private:
  QProcess process_;
  QStringDecoder decoder_{QStringDecoder::Utf8};
  QString tail_;
  bool isRemote_ = false;
  bool wasStopped_ = false;
};

}  // namespace kernlane
