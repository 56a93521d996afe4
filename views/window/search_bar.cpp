#include "views/window/search_bar.h"

#include <QApplication>
#include <QBoxLayout>

#include "model/records/units.h"
#include "views/text.h"

namespace kernlane {

SearchBar::SearchBar() : count_(plainLabel("", "quiet")), scope_(plainLabel("", "accent")) {
  text_->setObjectName("search");
  text_->setPlaceholderText("Search: text, gemm* or /regex/");
  text_->setClearButtonEnabled(true);
  text_->setFixedWidth(220);
  setFocusProxy(text_);
  auto* layout = new QHBoxLayout(this);
  layout->setContentsMargins(4, 0, 4, 0);
  layout->addWidget(text_);
  layout->addWidget(count_);
  layout->addStretch();
  layout->addWidget(scope_);
  for (QLabel* label : {count_, scope_}) label->setWordWrap(false);
  connect(text_, &QLineEdit::textChanged, this, [this](const QString& text) {
    if (session_ && session_->search() != text) session_->setSearch(text);
  });
  connect(text_, &QLineEdit::returnPressed, this,
          [this] { session_->stepThroughMatches(!QApplication::keyboardModifiers().testFlag(Qt::ShiftModifier)); });
}

void SearchBar::attach(Session* session) {
  if (session_) session_->disconnect(this);
  session_ = session;
  setEnabled(session != nullptr);
  text_->setText(session != nullptr ? session->search() : "");
  countMatches();
  describeScope();
  if (session == nullptr) return;
  connect(session, &Session::searchChanged, this, &SearchBar::countMatches);
  connect(session, &Session::analysisChanged, this, &SearchBar::describeScope);
}

void SearchBar::countMatches() {
  if (!session_ || !session_->matches()) {
    counting_.cancel();
    return count_->clear();
  }
  counting_.start([trace = session_->sharedTrace(), wanted = session_->matches()](
                      const std::stop_token& stop) { return kernlane::countMatches(*trace, *wanted, stop); },
                  [this](std::int64_t count) { count_->setText(shown(countOf(count, "match"))); });
}

void SearchBar::describeScope() {
  QStringList limits;
  if (session_) {
    const Scope& scope = session_->scope();
    for (const ThreadId thread : scope.threads)
      limits << shown(session_->trace().catalog.threads[thread].label()).left(24);
    if (scope.range != TimeRange::all()) limits << shown(formatDuration(scope.range.length()));
  }
  scope_->setText(limits.isEmpty() ? "" : "Only " + limits.join(", ") + " (Esc for all)");
}

}  // namespace kernlane
