// DCASE's tables of sound events, with a row for each event: "filename onset offset event_label". Each file is one
// clip, and its events move with it. A file without events has one row with only its name.
#include "core/datasets/entry_fields.h"
#include "core/datasets/file_names.h"
#include "core/datasets/list_file.h"
#include "core/datasets/list_readers.h"
#include "core/datasets/table_lists.h"
#include "core/time/span_index.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace sonoloom {
namespace {

struct EventColumns {
    Column onset;
    Column offset;
    Column scene; // It describes the file, so it stays in a row without an event.
    Column label;
    std::vector<Column> durations; // Of the event, and not of its file.
};

// The TUT sets have no header: "FILE SCENE ONSET OFFSET LABEL ...".
bool isTutTable(const TableSample& table) {
    const auto isEvent = [](const Cells& row) {
        return row.size() >= 5 && !parseNumber(row[1]) && parseNumber(row[2]) &&
               parseNumber(row[2]) <= parseNumber(row[3]) && !parseNumber(row[4]);
    };
    const auto hasNoEvent = [](const Cells& row) { return Column{.index = 2}.in(row).empty(); };
    return !table.hasHeader && table.delimiter == '\t' && std::ranges::any_of(table.rows, isEvent) &&
           std::ranges::all_of(table.rows, [&](const Cells& row) { return isEvent(row) || hasNoEvent(row); });
}

// Elsewhere "offset" is where a clip starts, and "onset" a time within it.
bool spansEvents(const TableSample& table) {
    const Column onset = table.find("onset");
    const Column offset = table.find("offset");
    const Column duration = table.find("duration");
    std::ptrdiff_t votes = 0;
    for (const Cells& row : table.rows) {
        const std::optional<double> begin = parseSeconds(onset.in(row));
        const std::optional<double> end = parseSeconds(offset.in(row));
        if (begin && end)
            votes += *end >= *begin &&
                             std::abs(parseSeconds(duration.in(row)).value_or(*end - *begin) - (*end - *begin)) < 0.11
                         ? 1
                         : -1;
    }
    return onset && offset && !table.find("start end") && votes >= 0;
}

bool isDcase(const ListInput& /*input*/, const ListStart& start) {
    return start.table != nullptr && (spansEvents(*start.table) || isTutTable(*start.table));
}

// Nothing for a row without an event. Throws BadEntry.
std::optional<Span> eventIn(const Cells& row, const EventColumns& columns) {
    const std::string_view onset = columns.onset.in(row);
    const std::string_view offset = columns.offset.in(row);
    if (onset.empty() && offset.empty())
        return std::nullopt;
    const Span span{requireNonNegative(parseSeconds(onset), "onset", onset),
                    requireNonNegative(parseSeconds(offset), "offset", offset)};
    if (span.end < span.begin)
        throw BadEntry("the event ends before it starts");
    return span;
}

// Those whose names say a length, and whose values are mostly the offset less the onset.
std::vector<Column> eventDurationsIn(const TableSample& table, const EventColumns& times, const GivenColumns& given) {
    std::vector<Column> found;
    for (int index = 0; const std::string& name : table.names) {
        const FieldMeaning meaning = meaningOf(name);
        const Column column{index++, meaning.unit};
        if (meaning.kind != FieldMeaning::Kind::Duration || meaning.unit > TimeUnit::Milliseconds ||
            std::ranges::count(given.kept(), name) > 0)
            continue;
        const double perSecond = meaning.unit == TimeUnit::Milliseconds ? 1000 : 1;
        std::ptrdiff_t votes = 0;
        for (const Cells& row : table.rows) {
            const std::optional<double> begin = parseSeconds(times.onset.in(row));
            const std::optional<double> end = parseSeconds(times.offset.in(row));
            if (const std::optional<double> length = parseSeconds(column.in(row)); begin && end && length)
                votes += std::abs(*length / perSecond - (*end - *begin)) < 0.11 ? 1 : -1;
        }
        if (votes > 0)
            found.push_back(column);
    }
    return found;
}

struct FileEvents {
    CsvTable::Row firstRow;
    std::vector<CsvTable::Row> rows;
    std::vector<Span> spans; // One for each of those.
};

class EventWriter {
public:
    EventWriter(const ListInput& input, const Columns& columns, const EventColumns& times, const ListRewrite& rewrite)
        : m_columns(columns), m_times(times), m_table(input), m_rows(input, columns, rewrite.report), m_list(rewrite),
          m_report(rewrite.report) {
        if (!m_table.header().values.empty())
            m_list.write(m_table.lineOf(m_table.header()));
    }

