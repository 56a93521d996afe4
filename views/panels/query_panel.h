#pragma once

#include <QLabel>
#include <QPushButton>
#include <QSplitter>

#include "views/panels/query_editor.h"
#include "views/panels/table_view.h"
#include "views/session/session.h"

namespace kernlane {

/// SQL over the session's scope. A row with times zooms the timeline.
class QueryPanel : public QSplitter {
 public:
  explicit QueryPanel(Session& session);

 private:
  void run();
  void finish(const QString& status);

  Session& session_;
  QueryEditor* editor_ = new QueryEditor;
  QPushButton* run_ = new QPushButton("Run");
  QLabel* status_;
  TableView* view_ = new TableView;
  Job job_;
  bool isRunning_ = false;
};

}  // namespace kernlane
