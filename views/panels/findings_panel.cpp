#include "views/panels/findings_panel.h"

#include "views/panels/scrolling_page.h"
#include "views/text.h"

namespace kernlane {

FindingsPanel::FindingsPanel(Session& session) : AnalysisPanel(session, Depth::FollowsDependencies) {
  addWidget(list_);
}

void FindingsPanel::refresh() {
  compute([](const Analysis& analysis) { return analysis.get<Findings>().ranked; },
          [this](const std::vector<Finding>& findings) {
            QVBoxLayout* layout = newPage(*list_, 0);
            layout->setSpacing(0);
            for (const Finding& finding : findings) layout->addWidget(cardFor(finding));
            layout->addStretch();
            if (findings.empty()) say("No rule found anything to change here.");
          });
}

QWidget* FindingsPanel::cardFor(const Finding& finding) {
  const Duration runLength = session_.analysis()->window().length();
  const bool matters = finding.saving.value_or(0) > runLength / 500;
  auto* card = new QFrame;
  card->setProperty("role", "card");
  card->setToolTip(tooltipOf("Rule: " + shown(finding.rule)));
  auto* show = new QPushButton("Show");
  connect(show, &QPushButton::clicked, this, [this, finding] {
    session_.showInContext(finding.evidence);
    finding.example ? session_.reveal(*finding.example) : session_.revealThread(finding.thread, finding.evidence);
  });
  auto* heading = new QHBoxLayout;
  heading->addWidget(plainLabel(shown(finding.title), "title"), 1);
  heading->addWidget(show, 0, Qt::AlignTop);
  auto* layout = new QVBoxLayout(card);
  layout->setContentsMargins(10, 8, 10, 9);
  layout->setSpacing(3);
  layout->addLayout(heading);
  layout->addWidget(plainLabel(shown(describeSaving(finding, runLength)), matters ? "accent" : "quiet"));
  layout->addWidget(plainLabel(shown(finding.detail)));
  layout->addWidget(plainLabel(shown(finding.advice), "quiet"));
  return card;
}

}  // namespace kernlane
