#include "core/batch/manifest.h"

#include "core/base/file_error.h"
#include "core/base/hash.h"
#include "core/base/text.h"
#include "core/base/text_file.h"
#include "core/base/text_limits.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <cstdio>
#include <fcntl.h>
#include <fstream>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace sonoloom {
namespace {

std::uint64_t hashOf(std::string_view key, std::int64_t copy) {
    return stableHash(key, stableHash({}, std::uint64_t(copy)));
}

std::uint64_t hashOf(const ManifestRow& row) {
    return hashOf(row.input, row.record.identity.copy);
}

// As std::getline(), but it stops once the line is too long.
bool readLine(std::istream& stream, std::string& line) {
    line.clear();
    std::array<char, 4096> piece;
    while (line.size() <= longestLineBytes) {
        stream.getline(piece.data(), piece.size());
        line.append(piece.data(), std::size_t(stream.gcount() - (stream.good() ? 1 : 0)));
        if (stream.rdstate() != std::ios::failbit)
            break;
        stream.clear();
    }
    return !stream.bad() && (stream.good() || !line.empty());
}

// Visits rows with their offsets and sizes in bytes, and returns where the last whole one ends. LineReader does not
// serve here, since it hides the offsets.
std::int64_t readRows(const std::filesystem::path& file, ManifestRow (*read)(const Json&),
                      const std::function<bool(const ManifestRow&, std::int64_t, std::int64_t)>& visit) {
    std::ifstream stream(file, std::ios::binary);
    if (!stream)
        throw readError(file);
    std::int64_t offset = 0;
    std::string line;
    for (std::int64_t number = 1; readLine(stream, line); ++number) {
        const auto bytes = std::int64_t(line.size()) + 1;
        std::optional<ManifestRow> row;
        try {
            if (line.size() > longestLineBytes)
                throw FileError(fmt::format("a line may have at most {}", formatSize(longestLineBytes)));
            const Json json = fromJsonText(line);
            const bool mayBeCutOff = stream.eof() && line.find('\r') == std::string::npos;
            if (json.is_discarded() && mayBeCutOff && (number > 1 || line.starts_with(rowStart)))
                break;
            if (!trimmed(line).empty())
                row = read(json);
        } catch (const FileError& error) {
            throw FileError(Diagnostic{.file = file, .line = number, .message = error.diagnostic().message});
        }
        if (row && !visit(*row, offset, bytes))
            break;
        offset += bytes;
    }
    if (stream.bad())
        throw readError(file);
    return offset;
}

} // namespace

