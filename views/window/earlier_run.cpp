#include "views/window/earlier_run.h"

#include <QBoxLayout>
#include <QFileInfo>
#include <QToolButton>
#include <algorithm>

#include "model/trace/merged_lanes.h"
#include "views/text.h"

namespace kernlane {
namespace {

std::vector<Time> anchorsOf(const Analysis& run, const Analysis& other) {
  const std::vector<Step>& steps = run.fact<Steps>().all;
  if (steps.empty() || other.fact<Steps>().all.empty()) return {busiestStretch(run.trace()).begin};
  std::vector<Time> starts(steps.size());
  std::ranges::transform(steps, starts.begin(), [](const Step& step) { return step.span.begin; });
  return starts;
}

}  // namespace

EarlierRun::EarlierRun(Session& later)
    : later_(later), title_(plainLabel("", "title")), timeline_(new Timeline(session_)) {
  auto* close = new QToolButton;
  close->setText("Hide");
  auto* heading = new QHBoxLayout;
  heading->setContentsMargins(8, 0, 4, 0);
  heading->addWidget(title_, 1);
  heading->addWidget(close);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins({});
  layout->setSpacing(0);
  layout->addLayout(heading);
  layout->addWidget(timeline_, 1);
  hide();
  connect(close, &QToolButton::clicked, this, &QWidget::hide);
  connect(&loader_, &TraceLoader::failed, this, [this](const QString& message) {
    hide();
    emit failed(message);
  });
  for (Session* run : {&session_, &later_}) connect(run, &Session::traceChanged, this, &EarlierRun::findAnchors);
  connect(&later_, &Session::viewportChanged, this, [this] { follow(later_); });
  connect(&session_, &Session::viewportMoved, this, [this] { follow(session_); });
}

/// It refers to the session, which would otherwise go first.
EarlierRun::~EarlierRun() { delete timeline_; }

void EarlierRun::open(const QStringList& files) {
  title_->setText("Before: " + QFileInfo(files.front()).fileName());
  loader_.load(files);
  show();
}

void EarlierRun::findAnchors() {
  anchors_ = {};
  anchorsJob_.cancel();
  for (const Session* run : {&session_, &later_}) {
    if (run->isGrowing() || run->trace().sources.empty()) return;
  }
  anchorsJob_.start(
      [earlier = session_.analysis(), later = later_.analysis()](const std::stop_token& stop) {
        const Analysis before(*earlier, {}, stop);
        const Analysis after(*later, {}, stop);
        return Anchors{anchorsOf(before, after), anchorsOf(after, before)};
      },
      [this](Anchors anchors) {
        anchors_ = std::move(anchors);
        follow(later_);
      });
}

void EarlierRun::follow(Session& leader) {
  // Set aside meanwhile, so that the follower's move is not followed in turn.
  Anchors anchors = std::exchange(anchors_, {});
  if (anchors.later.empty()) return;
  const bool laterLeads = &leader == &later_;
  const auto& [from, to] =
      laterLeads ? std::tie(anchors.later, anchors.earlier) : std::tie(anchors.earlier, anchors.later);
  const TimeRange view = leader.viewport();
  auto step = std::ranges::lower_bound(from, view.begin) - from.begin();
  if (step > 0 && (step == std::ssize(from) || from[step] >= view.end)) --step;
  step = std::min(step, std::ssize(to) - 1);
  const Duration shift = to[step] - from[step];
  (laterLeads ? session_ : later_).matchViewport({view.begin + shift, view.end + shift});
  anchors_ = std::move(anchors);
}

}  // namespace kernlane
