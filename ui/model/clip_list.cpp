#include "ui/model/clip_list.h"

#include "core/audio/audio_folder.h"
#include "core/base/error.h"
#include "core/base/places.h"
#include "core/base/stored_file.h"
#include "core/batch/work_item.h"
#include "core/datasets/shard_paths.h"

namespace sonoloom::ui {

ClipList::ClipList(QObject* parent) : QAbstractListModel(parent) {
    connect(&m_worker, &Worker::failed, this, &ClipList::failed);
}

void ClipList::open(const std::vector<Path>& roots, const std::string& preferred, const ListOptions& options) {
    emit listing();
    m_worker.replace([this, roots = roots, preferred, options](const Worker::Context& context) mutable {
        const auto found = std::make_shared<Listing>();
        const std::vector<Entry>& entries = found->entries;
        for (std::uint32_t index = 0; index < roots.size(); ++index) {
            Path& root = roots[index];
            root = absolutePath(root).lexically_normal();
            if (!root.has_filename())
                root = root.parent_path();
            if (!std::filesystem::exists(root) && shardsNamedBy(root).empty() && !storedSizeOf(root))
                throw FileError(Diagnostic{.file = root, .message = tr("it does not exist").toStdString()});
            list(root, index, options, *found, context.stop);
        }
        if (entries.empty())
            throw FileError(Diagnostic{.file = roots.at(0), .message = tr("it holds no audio files").toStdString()});
        const auto first =
            std::size_t(std::ranges::find(entries, preferred, &Entry::key) - entries.begin()) % entries.size();
        context.post([this, roots, found, first] {
            m_roots = roots;
            m_entries = std::move(found->entries);
            m_reading = found->readings.join('\n');
            setFilter({});
            emit opened(clipOf(m_entries[first]));
            if (!found->notes.empty())
                emit informed(found->notes.join('\n'));
        });
    });
}

void ClipList::openDemo() {
    const Path demo = resourceFolder() / "demo";
    open({demo / "speech", demo / "music"}, "welcome.flac");
}

void ClipList::list(const Path& root, std::uint32_t index, const ListOptions& options, Listing& listing,
                    const std::stop_token& stop) {
    std::vector<Entry>& entries = listing.entries;
    const auto add = [&](const Path& file, const std::string& key, const Excerpt& part, const std::string& speaker) {
        entries.push_back({key, index, std::make_shared<ClipRef>(ClipRef{file, key, root, part, options, speaker})});
    };
    if (listLayoutOf(ListInput(root, options))) {
        // The list is read as a batch reads it, so that entries which share an id get the same keys as in a batch.
        BatchJob job{.input = root, .list = options};
        job.list.describesClips = true;
        const WorkList work = listWork(job, stop);
        listing.readings << tr("Read as %1").arg(text(work.reading.description()));
        for (const Diagnostic& note : work.reading.notes)
            listing.notes << diagnosticText(note);
        const auto usable = [](const WorkItem& item) { return !item.failure; };
        if (std::ranges::none_of(work.items, usable))
            throw FileError(*work.items.front().failure);
        for (const WorkItem& item : work.items) {
            if (usable(item))
                add(item.file, item.id, item.excerpt, item.speaker);
        }
    } else if (std::filesystem::is_directory(root)) {
        for (std::string& key : scanFolder(root, false, stop).files)
            entries.push_back({std::move(key), index});
    } else {
        add(root, root.filename(), {}, {});
    }
}

void ClipList::clear() {
    m_worker.cancel();
    m_roots.clear();
    m_reading.clear();
    m_entries.clear();
    setFilter({});
    emit opened({});
}

void ClipList::setFilter(const QString& filter) {
    beginResetModel();
    m_shown.clear();
    for (std::uint32_t index = 0; index < m_entries.size(); ++index) {
        if (filter.isEmpty() || text(m_entries[index].key).contains(filter, Qt::CaseInsensitive))
            m_shown.push_back(index);
    }
    endResetModel();
}

ClipRef ClipList::clipOf(const Entry& entry) const {
    const Path& root = m_roots[entry.root];
    return entry.named ? *entry.named : ClipRef{root / entry.key, entry.key, root};
}

ClipRef ClipList::clipAt(int row) const {
    return clipOf(m_entries[m_shown[std::size_t(row)]]);
}

int ClipList::rowOf(const ClipRef& clip) const {
    const auto found = std::ranges::find_if(m_shown, [&](std::uint32_t index) {
        return m_entries[index].key == clip.key && m_roots[m_entries[index].root] == clip.root;
    });
    return found == m_shown.end() ? -1 : int(found - m_shown.begin());
}

int ClipList::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : int(m_shown.size());
}

QVariant ClipList::data(const QModelIndex& index, int role) const {
    if (!index.isValid())
        return {};
    if (role == Qt::DisplayRole)
        return text(m_entries[m_shown[std::size_t(index.row())]].key);
    if (role == Qt::ToolTipRole)
        return plainTip(shortPathText(clipAt(index.row()).file));
    return {};
}

} // namespace sonoloom::ui
