#include "views/session/launcher.h"

#include <QCoreApplication>
#include <QDateTime>
#include <QDir>

#include "views/session/shell_words.h"
#include "views/session/view_state.h"

namespace kernlane {
namespace {

const QProcessEnvironment& usersEnvironment() {
  static const QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
  return environment;
}

QString newTraceName(const QString& program) {
  const QString stem = dataFolder("traces") + '/' + QFileInfo(program).fileName() +
                       QDateTime::currentDateTime().toString("-yyyyMMdd-HHmmss");
  QString name = stem + ".klane";
  for (int number = 2; QFile::exists(name); ++number) name = QString("%1-%2.klane").arg(stem).arg(number);
  return name;
}

}  // namespace

LaunchSettings LaunchSettings::forCommand(const QStringList& command, const QString& directory) {
  return {command.value(0), joinWords(command.mid(1)), directory};
}

LaunchSettings LaunchSettings::fromMap(const QVariantMap& map) {
  return {map["program"].toString(),     map["arguments"].toString(), map["directory"].toString(),
          map["environment"].toString(), map["timeout"].toInt(),      map["host"].toString(),
          map["prefix"].toString(),      map["flags"].toStringList(), map["kernels"].toString()};
}

QVariantMap LaunchSettings::toMap() const {
  return {{"program", program},        {"arguments", arguments}, {"directory", directory}, {"environment", environment},
          {"timeout", timeoutSeconds}, {"host", host},           {"prefix", prefix},       {"flags", flags},
          {"kernels", kernels}};
}

Launcher::Launcher() {
  process_.setProcessChannelMode(QProcess::MergedChannels);
  connect(&process_, &QProcess::stateChanged, this, &Launcher::runningChanged);
  connect(&process_, &QProcess::readyRead, this, [this] {
    const QString text = decoder_(process_.readAll());
    tail_ = (tail_ + text).right(2000);
    emit output(text);
  });
  connect(&process_, &QProcess::finished, this, [this] { emit finished(tail_.section("kernlane: ", -1).trimmed()); });
  connect(
      &process_, &QProcess::errorOccurred, this,
      [this](QProcess::ProcessError error) {
        if (error == QProcess::FailedToStart)
          emit finished("The program could not be started: " + process_.errorString());
      },
      Qt::QueuedConnection);
}

Launcher::~Launcher() {
  process_.disconnect(this);
  if (!isRunning()) return;
  stop();
  process_.waitForFinished(10'000);
}

void Launcher::stop() {
  wasStopped_ = true;
  process_.terminate();
}

void Launcher::rememberEnvironment() { usersEnvironment(); }

QString Launcher::start(const LaunchSettings& settings) {
  QString trace = newTraceName(settings.program);
  QStringList arguments{"record", "--line-buffered", "--kill-after", "2s", "-o", QString(trace).replace('%', "%%")};
  if (settings.timeoutSeconds > 0) arguments << "--timeout" << QString("%1s").arg(settings.timeoutSeconds);
  if (!settings.directory.isEmpty()) arguments << "--directory=" + settings.directory;
  if (!settings.host.isEmpty()) arguments << "--host=" + settings.host;
  for (const QString& word : splitWords(settings.host.isEmpty() ? "" : settings.prefix).value_or(QStringList()))
    arguments << "--prefix=" + word;
  for (const QString& line : settings.environment.split('\n')) {
    if (!line.trimmed().isEmpty()) arguments << "--env=" + line.trimmed();
  }
  if (!settings.kernels.isEmpty()) arguments << "--kernels=" + settings.kernels;
  tail_.clear();
  wasStopped_ = false;
  isRemote_ = !settings.host.isEmpty();
  process_.setProcessEnvironment(usersEnvironment());
  process_.start(QCoreApplication::applicationDirPath() + "/kernlane",
                 arguments << settings.flags << "--" << settings.program
                           << splitWords(settings.arguments).value_or(QStringList()));
  return trace;
}

}  // namespace kernlane
