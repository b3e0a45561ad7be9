// The rows of a batch, kept small enough for millions.
#pragma once

#include "core/batch/batch.h"

#include <QAbstractTableModel>
#include <QVariant>

#include <deque>
#include <optional>
#include <set>

namespace sonoloom::ui {

class BatchTable : public QAbstractTableModel {
    Q_OBJECT
public:
    enum Column { Input, Copy, Status, Length, Time, Result, ColumnCount };
    static constexpr int outcomeRole = Qt::UserRole; // The row's Outcome, in the cells that tell of it.

    // The worst comes first.
    enum class Outcome { Failed, Rejected, Clipped, Written };

    struct Row {
        explicit Row(const BatchRow& row);

        std::string input;
        std::string source;
        std::shared_ptr<const Excerpt> part; // Null for a whole file.
        std::string result;                  // The output, or why there is none.
        Outcome outcome = Outcome::Written;
        bool tiled;
        std::int32_t copy;
        float seconds;
        float timeMs = 0;
    };

    using QAbstractTableModel::QAbstractTableModel;

    void clear();
    void append(std::vector<Row> rows);
    const Row& at(int row) const { return m_rows[m_order[std::size_t(row)]]; }

    // Shows only the rows with that outcome, or all. clear() goes back to all.
    void setFilter(std::optional<Outcome> outcome);
    std::optional<Outcome> filter() const { return m_filter; }

    // These two count the rows that the filter hides too.
    bool isEmpty() const { return m_rows.empty(); }
    bool has(Outcome outcome) const { return m_outcomes.contains(outcome); }

    int rowCount(const QModelIndex& parent = {}) const override { return parent.isValid() ? 0 : int(m_order.size()); }
    int columnCount(const QModelIndex& parent = {}) const override { return parent.isValid() ? 0 : ColumnCount; }
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

    // By input, segment and copy, unless sort() has chosen an order. It compares nothing, so it is quick.
    void putInOrder();

    // Rows that are appended after a sort go to the end.
    void sort(int column, Qt::SortOrder order) override;

private:
    std::deque<Row> m_rows;
    std::vector<std::uint32_t> m_order;   // Of the rows that pass the filter.
    std::vector<std::uint32_t> m_byInput; // Of all rows.
    bool m_sorted = false;
    std::optional<Outcome> m_filter;
    std::set<Outcome> m_outcomes;
};

} // namespace sonoloom::ui
