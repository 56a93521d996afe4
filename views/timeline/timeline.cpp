#include "views/timeline/timeline.h"

#include <QEvent>
#include <QScrollBar>
#include <QSvgGenerator>

#include "views/theme.h"

namespace kernlane {
namespace {

void setOpen(const std::vector<Row>& rows, bool open, QSet<QString>& toggled) {
  for (const Row& row : rows) {
    if (row.isGroup() && row.startsClosed == open) toggled.insert(row.key);
    setOpen(row.children, open, toggled);
  }
}

}  // namespace

Timeline::Timeline(Session& session)
    : session_(session), tiles_([this] { viewport()->update(); }, session.reportFailure()) {
  setAccessibleName("Timeline");
  setFrameShape(NoFrame);
  setMinimumSize(400, 120);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOn);
  viewport()->setMouseTracking(true);
  viewport()->setAttribute(Qt::WA_OpaquePaintEvent);
  connect(&session, &Session::traceChanged, this, [this] {
    overlays_.reset();
    highlights_.hovered.reset();
    rebuildRows();
  });
  connect(&session, &Session::analysisChanged, this, &Timeline::analyse);
  connect(&session, &Session::searchChanged, this, &Timeline::restyle);
  connect(&session, &Session::stateChanged, this, [this] {
    layOut();
    restyle();
  });
  connect(&session, &Session::revealed, this, &Timeline::scrollToSelection);
  for (const auto signal : {&Session::viewportChanged, &Session::selectionChanged})
    connect(&session, signal, viewport(), qOverload<>(&QWidget::update));
  rebuildRows();
}

void Timeline::analyse() {
  restyle();
  if (session_.isGrowing()) return overlaysJob_.cancel();
  overlaysJob_.start(
      [analysis = session_.analysis()](const std::stop_token&) { return std::make_shared<const Overlays>(*analysis); },
      [this](std::shared_ptr<const Overlays> overlays) {
        overlays_ = std::move(overlays);
        rebuildRows();
        session_.restOn(overlays_->loop);
      },
      session_.reportFailure());
}

void Timeline::rebuildRows() {
  const char* why = session_.isGrowing() ? "Worked out once the trace is whole." : "Working…";
  // Past this, all the rows take longer than a few frames.
  constexpr std::int64_t kMostEventsAtOnce = 20'000'000;
  const TracePtr trace = session_.sharedTrace();
  rowsJob_.cancel();
  if (trace->eventCount() <= kMostEventsAtOnce) return setRows(std::make_shared<const RowTree>(trace, overlays_, why));
  if (tree_->trace != trace) setRows(std::make_shared<const RowTree>(trace, overlays_, why, true));
  if (session_.isGrowing()) return;
  rowsJob_.start([trace, overlays = overlays_,
                  why](const std::stop_token&) { return std::make_shared<const RowTree>(trace, overlays, why); },
                 [this](std::shared_ptr<const RowTree> tree) { setRows(std::move(tree)); }, session_.reportFailure());
}

void Timeline::setRows(std::shared_ptr<const RowTree> tree) {
  tree_ = std::move(tree);
  stripes_.forgetLabels();
  layOut();
  restyle();
}

void Timeline::restyle() {
  tiles_.setColouring(std::make_shared<const Colouring>(tree_, session_));
  viewport()->update();
}

void Timeline::layOut() {
  layout_ = RowLayout(*tree_, session_.state(), rowFilter_, fontMetrics().height() + 2);
  const int room = scene().plot().height();
  verticalScrollBar()->setRange(0, std::max(0, layout_.height - room));
  verticalScrollBar()->setPageStep(room);
  verticalScrollBar()->setSingleStep(fontMetrics().height());
  viewport()->update();
}

Scene Timeline::scene() const {
  return {session_,
          *tree_,
          layout_,
          viewport()->size(),
          labelWidth_,
          fontMetrics().height() + 8,
          verticalScrollBar()->value()};
}

void Timeline::render(QPainter& painter, bool exact) {
  painter.setFont(font());
  tiles_.beginFrame(exact);
  paintRows(painter, scene(), stripes_, highlights_);
  tiles_.endFrame();
  paintMarks(painter, scene(), highlights_);
  if (!layout_.rows.empty()) return;
  painter.setPen(theme().quiet);
  painter.drawText(scene().plot(), Qt::AlignCenter,
                   !tree_->roots.empty()  ? "Every row is hidden or filtered out. Rows > Show All brings them back."
                   : session_.isGrowing() ? "Waiting for the first events…"
                                          : "There are no events to show.");
}

void Timeline::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(viewport());
  render(painter, false);
}

bool Timeline::saveAs(const QString& file) {
  QPainter painter;
  if (file.endsWith(".svg", Qt::CaseInsensitive)) {
    QSvgGenerator drawing(QSvgGenerator::SvgVersion::Svg11);
    drawing.setFileName(file);
    drawing.setSize(viewport()->size());
    drawing.setViewBox(viewport()->rect());
    drawing.setResolution(logicalDpiY());
    if (!painter.begin(&drawing)) return false;
    render(painter, true);
    return painter.end();
  }
  QPixmap picture(viewport()->size() * devicePixelRatio());
  picture.setDevicePixelRatio(devicePixelRatio());
  painter.begin(&picture);
  render(painter, true);
  return painter.end() && picture.save(file, "PNG");
}

