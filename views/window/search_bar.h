#pragma once

#include <QLabel>
#include <QLineEdit>
#include <QPointer>

#include "views/session/session.h"

namespace kernlane {

/// The search field with its count, and a reminder of what the panels are limited to.
class SearchBar : public QWidget {
 public:
  SearchBar();

  /// Null when no trace is open.
  void attach(Session* session);

 private:
  void countMatches();
  void describeScope();

  QPointer<Session> session_;
  QLineEdit* text_ = new QLineEdit;
  QLabel* count_;
  QLabel* scope_;
  Job counting_;
};

}  // namespace kernlane
