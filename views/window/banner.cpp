#include "views/window/banner.h"

#include <QBoxLayout>

#include "views/text.h"

namespace kernlane {

Banner::Banner() : text_(plainLabel()) {
  setProperty("role", "banner");
  progress_->setFixedSize(200, 8);
  progress_->setTextVisible(false);
  auto* layout = new QHBoxLayout(this);
  layout->setContentsMargins(10, 3, 6, 4);
  layout->addWidget(text_, 1);
  layout->addWidget(progress_);
  layout->addWidget(button_);
  connect(button_, &QPushButton::clicked, this,
          [this] { std::function<void()>{act_}(); });  // a copy, since acting may replace it
  hide();
}

void Banner::tell(const QString& text, const QString& action, std::function<void()> act) {
  text_->setText(text);
  text_->setToolTip({});
  button_->setText(action);
  act_ = std::move(act);
  progress_->hide();
  show();
}

void Banner::warn(const QStringList& sentences) {
  constexpr int kShown = 2;
  if (sentences.isEmpty()) return hide();
  const QString more =
      sentences.size() > kShown ? QString(" Point here for %1 more.").arg(sentences.size() - kShown) : "";
  tell("⚠ " + sentences.mid(0, kShown).join(' ').left(600) + more, "Dismiss", [this] { hide(); });
  text_->setToolTip(tooltipOf(sentences.join('\n')));
}

void Banner::setProgress(double done) {
  progress_->setValue(qRound(done * 100));
  progress_->show();
}

}  // namespace kernlane
