#include "views/charts/chart.h"

#include <qwt_plot_canvas.h>
#include <qwt_plot_layout.h>
#include <qwt_scale_draw.h>
#include <qwt_scale_widget.h>
#include <qwt_text.h>

#include <QPainter>

namespace kernlane {
namespace {

class WordedScale : public QwtScaleDraw {
 public:
  explicit WordedScale(std::function<QString(double)> label) : label_(std::move(label)) {
    enableComponent(Backbone, false);
    enableComponent(Ticks, false);
  }

  QwtText label(double value) const override { return {label_(value), QwtText::PlainText}; }

 protected:
  /// Qwt would clip a label to a box that leaves out its underscores.
  void drawLabel(QPainter* painter, double value) const override {
    QwtText text = tickLabel(painter->font(), value);
    const QSizeF size = text.textSize(painter->font());
    text.setRenderFlags(Qt::TextDontClip);
    painter->save();
    painter->setWorldTransform(labelTransformation(labelPosition(value), size), true);
    text.draw(painter, QRectF({}, size));
    painter->restore();
  }

 private:
  std::function<QString(double)> label_;
};

}  // namespace

Chart::Chart() {
  auto* area = new QwtPlotCanvas;
  area->setFrameStyle(QFrame::NoFrame);
  area->setBackgroundRole(QPalette::Base);
  area->setCursor(Qt::ArrowCursor);
  setCanvas(area);
  plotLayout()->setAlignCanvasToScales(true);
  QFont small = font();
  small.setPointSizeF(small.pointSizeF() * 0.9);
  for (const int axis : {xBottom, yLeft}) {
    setAxisFont(axis, small);
    setAxisMaxMinor(axis, 0);
    setAxisMaxMajor(axis, 4);
    labelAxis(axis, [](double value) { return QString::number(value); });
  }
}

void Chart::labelAxis(int axis, std::function<QString(double)> label) {
  setAxisScaleDraw(axis, new WordedScale(std::move(label)));
}

void Chart::setCaption(const QString& text) {
  QwtText caption(text, QwtText::PlainText);
  caption.setFont(axisFont(xBottom));
  setAxisTitle(xBottom, caption);
  setAccessibleName(text);
}

}  // namespace kernlane
