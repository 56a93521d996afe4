#include "views/panels/source_pane.h"

#include <QBoxLayout>
#include <QFileDialog>
#include <QFontDatabase>
#include <QHeaderView>
#include <QSettings>
#include <QToolButton>

#include "model/records/units.h"
#include "model/system/source_file.h"
#include "views/panels/code_table.h"
#include "views/text.h"
#include "views/theme.h"

namespace kernlane {
namespace {

constexpr const char* kFolderSetting = "sourceFolder";
constexpr std::array kTimes{&LineTimes::Times::cpu, &LineTimes::Times::gpu, &LineTimes::Times::idle};
constexpr std::array kTitles{"Line", "CPU", "GPU", "GPU idle", ""};
constexpr int kTextColumn = kTitles.size() - 1;

}  // namespace

class SourcePane::Lines : public QAbstractTableModel {
 public:
  using QAbstractTableModel::QAbstractTableModel;

  void set(const std::string& text, std::map<std::uint32_t, LineTimes::Times> times) {
    beginResetModel();
    text_ = text.empty() ? QStringList() : QString::fromStdString(text).remove('\r').replace('\t', "    ").split('\n');
    times_ = std::move(times);
    endResetModel();
  }
  Duration most(int column) const {
    Duration most = 0;
    for (const auto& entry : times_) most = std::max(most, entry.second.*kTimes[column - 1]);
    return most;
  }

  int rowCount(const QModelIndex& parent = {}) const override {
    return parent.isValid() ? 0 : static_cast<int>(text_.size());
  }
  int columnCount(const QModelIndex& parent = {}) const override { return parent.isValid() ? 0 : kTitles.size(); }
  QVariant headerData(int section, Qt::Orientation /*orientation*/, int role) const override {
    return role == Qt::DisplayRole && section <= kTextColumn ? kTitles[section] : QVariant();
  }
  QVariant data(const QModelIndex& index, int role) const override {
    const int line = index.row() + 1;
    if (index.column() == kTextColumn) {
      if (role == Qt::FontRole) return QFontDatabase::systemFont(QFontDatabase::FixedFont);
      return role == Qt::DisplayRole ? text_[index.row()] : QVariant();
    }
    if (role == Qt::TextAlignmentRole) return static_cast<int>(Qt::AlignRight | Qt::AlignVCenter);
    if (index.column() == 0)
      return role == Qt::DisplayRole ? line : role == Qt::ForegroundRole ? theme().quiet : QVariant();
    const auto found = times_.find(line);
    const Duration time = found != times_.end() ? found->second.*kTimes[index.column() - 1] : 0;
    if (time <= 0) return {};
    constexpr int kHottest = 110;
    if (role == Qt::BackgroundRole)
      return faded(theme().warning, static_cast<int>(kHottest * shareOf(time, most(index.column()))));
    return role == Qt::DisplayRole ? shown(formatDuration(time)) : QVariant();
  }

 private:
  QStringList text_;
  std::map<std::uint32_t, LineTimes::Times> times_;
};

SourcePane::SourcePane()
    : title_(plainLabel("", "title")), notice_(plainLabel("", "warning")), lines_(new Lines(this)) {
  auto* find = new QToolButton;
  find->setText("Find Sources…");
  connect(find, &QToolButton::clicked, this, &SourcePane::askForFolder);
  view_->setModel(lines_);
  showAsCode(*view_);
  view_->setHorizontalScrollMode(QTableView::ScrollPerPixel);
  view_->horizontalHeader()->setStretchLastSection(true);
  auto* heading = new QHBoxLayout;
  heading->setContentsMargins(6, 0, 0, 0);
  heading->addWidget(title_);
  heading->addWidget(notice_, 1);
  heading->addWidget(find);
  title_->setWordWrap(false);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins({});
  layout->setSpacing(0);
  layout->addLayout(heading);
  layout->addWidget(view_, 1);
  hide();
}

void SourcePane::setTimes(TracePtr trace, std::shared_ptr<const LineTimes> times) {
  trace_ = std::move(trace);
  times_ = std::move(times);
  showPlace(place_);
}

void SourcePane::askForFolder() {
  const QString folder = QFileDialog::getExistingDirectory(this, "The folder that holds the program's sources",
                                                           QSettings().value(kFolderSetting).toString());
  if (folder.isEmpty()) return;
  QSettings().setValue(kFolderSetting, folder);
  showPlace(place_);
}

void SourcePane::showPlace(std::string place) {
  place_ = std::move(place);
  const auto [path, line] = splitPlace(place_);
  setVisible(line != 0 && times_ != nullptr);
  if (isHidden()) return;
  std::optional<std::uint64_t> recorded;
  for (const Source& source : trace_->sources) {
    const auto& files = source.run.sourceFiles;
    if (const auto found = files.find(std::string(path)); found != files.end()) recorded = found->second;
  }
  const std::optional<SourceFile> file =
      findSourceFile(path, pathOf(QSettings().value(kFolderSetting).toString()), recorded);
  title_->setText(shown(path.substr(path.rfind('/') + 1)));
  title_->setToolTip(tooltipOf(shown(path)));
  notice_->setText(!file                                        ? "is not on this machine, or cannot be read."
                   : recorded && *recorded != file->fingerprint ? "has changed since the recording."
                                                                : "");
  const auto times = times_->byFile.find(path);
  lines_->set(file ? file->text : "", times != times_->byFile.end() ? times->second : decltype(times->second)());
  view_->setColumnWidth(0, fontMetrics().horizontalAdvance("000000"));
  for (int column = 1; column < kTextColumn; ++column) {
    view_->setColumnWidth(column, fontMetrics().horizontalAdvance("_GPU idle__"));
    view_->setColumnHidden(column, lines_->most(column) == 0);
  }
  view_->resizeColumnToContents(kTextColumn);
  const QModelIndex chosen = lines_->index(static_cast<int>(line) - 1, 0);
  view_->setCurrentIndex(chosen);
  // Only then has it its size.
  QMetaObject::invokeMethod(
      this, [this] { view_->scrollTo(view_->currentIndex(), QTableView::PositionAtCenter); }, Qt::QueuedConnection);
}

}  // namespace kernlane
