#include "views/panels/code_listing.h"

#include <QFontDatabase>
#include <QHeaderView>

#include "model/analysis/kernels/hot_lines.h"
#include "model/records/units.h"
#include "views/panels/code_table.h"
#include "views/text.h"
#include "views/theme.h"

namespace kernlane {
namespace {

enum ListingColumn : std::uint8_t { kLabel, kShare, kText, kWhy, kColumns };

/// A line with less of the samples is left blank, so that the hot ones stand out.
constexpr double kLeastShown = 0.005;

/// The rest have names that say enough.
constexpr std::pair<Stall, const char*> kBriefly[] = {{Stall::Selected, "running"},
                                                      {Stall::NotSelected, "ready"},
                                                      {Stall::LongScoreboard, "global memory"},
                                                      {Stall::ShortScoreboard, "shared/special"},
                                                      {Stall::Wait, "dependency"},
                                                      {Stall::MathPipeThrottle, "maths queue"},
                                                      {Stall::LgThrottle, "memory queue"},
                                                      {Stall::MioThrottle, "MIO queue"},
                                                      {Stall::TexThrottle, "texture queue"},
                                                      {Stall::Drain, "last stores"},
                                                      {Stall::BranchResolving, "branch"},
                                                      {Stall::NoInstructions, "fetch"},
                                                      {Stall::ImcMiss, "constant"},
                                                      {Stall::WarpgroupArrive, "tensor cores"}};

QString why(const InstructionTally& tally, double share) {
  const std::string waste = wasteIn(tally);
  if (!waste.empty() || share < kLeastShown) return shown(waste);
  const Stall stall = *leadingStall(tally);
  const auto* brief = std::ranges::find(kBriefly, stall, &std::pair<Stall, const char*>::first);
  return shown(brief != std::end(kBriefly) ? brief->second : kStalls[indexOf(stall)].name);
}

QString breakdown(const InstructionTally& tally) {
  QStringList parts{shown(wasteIn(tally))};
  for (const auto& [stall, share] : stallShares(tally))
    parts << shown(formatShare(share)) + ' ' + shown(kStalls[indexOf(stall)].meaning) + " (" +
                 shown(kStalls[indexOf(stall)].name) + ')';
  return parts.join('\n').trimmed();
}

}  // namespace

class CodeListing::Model : public QAbstractTableModel {
 public:
  Model(QObject* parent, QStringList titles) : QAbstractTableModel(parent), titles_(std::move(titles)) {}

  void set(std::vector<Line> lines, double allSamples) {
    beginResetModel();
    lines_ = std::move(lines);
    allSamples_ = std::max(allSamples, 1.0);
    endResetModel();
  }
  double shareAt(int row) const { return lines_[row].tally.samples() / allSamples_; }

  int rowCount(const QModelIndex& parent = {}) const override {
    return parent.isValid() ? 0 : static_cast<int>(lines_.size());
  }
  int columnCount(const QModelIndex& parent = {}) const override { return parent.isValid() ? 0 : kColumns; }
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override {
    return role == Qt::DisplayRole && orientation == Qt::Horizontal ? titles_.value(section) : QVariant();
  }
  QVariant data(const QModelIndex& index, int role) const override {
    constexpr double kHottest = 150;
    const Line& line = lines_[index.row()];
    const double share = shareAt(index.row());
    const int column = index.column();
    switch (role) {
      case Qt::DisplayRole:
        if (column == kShare) return share >= kLeastShown ? shown(formatShare(share)) : QString();
        return column == kLabel ? line.label : column == kText ? line.text : why(line.tally, share);
      case Qt::ToolTipRole: {
        if (column == kText) return tooltipOf(line.text);
        const QString reasons = breakdown(line.tally);
        return reasons.isEmpty() ? QVariant() : tooltipOf(reasons);
      }
      case Qt::FontRole: return column == kText ? QFontDatabase::systemFont(QFontDatabase::FixedFont) : QVariant();
      case Qt::TextAlignmentRole:
        return static_cast<int>((column == kLabel || column == kShare ? Qt::AlignRight : Qt::AlignLeft) |
                                Qt::AlignVCenter);
      case Qt::BackgroundRole:
        return column == kShare && share >= kLeastShown
                   ? faded(theme().warning, static_cast<int>(kHottest * std::sqrt(share)))
                   : QVariant();
      case Qt::ForegroundRole:
        if (column == kWhy && !wasteIn(line.tally).empty()) return theme().warning;
        return column == kLabel || column == kWhy ? theme().quiet : QVariant();
      default: return {};
    }
  }

 private:
  QStringList titles_;
  std::vector<Line> lines_;
  double allSamples_ = 1;
};

CodeListing::CodeListing(const QString& labelTitle, const QString& textTitle)
    : model_(new Model(this, {labelTitle, "Share", textTitle, "Why"})) {
  setObjectName(textTitle);
  setAccessibleName(textTitle);
  setModel(model_);
  showAsCode(*this);
  horizontalHeader()->setSectionResizeMode(kText, QHeaderView::Stretch);
  horizontalHeader()->setDefaultAlignment(Qt::AlignLeft | Qt::AlignVCenter);
}

void CodeListing::setLines(std::vector<Line> lines, double allSamples) {
  model_->set(std::move(lines), allSamples);
  for (const auto& [column, widest] : {std::pair(kLabel, "_0000_"), {kShare, "_00.0 %_"}, {kWhy, "_global memory_"}})
    setColumnWidth(column, fontMetrics().horizontalAdvance(widest));
}

void CodeListing::mark(const std::vector<int>& rows) {
  QItemSelection selection;
  for (const int row : rows) selection.select(model_->index(row, 0), model_->index(row, kColumns - 1));
  selectionModel()->select(selection, QItemSelectionModel::ClearAndSelect);
  if (rows.empty()) return;
  const int hottest = std::ranges::max(rows, {}, [this](int row) { return model_->shareAt(row); });
  // Only then has it its size.
  QMetaObject::invokeMethod(
      this, [this, hottest] { scrollTo(model_->index(hottest, 0), PositionAtCenter); }, Qt::QueuedConnection);
}

void CodeListing::currentChanged(const QModelIndex& current, const QModelIndex& previous) {
  QTableView::currentChanged(current, previous);
  if (current.isValid()) emit chosen(current.row());
}

}  // namespace kernlane
