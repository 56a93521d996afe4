#include "views/session/recorder_control.h"

#include <QCoreApplication>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QProcess>

namespace kernlane {

void RecorderControl::send(const QStringList& arguments, const std::function<void(bool, const QString&)>& done) {
  auto* process = new QProcess(QCoreApplication::instance());
  connect(process, &QProcess::finished, this, [process, done](int status) {
    const QString said =
        QString::fromUtf8(status == 0 ? process->readAllStandardOutput() : process->readAllStandardError());
    done(status == 0, said.trimmed());
  });
  connect(process, &QProcess::finished, process, &QObject::deleteLater);
  process->start(QCoreApplication::applicationDirPath() + "/kernlane", QStringList{"control"} + arguments);
}

void RecorderControl::list(const std::function<void(const QList<Running>&)>& done) {
  send({"list", "--format=json"}, [done](bool /*succeeded*/, const QString& rows) {
    QList<Running> all;
    for (const QJsonValue row : QJsonDocument::fromJson(rows.toUtf8()).array())
      all.append({row["pid"].toInteger(), row["file"].toString(), row["state"] == "paused"});
    done(all);
  });
}

}  // namespace kernlane
