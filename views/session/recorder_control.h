#pragma once

#include <QObject>
#include <QStringList>
#include <functional>

namespace kernlane {

/// Runs `kernlane control`, without waiting for it.
class RecorderControl : public QObject {
 public:
  struct Running {
    qint64 pid = 0;
    QString file;
    bool isPaused = false;
  };

  void list(const std::function<void(const QList<Running>&)>& done);
  /// `done` gets what it printed, or why it failed.
  void send(const QStringList& arguments, const std::function<void(bool succeeded, const QString& said)>& done);
};

}  // namespace kernlane
