// The list of panels, and where each starts out.
#include <QDockWidget>

#include "model/reports/reports.h"
#include "views/panels/compare_panel.h"
#include "views/panels/console_panel.h"
#include "views/panels/events_panel.h"
#include "views/panels/findings_panel.h"
#include "views/panels/occupancy_panel.h"
#include "views/panels/properties_panel.h"
#include "views/panels/report_panel.h"
#include "views/panels/threads_panel.h"
#include "views/panels/what_if_panel.h"
#include "views/window/trace_tab.h"

namespace kernlane {
namespace {

using Depth = AnalysisPanel::Depth;

/// Past this many events the summary leaves out its medians, which keeps it immediate.
constexpr std::int64_t kMedianLimit = 3'000'000;

struct ReportEntry {
  const char* title;
  Depth depth;
  Table (*make)(const Analysis&);
  const char* whenEmpty;
};

constexpr ReportEntry kReports[] = {
    {"Idle GPU", Depth::FollowsDependencies, gapsReport, "No GPU is idle here."},
    {"Critical Path", Depth::FollowsDependencies, criticalPathReport, "There is no CUDA work here to follow."},
    {"Kernels", Depth::FollowsDependencies, kernelsReport, "No kernel ran here."},
    {"Ranges", Depth::FollowsDependencies, rangesReport, "Mark parts of the program with NVTX ranges to see them here."},
    {"Memory", Depth::Quick, memoryReport, "This trace has no record of device memory."},
};

}  // namespace

QDockWidget* TraceTab::addPanel(const QString& title, QWidget* panel, Qt::DockWidgetArea area, QDockWidget* behind) {
  auto* dock = new QDockWidget(title, this);
  dock->setObjectName(title);
  dock->setWidget(panel);
  dock->setFeatures(QDockWidget::DockWidgetMovable);
  addDockWidget(area, dock);
  // Its tab is its title.
  dock->setTitleBarWidget(new QWidget);
  if (behind != nullptr) tabifyDockWidget(behind, dock);
  return dock;
}

void TraceTab::addPanels() {
  setDockOptions(AllowTabbedDocks | AllowNestedDocks | GroupedDragging);
  setTabPosition(Qt::AllDockWidgetAreas, QTabWidget::North);
  setCorner(Qt::BottomRightCorner, Qt::RightDockWidgetArea);
  const auto addRight = [&](const char* title, QWidget* panel, QDockWidget* behind = nullptr) { return addPanel(title, panel, Qt::RightDockWidgetArea, behind); };
  QDockWidget* findings = addRight("Findings", new FindingsPanel(session_));
  QDockWidget* properties = addRight("Properties", new PropertiesPanel(session_));
  addRight("What If", new WhatIfPanel(session_), findings);
  addRight("Occupancy", new OccupancyPanel(session_), properties);

  QDockWidget* threads = addPanel("Threads", new ThreadsPanel(session_), Qt::BottomDockWidgetArea, nullptr);
  const auto addBelow = [&](const char* title, QWidget* panel) { addPanel(title, panel, Qt::BottomDockWidgetArea, threads); };
  addBelow("Summary", new ReportPanel(session_, Depth::Quick, [](const Analysis& analysis) { return summaryReport(analysis, kMedianLimit); }, "No CUDA call or GPU work is here."));
  addBelow("Events", new EventsPanel(session_));
  for (const ReportEntry& report : kReports) addBelow(report.title, new ReportPanel(session_, report.depth, report.make, report.whenEmpty));
  addBelow("Compare", compare_ = new ComparePanel(session_));
  addBelow("Console", console_ = new ConsolePanel(launcher_));

  for (QDockWidget* front : {findings, properties, threads}) front->raise();
  resizeDocks({findings}, {360}, Qt::Horizontal);
  resizeDocks({findings, properties, threads}, {330, 270, 165}, Qt::Vertical);
  defaultLayout_ = saveState();
}

std::span<const std::pair<const char*, char>> TraceTab::panelKeys() {
  static constexpr std::pair<const char*, char> kKeys[] = {
      {"Findings", 'F'}, {"What If", 'W'}, {"Properties", 'P'}, {"Occupancy", 'O'}, {"Threads", 'H'}, {"Summary", 'S'}, {"Events", 'E'},
      {"Idle GPU", 'I'}, {"Critical Path", 'C'}, {"Kernels", 'K'}, {"Ranges", 'R'}, {"Memory", 'M'}, {"Compare", 'X'}, {"Console", 'N'}};
  return kKeys;
}

QWidget* TraceTab::showPanel(const QString& title) {
  auto* dock = findChild<QDockWidget*>(title);
  dock->raise();
  return dock->widget();
}

void TraceTab::resetPanels() { restoreState(defaultLayout_); }

}  // namespace kernlane
