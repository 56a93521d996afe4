#pragma once

#include <QWidget>

#include "model/analysis/kernels/guide.h"

namespace kernlane {

/// Why a kernel's warps wait, as bars, and beside them what a launch moves through the memory system.
class KernelPicture : public QWidget {
 public:
  void setGuide(const KernelGuide& guide);

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  int lineHeight() const { return fontMetrics().height() + 3; }
  void paintStalls(QPainter& painter, QRect area) const;
  void paintMemory(QPainter& painter, QRect area) const;

  std::vector<std::pair<Stall, double>> stalls_;
  std::vector<KernelGuide::Flow> flows_;
  std::optional<Measurement> counters_;
};

}  // namespace kernlane
