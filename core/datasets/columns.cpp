#include "core/datasets/columns.h"

#include "core/base/text.h"
#include "core/datasets/entry_fields.h"
#include "core/datasets/field_rewriter.h"
#include "core/datasets/list_readers.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace sonoloom {
namespace {

// 0 unless the name is a number.
std::size_t columnNumberIn(std::string_view name) {
    std::size_t number = 0;
    return std::from_chars(name.data(), name.data() + name.size(), number).ptr == name.data() + name.size() ? number
                                                                                                            : 0;
}

Column requireColumn(const std::string& name, const std::vector<std::string>& names, const ListInput& input) {
    auto found = std::ranges::find(names, name);
    if (found == names.end())
        found = std::ranges::find(names, lowerCase(name), lowerCase);
    if (found != names.end())
        return {.index = int(found - names.begin())};
    if (const std::size_t number = columnNumberIn(name); number > 0 && number <= names.size())
        return {.index = int(number) - 1};
    constexpr std::size_t mostNamed = 40;
    throw FileError(
        Diagnostic{.file = input.path(),
                   .message = fmt::format("it has no column {}, only {}", quotedName(name),
                                          quotedNames(std::span(names).first(std::min(names.size(), mostNamed))))});
}

// As "1,500" and "48.000" may be.
bool mayHaveThousandsMark(std::string_view number) {
    const std::size_t mark = number.find_first_of(".,");
    return mark >= 1 && mark <= 3 && number.size() == mark + 4 && number[0] != '0';
}

std::string_view unitText(TimeUnit unit) {
    return unit == TimeUnit::Milliseconds ? "milliseconds" : unit == TimeUnit::Samples ? "samples" : "seconds";
}

} // namespace

std::string_view Column::in(const Cells& row) const {
    return index >= 0 && index < std::ssize(row) ? row[std::size_t(index)] : std::string_view();
}

Column TableSample::find(std::string_view squashedNames) const {
    for (const std::string_view name : wordsOf(squashedNames))
        if (const auto found = std::ranges::find(names, name, squashedName); found != names.end())
            return {.index = int(found - names.begin())};
    return {};
}

bool TableSample::hasAll(std::string_view squashedNames) const {
    return std::ranges::all_of(wordsOf(squashedNames), [&](std::string_view name) { return bool(find(name)); });
}

std::string Columns::locateAudio(const ListInput& input, const Cells& row) const {
    return input.locateAudio(path.in(row), foldersOf ? foldersOf(row) : std::vector<std::filesystem::path>());
}

void Columns::fillClip(const ListInput& input, const Cells& row, FileShapes& shapes, ListedClip& clip) const {
    const std::string file = locateAudio(input, row);
    const auto secondsOf = [&](Column column, std::string_view what) -> std::optional<double> {
        const std::string_view text = column.in(row);
        if (text.empty())
            return std::nullopt;
        const double value = requireNonNegative(parseSeconds(text), what, text);
        if (column.unit > TimeUnit::Seconds && mayHaveThousandsMark(text))
            throw BadEntry(
                fmt::format("its {} is {} {}, where the mark may part thousands or decimals; write it without", what,
                            quotedName(text), unitText(column.unit)));
        if (column.unit == TimeUnit::Samples)
            return value / shapes.of(file).rate;
        return column.unit == TimeUnit::Milliseconds ? value / 1000 : value;
    };
    Excerpt& excerpt = clip.excerpt;
    excerpt.startSeconds = secondsOf(start, "start").value_or(0);
    excerpt.seconds = secondsOf(duration, "duration");
    const std::optional<double> endSeconds = secondsOf(end, "end");
    if (endSeconds && (*endSeconds != excerpt.startSeconds || !(emptySpanMeansRest || excerpt.seconds))) {
        const double span = *endSeconds - excerpt.startSeconds;
        requireNonNegative(span, "end less its start", formatSeconds(span));
        // Lists round their times, some of them to a tenth of a second.
        if (excerpt.seconds && std::abs(*excerpt.seconds - span) > 0.11)
            throw BadEntry(fmt::format("its start and end are {} s apart, but its duration is {} s",
                                       formatSeconds(span), formatSeconds(*excerpt.seconds)));
        excerpt.seconds = excerpt.seconds.value_or(span);
    }
    if (const std::string_view text = channel.in(row); !text.empty())
        excerpt.channels = {requireChannel(parseNumber(text), text)};
    if (const std::string_view text = weight.in(row); !text.empty())
        clip.weight = requireNonNegative(parseNumber(text), "weight", text);
    clip.file = file;
}

