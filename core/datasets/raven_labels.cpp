// Raven's selection tables, which BirdNET writes too: a header, then a row for each view and channel of a selection,
// with tabs between the cells.
#include "core/base/text.h"
#include "core/datasets/label_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <set>
#include <utility>

namespace sonoloom {
namespace {

enum class RavenColumn : std::uint8_t {
    Annotation, // Does not depend on the audio.
    Measurement,
    Selection,
    Channel,
    BeginTime,
    EndTime,
    DeltaTime,
    LowFreq,
    HighFreq,
    DeltaFreq,
    FileOffset,
    BeginFile,
    EndFile,
    BeginPath,
    EndPath
};

// Raven's measurements have their unit in brackets, but for a few.
bool isRavenMeasurement(std::string_view name) {
    constexpr std::array<std::string_view, 12> ends{"(s)",       "(ms)",   "hz)",       "(hz/ms)",
                                                    "(u)",       "(bits)", " rel.",     "(frames)",
                                                    "(samples)", "(sec)",  " relative", "occupancy"};
    constexpr std::array<std::string_view, 7> starts{"begin date", "begin clock",  "begin hour", "end date",
                                                     "end clock",  "begin sample", "pfc "};
    return name.find("(db") != std::string_view::npos || name.starts_with("end sample") ||
           std::ranges::any_of(ends, [&](std::string_view end) { return name.ends_with(end); }) ||
           std::ranges::any_of(starts, [&](std::string_view start) { return name.starts_with(start); });
}

std::vector<RavenColumn> ravenColumnsOf(std::string_view header) {
    using enum RavenColumn;
    constexpr std::array<std::pair<std::string_view, RavenColumn>, 13> known{{{"selection", Selection},
                                                                              {"channel", Channel},
                                                                              {"begin time (s)", BeginTime},
                                                                              {"end time (s)", EndTime},
                                                                              {"delta time (s)", DeltaTime},
                                                                              {"low freq (hz)", LowFreq},
                                                                              {"high freq (hz)", HighFreq},
                                                                              {"delta freq (hz)", DeltaFreq},
                                                                              {"file offset (s)", FileOffset},
                                                                              {"begin file", BeginFile},
                                                                              {"end file", EndFile},
                                                                              {"begin path", BeginPath},
                                                                              {"end path", EndPath}}};
    std::vector<RavenColumn> columns;
    for (const std::string_view cell : partsBetween('\t', header)) {
        const std::string name = lowerCase(unquotedCell(cell));
        const auto* found = std::ranges::find(known, name, [](const auto& entry) { return entry.first; });
        columns.push_back(found != known.end() ? found->second : isRavenMeasurement(name) ? Measurement : Annotation);
    }
    return columns;
}

// A path would go stale when the output folder is moved.
bool isLeftOut(RavenColumn column) {
    return column == RavenColumn::Measurement || column == RavenColumn::BeginPath || column == RavenColumn::EndPath;
}

bool isRaven(LabelProbe& probe) {
    if (probe.firstLine().find('\t') == std::string_view::npos || parseNumber(probe.firstWord()))
        return false;
    const std::vector<RavenColumn> columns = ravenColumnsOf(probe.firstLine());
    return std::ranges::count(columns, RavenColumn::BeginTime) == 1 &&
           std::ranges::count(columns, RavenColumn::EndTime) == 1;
}

// A label is one channel of a selection. Its type is the selection's number, and its text has a line for each view.
// Where the table names files, each is a track.
class RavenReader {
public:
    explicit RavenReader(LabelLines& lines) : m_lines(lines), m_columns(ravenColumnsOf(lines.untrimmedLine())) {}

    LabelFile read() {
        m_cells = partsBetween('\t', m_lines.untrimmedLine());
        m_file.header = keptCells();
        std::vector<std::string> leftOut;
        for (std::size_t index = 0; index < m_columns.size(); ++index)
            if (isLeftOut(m_columns[index]))
                leftOut.push_back(printable(unquotedCell(m_cells[index])));
        if (!leftOut.empty())
            m_file.warnings.push_back(
                fmt::format("columns that describe the old audio were left out: \"{}\"", fmt::join(leftOut, ", ")));
        for (m_lines.next(); !m_lines.atEnd(); m_lines.next())
            readRow();
        addOverhangs();
        if (m_file.tracks.empty())
            m_file.tracks.emplace_back();
        return std::move(m_file);
    }

private:
    struct Recording {
        std::string path;
        std::size_t track = 0;
        double startSeconds = 0; // In the sequence of files.
    };

