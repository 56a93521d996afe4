#include "views/panels/threads_panel.h"

#include <QBoxLayout>
#include <QSplitter>
#include <numeric>

#include "model/analysis/threads/pools.h"
#include "model/reports/reports.h"
#include "views/charts/charts.h"
#include "views/text.h"
#include "views/theme.h"
#include "views/timeline/overlays.h"

namespace kernlane {
namespace {

constexpr std::size_t kMostBars = 8;

struct ThreadsResult {
  Table table;
  std::vector<ThreadId> threads;
  NamedTimes bars;
};

ThreadsResult describeThreads(const Analysis& analysis) {
  ThreadsResult result{threadsReport(analysis), reportedThreads(analysis)};
  const auto& times = analysis.get<ThreadTimes>().threads;
  std::vector<ThreadId> charted = result.threads;
  if (charted.size() > kMostBars) {
    const auto& onPath = analysis.fact<Standing>().onPath;
    std::ranges::stable_sort(charted, std::greater(), [&](ThreadId id) {
      const Lane* calls = analysis.fact<ThreadLives>()[id].calls;
      return std::pair(onPath.contains(id) ? onPath.at(id) : 0,
                       calls != nullptr ? calls->within(analysis.scope().range).size() : 0);
    });
    charted.resize(kMostBars);
  }
  for (const ThreadId id : charted) result.bars.emplace_back(shown(labelOf(analysis.trace(), id)), times.at(id).parts);
  return result;
}

QString legendFor(const NamedTimes& bars, std::size_t threads) {
  QStringList entries;
  for (std::size_t i = 0; i < kActivityCount; ++i) {
    const bool isSeen = std::ranges::any_of(
        bars, [i](const auto& bar) { return bar.second[i] * 100 > std::reduce(bar.second.begin(), bar.second.end()); });
    const auto activity = static_cast<Activity>(i);
    if (isSeen)
      entries << QString("<nobr><font color=%1>■</font>&nbsp;%2</nobr>")
                     .arg(QColor(colourFor(activity)).name(), QString(nameOf(activity).title).replace(' ', "&nbsp;"));
  }
  if (threads > bars.size()) entries << QString("<nobr>(the&nbsp;top&nbsp;%1)</nobr>").arg(bars.size());
  return entries.join(" &nbsp;");
}

}  // namespace

ThreadsPanel::ThreadsPanel(Session& session) : AnalysisPanel(session, Depth::FollowsDependencies) {
  auto* left = new QWidget;
  auto* layout = new QVBoxLayout(left);
  layout->setContentsMargins(6, 6, 14, 4);
  layout->setSpacing(2);
  layout->addWidget(chart_, 1);
  layout->addWidget(legend_);
  legend_->setTextFormat(Qt::RichText);
  legend_->setWordWrap(true);
  auto* halves = new QSplitter;
  halves->addWidget(left);
  halves->addWidget(view_);
  halves->setSizes({4000, 5000});
  halves->setHandleWidth(1);
  addWidget(halves);
  view_->setToolTip("Double-click a thread to focus on it");
  connect(&session, &Session::selectionChanged, this, &ThreadsPanel::followSelection);
  connect(view_, &QTableView::activated, this, [this](const QModelIndex& index) {
    session_.setFocus(session_.scope().threads.empty() ? threads_[view_->rows().tableRow(index.row())]
                                                       : ThreadId::None);
  });
}

void ThreadsPanel::refresh() {
  compute(describeThreads, [this](ThreadsResult result) {
    threads_ = std::move(result.threads);
    view_->setTable(std::move(result.table));
    if (threads_.empty()) return say("No CPU thread is recorded here.");
    plotThreadTimes(*chart_, result.bars);
    legend_->setText(legendFor(result.bars, threads_.size()));
    followSelection();
  });
}

void ThreadsPanel::followSelection() {
  int found = -1;
  for (int row = 0; row < view_->rows().rowCount(); ++row) {
    if (threads_[view_->rows().tableRow(row)] == session_.selectedThread()) found = row;
  }
  view_->markRow(found);
}

}  // namespace kernlane
