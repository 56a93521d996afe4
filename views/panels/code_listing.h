#pragma once

#include <QTableView>

#include "model/records/instruction_tally.h"

namespace kernlane {

/// Lines of source or of machine code, each with its share of a kernel's samples and why its warps wait.
class CodeListing : public QTableView {
  Q_OBJECT

 public:
  struct Line {
    QString label;
    QString text;
    InstructionTally tally;
  };

  CodeListing(const QString& labelTitle, const QString& textTitle);

  void setLines(std::vector<Line> lines, double allSamples);
  /// Selects them and scrolls to the hottest, without reporting that as the user's choice.
  void mark(const std::vector<int>& rows);

 signals:
  void chosen(int row);

 protected:
  void currentChanged(const QModelIndex& current, const QModelIndex& previous) override;

 private:
  class Model;
  Model* model_;
};

}  // namespace kernlane
