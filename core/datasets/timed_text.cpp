#include "core/datasets/timed_text.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

namespace sonoloom {
namespace {

constexpr std::string_view decimalDigits = "0123456789";

// A number in a line of text: "12", "1.5", "1,5" or "0:03.5".
struct Numeral {
    std::string_view before; // From the number before it, or the line's start.
    std::string_view text;
    std::string_view after; // To the line's end.
    bool isFirst = false;

    double value() const { return parseSeconds(text).value_or(0); }
    bool isClock() const { return text.find(':') != std::string_view::npos; }

    // "1,000" is a thousand.
    bool hasFraction() const {
        const std::size_t mark = text.find_first_of(".,");
        return mark != std::string_view::npos && (text[mark] == '.' || isClock() || text.size() - mark != 4);
    }

    bool mayBeSeconds() const { return isClock() || hasFraction(); }
    bool startsLine() const { return isFirst && before.find_first_not_of(" \t\"'([<") == std::string_view::npos; }
    bool endsLine() const { return after.find_first_not_of(" \t\"')]>:s") == std::string_view::npos; }
    bool isCell() const { return (before.ends_with('\t') && endsLine()) || after.starts_with('\t'); }
};

// The first number of `rest`, which is the whole line or what follows an earlier number.
std::optional<Numeral> firstNumeralIn(std::string_view rest, bool isFirst) {
    const std::size_t begin = rest.find_first_of(decimalDigits);
    if (begin == std::string_view::npos)
        return std::nullopt;
    const auto endOfDigits = [&](std::size_t from) {
        return std::min(rest.find_first_not_of(decimalDigits, from), rest.size());
    };
    std::size_t end = endOfDigits(begin);
    for (bool hasMark = false; !hasMark && end < rest.size();) {
        const std::size_t next = endOfDigits(end + 1);
        hasMark = rest[end] == '.' || rest[end] == ',';
        // In "1,2.5" the comma stands between two numbers.
        const bool separates = rest[end] == ',' && rest.substr(next).starts_with('.');
        if (next == end + 1 || separates || (!hasMark && rest[end] != ':'))
            break;
        end = next;
    }
    return Numeral{rest.substr(0, begin), rest.substr(begin, end - begin), rest.substr(end), isFirst};
}

// As in JSON's "start": 3, or XML's start="3".
bool isValueOfKey(const Numeral& number) {
    const std::string_view lead = number.before.substr(0, number.before.find_last_not_of(" \"[") + 1);
    return lead.ends_with("\":") || lead.ends_with("':") ||
           (lead.size() > 2 && lead.ends_with('=') && !lead.ends_with(" =") && !number.before.ends_with(' '));
}

bool isTimeByItself(const Numeral& number) {
    const bool isBracketed =
        !number.before.empty() && std::string_view("[<|{").find(number.before.back()) != std::string_view::npos;
    const bool standsApart = isBracketed || number.isCell() || (number.startsLine() && number.endsLine());
    return (number.isClock() && (number.hasFraction() || std::ranges::count(number.text, ':') > 1)) ||
           (number.mayBeSeconds() && standsApart) || isValueOfKey(number);
}

// Side by side, as in a table. A sentence would have a word between them, or a comma and a space.
bool areNeighbours(const Numeral& first, const Numeral& second) {
    const std::string_view gaps = first.startsLine() || first.isClock() ? " \t\";,->s" : " \t\";";
    return second.before == "," || second.before.find_first_not_of(gaps) == std::string_view::npos;
}

bool areStartAndEnd(const Numeral& first, const Numeral& second) {
    if (!areNeighbours(first, second) || second.value() < first.value())
        return false;
    if (first.mayBeSeconds() || second.mayBeSeconds())
        return first.startsLine() || (first.mayBeSeconds() && second.mayBeSeconds());
    // "10 20 green bottles" and "0 1 2" are transcripts.
    const bool hasName = second.after.find_first_not_of(" \t0123456789") != std::string_view::npos;
    return first.startsLine() && (second.value() >= 10000 || (first.text == "0" && second.value() > 0 && hasName));
}

// As in "The time is 10:30:15 exactly." or "Open 9:00-17:00 daily.". A speaker's name before a time has a capital.
bool isSentence(std::string_view line, const Numeral& first) {
    const std::vector<std::string_view> lead = wordsOf(first.before);
    const bool isTimeOfDay = std::ranges::count(first.text, ':') == 1 && !first.hasFraction();
    return !lead.empty() && first.before.ends_with(' ') && line.find_first_of("\t[<{|=") == std::string_view::npos &&
           std::string_view(".?!").find(line.back()) != std::string_view::npos &&
           (lead.back().find_first_not_of("abcdefghijklmnopqrstuvwxyz") == std::string_view::npos ||
            (isTimeOfDay && first.after.starts_with('-')));
}

// As in "dog, 0.5, 1.2" or "dog (0.5-1.2)", where the line is no sentence.
bool isRange(const Numeral& first, const Numeral& second) {
    return first.hasFraction() && second.hasFraction() && second.value() > first.value() &&
           (second.before == ", " || second.before == "-") && !second.after.ends_with('.');
}

enum class Evidence : std::uint8_t {
    None,
    Weak, // One such line may be a sentence, but many make a table.
    Strong
};

Evidence evidenceOfTimes(std::string_view line) {
    Evidence evidence = Evidence::None;
    std::optional<Numeral> last;
    if (const std::optional<Numeral> first = firstNumeralIn(line, true); first && isSentence(line, *first))
        return evidence;
    for (auto number = firstNumeralIn(line, true); number; last = number, number = firstNumeralIn(last->after, false)) {
        if (isTimeByItself(*number) || (last && (areStartAndEnd(*last, *number) || isRange(*last, *number))) ||
            number->before.find("-->") != std::string_view::npos)
            return Evidence::Strong;
        const bool isAtEdge = number->startsLine() || number->endsLine();
        if (number->isClock() || number->isCell() || (last && areNeighbours(*last, *number)) ||
            (number->startsLine() && number->endsLine()) ||
            (isAtEdge && (number->hasFraction() || (number->value() >= 1000 && !line.ends_with('.')))))
            evidence = Evidence::Weak;
    }
    return evidence;
}

bool startsWithTwoTimes(std::string_view line) {
    const std::size_t first = line.find_first_of(line.find_first_of("\t;") != std::string_view::npos ? "\t;" : ",");
    if (first == std::string_view::npos)
        return false;
    const auto isTime = [](std::string_view cell) { return parseSeconds(unquotedCell(cell)).has_value(); };
    const std::string_view rest = line.substr(first + 1);
    const std::size_t second = rest.find(line[first]);
    // A sentence may start with a number such as 1,000,000.
    const bool isGrouped = line[first] == ',' && line.substr(0, first).find('.') == std::string_view::npos;
    return !isGrouped && isTime(line.substr(0, first)) && isTime(rest.substr(0, second));
}

} // namespace

bool showsTime(std::string_view line) {
    return evidenceOfTimes(line) == Evidence::Strong;
}

void requireNoTimes(LabelLines& lines) {
    std::optional<Diagnostic> firstSign;
    std::int64_t lineCount = 0;
    std::int64_t weakCount = 0;
    bool isProven = false;
    for (; !lines.atEnd(); lines.next(), ++lineCount) {
        if (startsWithTwoTimes(lines.untrimmedLine()))
            lines.fail("these look like time labels, but in Audacity's format every line is a start, an end and a "
                       "text, with tabs between them");
        const Evidence evidence = isProven ? Evidence::None : evidenceOfTimes(lines.line());
        if (evidence == Evidence::Strong || (evidence == Evidence::Weak && !firstSign))
            firstSign = lines.diagnostic("it seems to hold times, but neither its name nor its content shows their "
                                         "format and unit");
        isProven = isProven || evidence == Evidence::Strong;
        weakCount += evidence == Evidence::Weak ? 1 : 0;
    }
    // A time may have a line to itself, with a few lines of words after it.
    if (firstSign && (isProven || (weakCount >= 2 && 4 * weakCount >= lineCount)))
        throw UnclearLabels(*firstSign);
}

} // namespace sonoloom
