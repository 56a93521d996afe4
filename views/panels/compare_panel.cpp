#include "views/panels/compare_panel.h"

#include <QBoxLayout>
#include <QFileInfo>

#include "model/analysis/totals/comparison.h"
#include "model/import/load_trace.h"
#include "model/reports/reports.h"
#include "views/text.h"

namespace kernlane {

ComparePanel::ComparePanel(Session& session)
    : AnalysisPanel(session, Depth::FollowsDependencies), verdict_(plainLabel()) {
  auto* page = new QWidget;
  auto* layout = new QVBoxLayout(page);
  layout->setContentsMargins({});
  layout->setSpacing(0);
  verdict_->setMargin(6);
  layout->addWidget(verdict_);
  layout->addWidget(view_);
  addWidget(page);
}

void ComparePanel::compareWith(const QString& earlierFile) {
  earlier_ = earlierFile;
  invalidate();
}

void ComparePanel::refresh() {
  if (earlier_.isEmpty())
    return say("Use Run Again, or File > Compare With, to see what changed since an earlier run.");
  compute(
      [file = pathOf(earlier_)](const Analysis& current) {
        // The two runs have no times or threads in common, so all of each is compared.
        const Analysis before(loadTrace({file}, {.progress = [&](double) { current.stopIfAsked(); }}));
        const Analysis after(current.sharedTrace());
        const std::vector<Difference> differences = compareRuns(before, after);
        return std::pair(describeComparison(before, after, differences), differencesReport(differences));
      },
      [this](const std::pair<std::string, Table>& result) {
        verdict_->setText("The whole run, against " + QFileInfo(earlier_).fileName() + ". " + shown(result.first));
        view_->setTable(result.second);
      });
}

}  // namespace kernlane
