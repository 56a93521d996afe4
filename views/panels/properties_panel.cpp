#include "views/panels/properties_panel.h"

#include <fmt/format.h>

#include <QFormLayout>

#include "model/records/units.h"
#include "model/reports/event_facts.h"
#include "model/reports/gap_causes.h"
#include "views/charts/charts.h"
#include "views/panels/scrolling_page.h"
#include "views/panels/source_button.h"
#include "views/text.h"

namespace kernlane {

PropertiesPanel::PropertiesPanel(Session& session) : session_(session) {
  // Queued, so that the timeline answers a click first.
  connect(&session, &Session::selectionChanged, this, &PropertiesPanel::refresh, Qt::QueuedConnection);
  connect(&session, &Session::traceChanged, this, [this] {
    if (!session_.selection()) refresh();
  });
}

void PropertiesPanel::showGap(const Session::Gap& gap) {
  QVBoxLayout* layout = newPage(*this);
  layout->addWidget(plainLabel(
      shown(fmt::format("{} is idle for {}", session_.trace().gpus[gap.gpu].label, formatDuration(gap.span.length()))),
      "title"));
  job_.start([facts = session_.analysis(),
              gap](const std::stop_token& stop) { return causesOfGap(Analysis(*facts, {gap.span}, stop), gap.gpu); },
             [this, layout](const std::vector<GapCause>& causes) {
               for (const GapCause& cause : causes) {
                 layout->addWidget(plainLabel(shown(cause.text).left(600)));
                 if (cause.place.line != 0) layout->addWidget(sourceButton(session_, cause.place), 0, Qt::AlignLeft);
               }
               layout->addStretch();
             },
             session_.reportFailure());
}

void PropertiesPanel::refresh() {
  job_.cancel();
  if (!isVisible()) return;
  if (session_.selectedGap()) return showGap(*session_.selectedGap());
  const Trace& trace = session_.trace();
  const std::optional<EventRef> selected = session_.selection();
  QVBoxLayout* layout = newPage(*this);
  const DescriptorId descriptor = selected ? trace.event(*selected).descriptor : DescriptorId();
  QLabel* title = selected ? plainLabel(shown(trace.briefName(trace.event(*selected))).left(600), "title")
                           : plainLabel("Click anything on the timeline to see it here.", "quiet");
  if (selected) title->setToolTip(tooltipOf(shown(trace.wholeName(trace.event(*selected)))));
  layout->addWidget(title);
  auto* form = new QFormLayout;
  form->setVerticalSpacing(3);
  for (const auto& [name, value] : selected ? factsAbout(trace, *selected) : factsAbout(trace)) {
    constexpr qsizetype kLongestLabel = 24;  // a longer one would squeeze every value
    if (shown(name).size() > kLongestLabel) {
      form->addRow(plainLabel((shown(name).left(200) + ": " + shown(value)).left(600)));
      continue;
    }
    QLabel* label = plainLabel(shown(name), "quiet");
    label->setWordWrap(false);
    label->setMinimumWidth(0);
    form->addRow(label, plainLabel(shown(value).left(600)));
  }
  layout->addLayout(form);
  layout->addStretch();
  if (!selected || trace.key(selected->track).kind != TrackKind::Stream || session_.isGrowing()) return;
  job_.start(
      [analysis = session_.analysis(), name = trace.nameIds[descriptor]](const std::stop_token&) {
        const auto& all = analysis->get<Distributions>().byName;
        return all.contains(name) ? all.at(name) : Distribution();
      },
      [layout](const Distribution& spread) {
        if (spread.tally.count < 2) return;
        auto* chart = new Chart;
        chart->setFixedHeight(130);
        plotHistogram(*chart, spread);
        layout->insertWidget(2, chart);
      },
      session_.reportFailure());
}

}  // namespace kernlane
