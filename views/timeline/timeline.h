#pragma once

#include <QAbstractScrollArea>

#include "views/timeline/scene_painter.h"

namespace kernlane {

/// All the rows, as one opaque widget. timeline_input.cpp has its mouse and keys.
class Timeline : public QAbstractScrollArea {
  Q_OBJECT

 public:
  /// What a plain drag does. Shift, Ctrl, and both together choose the other three for one drag.
  enum class Tool { Pan, SelectRange, Zoom, Measure };

  explicit Timeline(Session& session);

  Scene scene() const;
  /// Whether the last frame was drawn in full detail.
  bool isSharp() const { return tiles_.isSharp(); }
  /// Writes what is on show as SVG if the name ends so, and otherwise as a picture. False if that failed.
  bool saveAs(const QString& file);

  void setTool(Tool tool) { tool_ = tool; }
  void setRowFilter(const QString& text);
  void showCriticalPath(bool on);
  bool showsCriticalPath() const { return highlights_.criticalPath; }

  // These act on the row that was last clicked or reached with the arrow keys.
  const PlacedRow* currentRow() const;
  void toggleOpen();
  void togglePinned();
  void hideRow();
  void moveRow(int places);
  void stepAlongRow(bool forward);

  void setAllOpen(bool open);

 protected:
  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void changeEvent(QEvent* event) override;
  bool viewportEvent(QEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  struct Drag {
    enum class Of { Plot, Label, Divider } of{};
    Tool tool{};
    QPointF from;
    Time time = 0;
    TimeRange view;
    int scroll = 0;
    bool moved = false;
  };

  void analyse();
  void rebuildRows();
  void setRows(std::shared_ptr<const RowTree> tree);
  void restyle();
  void layOut();
  void render(QPainter& painter, bool exact);
  void stepAlongGaps(GpuId gpu, bool forward);
  void scrollTo(const PlacedRow& row);
  void scrollToSelection();
  void hover(QPointF point);
  void click(QPointF point);
  void finishDrag(const Drag& drag, QPointF point);
  QString describe(QPointF point) const;

  Session& session_;
  std::shared_ptr<const Overlays> overlays_;
  std::shared_ptr<const RowTree> tree_;
  RowLayout layout_;
  QString rowFilter_;
  TileCache tiles_;
  StripePainter stripes_{tiles_};
  Highlights highlights_;
  Tool tool_ = Tool::Pan;
  std::optional<Drag> drag_;
  int labelWidth_ = 0;
  bool labelsWereSized_ = false;  ///< By the user, so they no longer follow the window.
  Job overlaysJob_;
  Job rowsJob_;
};

}  // namespace kernlane
