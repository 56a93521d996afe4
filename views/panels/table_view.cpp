#include "views/panels/table_view.h"

#include <QApplication>
#include <QClipboard>
#include <QHeaderView>
#include <QPainter>
#include <QSaveFile>
#include <QStyledItemDelegate>
#include <numeric>
#include <sstream>

#include "model/export/table_output.h"
#include "views/dialogs/save_dialog.h"
#include "views/text.h"
#include "views/theme.h"

namespace kernlane {
namespace {

constexpr int kWidestColumn = 420;

QVariant alignmentOf(const Column& column) {
  return QVariant::fromValue((column.isFigure() ? Qt::AlignRight : Qt::AlignLeft) | Qt::AlignVCenter);
}

/// Draws a histogram's letters as bars: in a proportional font they would be ragged.
class BarsDelegate : public QStyledItemDelegate {
 public:
  using QStyledItemDelegate::QStyledItemDelegate;

  void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
    QStyledItemDelegate::paint(painter, option, index);
    const QString letters = QString::fromUtf8(kBarLetters);
    const QRect room = option.rect.adjusted(kBarPitch, 3, 0, -2);
    for (int left = room.left(); const QChar letter : index.data().toString()) {
      const auto height = static_cast<int>(letters.indexOf(letter) * room.height() / (letters.size() - 1));
      painter->fillRect(std::exchange(left, left + kBarPitch), room.bottom() + 1, kBarPitch - 1, -std::max(height, 1),
                        height > 0 ? theme().accent : theme().line);
    }
  }
  QSize sizeHint(const QStyleOptionViewItem& /*option*/, const QModelIndex& index) const override {
    return {static_cast<int>(index.data().toString().size() + 2) * kBarPitch, 0};
  }
  QString displayText(const QVariant& /*value*/, const QLocale& /*locale*/) const override { return {}; }

 private:
  static constexpr int kBarPitch = 4;
};

}  // namespace

void TableModel::setTable(Table table) {
  beginResetModel();
  shown_ = ShownTable(std::move(table));
  order_.clear();
  endResetModel();
}

QVariant TableModel::data(const QModelIndex& index, int role) const {
  const Column& column = columnAt(index.column());
  if (role == Qt::TextAlignmentRole) return alignmentOf(column);
  if (role == Qt::DisplayRole) return QString::fromStdString(shown_.text(index.column(), tableRow(index.row())));
  if (role == Qt::ToolTipRole && column.unit == Unit::Text)
    return tooltipOf(shown(plainText(column.value(tableRow(index.row())))));
  return {};
}

QVariant TableModel::headerData(int section, Qt::Orientation orientation, int role) const {
  if (orientation != Qt::Horizontal || section >= columnCount()) return {};
  if (role == Qt::TextAlignmentRole) return alignmentOf(columnAt(section));
  return role == Qt::DisplayRole ? shown(columnAt(section).title) : QVariant();
}

void TableModel::sort(int column, Qt::SortOrder order) {
  beginResetModel();
  order_.clear();
  if (column >= 0 && column < columnCount()) {
    std::vector<Value> keys;
    for (std::size_t row = 0; row < table().rows; ++row) {
      keys.push_back(columnAt(column).value(row));
      if (std::holds_alternative<const Name*>(keys.back())) keys.back() = displayText(keys.back(), Unit::Text);
      order_.push_back(row);
    }
    std::ranges::stable_sort(order_, [&](std::size_t a, std::size_t b) {
      return order == Qt::AscendingOrder ? keys[a] < keys[b] : keys[b] < keys[a];
    });
  }
  endResetModel();
}

