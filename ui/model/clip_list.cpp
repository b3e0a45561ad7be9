#include "ui/model/clip_list.h"

#include "core/audio/audio_folder.h"
#include "core/base/error.h"
#include "core/base/places.h"
#include "core/base/stored_file.h"
#include "core/base/text.h"
#include "core/batch/work_item.h"
#include "core/datasets/shard_paths.h"

#include <algorithm>
#include <numeric>
#include <span>

namespace sonoloom::ui {
namespace {

std::vector<std::uint32_t> listedOrder(std::size_t count) {
    std::vector<std::uint32_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    return order;
}

// The columns are narrow: "0.25 s", "8.5 s", "3:10" and "1:02:03".
QString briefLengthText(double seconds) {
    return seconds < 59.95 ? QObject::tr("%1 s").arg(seconds, 0, 'f', seconds < 0.995 ? 2 : 1) : clockText(seconds, 0);
}

} // namespace

// A list's entries are often parts of one file, so the last file's shape is kept.
class ClipList::HeaderReader {
public:
    Header read(const ClipRef& clip, const std::stop_token& stop) {
        if (stop.stop_requested())
            throw Cancelled();
        try {
            if (clip.file != m_file || clip.part.conversion != m_conversion) {
                m_shape = openConverted(clip.file, clip.part.conversion, stop)->shape();
                m_file = clip.file;
                m_conversion = clip.part.conversion;
            }
            return {double(clip.part.framesIn(m_shape, clip.file).size()) / m_shape.rate, m_shape.rate};
        } catch (const Error&) {
            return {.rate = Header::unreadable};
        }
    }

private:
    Path m_file;
    Conversion m_conversion;
    Shape m_shape;
};

ClipList::ClipList(QObject* parent) : QAbstractTableModel(parent) {
    connect(&m_sortWorker, &Worker::failed, this, &ClipList::failed);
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
            m_reading = found->readings.join('\n');
            setEntries(std::move(found->entries));
            emit opened(clipOf((*m_entries)[first], m_roots));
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
        if (const auto first = std::ranges::find_if_not(work.items, usable); first != work.items.end())
            listing.notes << tr("Entries that cannot be used are left out, %1 in all. The first: %2")
                                 .arg(std::ssize(work.items) - std::ranges::count_if(work.items, usable))
                                 .arg(diagnosticText(*first->failure));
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
    setEntries({});
    emit opened({});
}

void ClipList::setEntries(std::vector<Entry> entries) {
    m_headerWorker.cancel();
    m_sortWorker.cancel();
    beginResetModel();
    m_entries = std::make_shared<std::vector<Entry>>(std::move(entries));
    m_headers.assign(total(), {});
    m_matches.assign(total(), true);
    m_shown = m_order = listedOrder(total());
    endResetModel();
    if (m_sortColumn >= 0)
        sort(m_sortColumn, m_sortOrder);
}

void ClipList::setFilter(const QString& filter) {
    for (std::size_t index = 0; index < total(); ++index)
        m_matches[index] = filter.isEmpty() || text((*m_entries)[index].key).contains(filter, Qt::CaseInsensitive);
    showMatches();
}

void ClipList::showMatches() {
    beginResetModel();
    m_shown.clear();
    for (const std::uint32_t index : m_order) {
        if (m_matches[index])
            m_shown.push_back(index);
    }
    endResetModel();
}

// A view repaints only the rows in sight.
void ClipList::showHeaders() {
    if (rowCount() > 0)
        emit dataChanged(index(0, Length), index(rowCount() - 1, Rate), {Qt::DisplayRole});
}

void ClipList::readHeaders(int firstRow, int lastRow) {
    std::vector<std::pair<std::uint32_t, ClipRef>> wanted;
    for (int row = std::max(firstRow, 0); row <= std::min(lastRow, rowCount() - 1); ++row) {
        if (const std::uint32_t entry = m_shown[std::size_t(row)]; m_headers[entry].rate == Header::unread)
            wanted.emplace_back(entry, clipAt(row));
    }
    if (wanted.empty())
        return;
    m_headerWorker.replace([this, wanted = std::move(wanted)](const Worker::Context& context) {
        HeaderReader reader;
        for (const auto& [place, clip] : wanted)
            context.post([this, entry = place, header = reader.read(clip, context.stop)] {
                m_headers[entry] = header;
                showHeaders();
            });
    });
}

void ClipList::sort(int column, Qt::SortOrder order) {
    m_sortColumn = column;
    m_sortOrder = order;
    m_sortWorker.replace([this, column, descending = order == Qt::DescendingOrder, entries = m_entries, roots = m_roots,
                          headers = m_headers](const Worker::Context& context) mutable {
        std::vector<std::uint32_t> places = listedOrder(entries->size());
        const auto sortBy = [&](const auto& keyOf) {
            if (descending)
                std::ranges::stable_sort(places, std::greater(), keyOf);
            else
                std::ranges::stable_sort(places, std::less(), keyOf);
        };
        if (column == Name) {
            std::vector<std::string> names;
            for (const Entry& entry : *entries)
                names.push_back(lowerCase(entry.key));
            sortBy([&](std::uint32_t entry) { return std::string_view(names[entry]); });
        } else if (column > Name) {
            // The headers are handed over in parts, so that a sort in the other direction need not read them again.
            const std::size_t partSize = std::max<std::size_t>(headers.size() / 100, 20);
            HeaderReader reader;
            for (std::size_t first = 0; first < headers.size(); first += partSize) {
                const std::span part = std::span(headers).subspan(first, std::min(partSize, headers.size() - first));
                for (std::size_t entry = first; Header & header : part) {
                    if (header.rate == Header::unread)
                        header = reader.read(clipOf((*entries)[entry], roots), context.stop);
                    ++entry;
                }
                context.post([this, first, read = std::vector(part.begin(), part.end())] {
                    std::ranges::copy(read, m_headers.begin() + std::ptrdiff_t(first));
                    emit sorting(int(100 * (first + read.size()) / total()));
                });
            }
            sortBy([&](std::uint32_t entry) { return column == Rate ? headers[entry].rate : headers[entry].seconds; });
            std::stable_partition(places.begin(), places.end(),
                                  [&](std::uint32_t entry) { return headers[entry].rate > 0; });
        }
        context.post([this, places = std::move(places)] {
            m_order = places;
            showMatches();
            emit sorted();
        });
    });
}

ClipRef ClipList::clipOf(const Entry& entry, const std::vector<Path>& roots) {
    const Path& root = roots[entry.root];
    return entry.named ? *entry.named : ClipRef{root / entry.key, entry.key, root};
}

ClipRef ClipList::clipAt(int row) const {
    return clipOf((*m_entries)[m_shown[std::size_t(row)]], m_roots);
}

int ClipList::rowOf(const ClipRef& clip) const {
    const auto found = std::ranges::find_if(m_shown, [&](std::uint32_t index) {
        const Entry& entry = (*m_entries)[index];
        return entry.key == clip.key && m_roots[entry.root] == clip.root;
    });
    return found == m_shown.end() ? -1 : int(found - m_shown.begin());
}

int ClipList::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : int(m_shown.size());
}

