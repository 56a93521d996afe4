#pragma once

#include <qwt_plot.h>

namespace kernlane {

/// A Qwt plot with quiet axes in the theme's colours.
class Chart : public QwtPlot {
 public:
  Chart();

  /// Words for an axis's ticks, in place of numbers.
  void labelAxis(int axis, std::function<QString(double)> label);
  void setCaption(const QString& text);

  QSize sizeHint() const override { return {240, 120}; }
  QSize minimumSizeHint() const override { return {120, 80}; }
};

}  // namespace kernlane
