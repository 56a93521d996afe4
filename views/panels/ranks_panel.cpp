#include "views/panels/ranks_panel.h"

#include <QSplitter>
#include <QTabWidget>

#include "model/reports/reports.h"

namespace kernlane {
namespace {

struct RanksResult {
  RankSteps cells;
  Table collectives;
  Table ranks;
};

}  // namespace

RanksPanel::RanksPanel(Session& session) : AnalysisPanel(session, Depth::FollowsDependencies) {
  auto* parts = new QSplitter;
  auto* tables = new QTabWidget;
  tables->addTab(collectives_, "Collectives");
  tables->addTab(ranks_, "Each Rank");
  parts->addWidget(map_);
  parts->addWidget(tables);
  parts->setSizes({4000, 6000});
  parts->setHandleWidth(1);
  addWidget(parts);
  map_->setCursor(Qt::PointingHandCursor);
  connect(map_, &HeatMap::chosen, this, [this](ProcessId rank, TimeRange step) {
    session_.show(step);
    session_.revealRank(rank, step);
  });
  connect(collectives_, &TableView::chosen, this, [this](std::size_t row) {
    const Table& table = collectives_->rows().table();
    if (table.trace == session_.sharedTrace()) session_.reveal(*table.evidence(row));
  });
}

void RanksPanel::refresh() {
  compute(
      [](const Analysis& analysis) {
        return RanksResult{rankSteps(analysis), collectivesReport(analysis), ranksReport(analysis)};
      },
      [this](RanksResult result) {
        if (result.ranks.rows == 0) say("Open a job's folder of traces to compare its ranks.");
        map_->setVisible(!result.cells.ranks.empty());
        findChild<QTabWidget*>()->setTabVisible(0, result.collectives.rows > 0);
        map_->setCells(std::move(result.cells));
        collectives_->setTable(std::move(result.collectives));
        ranks_->setTable(std::move(result.ranks));
      });
}

}  // namespace kernlane