EntryFields Columns::fieldsOf(const Cells& row) const {
    EntryFields fields;
    auto& values = fields.values.get_ref<Json::object_t&>();
    values.reserve(names.size());
    for (Column column{.index = 0}; column.index < std::ssize(names); ++column.index)
        values.emplace_back(nameOf(column), column.in(row));
    for (const auto& [index, kind] : others)
        if (kind == FieldMeaning::Kind::Text && fields.text.empty())
            fields.text = Column{.index = index}.in(row);
    return fields;
}

ListReading Columns::reading(std::string layout, const ListInput& input) const {
    const GivenColumns user(input.options().columns);
    for (const std::vector<std::string>* named : {&user.texts(), &user.kept(), &user.speakers(), &user.classes()})
        for (const std::string& name : *named)
            if (nameOf(requireColumn(name, names, input)) != name)
                throw FileError(
                    Diagnostic{.file = input.path(),
                               .message = fmt::format("its column is written {}",
                                                      quotedName(nameOf(requireColumn(name, names, input))))});
    std::vector<std::string> times;
    for (const Column column : {start, end, duration})
        if (column)
            times.push_back(nameOf(column));
    std::vector<std::string> texts;
    for (int index = 0; const std::string& name : names) {
        const auto given = others.find(index);
        const FieldMeaning meaning =
            given != others.end() ? FieldMeaning{.kind = given->second, .isOfClip = true} : meaningOf(name);
        if (((meaning.kind == FieldMeaning::Kind::Text && meaning.isOfClip) ||
             std::ranges::count(user.texts(), name) > 0) &&
            index != path.index)
            texts.push_back(name);
        ++index;
    }
    const TimeUnit unit = start ? start.unit : end ? end.unit : duration.unit;
    return {.layout = std::move(layout),
            .path = quotedName(nameOf(path)),
            .times = times.empty() ? "" : fmt::format("{}, in {}", quotedNames(times), unitText(unit)),
            .text = quotedNames(texts),
            .notes = notes};
}

std::optional<Json> Columns::newValue(int index, bool wasEmpty, const ListedOutput& output) const {
    if (index == id.index)
        return output.entry->hasOwnId ? output.id : "";
    if (index == start.index)
        return 0;
    if (index == duration.index || index == end.index)
        return lengthIn(index == end.index ? end.unit : duration.unit, output.shape);
    if (index == channel.index)
        return wasEmpty || output.shape.rows > 1 ? Json() : Json(0);
    return std::nullopt;
}

GivenColumns::GivenColumns(std::string_view text) {
    constexpr std::array roles{"path", "id", "start", "end", "duration", "channel", "weight", "unit", "times"};
    for (std::size_t begin = 0; begin < text.size();) {
        const std::string_view part = text.substr(begin, text.find(',', begin) - begin);
        begin += part.size() + 1;
        const std::size_t sign = std::min(part.find('='), part.size());
        const std::string role = lowerCase(trimmed(part.substr(0, sign)));
        const std::string name(trimmed(part.substr(std::min(sign + 1, part.size()))));
        std::vector<std::string>* repeatable = role == "text"      ? &m_texts
                                               : role == "keep"    ? &m_kept
                                               : role == "tokens"  ? &m_tokens
                                               : role == "speaker" ? &m_speakers
                                               : role == "class"   ? &m_classes
                                                                   : nullptr;
        if (repeatable != nullptr && !name.empty()) {
            // A table with no header calls its columns so.
            repeatable->push_back(columnNumberIn(name) > 0 ? "column " + name : name);
            continue;
        }
        if (role == "unit")
            m_unit = meaningOf("start " + name).unit;
        if (std::ranges::count(roles, role) == 0 || name.empty() || !m_names.emplace(role, name).second ||
            m_unit == TimeUnit::Unstated || m_unit == TimeUnit::FramesOfAnyLength ||
            (role == "times" && name != "none"))
            throw UsageError(
                fmt::format("{} does not name a column. Write ROLE=NAME, with a role of path, id, start, end, "
                            "duration, channel, weight, text, tokens, speaker, class or keep; unit=seconds, ms or "
                            "samples; or times=none.",
                            quotedName(part)));
    }
}

bool GivenColumns::namesPathAmong(const Cells& row) const {
    if (namesPath() && columnNumberIn(pathName()) == 0)
        return std::ranges::count(row, lowerCase(pathName()), lowerCase) > 0;
    return bool(TableSample{.names = row}.find(pathColumnNames));
}

std::size_t GivenColumns::highestNumber() const {
    std::size_t highest = 0;
    for (const auto& [role, name] : m_names)
        highest = std::max(highest, columnNumberIn(name));
    return highest;
}

std::optional<Column> GivenColumns::find(const std::string& role, const TableSample& table,
                                         const ListInput& input) const {
    const auto given = m_names.find(role);
    if (given == m_names.end())
        return std::nullopt;
    return given->second == "none" && role != "path" && !table.find("none")
               ? Column()
               : requireColumn(given->second, table.names, input);
}

} // namespace sonoloom