    // A selection that begins in one file and ends in a later one.
    struct Overhang {
        std::string endFile;
        std::size_t track = 0;
        std::size_t label = 0;
        Span inSequence;
    };

    std::string cell(RavenColumn column) const {
        const auto index = std::size_t(std::ranges::find(m_columns, column) - m_columns.begin());
        return index < m_columns.size() ? unquotedCell(m_cells[index]) : "";
    }

    std::string keptCells() const {
        std::vector<std::string_view> kept;
        for (std::size_t index = 0; index < m_columns.size(); ++index)
            if (!isLeftOut(m_columns[index]))
                kept.push_back(m_cells[index]);
        return fmt::format("{}", fmt::join(kept, "\t"));
    }

    double frequency(RavenColumn column) const {
        const std::string text = cell(column);
        if (!parseNumber(text) && !text.empty() && text != "NA")
            m_lines.fail(fmt::format("the selection's frequency is \"{}\", which is not a number", printable(text)));
        return parseNumber(text).value_or(-1);
    }

    // The path may be from Windows.
    static std::string stemOf(const std::string& path) {
        return std::filesystem::path(path.substr(path.find_last_of("/\\") + 1)).stem();
    }

    std::string firstCellOf(RavenColumn path, RavenColumn name) const {
        return cell(path).empty() ? cell(name) : cell(path);
    }

    const Recording& recordingAt(const std::string& path, double startSeconds) {
        const auto [entry, isNew] =
            m_recordings.try_emplace(stemOf(path), Recording{path, m_file.tracks.size(), startSeconds});
        if (isNew)
            m_file.tracks.push_back({.name = entry->first});
        if (entry->second.path != path)
            throw UnclearLabels(
                m_lines.diagnostic(fmt::format("it names two files that are called \"{}\"", printable(entry->first))));
        return entry->second;
    }

    void readRow() {
        using enum RavenColumn;
        constexpr double roundingSeconds = 1e-3;
        m_cells = partsBetween('\t', m_lines.untrimmedLine());
        while (m_cells.size() > m_columns.size() && trimmed(m_cells.back()).empty())
            m_cells.pop_back();
        if (m_cells.size() > m_columns.size())
            m_lines.fail(fmt::format("the row has {} cells, and the header {}", m_cells.size(), m_columns.size()));
        m_cells.resize(m_columns.size());

        const double begin = m_lines.seconds(cell(BeginTime), "start");
        const Span inSequence = m_lines.checkedSpan(begin, m_lines.seconds(cell(EndTime), "end"));
        const bool hasOffset = !cell(FileOffset).empty();
        const double lead = hasOffset ? begin - m_lines.seconds(cell(FileOffset), "offset in its file") : 0;
        // Raven gives the offset fewer digits than the times.
        const double fileStart = std::abs(lead) < roundingSeconds ? 0 : lead;
        const std::string path = firstCellOf(BeginPath, BeginFile);
        const std::size_t track = recordingAt(path, fileStart).track;
        m_file.namesFiles = m_file.namesFiles || !path.empty();
        m_lacksOffsets = m_lacksOffsets || !hasOffset;
        if ((m_recordings.size() > 1 && (m_lacksOffsets || m_recordings.contains(""))) ||
            (path.empty() && fileStart != 0))
            throw UnclearLabels(m_lines.diagnostic(
                "it spans several files, so each row needs a \"Begin File\" and a \"File Offset (s)\""));

        Label label{.span = m_lines.checkedSpan(begin - fileStart, inSequence.end - fileStart),
                    .text = keptCells(),
                    .channel = cell(Channel),
                    .type = cell(Selection),
                    .bounds = {frequency(LowFreq), frequency(HighFreq)}};
        std::vector<Label>& labels = m_file.tracks[track].labels;
        const std::string key = fmt::format("{} {} {} {} {} {} {}", track, label.type, label.channel, begin,
                                            inSequence.end, label.bounds.lowHz, label.bounds.highHz);
        if (const auto [same, isNew] = m_selections.try_emplace(key, labels.size()); !isNew && !label.type.empty()) {
            labels[same->second].text += '\n' + label.text;
            return;
        }
        if (const std::string last = stemOf(firstCellOf(EndPath, EndFile)); !last.empty() && last != stemOf(path))
            m_overhangs.push_back({last, track, labels.size(), inSequence});
        labels.push_back(std::move(label));
    }

