#pragma once

#include <QDeadlineTimer>
#include <QScrollArea>

#include "model/analysis/answers/findings.h"
#include "views/panels/analysis_panel.h"

namespace kernlane {

/// The verdict, and then what to change, best first, each with a way to its evidence.
class FindingsPanel : public AnalysisPanel {
 public:
  explicit FindingsPanel(Session& session);

 protected:
  void refresh() override;
  void refreshWhileGrowing() override;

 private:
  struct Answers {
    explicit Answers(const Analysis& analysis);

    TracePtr trace;
    std::string verdict;
    std::vector<Finding> findings;
  };

  void display(const Answers& answers);
  QWidget* cardFor(const Finding& finding, const TracePtr& trace);
  QPushButton* showButtonFor(const Finding& finding, const TracePtr& trace);

  QScrollArea* list_ = new QScrollArea;
  /// A program that is running outdates the session's analysis too often for that to finish.
  Job liveJob_;
  QDeadlineTimer nextLiveTurn_;
};

}  // namespace kernlane
