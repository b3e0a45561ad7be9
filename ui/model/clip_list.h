// The clips that are open, from files, folders and data sets of any size.
#pragma once

#include "core/measure/rendered_clip.h"
#include "ui/model/wording.h"
#include "ui/model/worker.h"

#include <QAbstractTableModel>
#include <QString>
#include <QStringList>
#include <QVariant>

namespace sonoloom::ui {

class ClipList : public QAbstractTableModel {
    Q_OBJECT
public:
    enum Column { Name, Length, Rate, ColumnCount };

    explicit ClipList(QObject* parent = nullptr);

    // Replaces the list, unless there is no audio in `roots`. `preferred` is the key to choose, if it is there.
    void open(const std::vector<Path>& roots, const std::string& preferred = {}, const ListOptions& options = {});
    void openDemo();
    void clear();

    // Keeps the rows whose key holds that text, in any case.
    void setFilter(const QString& filter);

    // Opens those rows' files in the background. A row has no length or rate until this or a sort has asked for them.
    void readHeaders(int firstRow, int lastRow);

    // In the background, and again for each list that is opened. Column -1 is the order in which the clips were listed.
    // Clips that cannot be opened come last by length or rate.
    void sort(int column, Qt::SortOrder order) override;

    const std::vector<Path>& roots() const { return m_roots; }
    // How the lists among them were read; empty if there are none.
    const QString& reading() const { return m_reading; }

    std::size_t total() const { return m_entries->size(); }
    ClipRef clipAt(int row) const;

    // -1 if it is not shown.
    int rowOf(const ClipRef& clip) const;

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override { return parent.isValid() ? 0 : ColumnCount; }
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

signals:
    void listing();
    void opened(const sonoloom::ClipRef& first);
    void failed(const sonoloom::Diagnostic& diagnostic);
    void informed(const QString& notes);
    void sorting(int percent); // While a sort reads headers.
    void sorted();

private:
    struct Entry {
        std::string key;
        std::uint32_t root = 0;
        std::shared_ptr<const ClipRef> named; // Null for a file in a folder, whose key is its path there.
    };

    struct Listing {
        std::vector<Entry> entries;
        QStringList readings;
        QStringList notes;
    };

    struct Header {
        static constexpr int unread = 0;
        static constexpr int unreadable = -1;
        double seconds = 0;
        int rate = unread;
    };
    class HeaderReader;

    static void list(const Path& root, std::uint32_t index, const ListOptions& options, Listing& listing,
                     const std::stop_token& stop);
    static ClipRef clipOf(const Entry& entry, const std::vector<Path>& roots);
    void setEntries(std::vector<Entry> entries);
    void showMatches();
    void showHeaders();

    std::vector<Path> m_roots;
    QString m_reading;
    std::shared_ptr<const std::vector<Entry>> m_entries = std::make_shared<std::vector<Entry>>();
    std::vector<Header> m_headers;      // One for each entry.
    std::vector<bool> m_matches;        // Of the filter; one for each entry.
    std::vector<std::uint32_t> m_order; // All entries, sorted.
    std::vector<std::uint32_t> m_shown;
    int m_sortColumn = -1;
    Qt::SortOrder m_sortOrder = Qt::AscendingOrder;
    Worker m_headerWorker{this, Worker::Priority::Low};
    Worker m_sortWorker{this, Worker::Priority::Low};
    Worker m_worker{this};
};

} // namespace sonoloom::ui
