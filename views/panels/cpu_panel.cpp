#include "views/panels/cpu_panel.h"

#include <QBoxLayout>
#include <QFileInfo>
#include <QListWidget>
#include <QScrollArea>
#include <QSplitter>
#include <QTextBlock>

#include "model/records/units.h"
#include "model/reports/reports.h"
#include "views/text.h"
#include "views/theme.h"

namespace kernlane {
namespace {

constexpr qint64 kLargestSource = 4 << 20;

struct Profiles {
  Table hotspots;
  Table functions;
  std::array<std::shared_ptr<const CallTree>, 2> trees;
};

Profiles profile(const Analysis& analysis) {
  if (analysis.trace().tracksOf(TrackKind::Stacks).empty()) return {};
  const CallTree& tree = analysis.get<CpuProfile>().tree;
  return {hotspotsReport(analysis),
          cpuReport(analysis),
          {std::make_shared<CallTree>(tree), std::make_shared<CallTree>(tree.inverted())}};
}

std::uint32_t nodeOf(const QTreeWidgetItem& item) { return item.data(0, Qt::UserRole).toUInt(); }

/// A level at a time, as it is opened.
void addChildren(const CallTree& tree, std::uint32_t parent, QTreeWidgetItem& under) {
  for (const std::uint32_t child : tree.nodes[parent].children) {
    const CallTree::Node& node = tree.nodes[child];
    auto* item = new QTreeWidgetItem(&under, {shown(node.name.brief), shown(formatDuration(node.total)),
                                              shown(formatShare(shareOf(node.total, tree.nodes[0].total)))});
    item->setData(0, Qt::UserRole, child);
    item->setToolTip(0, tooltipOf(shown(node.name.full)));
    for (const int column : {1, 2}) item->setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
    if (!node.children.empty()) item->setChildIndicatorPolicy(QTreeWidgetItem::ShowIndicator);
  }
}

}  // namespace

CpuPanel::CpuPanel(Session& session) : AnalysisPanel(session, Depth::FollowsDependencies) {
  auto* flamePage = new QScrollArea;
  flamePage->setWidgetResizable(true);
  flamePage->setWidget(flames_);
  auto* choice = new QListWidget;
  choice->addItems({"Hotspots", "Flame graph", "Top down", "Bottom up", "Flat"});
  choice->setFixedWidth(100);
  choice->setCurrentRow(0);
  auto* pages = new QStackedWidget;
  for (QWidget* page : std::initializer_list<QWidget*>{hotspots_, flamePage, trees_[0], trees_[1], functions_})
    pages->addWidget(page);
  connect(choice, &QListWidget::currentRowChanged, pages, &QStackedWidget::setCurrentIndex);
  source_->setReadOnly(true);
  source_->setLineWrapMode(QPlainTextEdit::NoWrap);
  source_->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
  source_->hide();
  auto* parts = new QSplitter;
  for (QWidget* part : std::initializer_list<QWidget*>{choice, pages, source_}) parts->addWidget(part);
  parts->setHandleWidth(1);
  parts->setSizes({100, 6000, 3500});
  addWidget(parts);

  connect(flames_, &FlameGraph::chosen, this, &CpuPanel::showSource);
  for (TableView* view : {hotspots_, functions_}) {
    connect(view, &TableView::chosen, this, [this, view](std::size_t row) {
      const Table& table = view->rows().table();
      showSource(plainText(std::ranges::find(table.columns, "source", &Column::key)->value(row)));
      if (const std::optional<EventRef> example = table.evidence(row)) session_.reveal(*example);
    });
  }
  for (std::size_t i = 0; i < trees_.size(); ++i) {
    trees_[i]->setHeaderLabels({"Function", "Time", "Share", ""});
    trees_[i]->setColumnWidth(0, 360);
    trees_[i]->setIndentation(10);
    for (const int column : {1, 2})
      trees_[i]->headerItem()->setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
    connect(trees_[i], &QTreeWidget::itemClicked, this,
            [this, i](QTreeWidgetItem* item) { showSource(shown_[i]->nodes[nodeOf(*item)].place); });
    connect(trees_[i], &QTreeWidget::itemExpanded, this, [this, i](QTreeWidgetItem* item) {
      if (item->childCount() == 0) addChildren(*shown_[i], nodeOf(*item), *item);
      if (item->childCount() == 1) item->child(0)->setExpanded(true);
    });
  }
}

void CpuPanel::refresh() {
  compute(profile, [this](Profiles profiles) {
    if (profiles.functions.rows == 0)
      return say("There are no CPU samples here. Tick CPU hotspots in New Session, or record with --cpu-sampling.");
    hotspots_->setTable(std::move(profiles.hotspots));
    functions_->setTable(std::move(profiles.functions));
    shown_ = profiles.trees;
    flames_->setTree(shown_[0]);
    for (std::size_t i = 0; i < trees_.size(); ++i) {
      trees_[i]->clear();
      addChildren(*shown_[i], 0, *trees_[i]->invisibleRootItem());
    }
  });
}

void CpuPanel::showSource(const std::string& place) {
  const QString text = QString::fromStdString(place);
  const int line = text.section(':', -1).toInt();
  QFile file(text.section(':', 0, -2));
  source_->setVisible(line > 0 && QFileInfo(file).isFile() && file.size() < kLargestSource &&
                      file.open(QIODevice::ReadOnly));
  if (!file.isOpen()) return;
  source_->setPlainText(QString::fromUtf8(file.readAll()));
  QTextEdit::ExtraSelection hot{
      QTextCursor(source_->document()->findBlockByNumber(std::min(line, source_->blockCount()) - 1)), {}};
  hot.format.setBackground(faded(theme().accent, 56));
  hot.format.setProperty(QTextFormat::FullWidthSelection, true);
  source_->setExtraSelections({hot});
  source_->setTextCursor(hot.cursor);
  source_->centerCursor();
}

}  // namespace kernlane
