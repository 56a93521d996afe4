#pragma once

#include <QComboBox>
#include <QLabel>
#include <QScrollArea>
#include <QSpinBox>

#include "model/analysis/totals/occupancy.h"
#include "views/charts/chart.h"
#include "views/session/session.h"

namespace kernlane {

/// The selected kernel's occupancy, explained, in fields that make it a calculator.
class OccupancyPanel : public QScrollArea {
 public:
  explicit OccupancyPanel(Session& session);

 protected:
  void showEvent(QShowEvent* /*event*/) override { recalculate(); }

 private:
  struct Launch {
    SmLimits sm;
    LaunchShape shape;
    Name name;
  };

  void followSelection();
  void recalculate();

  Session& session_;
  std::optional<Launch> launch_;
  QString whyNoLaunch_;
  QLabel* subject_;
  QLabel* explanation_;
  QComboBox* capability_ = new QComboBox;
  QSpinBox* threads_ = new QSpinBox;
  QSpinBox* registers_ = new QSpinBox;
  QSpinBox* shared_ = new QSpinBox;
  std::array<Chart*, 3> charts_{new Chart, new Chart, new Chart};
};

}  // namespace kernlane
