#include "views/panels/events_panel.h"

#include <QBoxLayout>
#include <QHeaderView>

#include "model/records/units.h"
#include "views/text.h"

namespace kernlane {

EventsPanel::EventsPanel(Session& session) : AnalysisPanel(session, Depth::Quick), position_(plainLabel("", "quiet")) {
  auto* footer = new QHBoxLayout;
  footer->setContentsMargins(6, 2, 6, 2);
  footer->addWidget(position_, 1);
  footer->addWidget(earlier_);
  footer->addWidget(later_);
  auto* page = new QWidget;
  auto* layout = new QVBoxLayout(page);
  layout->setContentsMargins({});
  layout->setSpacing(0);
  layout->addWidget(view_);
  layout->addLayout(footer);
  addWidget(page);
  view_->leaveSortingToOwner();
  connect(view_->horizontalHeader(), &QHeaderView::sortIndicatorChanged, this, [this] {
    position_->setText("Sorting…");
    invalidate();
  });
  connect(view_, &TableView::chosen, this, [this](std::size_t row) {
    if (view_->rows().table().trace == session_.sharedTrace()) session_.reveal(*view_->rows().table().evidence(row));
  });
  connect(earlier_, &QPushButton::clicked, this, [this] { turnTo(page_ - 1); });
  connect(later_, &QPushButton::clicked, this, [this] { turnTo(page_ + 1); });
  connect(&session, &Session::searchChanged, this, &EventsPanel::invalidate);
  connect(&session, &Session::selectionChanged, this, &EventsPanel::followSelection, Qt::QueuedConnection);
  connect(&session, &Session::stateChanged, this, [this] {
    if (awaitsIssuers_) invalidate();
  });
}

void EventsPanel::refresh() {
  const QHeaderView& header = *view_->horizontalHeader();
  const bool isSorted = header.sortIndicatorSection() >= 0;
  using enum EventList::Order;
  constexpr std::array kByColumn{Start, Duration, Kind, Place, Name};
  const EventList::Query query{isSorted ? kByColumn.at(header.sortIndicatorSection()) : Start,
                               isSorted && header.sortIndicatorOrder() == Qt::DescendingOrder, session_.matches(),
                               session_.issuingThreads()};
  awaitsIssuers_ = !session_.scope().threads.empty() && !query.issuers;
  if (awaitsIssuers_) return say("Working…");
  computeOrStop(
      [query](const Analysis& analysis, const std::stop_token& stop) {
        return std::make_shared<const EventList>(Analysis(analysis, analysis.scope(), stop), query);
      },
      [this](std::shared_ptr<const EventList> list) {
        list_ = std::move(list);
        turnTo(0);
        followSelection();
        if (list_->size() == 0) say("No event is in this range, or matches the search.");
      });
}

void EventsPanel::turnTo(std::size_t page) {
  page_ = page;
  view_->setTable(list_->page(page));
  view_->horizontalHeader()->setStretchLastSection(true);
  const auto count = [](std::size_t number) { return shown(formatCount(static_cast<std::int64_t>(number))); };
  const std::size_t first = page * EventList::kPageSize;
  const std::size_t last = first + view_->rows().table().rows;
  position_->setText(
      last - first == list_->matching()
          ? shown(countOf(static_cast<std::int64_t>(last), "event"))
          : QString("Events %1 to %2 of %3").arg(count(first + 1), count(last), count(list_->matching())));
  for (QPushButton* button : {earlier_, later_}) button->setVisible(list_->size() > EventList::kPageSize);
  earlier_->setEnabled(page > 0);
  later_->setEnabled(last < list_->size());
}

void EventsPanel::followSelection() {
  if (!list_ || view_->rows().table().trace != session_.sharedTrace()) return;
  const std::optional<std::size_t> position =
      session_.selection() ? list_->positionOf(*session_.selection()) : std::nullopt;
  if (position && *position / EventList::kPageSize != page_) turnTo(*position / EventList::kPageSize);
  view_->markRow(position ? static_cast<int>(*position % EventList::kPageSize) : -1);
}

}  // namespace kernlane