    // `index` is of the spans of `own`.
    void write(const ListedOutput& output, const FileEvents& own, const SpanIndex& index) {
        m_lines.clear();
        m_scene = sceneOf(output, own);
        m_losesScene = m_scene.empty() && output.hasPartners();
        addOwnEvents(output.withOnly(nullptr), own, index);
        const std::size_t ownCount = m_lines.size();
        for (const ListedSource& clip : output.clips)
            if (!clip.isOwn)
                addEventsOfPartner(output, clip);
        for (const ListedSource& event : output.events)
            for (const Span place : event.places())
                if (canAdd(event.label))
                    add({}, withLabel(emptyRow(output), event.label), place, output);
        if (m_lines.size() > ownCount)
            std::ranges::stable_sort(m_lines, {}, &Line::first);
        for (const auto& [onset, line] : m_lines)
            m_list.write(line);
        // The other cells of a row that never had an event, such as a fold, describe the file.
        if (m_lines.empty() && own.rows.empty() && !output.hasPartners())
            m_list.write(m_table.lineOf(own.firstRow, m_rows.newValues(own.firstRow.values, output.withOnly(nullptr))));
        else if (m_lines.empty())
            m_list.write(m_table.lineOf({}, emptyRow(output)));
    }

    void commit() {
        if (m_lacksEvents)
            m_report.otherNotes.push_back(
                {.message = "Some partners or added sounds have no rows in the new list, since no table of events "
                            "gives their times and labels, or the list has no column of labels"});
        m_list.commit();
    }

private:
    using Values = std::vector<std::optional<std::string>>;
    using Line = std::pair<double, std::string>; // With its onset.

    // Empty unless all the output's clips are of one scene.
    std::string sceneOf(const ListedOutput& output, const FileEvents& own) {
        const std::string_view scene = m_times.scene.in(own.firstRow.values);
        const auto agrees = [&](const ListedSource& clip) {
            return clip.isOwn ||
                   (clip.entry && clip.entry->fields && textAt(clip.entry->fields->values, "scene_label") == scene);
        };
        if (scene.empty() || std::ranges::all_of(output.clips, agrees))
            return std::string(scene);
        m_report.leaveOut(m_columns.nameOf(m_times.scene));
        return {};
    }

    Values emptyRow(const ListedOutput& output) const {
        Values values(m_columns.names.size(), "");
        values[std::size_t(m_columns.path.index)] = pathCell(output.relativePath);
        if (m_times.scene)
            values[std::size_t(m_times.scene.index)] = m_scene;
        return values;
    }

    bool canAdd(const std::string& label) {
        const bool can = m_times.label && m_times.label.index < std::ssize(m_columns.names) && !label.empty();
        m_lacksEvents = m_lacksEvents || !can;
        return can;
    }

    Values withLabel(Values values, const std::string& label) const {
        values[std::size_t(m_times.label.index)] = label;
        return values;
    }

    void add(const CsvTable::Row& row, Values values, Span span, const ListedOutput& output) {
        span.end = std::min(span.end, output.shape.seconds());
        values[std::size_t(m_times.onset.index)] = formatSeconds(span.begin);
        values[std::size_t(m_times.offset.index)] = formatSeconds(span.end);
        for (const Column column : m_times.durations)
            values[std::size_t(column.index)] = column.unit == TimeUnit::Milliseconds
                                                    ? std::to_string(std::llround(1000 * span.seconds()))
                                                    : formatSeconds(span.seconds());
        if (m_times.scene && m_losesScene)
            values[std::size_t(m_times.scene.index)] = "";
        m_lines.emplace_back(span.begin, m_table.lineOf(row, values));
    }