TableView::TableView() : bars_(new BarsDelegate(this)) {
  setTextElideMode(Qt::ElideMiddle);
  setModel(&model_);
  setShowGrid(false);
  setWordWrap(false);
  setTabKeyNavigation(false);
  setSelectionBehavior(SelectRows);
  setHorizontalScrollMode(ScrollPerPixel);
  verticalHeader()->hide();
  verticalHeader()->setMinimumSectionSize(1);
  verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 5);
  QHeaderView& header = *horizontalHeader();
  header.setHighlightSections(false);
  header.setResizeContentsPrecision(60);
  header.setSortIndicator(-1, Qt::DescendingOrder);
  header.setSortIndicatorClearable(true);
  connect(&header, &QHeaderView::sortIndicatorChanged, this, [this](int column, Qt::SortOrder order) {
    horizontalHeader()->setSortIndicatorShown(column >= 0);
    if (sortsItself_) model_.sort(column, order);
  });
  connect(this, &QTableView::clicked, this,
          [this](const QModelIndex& index) { emit chosen(model_.tableRow(index.row())); });
  setContextMenuPolicy(Qt::ActionsContextMenu);
  addAction("Copy", QKeySequence::Copy, this, &TableView::copySelection)->setShortcutContext(Qt::WidgetShortcut);
  addAction("Save as CSV…", this, &TableView::askToSaveCsv);
}

void TableView::setTable(Table table) {
  const QSignalBlocker quiet(this);
  int sorted = horizontalHeader()->sortIndicatorSection();
  const std::string key = sorted >= 0 && sorted < model_.columnCount() ? model_.columnAt(sorted).key : "";
  model_.setTable(std::move(table));
  if (sortsItself_ && sorted >= 0) {
    // Blank columns come and go, and move the others.
    for (sorted = model_.columnCount() - 1; sorted >= 0 && model_.columnAt(sorted).key != key;) --sorted;
    horizontalHeader()->setSortIndicator(sorted, horizontalHeader()->sortIndicatorOrder());
  }
  if (sortsItself_ && sorted >= 0) model_.sort(sorted, horizontalHeader()->sortIndicatorOrder());
  for (int column = 0; column < model_.columnCount(); ++column) {
    setItemDelegateForColumn(column, model_.columnAt(column).unit == Unit::Bars ? bars_ : nullptr);
    const int title =
        fontMetrics().horizontalAdvance(shown(model_.columnAt(column).title)) + (column == sorted ? 28 : 12);
    setColumnWidth(column, std::min(kWidestColumn, std::max(title, sizeHintForColumn(column) + 6)));
  }
  bringTotalForward();
}

/// Rows are ranked by their totals, so a narrow panel must not hide those. Files keep the order that scripts know.
void TableView::bringTotalForward() {
  QHeaderView& header = *horizontalHeader();
  int firstFigure = model_.columnCount();
  for (int column = 0; column < model_.columnCount(); ++column) {
    if (model_.columnAt(column).isFigure()) firstFigure = std::min(firstFigure, column);
    const bool isTotal = model_.columnAt(column).key == "total_ns";
    header.moveSection(header.visualIndex(column), isTotal ? std::min(column, firstFigure + 1) : column);
  }
}

void TableView::markRow(int row) {
  marking_ = true;
  row < 0 ? clearSelection() : selectRow(row);
  if (row >= 0) scrollTo(model_.index(row, std::max(0, columnAt(0))));
  marking_ = false;
}

void TableView::currentChanged(const QModelIndex& current, const QModelIndex& previous) {
  QTableView::currentChanged(current, previous);
  const bool isByKeyboard =
      previous.isValid() && current.row() != previous.row() && QApplication::mouseButtons() == Qt::NoButton;
  if (!marking_ && current.isValid() && isByKeyboard) emit chosen(model_.tableRow(current.row()));
}

void TableView::copySelection() const {
  const QModelIndexList selected = selectionModel()->selectedRows();
  Table part = model_.table();
  part.rows = selected.size();
  for (Column& column : part.columns) {
    column.value = [&, whole = column.value](std::size_t row) {
      return whole(model_.tableRow(selected[static_cast<int>(row)].row()));
    };
  }
  std::ostringstream text;
  writeCsv(part, text);
  QApplication::clipboard()->setText(QString::fromStdString(text.str()));
}

bool TableView::saveCsv(const QString& file) const {
  std::ostringstream text;
  writeCsv(model_.table(), text);
  QSaveFile out(file);
  return out.open(QIODevice::WriteOnly) && out.write(QByteArray::fromStdString(text.str())) >= 0 && out.commit();
}

void TableView::askToSaveCsv() {
  askToSave(this, "Save Table", "table.csv", "CSV (*.csv)", [this](const QString& file) { return saveCsv(file); });
}

}  // namespace kernlane
