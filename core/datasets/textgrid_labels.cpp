// Praat's TextGrid. Its long and short forms hold the same numbers and strings; the long one adds words around them.
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/datasets/label_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace sonoloom {
namespace {

// Reads the numbers and strings in order, and skips the words between them. A failure calls the value `what`.
class TextGridValues {
public:
    TextGridValues(std::string_view text, const std::filesystem::path& file) : m_text(text), m_file(file) {}

    double number(std::string_view what) {
        const auto value = parseNumber(next(what));
        if (!value)
            fail(fmt::format("{} should be a number", what));
        return *value;
    }

    std::size_t count(std::string_view what) {
        const double value = number(what);
        if (value < 0 || value > double(m_text.size()) || value != std::floor(value))
            fail(fmt::format("{} cannot be {}", what, value));
        return std::size_t(value);
    }

    // Without the outer quotes; inner ones stay doubled.
    std::string string(std::string_view what) {
        const std::string_view value = next(what);
        if (!value.starts_with('"'))
            fail(fmt::format("{} should be in quotes", what));
        return std::string(value.substr(1, value.size() - 2));
    }

    // The next value, which is not taken. Empty at the end of the text.
    std::string_view peek() const { return TextGridValues(*this).next(""); }

    // At the end of the text it fails, unless `what` is empty; then it returns no text.
    std::string_view next(std::string_view what) {
        constexpr std::string_view separators = " \t\n=";
        while ((m_place = m_text.find_first_not_of(separators, m_place)) < m_text.size()) {
            const std::size_t start = m_place;
            const char first = m_text[start];
            if (first == '"')
                return quoted();
            m_place = m_text.find_first_of(first == '!' ? "\n" : first == '[' ? "]" : separators, start);
            const std::string_view word = m_text.substr(start, m_place - start);
            if (word == "<absent>" || std::string_view("0123456789-+.").find(first) != std::string_view::npos)
                return word == "<absent>" ? "0" : word;
        }
        if (!what.empty())
            fail(fmt::format("the TextGrid ends where {} should be", what));
        return {};
    }

    [[noreturn]] void fail(std::string_view cause) const {
        const auto line = std::ranges::count(m_text.substr(0, m_place), '\n') + 1;
        throw FileError(Diagnostic{.file = m_file, .line = line, .message = std::string(cause)});
    }

private:
    std::string_view quoted() {
        const std::size_t start = m_place;
        do {
            const std::size_t closing = m_text.find('"', m_place + 1);
            if (closing == std::string_view::npos)
                fail("a quote is never closed");
            m_place = closing + 1;
        } while (m_text.substr(m_place).starts_with('"'));
        return m_text.substr(start, m_place - start);
    }

    std::string_view m_text;
    const std::filesystem::path& m_file;
    std::size_t m_place = 0;
};

// Files that were edited by hand often have wrong sizes. A label starts with a number and a tier with a string, so the
// sizes are needed only to notice a file that was cut short.
LabelTrack readTier(TextGridValues& values, bool& sizesAreRight) {
    const std::string kind = values.string("a tier's class");
    if (kind != "IntervalTier" && kind != "TextTier")
        values.fail(fmt::format("a tier of class \"{}\" cannot be read", printable(kind)));
    LabelTrack tier{values.string("a tier's name"), kind == "TextTier", {}};
    values.number("a tier's start");
    const double end = values.number("a tier's end");
    const std::size_t size = values.count("a tier's size");
    std::size_t count = 0;
    for (double reached = -std::numeric_limits<double>::infinity();; ++count) {
        const std::string_view next = values.peek();
        if (next.starts_with('"') || (next.empty() && (count >= size || reached >= end)))
            break;
        Label label;
        label.span.begin = values.number("a label's start");
        label.span.end = tier.points ? label.span.begin : values.number("a label's end");
        label.text = values.string("a label's text");
        if (label.span.end < label.span.begin)
            values.fail("the label ends before it starts");
        reached = label.span.end;
        // Empty intervals only fill the gaps, which are filled anew.
        if (tier.points || !label.text.empty())
            tier.labels.push_back(std::move(label));
    }
    sizesAreRight = sizesAreRight && count == size;
    return tier;
}

// Praat wants intervals that touch, never overlap and cover the whole time.
std::vector<Label> withGapsFilled(const std::vector<Label>& labels, double seconds) {
    constexpr double shortestSeconds = 1e-5;
    std::vector<Label> intervals;
    double reached = 0;
    const auto extendTo = [&](double end, const std::string& text) {
        end = std::min(end, seconds);
        if (end - reached < shortestSeconds)
            return;
        intervals.push_back({{reached, end}, text});
        reached = end;
    };
    for (const Label& label : labels) {
        extendTo(label.span.begin, "");
        extendTo(label.span.end, label.text);
    }
    extendTo(seconds, "");
    if (!intervals.empty())
        intervals.back().span.end = seconds;
    return intervals;
}

// A label in another layout may hold the word "ooTextFile" too, but only after its times or their stand-ins.
bool isTextGrid(LabelProbe& probe) {
    const std::string_view line = probe.firstLine();
    return probe.extension() == ".textgrid" || line.find("ooTextFile") < line.find_first_of("0123456789*<");
}

// A string may hold blank lines and lines that look like comments, so the file is read again, whole.
LabelFile readTextGrid(LabelLines& lines) {
    const std::string text = LineReader(lines.file()).rest();
    TextGridValues values(text, lines.file());
    if (!values.string("the file's type").starts_with("ooTextFile") ||
        values.string("the object's class") != "TextGrid")
        values.fail("it is not a TextGrid in Praat's long or short text form");
    LabelFile labels{.shortForm = text.find("xmin") >= text.find("Tier\"")};
    values.number("the start");
    values.number("the end");
    const std::size_t size = values.count("the number of tiers");
    bool sizesAreRight = true;
    while (labels.tracks.size() < size || !values.peek().empty())
        labels.tracks.push_back(readTier(values, sizesAreRight));
    if (!sizesAreRight || labels.tracks.size() != size)
        labels.warnings.emplace_back(
            "a size in it is not the number of labels or tiers that follow, which were all read");
    return labels;
}

// Always in UTF-8, whatever the input's encoding was.
std::string writeTextGrid(const LabelFile& labels, const LabelTarget& target) {
    const double seconds = target.seconds;
    std::string text = "File type = \"ooTextFile\"\nObject class = \"TextGrid\"\n\n";
    const auto put = [&](int depth, std::string_view lead, std::string_view value) {
        if (!labels.shortForm)
            text += fmt::format("{:{}}{}{}\n", "", 4 * depth, lead, value);
        else if (!value.empty())
            text.append(value).push_back('\n');
    };
    const auto putSpan = [&](int depth, Span span) {
        put(depth, "xmin = ", formatSeconds(span.begin));
        put(depth, "xmax = ", formatSeconds(span.end));
    };
    putSpan(0, {0, seconds});
    put(0, "tiers? ", "<exists>");
    put(0, "size = ", std::to_string(labels.tracks.size()));
    put(0, "item []:", "");
    for (std::size_t tierIndex = 0; const LabelTrack& tier : labels.tracks) {
        const std::vector<Label> entries = tier.points ? tier.labels : withGapsFilled(tier.labels, seconds);
        const std::string_view kind = tier.points ? "points" : "intervals";
        put(1, fmt::format("item [{}]:", ++tierIndex), "");
        put(2, "class = ", tier.points ? "\"TextTier\"" : "\"IntervalTier\"");
        put(2, "name = ", '"' + tier.name + '"');
        putSpan(2, {0, seconds});
        put(2, fmt::format("{}: size = ", kind), std::to_string(entries.size()));
        for (std::size_t index = 0; const Label& label : entries) {
            put(2, fmt::format("{} [{}]:", kind, ++index), "");
            if (tier.points)
                put(3, "number = ", formatSeconds(label.span.begin));
            else
                putSpan(3, label.span);
            put(3, tier.points ? "mark = " : "text = ", '"' + label.text + '"');
        }
    }
    return text;
}

} // namespace

const LabelLayout textGridLayout{.recognise = isTextGrid,
                                 .read = readTextGrid,
                                 .write = writeTextGrid,
                                 .extension = ".TextGrid",
                                 .suffixes = ".TextGrid",
                                 .overlaps = LabelLayout::Overlaps::NeedOwnTrack};

} // namespace sonoloom
