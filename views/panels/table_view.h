#pragma once

#include <QAbstractTableModel>
#include <QTableView>

#include "model/reports/table.h"

namespace kernlane {

/// A report's table as Qt's views want it: the columns that have titles, in any order of rows.
class TableModel : public QAbstractTableModel {
 public:
  void setTable(Table table);
  const Table& table() const { return table_; }
  const Column& columnAt(int column) const { return table_.columns[shownColumns_[column]]; }
  std::size_t tableRow(int row) const { return order_.empty() ? row : order_[row]; }

  int rowCount(const QModelIndex& parent = {}) const override {
    return parent.isValid() ? 0 : static_cast<int>(table_.rows);
  }
  int columnCount(const QModelIndex& parent = {}) const override {
    return parent.isValid() ? 0 : static_cast<int>(shownColumns_.size());
  }
  QVariant data(const QModelIndex& index, int role) const override;
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
  void sort(int column, Qt::SortOrder order) override;

 private:
  Table table_;
  std::vector<std::size_t> shownColumns_;
  std::vector<std::size_t> order_;
};

/// Shows a table, sorts it, copies from it and saves it as CSV.
class TableView : public QTableView {
  Q_OBJECT

 public:
  TableView();

  /// Keeps the user's sort order.
  void setTable(Table table);
  const TableModel& rows() const { return model_; }
  /// For a table that is too long to sort here: the header then only shows and reports the user's choice.
  void leaveSortingToOwner() { sortsItself_ = false; }
  /// Highlights a row without reporting it as chosen.
  void markRow(int row);
  /// False if the file could not be written.
  bool saveCsv(const QString& file) const;
  void askToSaveCsv();

 signals:
  void chosen(std::size_t tableRow);

 protected:
  void currentChanged(const QModelIndex& current, const QModelIndex& previous) override;

 private:
  void copySelection() const;

  TableModel model_;
  bool sortsItself_ = true;
  bool marking_ = false;
};

}  // namespace kernlane