QVariant ClipList::data(const QModelIndex& index, int role) const {
    if (!index.isValid())
        return {};
    const std::uint32_t entry = m_shown[std::size_t(index.row())];
    const Header& header = m_headers[entry];
    if (index.column() == Name && role == Qt::DisplayRole)
        return text((*m_entries)[entry].key);
    if (index.column() == Name && role == Qt::ToolTipRole)
        return plainTip(shortPathText(clipAt(index.row()).file));
    if (index.column() == Name || header.rate == Header::unread)
        return {};
    const bool readable = header.rate != Header::unreadable;
    if (role == Qt::ToolTipRole)
        return readable ? tr("%1 at %2 Hz").arg(durationText(header.seconds)).arg(header.rate)
                        : tr("It cannot be opened. Choose it to see why.");
    if (role != Qt::DisplayRole)
        return {};
    if (!readable)
        return QString("?");
    return index.column() == Length ? briefLengthText(header.seconds) : QString::number(header.rate / 1000.0, 'g', 4);
}

QVariant ClipList::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal)
        return {};
    if (role == Qt::DisplayRole)
        return QStringList{tr("Name"), tr("Length"), tr("kHz")}.value(section);
    if (role == Qt::ToolTipRole)
        return QStringList{tr("Sort by name"), tr("Sort by length"), tr("Sort by sample rate")}.value(section);
    return {};
}

} // namespace sonoloom::ui
