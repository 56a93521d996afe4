#include "views/panels/occupancy_panel.h"

#include <fmt/ranges.h>

#include <QGridLayout>

#include "views/charts/charts.h"
#include "views/panels/scrolling_page.h"
#include "views/text.h"

namespace kernlane {

OccupancyPanel::OccupancyPanel(Session& session)
    : session_(session), subject_(plainLabel("", "title")), explanation_(plainLabel()) {
  for (const SmLimits& sm : knownCapabilities()) capability_->addItem(shown(sm.capability()));
  capability_->setCurrentText("9.0");
  threads_->setRange(1, 1024);
  threads_->setValue(256);
  registers_->setRange(0, 255);
  registers_->setValue(32);
  shared_->setRange(0, 256 << 10);
  shared_->setSingleStep(1024);
  auto* fields = new QGridLayout;
  const std::pair<const char*, QWidget*> named[] = {
      {"Capability", capability_}, {"Threads", threads_}, {"Registers", registers_}, {"Shared bytes", shared_}};
  for (int i = 0; const auto& [name, field] : named) {
    field->setAccessibleName(name);
    fields->addWidget(plainLabel(name, "quiet"), 0, i);
    fields->addWidget(field, 1, i++);
  }
  fields->setVerticalSpacing(1);
  QVBoxLayout* layout = newPage(*this);
  layout->addWidget(subject_);
  layout->addWidget(explanation_);
  layout->addLayout(fields);
  for (Chart* chart : charts_) {
    chart->setFixedHeight(115);
    layout->addWidget(chart);
  }
  layout->addStretch();
  connect(capability_, &QComboBox::currentIndexChanged, this, &OccupancyPanel::recalculate);
  for (QSpinBox* field : {threads_, registers_, shared_})
    connect(field, &QSpinBox::valueChanged, this, &OccupancyPanel::recalculate);
  connect(&session, &Session::selectionChanged, this, &OccupancyPanel::followSelection);
  followSelection();
}

void OccupancyPanel::followSelection() {
  const Trace& trace = session_.trace();
  std::optional<EventRef> kernel = session_.selection();
  if (kernel && trace.key(kernel->track).kind == TrackKind::Calls && !session_.linked().empty())
    kernel = session_.linked().front();
  launch_.reset();
  whyNoLaunch_ = "Select a kernel, or type in a launch shape.";
  if (kernel && trace.key(kernel->track).kind == TrackKind::Stream &&
      trace.descriptor(trace.event(*kernel)).kind == EventKind::Kernel) {
    const Descriptor& work = trace.descriptor(trace.event(*kernel));
    const Device& device = trace.catalog.devices[trace.key(kernel->track).device];
    whyNoLaunch_ = work.loggedOccupancy != 0
                       ? QString("The log gives this kernel an occupancy of %1. Type in its shape to see why.")
                             .arg(work.loggedOccupancy / 1000.0)
                       : "This file lacks the kernel's shape or its GPU's capability. Type them in.";
    if (occupancyOf(device, work))
      launch_ = {*limitsFor(device), work.launch, trace.name(trace.event(*kernel).descriptor)};
  }
  if (launch_) {
    const std::array quiet{QSignalBlocker(capability_), QSignalBlocker(threads_), QSignalBlocker(registers_),
                           QSignalBlocker(shared_)};
    const QString capability = shown(launch_->sm.capability());
    if (capability_->findText(capability) < 0) capability_->addItem(capability);
    capability_->setCurrentText(capability);
    threads_->setValue(static_cast<int>(launch_->shape.threadsPerBlock()));
    registers_->setValue(static_cast<int>(launch_->shape.registers));
    shared_->setValue(static_cast<int>(BlockDemand::of(launch_->shape).shared));
  }
  recalculate();
}

void OccupancyPanel::recalculate() {
  if (!isVisible()) return;
  const std::string capability = capability_->currentText().toStdString();
  const bool isOwnGpu = launch_ && launch_->sm.capability() == capability;
  const SmLimits sm = isOwnGpu
                          ? launch_->sm
                          : *limitsFor(Device{.computeMajor = capability_->currentText().section('.', 0, 0).toUInt(),
                                              .computeMinor = capability_->currentText().section('.', 1).toUInt()});
  BlockDemand block{static_cast<std::uint64_t>(threads_->value()), static_cast<std::uint32_t>(registers_->value()),
                    static_cast<std::uint64_t>(shared_->value())};
  const BlockDemand recorded = launch_ ? BlockDemand::of(launch_->shape) : BlockDemand();
  const bool isAsRecorded = isOwnGpu && block.threads == recorded.threads && block.registers == recorded.registers &&
                            block.shared == recorded.shared;
  if (isAsRecorded) block = recorded;
  subject_->setText(!launch_ ? whyNoLaunch_ : shown(launch_->name.brief) + (isAsRecorded ? "" : ", as edited"));
  QString achieved;
  for (const Measurement& measured : session_.trace().measurements()) {
    const std::optional<double> value = metricValue(measured, "achieved_occupancy");
    if (isAsRecorded && value && demangle(measured.kernel) == launch_->name.full)
      achieved = QString("The counters measured %1 on average. In theory:\n").arg(*value, 0, 'f', 2);
  }
  explanation_->setText(achieved + shown(fmt::to_string(fmt::join(
                                       explainOccupancy(sm, block, isAsRecorded ? launch_->shape.blocks() : 0), " "))));
  for (std::size_t i = 0; const Resource varied : {Resource::BlockSize, Resource::Registers, Resource::SharedMemory})
    plotOccupancy(*charts_.at(i++), sm, block, varied);
}

}  // namespace kernlane
