#include "views/panels/what_if_panel.h"

#include <QBoxLayout>

#include "model/analysis/answers/what_if.h"
#include "views/text.h"

namespace kernlane {

WhatIfPanel::WhatIfPanel(Session& session)
    : AnalysisPanel(session, Depth::FollowsDependencies),
      subject_(plainLabel("", "title")),
      answer_(plainLabel("", "accent")) {
  speedUp_->setRange(0.1, 1000);
  speedUp_->setDecimals(1);
  speedUp_->setValue(2);
  speedUp_->setSuffix(" × faster");
  speedUp_->setAccessibleName("Times faster");
  auto* choice = new QHBoxLayout;
  choice->addWidget(speedUp_);
  choice->addWidget(removed_, 1);
  auto* page = new QWidget;
  auto* layout = new QVBoxLayout(page);
  layout->addWidget(subject_);
  layout->addLayout(choice);
  layout->addWidget(answer_);
  layout->addWidget(
      plainLabel("The run is replayed with this change, so whatever is next slowest takes over.", "quiet"));
  layout->addStretch();
  addWidget(page);
  connect(&session, &Session::selectionChanged, this, &WhatIfPanel::invalidate);
  connect(speedUp_, &QDoubleSpinBox::valueChanged, this, &WhatIfPanel::refresh);
  connect(removed_, &QCheckBox::toggled, this, &WhatIfPanel::refresh);
}

void WhatIfPanel::refresh() {
  if (!session_.selection()) return say("Select a kernel, call or range, to see what speeding it up would gain.");
  const NameId name = session_.trace().nameIds[session_.trace().event(*session_.selection()).descriptor];
  subject_->setText(QString("If every %1 were").arg(breakable(shown(session_.trace().names[name].brief).left(200))));
  speedUp_->setDisabled(removed_->isChecked());
  answer_->setText("Working…");
  compute(
      [name, speedUp = removed_->isChecked() ? kRemoved : speedUp_->value()](const Analysis& analysis) {
        return predict(analysis, {name}, speedUp, analysis.trace().names[name].brief);
      },
      [this](const Prediction& prediction) { answer_->setText(shown(describe(prediction))); });
}

}  // namespace kernlane
