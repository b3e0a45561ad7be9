// Finds the columns of a table that no layout of a data set fits. Where the names and the first rows allow two
// readings, it asks.
#include "core/audio/audio_folder.h"
#include "core/base/text.h"
#include "core/datasets/columns.h"
#include "core/datasets/field_rewriter.h"
#include "core/datasets/file_names.h"
#include "core/datasets/list_readers.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace sonoloom {
namespace {

using Kind = FieldMeaning::Kind;

// The usual names of times, the best first. The first of each is the manual's.
std::string_view usualNamesOf(Kind kind) {
    return kind == Kind::Start ? "start starts startsec startseconds starttime offset offsets begin"
           : kind == Kind::End ? "end ends endsec endseconds endtime stop"
                               : "duration durations durationsec durationseconds";
}

class ColumnFinder {
public:
    ColumnFinder(const ListInput& input, const TableSample& table)
        : m_input(input), m_table(table), m_given(input.options().columns), m_columns{.names = table.names} {}

    Columns find() {
        findPath();
        m_columns.id = given("id").value_or(m_table.find(idColumnNames));
        m_columns.channel = given("channel").value_or(m_table.find("channel"));
        m_columns.weight = given("weight").value_or(m_table.find("weight"));
        if (!m_table.hasHeader)
            judgeColumnsByTheirCells();
        if (!m_given.wantsWholeFiles())
            findTimes();
        return m_columns;
    }

private:
    std::optional<Column> given(const std::string& role) const { return m_given.find(role, m_table, m_input); }
    std::string nameOf(Column column) const { return quotedName(m_columns.nameOf(column)); }

    [[noreturn]] void ask(std::string cause) const {
        throw FileError(
            Diagnostic{.code = Diagnostic::Code::UnclearColumns, .file = m_input.path(), .message = std::move(cause)});
    }

    // Empty unless the cell names a file that exists.
    std::string fileIn(Column column, const Cells& row) const {
        try {
            const std::string file = m_input.locateAudio(column.in(row));
            return isFile(file) ? file : "";
        } catch (const BadEntry&) {
            return {};
        }
    }

    void findPath() {
        const std::optional<Column> named = given("path");
        m_columns.path = named.value_or(m_table.hasHeader ? m_table.find(pathColumnNames) : Column{.index = 0});
        if (!m_columns.path)
            ask("no column is named \"path\"");
        if (named || m_table.rows.empty() || m_table.find("path"))
            return;
        const std::string file = fileIn(m_columns.path, m_table.rows[0]);
        for (const std::string_view name : wordsOf(pathColumnNames)) {
            const Column other = m_table.find(name);
            std::error_code unknown;
            if (const std::string second = fileIn(other, m_table.rows[0]);
                !file.empty() && !second.empty() && isAudioExtension(extensionOf(second)) &&
                !std::filesystem::equivalent(file, second, unknown))
                ask(fmt::format("both {} and {} name audio files", nameOf(m_columns.path), nameOf(other)));
        }
    }

    // Without a header, sentences count as transcripts, and numbers with decimals as times.
    void judgeColumnsByTheirCells() {
        // A number beside the path could be a start or a duration. Among words or classes it is one more of those.
        const Column second{.index = 1};
        const auto isNumber = [&](const Cells& row) { return parseNumber(second.in(row)).has_value(); };
        const auto isWord = [&](const Cells& row) { return !second.in(row).empty() && !isNumber(row); };
        if (!m_given.placesClips() && std::ranges::any_of(m_table.rows, isNumber) &&
            std::ranges::none_of(m_table.rows, isWord))
            ask("it has no header, and the numbers beside its paths could be starts, durations or classes");
        for (Column column{.index = 0}; column.index < std::ssize(m_table.names); ++column.index)
            for (const Cells& row : m_table.rows) {
                const std::string_view cell = column.in(row);
                if (parseSeconds(cell) && cell.find_first_of(".,:") != std::string_view::npos)
                    m_columns.others.emplace(column.index, Kind::Time);
                else if (wordsOf(cell).size() > 2 ||
                         std::ranges::count_if(cell, [](char letter) { return (letter & 0x80) != 0; }) > 12)
                    m_columns.others[column.index] = Kind::Text;
            }
    }

