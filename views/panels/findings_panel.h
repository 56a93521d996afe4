#pragma once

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

 private:
  QWidget* cardFor(const Finding& finding);

  QScrollArea* list_ = new QScrollArea;
};

}  // namespace kernlane
