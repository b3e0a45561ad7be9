#include "core/measure/evaluate/results_folder.h"

#include "core/base/atomic_file.h"
#include "core/base/file_error.h"
#include "core/base/json_records.h"
#include "core/datasets/file_names.h"
#include "core/measure/evaluate/chart.h"
#include "core/measure/evaluate/tables.h"

#include <nlohmann/json.hpp>

#include <fcntl.h>

namespace sonoloom {
namespace {

constexpr std::array reportNames{ResultsFolder::summaryName, ResultsFolder::comparisonName, ResultsFolder::chartName};

[[noreturn]] void refuseToReplace(const std::filesystem::path& file, std::int64_t line = 0) {
    throw UsageError(Diagnostic{.code = Diagnostic::Code::OutputExists,
                                .file = file,
                                .line = line,
                                .message = "it is not from an evaluation of Sonoloom's"});
}

Descriptor openToAppend(const std::filesystem::path& file) {
    Descriptor descriptor(open(file.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
    if (!descriptor)
        throw writeError(file);
    return descriptor;
}

void appendLine(const Descriptor& descriptor, const std::filesystem::path& file, std::string line) {
    line += '\n';
    for (std::string_view rest = line; !rest.empty();) {
        const ssize_t count = write(descriptor.get(), rest.data(), rest.size());
        if (count < 0 && errno != EINTR)
            throw writeError(file);
        rest.remove_prefix(std::size_t(std::max<ssize_t>(count, 0)));
    }
}

} // namespace

ResultsFolder::ResultsFolder(std::filesystem::path folder, std::span<const std::filesystem::path> inputs,
                             bool overwrite)
    : m_folder(std::move(folder)), m_overwrites(overwrite) {
    std::error_code problem;
    std::filesystem::create_directories(m_folder, problem);
    m_lock = Descriptor(open(m_folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!m_lock)
        throw writeError(m_folder, problem ? problem.value() : errno);
    if (!m_lock.lock(LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
        throw UsageError(Diagnostic{.file = m_folder, .message = "another run is writing there"});
    for (const char* name : {resultsName, summaryName, comparisonName, chartName, supersededName})
        for (const std::filesystem::path& input : inputs)
            if (std::filesystem::equivalent(m_folder / name, input, problem))
                throw UsageError(Diagnostic{.file = m_folder / name,
                                            .message = "it is an input, and inputs are never overwritten; choose "
                                                       "another folder"});
    if (overwrite)
        return;
    m_keepsEarlier = isFile(m_folder / resultsName);
    if (isFile(m_folder / supersededName))
        readRows(supersededName);
    for (const ResultRow& row : m_earlier)
        m_superseded.insert(row.digest);
    if (m_keepsEarlier)
        readRows(resultsName);
    for (const char* name : reportNames)
        if (!m_keepsEarlier && isFile(m_folder / name))
            refuseToReplace(m_folder / name);
}

void ResultsFolder::readRows(const char* name) {
    LineReader reader(m_folder / name);
    std::int64_t number = 0;
    for (std::string line; reader.next(line);) {
        ++number;
        const Json object = recordFrom(line);
        std::optional<ResultRow> row = rowFromJson(object);
        // A full disk or a power cut may have cut a row short.
        constexpr std::string_view rowStart = R"({"input":)";
        const bool isTorn = object.is_discarded() && (line.starts_with(rowStart) || rowStart.starts_with(line) ||
                                                      (number > 1 && line.starts_with('{')));
        if (!row && !isTorn && !trimmed(line).empty())
            refuseToReplace(m_folder / name, number);
        if (row && !row->hasFailed())
            m_earlier.push_back(std::move(*row));
    }
}

void ResultsFolder::writeRows(const Evaluation& evaluation) {
    AtomicFile file(m_folder / resultsName);
    for (std::size_t index = 0; index < evaluation.rows.size(); ++index)
        if (evaluation.rows[index])
            file.write(toJsonText(rowToJson(evaluation, evaluation.placeOf(index))) + '\n');
    file.commit();
}

std::int64_t ResultsFolder::begin(const Evaluation& evaluation) {
    std::int64_t superseded = 0;
    if (m_keepsEarlier) {
        std::unordered_set<std::string_view> kept;
        for (const std::optional<ResultRow>& row : evaluation.rows)
            if (row)
                kept.insert(row->digest);
        Descriptor others;
        LineReader reader(m_folder / resultsName);
        for (std::string line; reader.next(line);) {
            const std::optional<ResultRow> row = rowFromJson(recordFrom(line));
            if (!row || row->hasFailed() || kept.contains(row->digest))
                continue;
            ++superseded;
            if (m_superseded.contains(row->digest))
                continue;
            if (!others)
                others = openToAppend(m_folder / supersededName);
            appendLine(others, m_folder / supersededName, line);
        }
    }
    writeRows(evaluation);
    // They describe other rows.
    std::error_code unknown;
    for (const char* name : reportNames)
        std::filesystem::remove(m_folder / name, unknown);
    if (m_overwrites)
        std::filesystem::remove(m_folder / supersededName, unknown);
    m_results = openToAppend(m_folder / resultsName);
    return superseded;
}

void ResultsFolder::add(const Evaluation& evaluation, RowPlace place) {
    appendLine(m_results, m_folder / resultsName, toJsonText(rowToJson(evaluation, place)));
}

void ResultsFolder::finish(const Evaluation& evaluation) {
    m_results.close();
    writeRows(evaluation);
    const Summary summary = summarise(evaluation);
    writeWholeFile(m_folder / summaryName, tableAsCsv(summaryTable(evaluation, summary)));
    if (!summary.comparisons.empty())
        writeWholeFile(m_folder / comparisonName, tableAsCsv(comparisonTable(evaluation, summary)));
    writeWholeFile(m_folder / chartName, chartAsSvg(evaluation, summary));
}

} // namespace sonoloom