    // As it stands in the cell, but for milliseconds.
    static std::optional<double> timeIn(Column column, const Cells& row) {
        const std::optional<double> value = parseSeconds(column.in(row));
        return value && column.unit == TimeUnit::Milliseconds ? std::optional(*value / 1000) : value;
    }

    bool holdsTimes(Column column) const {
        return std::ranges::any_of(m_table.rows, [&](const Cells& row) { return timeIn(column, row) > 0.0; });
    }

    Column withUnit(Column column) const {
        const TimeUnit named = column ? meaningOf(m_columns.nameOf(column)).unit : TimeUnit::Unstated;
        column.unit = named == TimeUnit::Unstated || named == TimeUnit::FramesOfAnyLength
                          ? m_given.unit().value_or(named)
                          : named;
        return column;
    }

    bool isUsual(Column column, Kind kind) const {
        return column && m_table.find(usualNamesOf(kind)).index == column.index;
    }

    // A name that is not a usual one counts only over numbers: "onset" may be a sound, and "length" a word.
    Column findTime(Kind kind) const {
        Column found = withUnit(m_table.find(usualNamesOf(kind)));
        const bool isManuals = bool(m_table.find(wordsOf(usualNamesOf(kind)).front()));
        for (Column other{.index = 0}; other.index < std::ssize(m_table.names); ++other.index) {
            other = withUnit(other);
            const FieldMeaning meaning = meaningOf(m_columns.nameOf(other));
            const auto isTime = [&](const Cells& row) { return other.in(row).empty() || timeIn(other, row) < 1e9; };
            // A cell such as "1000 ms" counts too, so that its row fails and is not read from 0. A date does not.
            const auto isFilled = [&](const Cells& row) {
                const std::string_view cell = other.in(row);
                return timeIn(other, row) ||
                       (cell.find_first_of("0123456789") == 0 && cell.find_first_of("-/") == cell.npos);
            };
            const auto isEmpty = [&](const Cells& row) { return other.in(row).empty(); };
            const bool mayFillLater =
                !found && m_table.rows.size() >= TableSample::mostRows && std::ranges::all_of(m_table.rows, isEmpty);
            if (meaning.kind != kind || !meaning.isOfClip || other.index == found.index ||
                !(mayFillLater || std::ranges::any_of(m_table.rows, isFilled)) ||
                !std::ranges::all_of(m_table.rows, isTime))
                continue;
            const auto agrees = [&](const Cells& row) {
                return std::abs(timeIn(found, row).value_or(0) - timeIn(other, row).value_or(0)) < 0.11;
            };
            const auto isInSeconds = [](Column column) { return column.unit < TimeUnit::Samples; };
            if (!found)
                found = other;
            else if (kind != Kind::Duration && isInSeconds(found) && isInSeconds(other) &&
                     !std::ranges::all_of(m_table.rows, agrees) && (!isManuals || !m_table.find("end duration")))
                ask(fmt::format("both {} and {} could be the {} of a clip", nameOf(found), nameOf(other),
                                kind == Kind::Start ? "start" : "end"));
        }
        return found;
    }

    // Whether `holds` is true of the first few rows whose files open and of which it says anything, and of one at
    // least.
    bool isTrueOfFiles(const std::function<std::optional<double>(const Cells&)>& lengthOf,
                       const std::function<bool(double length, const Shape& file)>& holds) const {
        constexpr int mostOpened = 6;
        int tried = 0;
        bool isKnown = false;
        for (auto row = m_table.rows.begin(); row != m_table.rows.end() && tried < mostOpened; ++row) {
            const std::optional<double> length = lengthOf(*row);
            if (!length)
                continue;
            ++tried;
            try {
                if (!holds(*length, openAudio(fileIn(m_columns.path, *row))->shape()))
                    return false;
                isKnown = true;
            } catch (const Error&) {
                // That row fails by itself later, and the others decide.
            }
        }
        return isKnown;
    }

