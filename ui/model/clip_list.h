// The clips that are open, from files, folders and data sets of any size.
#pragma once

#include "core/measure/rendered_clip.h"
#include "ui/model/wording.h"
#include "ui/model/worker.h"

#include <QAbstractListModel>
#include <QString>
#include <QStringList>
#include <QVariant>

namespace sonoloom::ui {

class ClipList : public QAbstractListModel {
    Q_OBJECT
public:
    explicit ClipList(QObject* parent = nullptr);

    // Replaces the list, unless there is no audio in `roots`. `preferred` is the key to choose, if it is there.
    void open(const std::vector<Path>& roots, const std::string& preferred = {}, const ListOptions& options = {});
    void openDemo();
    void clear();

    // Keeps the rows whose key holds that text, in any case.
    void setFilter(const QString& filter);

    const std::vector<Path>& roots() const { return m_roots; }
    // How the lists among them were read; empty if there are none.
    const QString& reading() const { return m_reading; }

    std::size_t total() const { return m_entries.size(); }
    ClipRef clipAt(int row) const;

    // -1 if it is not shown.
    int rowOf(const ClipRef& clip) const;

    int rowCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;

signals:
    void listing();
    void opened(const sonoloom::ClipRef& first);
    void failed(const sonoloom::Diagnostic& diagnostic);
    void informed(const QString& notes);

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

    static void list(const Path& root, std::uint32_t index, const ListOptions& options, Listing& listing,
                     const std::stop_token& stop);
    ClipRef clipOf(const Entry& entry) const;

    std::vector<Path> m_roots;
    QString m_reading;
    std::vector<Entry> m_entries;
    std::vector<std::uint32_t> m_shown;
    Worker m_worker{this};
};

} // namespace sonoloom::ui
