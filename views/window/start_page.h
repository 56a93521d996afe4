#pragma once

#include <QBoxLayout>
#include <QFrame>

namespace kernlane {

/// What the window shows with no trace open.
class StartPage : public QFrame {
  Q_OBJECT

 public:
  StartPage();

  void setRecentFiles(const QStringList& files);

 signals:
  void newSessionWanted();
  void openWanted();
  void fileWanted(const QString& file);

 private:
  QVBoxLayout* recent_ = new QVBoxLayout;
};

/// The recording that comes with Kernlane.
QString sampleTrace();

}  // namespace kernlane
