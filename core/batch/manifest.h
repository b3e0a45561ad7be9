// A job's manifest.jsonl: locked while the job runs, added to as clips finish, and put in order at the end.
#pragma once

#include "core/base/atomic_file.h"
#include "core/base/descriptor.h"
#include "core/batch/batch.h"

#include <deque>
#include <unordered_map>

namespace sonoloom {

// Opens a file and locks it against other jobs. A lock ends with its process, so none is ever stale. Throws Error if
// another job holds it, and StorageError.
Descriptor openLocked(const std::filesystem::path& file);

std::string manifestName(Shard shard);
std::optional<Shard> shardOfManifest(std::string_view name);

// Stops when `visit` returns false. Skips a last line that a killed job left unfinished, and throws FileError for any
// other line that is not a row.
void forEachManifestRow(const std::filesystem::path& file, const std::function<bool(const ManifestRow&)>& visit,
                        ManifestRow (*read)(const Json&) = readRow);

// An output's place in its job.
struct OutputIndex {
    std::int64_t item = 0;
    std::int64_t segment = -1; // -1 if the item is not cut into segments.
    std::int64_t copy = 0;
    auto operator<=>(const OutputIndex&) const = default;
};

// Workers may call the methods from earlierRow() to addLine() at once. A failing disk is StorageError.
class Manifest {
public:
    explicit Manifest(const std::filesystem::path& file) : m_path(file), m_file(openLocked(file)) {}

    const std::filesystem::path& path() const { return m_path; }

    // In the rows that are written from now on, paths that start with `folder` start with `shown` instead.
    void showFolderAs(const std::string& folder, const std::string& shown);

    // Call one of these two before all else.
    void loadEarlierRows();
    void clear();

    // The row that an earlier run wrote for an output or a rejected clip.
    std::optional<ManifestRow> earlierRow(std::string_view key, std::int64_t copy) const;

    // Makes that earlier row this run's. Its text stays as it is, with any keys that a later release wrote.
    void keep(OutputIndex index, const ManifestRow& earlier);

    // The same after its inputs were moved or touched: the text gets the places and the stamp of `row`.
    void keepWithNewPlaces(OutputIndex index, const ManifestRow& row);

    // Call it before that row's files are replaced. If the job is then killed, the row does not vouch for the new ones.
    void markOutdated(const ManifestRow& earlier);

    void add(OutputIndex index, const ManifestRow& row);

    // The same for what writeRowLine() gave for a row that is "ok".
    void addLine(OutputIndex index, std::string_view line);

    bool hasEarlierRows() const { return !m_earlier.empty(); }

    // Gives each earlier row that `isChosen` an empty ManifestRow::jobInput.
    void clearJobInputIf(const std::function<bool(const ManifestRow&)>& isChosen);

    // Asks about each earlier row that this run did not reach.
    void dropUnreachedRowsIf(const std::function<bool(const ManifestRow&)>& isStale);

    // The rows that sortRows() will leave out, because they were dropped or a later one took their place; and the rest.
    void forEachReplacedRow(const std::function<void(const ManifestRow&)>& visit) const;
    void forEachCurrentRow(const std::function<void(const ManifestRow&)>& visit) const;

    // Rewrites the file with this run's rows in order, then the earlier rows that this run did not reach. Copies of an
    // input that failed in the same way share one row.
    void sortRows();

    // This run's rows. Call it after sortRows().
    void forEachRow(const std::function<void(OutputIndex, const ManifestRow&)>& visit) const;

private:
    struct Line {
        std::int64_t offset = 0;
        std::int64_t bytes = 0;
    };
    struct Entry {
        OutputIndex index;
        Line line;
        std::uint64_t failureHash = 0; // Of the clip key and the error; 0 unless the row failed.
    };

    // An earlier row is void once its file has been written for another input.
    void dropRowWithSameOutput(const ManifestRow& row);
    void dropEarlierRow(std::uint64_t keyHash);
    void add(OutputIndex index, const ManifestRow& row, std::string_view text);
    Line append(std::string_view text);
    std::string textAtLine(Line line) const;
    ManifestRow rowAtLine(Line line) const;

    std::filesystem::path m_path;
    Descriptor m_file;
    std::string m_hiddenFolder; // These two are as JSON spells them.
    std::string m_shownFolder;
    mutable std::mutex m_mutex;
    std::int64_t m_sizeBytes = 0;
    std::unordered_map<std::uint64_t, Line> m_earlier; // By a hash of key and copy, until this run reaches them.
    std::unordered_map<std::uint64_t, std::uint64_t> m_byOutput; // Keys of m_earlier, by a hash of their output's name.
    std::deque<Entry> m_entries;
    std::deque<Line> m_replaced;
};

} // namespace sonoloom
