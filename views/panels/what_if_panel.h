#pragma once

#include <QCheckBox>
#include <QDoubleSpinBox>

#include "views/panels/analysis_panel.h"

namespace kernlane {

/// The predicted run time with everything of the selected name made faster, or removed.
class WhatIfPanel : public AnalysisPanel {
 public:
  explicit WhatIfPanel(Session& session);

 protected:
  void refresh() override;

 private:
  QLabel* subject_;
  QLabel* answer_;
  QDoubleSpinBox* speedUp_ = new QDoubleSpinBox;
  QCheckBox* removed_ = new QCheckBox("or removed");
};

}  // namespace kernlane
