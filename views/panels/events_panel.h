#pragma once

#include "model/reports/event_list.h"
#include "views/panels/analysis_panel.h"
#include "views/panels/table_view.h"

namespace kernlane {

/// Every call and operation that the scope and the search leave, linked both ways with the timeline.
class EventsPanel : public AnalysisPanel {
 public:
  explicit EventsPanel(Session& session);

 protected:
  void refresh() override;

 private:
  void turnTo(std::size_t page);
  void followSelection();

  TableView* view_ = new TableView;
  QLabel* position_;
  QPushButton* earlier_ = new QPushButton("Previous Million");
  QPushButton* later_ = new QPushButton("Next Million");
  std::shared_ptr<const EventList> list_;
  std::size_t page_ = 0;
  bool awaitsIssuers_ = false;
};

}  // namespace kernlane