    // Whether each file is as long as its row says, so that it has been cut already.
    bool filesAreCutAlready(Column start) const {
        const auto lengthOf = [&](const Cells& row) -> std::optional<double> {
            const std::optional<double> begin = timeIn(start, row);
            if (!(begin > 0.1))
                return std::nullopt;
            const std::optional<double> end = timeIn(m_columns.end, row);
            return end ? std::optional(*end - *begin) : timeIn(m_columns.duration, row);
        };
        return isTrueOfFiles(lengthOf,
                             [](double length, const Shape& file) { return unitOfLength(length, file).has_value(); });
    }

    void readWholeFiles(Column start) {
        m_columns.notes.push_back(
            {.message = fmt::format("Each file is as long as its row says, so {} is taken for a time in "
                                    "the recording that it was cut from, and whole files are read",
                                    nameOf(start))});
        m_columns.start = m_columns.end = m_columns.duration = {};
    }

    // A start that we cannot place, such as "speech_start", matters if rows share a file or give a part's length.
    void checkOtherStarts() {
        for (const char* names : {"from to", "t0 t1", "t1 t2"})
            if (const Column first = m_table.find(names); m_table.hasAll(names) && holdsTimes(first))
                ask(fmt::format("{} could be where each clip starts in its file, or something else", nameOf(first)));
        for (Column other{.index = 0}; other.index < std::ssize(m_table.names); ++other.index) {
            const auto judged = m_columns.others.find(other.index);
            const FieldMeaning meaning = meaningOf(m_columns.nameOf(other));
            const Kind kind = judged != m_columns.others.end() ? judged->second : meaning.kind;
            // A column "time" with colons is a time of day.
            const auto hasColon = [&](const Cells& row) { return other.in(row).find(':') != std::string_view::npos; };
            const bool isPlainTime =
                kind == Kind::Time &&
                (!m_table.hasHeader || (meaning.isOfClip && std::ranges::none_of(m_table.rows, hasColon)));
            if ((kind != Kind::Start && !isPlainTime) || !holdsTimes(other))
                continue;
            std::map<std::string_view, std::string_view> byFile;
            const bool sharesFiles = !std::ranges::all_of(m_table.rows, [&](const Cells& row) {
                return byFile.try_emplace(m_columns.path.in(row), other.in(row)).first->second == other.in(row);
            });
            if (sharesFiles ||
                (kind == Kind::Start && (m_columns.end || m_columns.duration) && !filesAreCutAlready(other)))
                ask(fmt::format("{} could be where each clip starts in its file, or a time within the clip",
                                nameOf(other)));
            if (kind == Kind::Start && m_columns.end)
                return readWholeFiles(other);
        }
    }

    // Beside a duration in seconds, the start and the end may count milliseconds or samples.
    void settleUnitByDuration() {
        Column& start = m_columns.start;
        Column& end = m_columns.end;
        std::map<std::optional<TimeUnit>, int> votes;
        FileShapes shapes;
        for (const Cells& row : std::span(m_table.rows).first(std::min<std::size_t>(m_table.rows.size(), 9))) {
            const double span = timeIn(end, row).value_or(0) - timeIn(start, row).value_or(0);
            const double seconds = timeIn(m_columns.duration, row).value_or(0);
            if (span <= 0 || seconds <= 0)
                continue;
            if (std::abs(span - seconds) <= 0.11 || std::abs(span / 1000 - seconds) <= 0.011) {
                ++votes[std::abs(span - seconds) <= 0.11 ? TimeUnit::Seconds : TimeUnit::Milliseconds];
                continue;
            }
            try {
                const bool countsSamples =
                    std::abs(span / shapes.of(fileIn(m_columns.path, row)).rate - seconds) <= 0.011;
                ++votes[countsSamples ? std::optional(TimeUnit::Samples) : std::nullopt];
            } catch (const Error&) {
                // That row fails by itself later, and the others decide.
            }
        }
        if (votes.empty())
            return;
        const std::optional<TimeUnit> unit = std::ranges::max_element(votes, {}, [](const auto& vote) {
                                                 return 2 * vote.second + (vote.first ? 1 : 0);
                                             })->first;
        if (!unit)
            ask(fmt::format("{} does not agree with {}{}, in seconds, milliseconds or samples",
                            nameOf(m_columns.duration), start ? nameOf(start) + " and " : "", nameOf(end)));
        if (*unit != TimeUnit::Seconds)
            start.unit = end.unit = *unit;
    }

