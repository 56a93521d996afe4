#pragma once

#include <atomic>

#include "views/session/session.h"

namespace kernlane {

/// Fills a session from files, showing what it has so far as it goes.
class TraceLoader : public QObject {
  Q_OBJECT

 public:
  explicit TraceLoader(Session& session) : session_(session) {}

  void load(const QStringList& files);
  /// Reads a .klane file as it grows, until `stopFollowing` is called. It need not exist yet.
  void follow(const QString& file, bool stopsAtItsEnd);
  /// Adds what a later recording found inside kernels, now and whenever these files are loaded again.
  void join(const QString& analysis);
  void stopFollowing() { *writerIsGone_ = true; }
  /// Keeps what has been shown.
  void cancel();

  bool isBusy() const { return busy_; }

 signals:
  void progressed(double done);
  void finished();
  void failed(const QString& message);
  /// In an analysis that was to be joined. The trace stays as it was.
  void foundNothing(const QString& why);

 private:
  void start(const std::function<TracePtr(const std::stop_token&)>& read);
  std::function<void(TracePtr)> previewFor(const std::stop_token& stop);

  Session& session_;
  Job job_;
  bool busy_ = false;
  std::shared_ptr<std::atomic<bool>> writerIsGone_ = std::make_shared<std::atomic<bool>>();
};

}  // namespace kernlane