    void addOwnEvents(const ListedOutput& output, const FileEvents& events, const SpanIndex& index) {
        const double begin = output.sourcePart.startSeconds;
        // An event past the end of a whole file belongs to no other clip, so it must count as dropped here.
        const Span clip{begin, output.isSegment ? begin + output.sourcePart.seconds.value_or(1e300) : 1e300};
        LabelTrack track;
        for (const std::size_t event : index.touching(clip))
            track.labels.push_back({.span = events.spans[event], .text = std::to_string(event)});
        for (const Label& label : moveTrack(track, clip, output.timeMap, m_report.labels).labels) {
            const CsvTable::Row& row = events.rows[std::stoul(label.text)];
            add(row, m_rows.newValues(row.values, output), label.span, output);
        }
    }

    // A class of the whole clip does not say when it is heard, so only a table of events gives rows.
    void addEventsOfPartner(const ListedOutput& output, const ListedSource& partner) {
        const EntryFields* fields = partner.entry ? partner.entry->fields.get() : nullptr;
        if (fields == nullptr || !fields->events) {
            m_lacksEvents = true;
            return;
        }
        const ListedOutput alone = output.withOnly(&partner);
        for (const EntryFields::Event& event : *fields->events) {
            CsvTable::Row row;
            for (const std::string& name : m_columns.names)
                row.values.push_back(textAt(event.values, name));
            Values values = m_rows.newValues(row.values, alone);
            for (std::size_t column = 0; column < values.size(); ++column)
                values[column] = values[column].value_or(row.values[column]);
            for (const Span place : moveSpan(partner.map, event.span, m_report.labels))
                if (canAdd(event.label))
                    add(row, withLabel(values, event.label), place, alone);
        }
    }