    // With no duration beside them, ends that lie far past their files count something smaller than seconds.
    void settleUnitByFiles() {
        const auto endOf = [&](const Cells& row) { return timeIn(m_columns.end, row); };
        for (const TimeUnit unit : {TimeUnit::Milliseconds, TimeUnit::Samples})
            if (isTrueOfFiles(endOf, [&](double end, const Shape& file) { return unitOfLength(end, file) == unit; })) {
                m_columns.start.unit = m_columns.end.unit = unit;
                return;
            }
        if (isTrueOfFiles(endOf, [](double end, const Shape& file) { return end > 50 * file.seconds(); }))
            ask(fmt::format("{} lies far past the end of each file, so it may need unit=ms or unit=samples",
                            nameOf(m_columns.end)));
    }

    // With no start, a duration is mostly the file's own. Only the usual name in seconds may shorten a clip.
    bool isLengthOfFiles() const {
        return !isUsual(m_columns.duration, Kind::Duration) ||
               isTrueOfFiles(
                   [&](const Cells& row) { return timeIn(m_columns.duration, row); },
                   [](double length, const Shape& file) { return unitOfLength(length, file) > TimeUnit::Seconds; });
    }

    void findTimes() {
        const std::optional<Column> start = given("start");
        const std::optional<Column> end = given("end");
        const std::optional<Column> duration = given("duration");
        m_columns.start = start ? withUnit(*start) : findTime(Kind::Start);
        m_columns.end = end ? withUnit(*end) : duration && *duration ? Column() : findTime(Kind::End);
        m_columns.duration = duration ? withUnit(*duration) : end && *end ? Column() : findTime(Kind::Duration);
        if (!duration && m_columns.duration &&
            (m_columns.end ? !isUsual(m_columns.duration, Kind::Duration) : !m_columns.start && isLengthOfFiles()))
            m_columns.duration = {};
        // By itself, a column such as "onset" is more likely a time within the clip.
        if (!start && !m_columns.end && !m_columns.duration && !isUsual(m_columns.start, Kind::Start))
            m_columns.start = {};
        if (!start && !m_columns.start)
            checkOtherStarts();
        else if (!start && (m_columns.end || !isUsual(m_columns.start, Kind::Start)) &&
                 filesAreCutAlready(m_columns.start))
            readWholeFiles(m_columns.start);
        for (const Column column : {m_columns.start, m_columns.end, m_columns.duration})
            if (column && column.unit == TimeUnit::FramesOfAnyLength)
                ask(fmt::format("{} counts frames, which may be samples (unit=samples) or longer", nameOf(column)));
        if (m_columns.end && m_columns.duration && m_columns.end.unit == TimeUnit::Unstated)
            settleUnitByDuration();
        else if (m_columns.end && m_columns.end.unit == TimeUnit::Unstated &&
                 m_columns.start.unit == TimeUnit::Unstated)
            settleUnitByFiles();
        const Column length = m_columns.end ? m_columns.end : m_columns.duration;
        const auto isSeconds = [](Column column) { return column.unit <= TimeUnit::Seconds; };
        if (m_columns.start && length && isSeconds(m_columns.start) != isSeconds(length) && m_columns.end &&
            (m_columns.start.unit == TimeUnit::Unstated || length.unit == TimeUnit::Unstated))
            ask(fmt::format("only one of {} and {} states its unit", nameOf(m_columns.start), nameOf(length)));
    }

    const ListInput& m_input;
    const TableSample& m_table;
    GivenColumns m_given;
    Columns m_columns;
};

} // namespace

Columns findColumns(const ListInput& input, const TableSample& table) {
    return ColumnFinder(input, table).find();
}

} // namespace sonoloom
