#pragma once

#include <QAbstractTableModel>
#include <QTableView>

#include "model/reports/shown_table.h"

namespace kernlane {

/// A report's table as Qt's views want it: as people see it, in any order of rows.
class TableModel : public QAbstractTableModel {
 public:
  void setTable(Table table);
  const Table& table() const { return shown_.table(); }
  const Column& columnAt(int column) const { return shown_.column(column); }
  std::size_t tableRow(int row) const { return order_.empty() ? row : order_[row]; }

  int rowCount(const QModelIndex& parent = {}) const override {
    return parent.isValid() ? 0 : static_cast<int>(table().rows);
  }
  int columnCount(const QModelIndex& parent = {}) const override {
    return parent.isValid() ? 0 : static_cast<int>(shown_.columns());
  }
  QVariant data(const QModelIndex& index, int role) const override;
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
  void sort(int column, Qt::SortOrder order) override;

 private:
  ShownTable shown_;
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
  void bringTotalForward();
  void copySelection() const;

  TableModel model_;
  QAbstractItemDelegate* bars_;
  bool sortsItself_ = true;
  bool marking_ = false;
};

}  // namespace kernlane