void Timeline::resizeEvent(QResizeEvent* /*event*/) {
  if (!labelsWereSized_) labelWidth_ = std::clamp(width() / 5, 220, 300);
  layOut();
}

void Timeline::changeEvent(QEvent* event) {
  QAbstractScrollArea::changeEvent(event);
  const bool looksDifferent = event->type() == QEvent::StyleChange || event->type() == QEvent::FontChange;
  if (looksDifferent && tree_) rebuildRows();
}

void Timeline::setRowFilter(const QString& text) {
  rowFilter_ = text;
  layOut();
}

void Timeline::showCriticalPath(bool on) {
  highlights_.criticalPath = on;
  viewport()->update();
}

const PlacedRow* Timeline::currentRow() const {
  const auto rows = std::views::reverse(layout_.rows);  // a pinned row's place in the tree comes last
  const auto found = std::ranges::find(rows, highlights_.currentRow, [](const PlacedRow& row) { return row.row->key; });
  return found != rows.end() ? &*found : nullptr;
}

void Timeline::toggleOpen() {
  if (currentRow() == nullptr || !currentRow()->row->isGroup()) return;
  session_.changeState([&](ViewState& state) {
    if (!state.toggledRows.remove(highlights_.currentRow)) state.toggledRows.insert(highlights_.currentRow);
  });
}

void Timeline::togglePinned() {
  if (currentRow() == nullptr) return;
  session_.changeState([&](ViewState& state) {
    if (!state.pinnedRows.removeOne(highlights_.currentRow)) state.pinnedRows.append(highlights_.currentRow);
  });
}

void Timeline::hideRow() {
  if (currentRow() != nullptr)
    session_.changeState([&](ViewState& state) { state.hiddenRows.insert(highlights_.currentRow); });
}

void Timeline::moveRow(int places) {
  const PlacedRow* placed = currentRow();
  if (placed == nullptr) return;
  std::vector<const Row*> order = inUsersOrder(*placed->siblings, session_.state());
  const auto from = std::ranges::find(order, placed->row) - order.begin();
  order.erase(order.begin() + from);
  order.insert(order.begin() + std::clamp<std::ptrdiff_t>(from + places, 0, std::ssize(order)), placed->row);
  session_.changeState([&](ViewState& state) {
    for (int rank = 0; const Row* row : order) state.rowOrder[row->key] = rank++;
  });
}

void Timeline::setAllOpen(bool open) {
  session_.changeState([&](ViewState& state) {
    state.toggledRows.clear();
    for (const Row& root : tree_->roots) {
      if (root.startsClosed) state.toggledRows.insert(root.key);
      setOpen(root.children, open, state.toggledRows);
    }
  });
}

void Timeline::stepAlongRow(bool forward) {
  const Trace& trace = session_.trace();
  const std::optional<EventRef> selected = session_.selection();
  if (currentRow() == nullptr) scrollToSelection();
  if (currentRow() == nullptr || currentRow()->row->stripes.empty()) return;
  const std::vector<Stripe>& stripes = currentRow()->row->stripes;
  if (const std::optional<GpuId> gpu = gpuOfGaps(*tree_, stripes.front())) return stepAlongGaps(*gpu, forward);
  if (stripes.front().content != Stripe::Content::Events) return;
  std::vector<TrackId> tracks;
  for (const Stripe::Part& part : stripes.front().parts) tracks.push_back(part.origin.track);
  const TimeRange view = session_.viewport();
  const auto from = selected ? std::pair(trace.event(*selected).start, *selected)
                             : std::pair(forward ? view.begin : view.end, EventRef());
  const EventSet wanted(stripes.front().filter ? *stripes.front().filter : DescriptorSet(trace.nameIds.size(), 1));
  if (const std::optional<EventRef> next = nextMatch(trace, tracks, wanted, from, forward)) session_.reveal(*next);
}

void Timeline::stepAlongGaps(GpuId gpu, bool forward) {
  const Lane& gaps = tree_->overlays->gaps[gpu];
  const TimeRange view = session_.viewport();
  const TimeRange from = session_.selectedSpan().value_or(TimeRange{view.end, view.begin});
  const std::size_t before = gaps.countBefore(forward ? from.end : from.begin);
  if (before == (forward ? gaps.size() : 0)) return;
  const TimeRange next = gaps[forward ? before : before - 1].span();
  session_.selectGap({gpu, next});
  if (!view.shows(next)) session_.showInContext(next);
}

void Timeline::scrollTo(const PlacedRow& row) {
  highlights_.currentRow = row.row->key;
  viewport()->update();
  if (row.pinned) return;
  const int latest = row.top - layout_.pinnedHeight;
  verticalScrollBar()->setValue(
      std::min(latest, std::max(verticalScrollBar()->value(), row.top + row.height - scene().plot().height())));
}

void Timeline::scrollToSelection() {
  if (!session_.selection()) return;
  const EventRef event = *session_.selection();
  if (scene().appearancesOf(event).empty())
    session_.changeState([&](ViewState& state) { unfoldTo(*tree_->trace, event, tree_->roots, state); });
  const Scene now = scene();
  const std::vector<Scene::Appearance> places = now.appearancesOf(event);
  if (places.empty()) return;
  scrollTo(*std::ranges::max_element(places, {}, [&](const Scene::Appearance& place) {
              return std::pair(place.row->row->key == highlights_.currentRow, now.isOnScreen(*place.row));
            })->row);
}

}  // namespace kernlane
