#include "ui/model/batch_table.h"

#include "ui/model/wording.h"

#include <QString>
#include <QStringList>

#include <algorithm>
#include <numeric>
#include <string_view>
#include <tuple>

namespace sonoloom::ui {
namespace {

// The segment "a.wav#2" comes before "a.wav#10".
auto placeByInput(const BatchTable::Row& row) {
    const std::string_view key = row.input;
    const std::size_t mark = key.find_last_not_of("0123456789");
    const std::string_view name = mark != key.npos && key[mark] == '#' ? key.substr(0, mark) : key;
    return std::tuple(name, key.size(), key, row.copy);
}

} // namespace

BatchTable::Row::Row(const BatchRow& row)
    : input(row.input), source(row.source), part(row.part.isWhole() ? nullptr : std::make_shared<Excerpt>(row.part)),
      result(row.output), tiled(row.record.tiled), copy(std::int32_t(row.record.identity.copy)),
      seconds(float(row.record.output.seconds())) {
    if (row.status != BatchRow::Status::Ok) {
        outcome = row.status == BatchRow::Status::Failed ? Outcome::Failed : Outcome::Rejected;
        Diagnostic reason = row.diagnostic;
        // The first column names the input already.
        if (reason.file == source)
            reason.file.clear();
        result = exactBytes(diagnosticText(reason));
    } else if (row.clippedSamples > 0) {
        outcome = Outcome::Clipped;
        result += " · " + exactBytes(countText(row.clippedSamples, tr("%1 sample clipped"), tr("%1 samples clipped")));
    }
    for (const std::string& change : row.changes)
        result += " · " + change;
    for (const StepRecord& step : row.record.steps)
        timeMs += step.parent < 0 ? float(step.timeMs) : 0;
}

void BatchTable::clear() {
    beginResetModel();
    m_rows.clear();
    m_order.clear();
    m_byInput.clear();
    m_sorted = false;
    m_filter.reset();
    m_outcomes.clear();
    endResetModel();
}

void BatchTable::append(std::vector<Row> rows) {
    std::vector<std::uint32_t> shown;
    for (Row& row : rows) {
        if (m_filter.value_or(row.outcome) == row.outcome)
            shown.push_back(std::uint32_t(m_rows.size()));
        m_outcomes.insert(row.outcome);
        m_rows.push_back(std::move(row));
    }
    // Each new row is placed now, so that the end of a large batch has no long sort to do.
    const auto placeOf = [this](std::uint32_t index) { return placeByInput(m_rows[index]); };
    std::vector<std::uint32_t> added(rows.size());
    std::iota(added.begin(), added.end(), std::uint32_t(m_byInput.size()));
    std::ranges::sort(added, {}, placeOf);
    m_byInput.resize(m_rows.size());
    for (auto end = m_byInput.end() - std::ssize(added); !added.empty(); added.pop_back()) {
        const auto place = std::ranges::upper_bound(m_byInput.begin(), end, placeOf(added.back()), {}, placeOf);
        *(std::move_backward(place, end, end + std::ssize(added)) - 1) = added.back();
        end = place;
    }
    if (shown.empty())
        return;
    beginInsertRows({}, rowCount(), rowCount() + int(shown.size()) - 1);
    m_order.insert(m_order.end(), shown.begin(), shown.end());
    endInsertRows();
}

void BatchTable::setFilter(std::optional<Outcome> outcome) {
    beginResetModel();
    m_filter = outcome;
    m_sorted = false;
    m_order = m_byInput;
    if (outcome)
        std::erase_if(m_order, [&](std::uint32_t index) { return m_rows[index].outcome != *outcome; });
    endResetModel();
}

void BatchTable::putInOrder() {
    if (!m_sorted)
        setFilter(m_filter);
}

QVariant BatchTable::data(const QModelIndex& index, int role) const {
    if (!index.isValid())
        return {};
    const Row& row = at(index.row());
    const bool written = row.outcome >= Outcome::Clipped;
    if (role == Qt::ToolTipRole)
        return plainTip(text(row.input) + '\n' + text(row.result));
    if (role == outcomeRole && (index.column() == Status || index.column() == Result))
        return int(row.outcome);
    if (role != Qt::DisplayRole)
        return {};
    switch (index.column()) {
    case Input:
        return text(row.input);
    case Copy:
        return row.copy;
    case Status:
        return QStringList{tr("Failed"), tr("Rejected"), tr("Clipped"), tr("Written")}.at(int(row.outcome)) +
               (written && row.tiled ? tr(", in tiles") : QString());
    case Length:
        return written ? durationText(row.seconds) : QString();
    case Time:
        return written ? timeText(row.timeMs) : QString();
    default:
        return text(row.result);
    }
}

QVariant BatchTable::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || role != Qt::DisplayRole)
        return {};
    return QStringList{tr("Input"), tr("Copy"), tr("Status"), tr("Length"), tr("Time"), tr("Output or reason")}.value(
        section);
}

void BatchTable::sort(int column, Qt::SortOrder order) {
    const auto before = [column](const Row& left, const Row& right) {
        switch (column) {
        case Input:
            return placeByInput(left) < placeByInput(right);
        case Copy:
            return left.copy < right.copy;
        case Status:
            return left.outcome < right.outcome;
        case Length:
            return left.seconds < right.seconds;
        case Time:
            return left.timeMs < right.timeMs;
        default:
            return left.result < right.result;
        }
    };
    if (column < 0)
        return;
    beginResetModel();
    m_sorted = true;
    std::ranges::stable_sort(m_order, [&](std::uint32_t left, std::uint32_t right) {
        return order == Qt::AscendingOrder ? before(m_rows[left], m_rows[right]) : before(m_rows[right], m_rows[left]);
    });
    endResetModel();
}

} // namespace sonoloom::ui
