#pragma once

#include <QLabel>
#include <QTableView>

#include "model/analysis/answers/line_times.h"

namespace kernlane {

/// A source file of this machine's, with the CPU, GPU and idle time of each line beside it.
class SourcePane : public QWidget {
  Q_OBJECT

 public:
  SourcePane();

  void setTimes(TracePtr trace, std::shared_ptr<const LineTimes> times);
  /// For "file:line". Anything else hides the pane.
  void showPlace(std::string place);

 private:
  class Lines;

  void askForFolder();

  TracePtr trace_;
  std::shared_ptr<const LineTimes> times_;
  std::string place_;
  QLabel* title_;
  QLabel* notice_;
  QTableView* view_ = new QTableView;
  Lines* lines_;
};

}  // namespace kernlane
