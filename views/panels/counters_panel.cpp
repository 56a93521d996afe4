#include "views/panels/counters_panel.h"

#include <QBoxLayout>
#include <QCheckBox>

#include "model/reports/reports.h"
#include "views/charts/charts.h"

namespace kernlane {
namespace {

const Name* selectedKernel(const Session& session) {
  if (!session.selection()) return nullptr;
  const Event event = session.trace().event(*session.selection());
  return session.trace().descriptor(event).kind == EventKind::Kernel ? &session.trace().name(event.descriptor)
                                                                     : nullptr;
}

}  // namespace

CountersPanel::CountersPanel(Session& session, const std::function<void(const QString& kernel)>& measure) {
  const char* whenEmpty = "No kernel has been measured. That takes a second run of the program.";
  auto* roofline = new Chart;
  auto* tables = new QStackedWidget;
  for (const auto report : {rooflineReport, metricsReport})
    tables->addWidget(new ReportPanel(session, AnalysisPanel::Depth::Quick, report, whenEmpty));
  auto* readings = new ReportPanel(session, AnalysisPanel::Depth::Quick, countersReport, "Nothing was sampled here.");
  auto* button = new QPushButton;
  auto* everything = new QCheckBox("Every counter");
  auto* controls = new QVBoxLayout;
  controls->addWidget(button);
  controls->addWidget(everything);
  controls->addStretch();
  auto* page = new QFrame;
  page->setProperty("role", "page");
  auto* layout = new QHBoxLayout(page);
  layout->setContentsMargins(6, 4, 6, 0);
  roofline->setFixedWidth(330);
  layout->addWidget(readings, 1);
  layout->addWidget(roofline);
  layout->addWidget(tables, 1);
  layout->addLayout(controls);
  (new QVBoxLayout(this))->addWidget(page);
  this->layout()->setContentsMargins({});
  connect(everything, &QCheckBox::toggled, tables, &QStackedWidget::setCurrentIndex);
  connect(button, &QPushButton::clicked, this, [&session, measure] {
    const Name* kernel = selectedKernel(session);
    measure(kernel != nullptr ? QString::fromStdString(kernel->full) : QString());
  });
  connect(&session, &Session::selectionChanged, this, [&session, readings, roofline, button, everything] {
    const Name* kernel = selectedKernel(session);
    button->setText(kernel != nullptr ? "Measure This Kernel…" : "Measure All Kernels…");
    readings->setVisible(!session.trace().tracksOf(TrackKind::Counter).empty());
    const std::vector<Measurement> measured = session.trace().measurements();
    roofline->setVisible(!measured.empty());
    everything->setVisible(!measured.empty());
    if (!measured.empty()) plotRoofline(*roofline, measured, kernel != nullptr ? kernel->full : "");
  });
}

}  // namespace kernlane
