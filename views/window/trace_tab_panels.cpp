// The list of panels, and where each starts out.
#include <QDockWidget>

#include "model/reports/reports.h"
#include "views/panels/compare_panel.h"
#include "views/panels/console_panel.h"
#include "views/panels/counters_panel.h"
#include "views/panels/cpu_panel.h"
#include "views/panels/events_panel.h"
#include "views/panels/findings_panel.h"
#include "views/panels/inside_panel.h"
#include "views/panels/occupancy_panel.h"
#include "views/panels/origins_panel.h"
#include "views/panels/properties_panel.h"
#include "views/panels/query_panel.h"
#include "views/panels/ranks_panel.h"
#include "views/panels/report_panel.h"
#include "views/panels/steps_panel.h"
#include "views/panels/threads_panel.h"
#include "views/panels/what_if_panel.h"
#include "views/window/trace_tab.h"

namespace kernlane {
namespace {

using Depth = AnalysisPanel::Depth;

struct ReportEntry {
  const char* title;
  Depth depth;
  Table (*make)(const Analysis&);
  const char* whenEmpty;
};

constexpr ReportEntry kReports[] = {
    {"Idle GPU", Depth::FollowsDependencies, gapsReport, "No GPU is idle here."},
    {"Critical Path", Depth::FollowsDependencies, criticalPathReport, "There is no CUDA work here to follow."},
    {"Waits", Depth::FollowsDependencies, waitsReport, "No thread waits outside CUDA here, or the trace does not say."},
    {"Kernels", Depth::FollowsDependencies, kernelsReport, "No kernel ran here."},
    {"Ranges", Depth::FollowsDependencies, rangesReport,
     "Mark parts of the program with NVTX ranges to see them here."},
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
  const auto addRight = [&](const char* title, QWidget* panel, QDockWidget* behind = nullptr) {
    return addPanel(title, panel, Qt::RightDockWidgetArea, behind);
  };
  QDockWidget* findings = addRight("Findings", new FindingsPanel(session_));
  QDockWidget* properties = addRight("Properties", new PropertiesPanel(session_));
  addRight("What If", new WhatIfPanel(session_), findings);
  addRight("Occupancy", new OccupancyPanel(session_), properties);

  QDockWidget* threads = addPanel("Threads", new ThreadsPanel(session_), Qt::BottomDockWidgetArea, nullptr);
  const auto addBelow = [&](const char* title, QWidget* panel) {
    addPanel(title, panel, Qt::BottomDockWidgetArea, threads);
  };
  addBelow("Steps", new StepsPanel(session_));
  addBelow("Origins", new OriginsPanel(session_));
  addBelow("Summary", new ReportPanel(session_, Depth::Quick, quickSummaryReport, "No CUDA call or GPU work is here."));
  addBelow("Events", new EventsPanel(session_));
  for (const ReportEntry& report : kReports)
    addBelow(report.title, new ReportPanel(session_, report.depth, report.make, report.whenEmpty));
  addBelow("Ranks", new RanksPanel(session_));
  addBelow("CPU", new CpuPanel(session_));
  auto* inside = new InsidePanel(session_, [this](const QString& kernel) { emit analysisWanted(kernel); });
  addBelow("Inside", inside);
  addBelow("Counters", new CountersPanel(session_));
  addBelow("Compare", compare_ = new ComparePanel(session_));
  addBelow("Query", new QueryPanel(session_));
  addBelow("Console", console_ = new ConsolePanel(launcher_));

  connect(&session_, &Session::sourceWanted, this, [this, inside](const std::string& place) {
    inside->showPlace(place) ? showInside() : void(showPanel(session_.trace().gpus.empty() ? "CPU" : "Origins"));
  });
  for (QDockWidget* front : {findings, properties, threads}) front->raise();
}

/// Sizes hold only once the tab has its own.
void TraceTab::showEvent(QShowEvent* /*event*/) {
  if (!defaultLayout_.isEmpty()) return;
  const auto dock = [this](const char* title) { return findChild<QDockWidget*>(title); };
  const QSize room = window()->size();
  resizeDocks({dock("Findings")}, {std::clamp(room.width() / 4, 330, 440)}, Qt::Horizontal);
  resizeDocks({dock("Findings"), dock("Properties"), dock("Threads")},
              {room.height() * 9 / 20, room.height() * 7 / 20, room.height() / 5}, Qt::Vertical);
  defaultLayout_ = saveState();
}

std::span<const std::pair<const char*, char>> TraceTab::panelKeys() {
  static constexpr std::pair<const char*, char> kKeys[] = {
      {"Findings", 'F'}, {"What If", 'W'}, {"Properties", 'P'}, {"Occupancy", 'O'},     {"Threads", 'H'},
      {"Summary", 'S'},  {"Events", 'E'},  {"Idle GPU", 'I'},   {"Critical Path", 'C'}, {"Kernels", 'K'},
      {"Ranges", 'R'},   {"Memory", 'M'},  {"Ranks", 'A'},      {"CPU", 'U'},           {"Counters", 'G'},
      {"Compare", 'X'},  {"Console", 'N'}, {"Steps", 'B'},      {"Waits", 'J'},         {"Origins", 'Q'},
      {"Inside", 'L'},   {"Query", 'Y'}};
  return kKeys;
}

QWidget* TraceTab::showPanel(const QString& title) {
  auto* dock = findChild<QDockWidget*>(title);
  dock->raise();
  return dock->widget();
}

/// Code needs more room than a table.
void TraceTab::showInside() {
  auto* dock = static_cast<QDockWidget*>(showPanel("Inside")->parentWidget());
  resizeDocks({dock}, {std::max(dock->height(), height() * 3 / 5)}, Qt::Vertical);
}

void TraceTab::restorePanels(const QByteArray& layout) {
  if (!restoreState(layout)) return;
  // A layout from an earlier release has no place for the panels that came later.
  auto* threads = findChild<QDockWidget*>("Threads");
  for (QDockWidget* dock : findChildren<QDockWidget*>()) {
    if (dockWidgetArea(dock) != Qt::NoDockWidgetArea && !dock->isHidden()) continue;
    addDockWidget(dockWidgetArea(threads), dock);
    tabifyDockWidget(threads, dock);
    dock->show();
    threads->raise();
  }
}

void TraceTab::resetPanels() { restoreState(defaultLayout_); }

}  // namespace kernlane