    const Columns& m_columns;
    const EventColumns& m_times;
    CsvTable m_table;
    RowWriter m_rows;
    ListFile m_list;
    ListReport& m_report;
    std::vector<Line> m_lines; // These three are of the output that is being written.
    std::string m_scene;
    bool m_losesScene = false;
    bool m_lacksEvents = false;
};

void writeEvents(const ListInput& input, const Columns& columns, const EventColumns& times,
                 const std::vector<FileEvents>& files, const ListRewrite& rewrite) {
    EventWriter writer(input, columns, times, rewrite);
    SpanIndex index;
    std::int64_t indexed = -1;
    rewrite.forEachOutput([&](const ListedOutput& output) {
        const FileEvents& events = files[std::size_t(output.entryIndex)];
        if (std::exchange(indexed, output.entryIndex) != output.entryIndex)
            index = SpanIndex(events.spans);
        writer.write(output, events, index);
    });
    writer.commit();
}

// Times in another unit would all lie past the end, and each file would go out as having no events.
void requireSeconds(const ListInput& input, const std::vector<ListedClip>& clips,
                    const std::vector<FileEvents>& files) {
    constexpr int mostOpened = 6;
    int opened = 0;
    for (std::size_t index = 0; index < clips.size() && opened < mostOpened; ++index) {
        if (clips[index].failure || files[index].spans.empty() || !isFile(clips[index].file))
            continue;
        try {
            if (std::ranges::max(files[index].spans, {}, &Span::end).end <
                50 * FileShapes().of(clips[index].file).seconds())
                return;
            ++opened;
        } catch (const Error&) {
            // That file fails by itself later, and the others decide.
        }
    }
    if (opened > 0)
        throw FileError(Diagnostic{.code = Diagnostic::Code::UnclearColumns,
                                   .file = input.path(),
                                   .message = "its events end far past their files, so its times are not seconds; with "
                                              "unit=ms or unit=samples, each event can be read as a clip"});
}

Column labelColumnOf(const ListInput& input, const TableSample& table) {
    const GivenColumns given(input.options().columns);
    if (const auto named = std::ranges::find_first_of(table.names, given.classes()); named != table.names.end())
        return {.index = int(named - table.names.begin())};
    return table.find("eventlabel label class classname category event species");
}

// A file's classes are those of its events.
EntryFields fieldsOfEvents(const FileEvents& file, const Columns& columns, const EventColumns& times) {
    EntryFields fields{.events = std::vector<EntryFields::Event>()};
    Json& labels = fields.values["event_labels"] = Json::array();
    for (std::size_t index = 0; index < file.rows.size(); ++index) {
        const Cells& row = file.rows[index].values;
        const Json label = std::string(times.label.in(row));
        fields.events->push_back({file.spans[index], label, columns.fieldsOf(row).values});
        if (std::find(labels.begin(), labels.end(), label) == labels.end())
            labels.push_back(label);
    }
    if (times.scene)
        fields.values["scene_label"] = times.scene.in(file.firstRow.values);
    return fields;
}

ListReading readDcase(const ListInput& input, const ClipVisitor& visit) {
    const TableSample sample = CsvTable(input).sample();
    EventColumns times = sample.hasHeader ? EventColumns{sample.find("onset"), sample.find("offset"),
                                                         sample.find("scenelabel scene"), labelColumnOf(input, sample)}
                                          : EventColumns{{.index = 2}, {.index = 3}, {.index = 1}, {.index = 4}};
    times.durations = eventDurationsIn(sample, times, GivenColumns(input.options().columns));
    Columns columns{
        .names = sample.names,
        .path = sample.hasHeader ? sample.find(pathColumnNames) : Column{.index = 0},
        .others = {{times.onset.index, FieldMeaning::Kind::Other}, {times.offset.index, FieldMeaning::Kind::Other}},
        .foldersOf = [folders = audioFoldersBesideMetadata(input.path())](const Cells&) { return folders; }};
    for (const Column column : times.durations)
        columns.others[column.index] = FieldMeaning::Kind::Other;
    // A file's rows need not stand together.
    auto files = std::make_shared<std::vector<FileEvents>>();
    std::vector<ListedClip> clips;
    std::unordered_map<std::string, std::size_t> places;
    CsvTable table(input);
    for (CsvTable::Row row; table.next(row);) {
        const auto [place, isNew] = places.try_emplace(std::string(columns.path.in(row.values)), clips.size());
        ListedClip& clip = isNew ? clips.emplace_back(ListedClip{.id = place->first}) : clips[place->second];
        FileEvents& events = isNew ? files->emplace_back(FileEvents{.firstRow = row}) : (*files)[place->second];
        if (clip.failure)
            continue;
        readOrFail(clip, table, [&] {
            if (clip.file.empty())
                clip.file = columns.locateAudio(input, row.values);
            table.requireFitsHeader(row);
            if (const std::optional<Span> span = eventIn(row.values, times)) {
                events.rows.push_back(row);
                events.spans.push_back(*span);
            }
        });
    }
    requireSeconds(input, clips, *files);
    const ClipDescriber describer(input.options());
    for (std::size_t index = 0; index < clips.size(); ++index) {
        if (describer)
            describer.describe(clips[index], fieldsOfEvents((*files)[index], columns, times));
        visit(std::move(clips[index]));
    }
    ListReading reading = columns.reading("a DCASE table of events", input);
    reading.times = fmt::format("{} and {}, in seconds, as events within whole files",
                                quotedName(columns.nameOf(times.onset)), quotedName(columns.nameOf(times.offset)));
    reading.write = [=](const ListRewrite& rewrite) { writeEvents(input, columns, times, *files, rewrite); };
    return reading;
}

} // namespace

extern const ListLayout dcaseLayout{.recognise = isDcase, .read = readDcase, .holdsTimes = true};

} // namespace sonoloom
