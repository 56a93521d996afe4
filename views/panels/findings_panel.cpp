#include "views/panels/findings_panel.h"

#include "model/analysis/answers/verdict.h"
#include "model/analysis/threads/whereabouts.h"
#include "views/panels/scrolling_page.h"
#include "views/text.h"

namespace kernlane {

FindingsPanel::FindingsPanel(Session& session) : AnalysisPanel(session, Depth::FollowsDependencies) {
  addWidget(list_);
}

void FindingsPanel::refresh() {
  compute(
      [](const Analysis& analysis) {
        return std::pair(analysis.get<Verdict>().text, analysis.get<Findings>().shown());
      },
      [this](const std::pair<std::string, std::vector<Finding>>& answers) {
        QVBoxLayout* layout = newPage(*list_, 0);
        layout->setSpacing(0);
        layout->addWidget(plainLabel(shown(answers.first), "verdict"));
        for (const Finding& finding : answers.second) layout->addWidget(cardFor(finding));
        layout->addStretch();
      });
}

QWidget* FindingsPanel::cardFor(const Finding& finding) {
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
  layout->addWidget(plainLabel(shown(finding.worth), finding.isWorthFixing ? "accent" : "quiet"));
  layout->addWidget(plainLabel(shown(finding.detail)));
  layout->addWidget(plainLabel(shown(finding.advice), "quiet"));
  if (const Place place{finding.function, finding.file, finding.line}; place.line != 0) {
    auto* source = new QPushButton("Open " + shown(place.brief()).replace('&', "&&"));
    connect(source, &QPushButton::clicked, this, [this, text = place.source()] { emit session_.sourceWanted(text); });
    layout->addWidget(source, 0, Qt::AlignLeft);
  }
  return card;
}

}  // namespace kernlane