    // Only a selection that begins in a file tells where that file starts.
    void addOverhangs() {
        bool someAreMissing = false;
        for (const Overhang& overhang : m_overhangs) {
            const auto last = m_recordings.find(overhang.endFile);
            someAreMissing = someAreMissing || last == m_recordings.end();
            if (last == m_recordings.end())
                continue;
            const double start = last->second.startSeconds;
            Label label = m_file.tracks[overhang.track].labels[overhang.label];
            label.span = m_lines.checkedSpan(overhang.inSequence.begin - start, overhang.inSequence.end - start);
            m_file.tracks[last->second.track].labels.push_back(std::move(label));
        }
        if (someAreMissing)
            m_file.warnings.emplace_back("a selection ends in a file whose start is unknown, and is left out there");
    }

    LabelLines& m_lines;
    std::vector<RavenColumn> m_columns;
    std::vector<std::string_view> m_cells; // Of the current line.
    LabelFile m_file;
    std::map<std::string, Recording> m_recordings;   // By stem.
    std::map<std::string, std::size_t> m_selections; // Their places in their tracks.
    std::vector<Overhang> m_overhangs;
    bool m_lacksOffsets = false;
};

std::string ravenCell(RavenColumn column, std::string_view old, const Label& label, const LabelTarget& target) {
    using enum RavenColumn;
    const auto [lowHz, highHz] = label.bounds;
    const auto hertz = [&](double value) {
        return value < 0 || parseNumber(unquotedCell(old)) == value ? std::string(old) : fmt::format("{:.3f}", value);
    };
    switch (column) {
    case Channel:
        return label.channel;
    case BeginTime:
    case FileOffset:
        return formatSeconds(label.span.begin);
    case EndTime:
        return formatSeconds(label.span.end);
    case DeltaTime:
        return formatSeconds(label.span.seconds());
    case LowFreq:
        return hertz(lowHz);
    case HighFreq:
        return hertz(highHz);
    case DeltaFreq:
        return lowHz < 0 || highHz < lowHz ? "" : hertz(highHz - lowHz);
    case BeginFile:
    case EndFile:
        return target.fileName;
    default:
        return std::string(old);
    }
}

// Raven takes rows with one number for one selection. So where one is heard again, it gets a number of its own.
std::string writeRaven(const LabelFile& labels, const LabelTarget& target) {
    const std::vector<RavenColumn> columns = ravenColumnsOf(labels.header);
    double lastNumber = 0;
    for (const LabelTrack& track : labels.tracks)
        for (const Label& label : track.labels)
            lastNumber = std::max(lastNumber, parseNumber(label.type).value_or(0));
    std::map<std::pair<std::string, double>, std::string> numbers; // By the old number and the start.
    std::set<std::string> taken;
    std::set<std::string> written; // A mix makes the rows of several channels the same.
    std::string text = labels.header + '\n';
    for (const LabelTrack& track : labels.tracks)
        for (const Label& label : track.labels) {
            const auto [number, isNew] = numbers.try_emplace({label.type, label.span.begin}, label.type);
            if (isNew && !label.type.empty() && !taken.insert(label.type).second)
                number->second = fmt::format("{:.0f}", ++lastNumber);
            for (const std::string_view row : partsBetween('\n', label.text)) {
                std::string line;
                for (std::size_t index = 0; const std::string_view old : partsBetween('\t', row)) {
                    const RavenColumn column = columns[index++];
                    line += column == RavenColumn::Selection ? number->second : ravenCell(column, old, label, target);
                    line += index < columns.size() ? '\t' : '\n';
                }
                if (label.type.empty() || written.insert(line).second)
                    text += line;
            }
        }
    return text;
}

} // namespace

const LabelLayout ravenLayout{.recognise = isRaven,
                              .read = [](LabelLines& lines) { return RavenReader(lines).read(); },
                              .write = writeRaven,
                              .extension = ".selections.txt",
                              .suffixes = ".selections.txt .Table.#.selections.txt .BirdNET.selection.table.txt",
                              .isTable = true};

} // namespace sonoloom
