#pragma once

#include <QFrame>
#include <QLabel>
#include <QProgressBar>
#include <QPushButton>

namespace kernlane {

/// A line above the timeline for progress, warnings and errors, with one thing to do about it.
class Banner : public QFrame {
 public:
  Banner();

  void tell(const QString& text, const QString& action, std::function<void()> act);
  /// The first few, with the rest in the tooltip.
  void warn(const QStringList& sentences);
  void setProgress(double done);
  QString text() const { return isHidden() ? QString() : text_->text(); }

 private:
  QLabel* text_;
  QProgressBar* progress_ = new QProgressBar;
  QPushButton* button_ = new QPushButton;
  std::function<void()> act_;
};

}  // namespace kernlane