Descriptor openLocked(const std::filesystem::path& file) {
    while (true) {
        Descriptor opened(open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666));
        if (!opened)
            throw writeError(file);
        // A file system without locks is still usable.
        if (!opened.lock(LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
            throw Error(
                Diagnostic{.file = file, .message = "another job is writing to this folder; wait for it or stop it"});
        // The last holder may have replaced or removed the file between open() and flock(), which leaves it no links.
        if (struct stat status{}; fstat(opened.get(), &status) != 0 || status.st_nlink > 0)
            return opened;
    }
}

std::string manifestName(Shard shard) {
    return shard.count == 1 ? "manifest.jsonl" : fmt::format("manifest.{}-of-{}.jsonl", shard.index, shard.count);
}

std::optional<Shard> shardOfManifest(std::string_view name) {
    Shard shard;
    if (std::sscanf(std::string(name).c_str(), "manifest.%9d-of-%9d", &shard.index, &shard.count) != 2)
        shard = {};
    return manifestName(shard) == name ? std::optional(shard) : std::nullopt;
}

void forEachManifestRow(const std::filesystem::path& file, const std::function<bool(const ManifestRow&)>& visit,
                        ManifestRow (*read)(const Json&)) {
    readRows(file, read, [&](const ManifestRow& row, std::int64_t, std::int64_t) { return visit(row); });
}

void Manifest::loadEarlierRows() {
    m_sizeBytes =
        readRows(m_path, readRowSummary, [&](const ManifestRow& row, std::int64_t offset, std::int64_t bytes) {
            dropEarlierRow(hashOf(row));
            if (row.status != ManifestRow::Status::Failed)
                m_earlier[hashOf(row)] = {offset, bytes};
            if (!row.output.empty()) {
                dropRowWithSameOutput(row);
                m_byOutput[stableHash(row.output)] = hashOf(row);
            }
            return true;
        });
    // This cuts off an unfinished last row, and ends a whole one that lacks its line ending.
    if (ftruncate(m_file.get(), m_sizeBytes) != 0 ||
        (m_sizeBytes > 0 && pwrite(m_file.get(), "\n", 1, m_sizeBytes - 1) != 1))
        throw writeError(m_path);
}

void Manifest::dropRowWithSameOutput(const ManifestRow& row) {
    const auto owner = m_byOutput.find(stableHash(row.output));
    if (owner == m_byOutput.end() || owner->second == hashOf(row))
        return;
    // That input may have got a newer row since, with another output.
    const auto former = m_earlier.find(owner->second);
    if (former != m_earlier.end() && rowAtLine(former->second).output == row.output)
        dropEarlierRow(owner->second);
}

void Manifest::dropEarlierRow(std::uint64_t keyHash) {
    if (const auto earlier = m_earlier.extract(keyHash))
        m_replaced.push_back(earlier.mapped());
}

void Manifest::clear() {
    if (ftruncate(m_file.get(), 0) != 0)
        throw writeError(m_path);
}

std::string Manifest::textAtLine(Line line) const {
    std::string text(std::size_t(line.bytes), '\0');
    if (pread(m_file.get(), text.data(), text.size(), line.offset) != line.bytes)
        throw StorageError(Diagnostic{.file = m_path, .message = "it changed while the job ran"});
    return text;
}

ManifestRow Manifest::rowAtLine(Line line) const {
    try {
        return readRow(fromJsonText(textAtLine(line)));
    } catch (const FileError&) {
        throw StorageError(Diagnostic{.file = m_path, .message = "it changed while the job ran"});
    }
}

std::optional<ManifestRow> Manifest::earlierRow(std::string_view key, std::int64_t copy) const {
    std::unique_lock lock(m_mutex);
    const auto found = m_earlier.find(hashOf(key, copy));
    if (found == m_earlier.end())
        return std::nullopt;
    const Line line = found->second;
    lock.unlock();
    ManifestRow row = rowAtLine(line);
    return row.input == key ? std::optional(std::move(row)) : std::nullopt;
}

void Manifest::keep(OutputIndex index, const ManifestRow& earlier) {
    const std::lock_guard lock(m_mutex);
    if (const auto found = m_earlier.extract(hashOf(earlier)))
        m_entries.push_back({index, found.mapped()});
}

void Manifest::keepWithNewPlaces(OutputIndex index, const ManifestRow& row) {
    const std::lock_guard lock(m_mutex);
    if (const auto found = m_earlier.extract(hashOf(row)))
        m_entries.push_back({index, append(withNewPlaces(textAtLine(found.mapped()), row))});
}

void Manifest::markOutdated(const ManifestRow& earlier) {
    const std::lock_guard lock(m_mutex);
    const auto found = m_earlier.find(hashOf(earlier));
    if (found == m_earlier.end())
        return;
    const Line line = found->second;
    const std::string text = withUnknownDigests(textAtLine(line), earlier);
    if (pwrite(m_file.get(), text.data(), text.size(), line.offset) != line.bytes)
        throw writeError(m_path);
}

void Manifest::showFolderAs(const std::string& folder, const std::string& shown) {
    const auto spelled = [](const std::string& path) {
        const std::string quoted = toJsonText(path);
        return quoted.substr(1, quoted.size() - 2);
    };
    m_hiddenFolder = spelled(folder);
    m_shownFolder = spelled(shown);
}

Manifest::Line Manifest::append(std::string_view text) {
    std::string shown;
    if (!m_hiddenFolder.empty()) {
        for (std::size_t place = 0; (place = text.find(m_hiddenFolder)) != std::string_view::npos;) {
            shown.append(text.substr(0, place)).append(m_shownFolder);
            text.remove_prefix(place + m_hiddenFolder.size());
        }
        text = shown.append(text);
    }
    for (std::size_t done = 0; done < text.size();) {
        const ssize_t written =
            pwrite(m_file.get(), text.data() + done, text.size() - done, m_sizeBytes + std::int64_t(done));
        if (written < 0 && errno != EINTR) {
            const int cause = errno;
            // No half of a row stays behind.
            [[maybe_unused]] const int truncated = ftruncate(m_file.get(), m_sizeBytes);
            throw writeError(m_path, cause);
        }
        done += std::size_t(std::max<ssize_t>(written, 0));
    }
    return {std::exchange(m_sizeBytes, m_sizeBytes + std::ssize(text)), std::ssize(text)};
}

void Manifest::add(OutputIndex index, const ManifestRow& row) {
    add(index, row, writeRowLine(row));
}

void Manifest::addLine(OutputIndex index, std::string_view line) {
    add(index, readRowSummary(fromJsonText(line)), line);
}

void Manifest::add(OutputIndex index, const ManifestRow& row, std::string_view text) {
    const bool failed = row.status == ManifestRow::Status::Failed;
    const std::uint64_t failureHash = failed ? stableHash(describe(row.diagnostic), hashOf(row.input, 0)) : 0;
    const std::lock_guard lock(m_mutex);
    m_entries.push_back({index, append(text), failureHash});
    dropEarlierRow(hashOf(row));
    dropRowWithSameOutput(row);
}

void Manifest::clearJobInputIf(const std::function<bool(const ManifestRow&)>& isChosen) {
    std::vector<Line*> lines;
    lines.reserve(m_earlier.size());
    for (auto& [keyHash, line] : m_earlier)
        lines.push_back(&line);
    std::ranges::sort(lines, {}, &Line::offset);
    for (Line* line : lines)
        if (ManifestRow row = rowAtLine(*line); isChosen(row)) {
            row.jobInput.clear();
            *line = append(withNewPlaces(textAtLine(*line), row));
        }
}

void Manifest::dropUnreachedRowsIf(const std::function<bool(const ManifestRow&)>& isStale) {
    std::vector<std::uint64_t> stale;
    for (const auto& [keyHash, line] : m_earlier)
        if (isStale(rowAtLine(line)))
            stale.push_back(keyHash);
    for (const std::uint64_t keyHash : stale)
        dropEarlierRow(keyHash);
}

void Manifest::forEachReplacedRow(const std::function<void(const ManifestRow&)>& visit) const {
    for (const Line line : m_replaced)
        visit(rowAtLine(line));
}

void Manifest::forEachCurrentRow(const std::function<void(const ManifestRow&)>& visit) const {
    for (const Entry& entry : m_entries)
        visit(rowAtLine(entry.line));
    for (const auto& [keyHash, line] : m_earlier)
        visit(rowAtLine(line));
}

void Manifest::sortRows() {
    m_replaced.clear();
    std::ranges::sort(m_entries, {}, &Entry::index);
    const auto failAlike = [](const Entry& one, const Entry& other) {
        return one.failureHash != 0 && one.failureHash == other.failureHash;
    };
    m_entries.erase(std::unique(m_entries.begin(), m_entries.end(), failAlike), m_entries.end());
    std::vector<Line*> lines;
    lines.reserve(m_entries.size() + m_earlier.size());
    for (Entry& entry : m_entries)
        lines.push_back(&entry.line);
    for (auto& [hash, line] : m_earlier)
        lines.push_back(&line);
    std::ranges::sort(std::span(lines).subspan(m_entries.size()), {}, [](const Line* line) { return line->offset; });

    // The file may be in order already.
    std::int64_t end = 0;
    if (std::ranges::all_of(lines,
                            [&](const Line* line) { return std::exchange(end, end + line->bytes) == line->offset; }) &&
        end == m_sizeBytes)
        return;
    AtomicFile ordered(m_path);
    std::string buffer;
    m_sizeBytes = 0;
    for (Line* line : lines) {
        buffer += textAtLine(*line);
        line->offset = std::exchange(m_sizeBytes, m_sizeBytes + line->bytes);
        if (buffer.size() > 64 * kibibyte)
            ordered.write(std::exchange(buffer, {}));
    }
    ordered.write(buffer);
    // The new file is locked before it gets its name, so that the name is never unlocked.
    Descriptor successor(fcntl(ordered.descriptor(), F_DUPFD_CLOEXEC, 0));
    successor.lock(LOCK_EX | LOCK_NB);
    ordered.commit();
    m_file = std::move(successor);
}

void Manifest::forEachRow(const std::function<void(OutputIndex, const ManifestRow&)>& visit) const {
    for (const Entry& entry : m_entries)
        visit(entry.index, rowAtLine(entry.line));
}

} // namespace sonoloom
