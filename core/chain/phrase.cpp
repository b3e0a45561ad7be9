#include "core/chain/phrase.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

namespace sonoloom {
namespace phrase {
namespace {

using Form = Setting::Form;
using Kind = Parameter::Kind;
using Words = std::vector<std::string>;

constexpr auto nowhere = std::string_view::npos;

// What a name in a phrase stands for.
struct Values {
    const Parameter* parameter = nullptr;
    std::vector<Literal> all;
    Form form = Form::Fixed; // A step that drew several values, one for each noise say, has them as an Interval.
    bool wereDrawn = false;

    bool areNumbers() const { return std::holds_alternative<double>(all.front()); }
    bool areOne() const { return std::ranges::count(all, all.front()) == std::ssize(all); }
    Interval ends() const {
        const auto [least, greatest] = std::ranges::minmax_element(all);
        return {std::get<double>(*least), std::get<double>(*greatest)};
    }
};

// Where `mark` first stands outside all brackets and braces.
std::size_t findOutside(std::string_view text, char mark) {
    for (std::size_t index = 0, depth = 0; index < text.size(); ++index) {
        if (text[index] == mark && depth == 0)
            return index;
        if (text[index] == '[' || text[index] == '{')
            ++depth;
        else if (text[index] == ']' || text[index] == '}')
            --depth;
    }
    return nowhere;
}

// Removes the text up to `mark`, and the mark, and returns that text.
std::string_view takeUpTo(std::string_view& text, char mark) {
    const std::size_t place = findOutside(text, mark);
    const std::string_view taken = text.substr(0, place);
    text.remove_prefix(place == nowhere ? text.size() : place + 1);
    return taken;
}

// Later rounds of a draw are recorded as "name_2", and those within another round as "name_2_3".
bool isRoundOf(std::string_view recorded, std::string_view name) {
    return recorded == name || (recorded.starts_with(name) && recorded[name.size()] == '_' &&
                                recorded.find_first_not_of("_0123456789", name.size()) == nowhere);
}

std::string listed(const Words& words, std::string_view last) {
    if (words.size() == 1)
        return words.front();
    return fmt::format("{} {} {}", fmt::join(words.begin(), words.end() - 1, ", "), last, words.back());
}

// A branch may start with the comma or space that joins it to its sentence. Only the first keeps that.
std::string alternatives(const Words& branches, bool mayBeNone) {
    constexpr std::string_view sometimes = "sometimes ";
    std::string joined;
    for (const std::string& branch : branches) {
        const std::size_t start = branch.find_first_not_of(", ");
        if (start == nowhere)
            continue;
        if (!joined.empty())
            joined += joined.ends_with(' ') ? "or " : " or ";
        else
            joined.append(branch, 0, start).append(mayBeNone && branch.find(sometimes) != start ? sometimes : "");
        joined.append(branch, start);
    }
    return joined;
}

std::string nameOfPath(std::string_view path) {
    if (path == inputPath)
        return "the job's own clips";
    while (path.size() > 1 && path.ends_with('/'))
        path.remove_suffix(1);
    return std::string(path.size() > 1 ? path.substr(path.rfind('/') + 1) : path);
}

std::string namesIn(const Values& values) {
    const bool areOptions = values.parameter != nullptr && values.parameter->kind == Kind::Option;
    Words names;
    for (const Literal& value : values.all) {
        const auto& written = std::get<std::string>(value);
        std::string name = areOptions ? labelOfOption(*values.parameter, written) : nameOfPath(written);
        if (std::ranges::find(names, name) == names.end())
            names.push_back(std::move(name));
    }
    if (const std::size_t count = names.size(), most = areOptions ? 4 : 2; count > most) {
        names.resize(most - 1);
        names.push_back(fmt::format("{} others", count - names.size()));
    }
    return listed(names, values.form == Form::Choice || values.form == Form::Each ? "or" : "and");
}

// Writes numbers that stand together in one unit, which suits their size.
class NumberWriter {
public:
    NumberWriter(const Parameter* parameter, Interval ends, std::string_view style)
        : m_hasSign(style.starts_with('+') || style == "ramp") {
        style.remove_prefix(style.starts_with('+') ? 1 : 0);
        const Unit unit = style == "s" ? Unit::Seconds : parameter != nullptr ? parameter->unit : Unit::None;
        const double largest = std::max(std::abs(ends.low), std::abs(ends.high));
        // People say "8 kHz" and "22.05 kHz", but "3400 Hz".
        const auto isRound = [](double hertz) { return hertz > 0 && std::fmod(hertz, hertz < 10000 ? 1000 : 50) == 0; };
        if (style == "%" || (parameter != nullptr && parameter->isShare))
            m_unit = {100, "%"};
        else if (style == "dBFS")
            m_unit = {1, style};
        else if (unit == Unit::Seconds && largest > 0 && largest < 1)
            m_unit = {1000, "ms"};
        else if (unit == Unit::Hertz && isRound(ends.low) && isRound(ends.high))
            m_unit = {0.001, "kHz"};
        else if (style != "bare")
            m_unit = {1, unit == Unit::Semitones ? "semitones" : symbolOf(unit)};
    }

    std::string number(double value) const {
        if (m_unit.symbol == "dBFS")
            return value > 0 ? formatNumber(20 * std::log10(value)) : "-∞";
        if (m_unit.symbol == "kHz")
            return fmt::format("{}", value / 1000);
        return (m_hasSign && value > 0 ? "+" : "") + formatNumber(value * m_unit.scale);
    }

    std::string withUnit(std::string numbers) const { return withSymbol(std::move(numbers), m_unit.symbol); }

    // A dash between numbers with signs would read as another sign.
    std::string range(Interval ends) const {
        const std::string low = number(ends.low);
        const std::string high = number(ends.high);
        const bool hasSign = low.starts_with('-') || high.starts_with('+');
        return withUnit(low == high ? low : low + (hasSign ? " to " : "–") + high);
    }

private:
    bool m_hasSign;
    ShownUnit m_unit;
};

std::string numbersIn(const Values& values, std::string_view style) {
    const Interval ends = values.ends();
    if (values.parameter != nullptr && values.parameter->kind == Kind::Bounds) {
        const Interval limits = values.parameter->limits;
        if (ends.low <= limits.low || ends.high >= limits.high) {
            const double bound = ends.low > limits.low ? ends.low : ends.high;
            return (ends.low > limits.low ? "at least " : "at most ") +
                   NumberWriter(values.parameter, {bound, bound}, style).range({bound, bound});
        }
    }
    const NumberWriter write(values.parameter, ends, style);
    if (style == "ramp" && values.wereDrawn && values.all.size() == 2)
        return write.withUnit(fmt::format("from {} to {}", write.number(std::get<double>(values.all.front())),
                                          write.number(std::get<double>(values.all.back()))));
    const std::string lead = style == "ramp" ? "within " : "";
    constexpr std::size_t mostListed = 4;
    if (values.form == Form::Interval || values.areOne() || values.all.size() > mostListed)
        return lead + write.range(ends);
    Words numbers;
    for (const Literal& value : values.all)
        numbers.push_back(write.number(std::get<double>(value)));
    return lead + write.withUnit(listed(numbers, "or"));
}

class PhraseWriter {
public:
    PhraseWriter(const Step& step, const std::vector<DrawnValue>* drawn) : m_step(step), m_drawn(drawn) {}

    std::string fill(std::string_view text) const {
        std::string filled;
        for (std::size_t open = 0; (open = text.find_first_of("[{")) != nowhere;) {
            const bool isClause = text[open] == '[';
            filled += text.substr(0, open);
            text.remove_prefix(open + 1);
            if (findOutside(text, isClause ? ']' : '}') == nowhere)
                fail("a bracket is not closed");
            filled += isClause ? clause(takeUpTo(text, ']')) : field(takeUpTo(text, '}'));
        }
        return filled += text;
    }

private:
    [[noreturn]] void fail(std::string_view cause) const {
        throw std::logic_error(fmt::format("In the phrase of {}, {}.", m_step.schema->type, cause));
    }

    Values valuesOf(std::string_view names) const {
        Values values;
        while (!names.empty()) {
            const std::string_view name = takeUpTo(names, '/');
            const Parameter* parameter = m_step.schema->find(name);
            if (values.parameter == nullptr)
                values.parameter = parameter;
            if (!values.all.empty())
                continue;
            for (const DrawnValue& drawn : m_drawn != nullptr ? std::span(*m_drawn) : std::span<const DrawnValue>())
                if (isRoundOf(drawn.name, name))
                    values.all.push_back(drawn.value);
            values.wereDrawn = !values.all.empty();
            if (values.wereDrawn) {
                values.form = Form::Interval;
            } else if (parameter != nullptr && (parameter->kind != Kind::Paths || m_drawn == nullptr)) {
                values.all = m_step.setting(name).values;
                values.form = m_step.setting(name).form;
            }
        }
        return values;
    }

    std::string field(std::string_view text) const {
        std::string_view style = takeUpTo(text, ' ');
        const std::string_view noun = text;
        const std::string_view names = takeUpTo(style, ':');
        const Values values = valuesOf(names);
        if (values.all.empty() && values.parameter == nullptr)
            fail(fmt::format("\"{}\" has no value", names));
        if (values.all.empty())
            return "no sound";
        if (!values.areNumbers())
            return namesIn(values);
        if (style == "edges")
            return band(values);
        const std::string numbers = numbersIn(values, style);
        return noun.empty() ? numbers : fmt::format("{} {}{}", numbers, noun, numbers == "1" ? "" : "s");
    }

    std::string band(const Values& widths) const {
        const Values centres = valuesOf(widths.parameter->bandCentre);
        if (!widths.areOne() || !centres.areOne())
            return fmt::format("a band {} wide around {}", numbersIn(widths, "%"), numbersIn(centres, {}));
        const Interval edges = bandEdges(centres.ends().low, widths.ends().low);
        return fmt::format("{}–{} Hz", formatNumber(edges.low), formatNumber(edges.high));
    }

    struct Test {
        explicit Test(std::string_view text) : name(takeUpTo(text, '=')), wanted(text) {
            isNegated = name.starts_with('!') || name.ends_with('!');
            if (isNegated)
                name = name.substr(name.starts_with('!') ? 1 : 0, name.size() - 1);
        }

        std::string_view name;
        std::string_view wanted;
        bool isNegated = false;
    };

    std::string clause(std::string_view text) const {
        Words holding;
        std::optional<std::vector<Literal>> left; // The values of a choice that no branch has spoken for.
        while (!text.empty()) {
            std::string_view branch = takeUpTo(text, '|');
            if (findOutside(branch, '?') == nowhere) {
                if (left && left->empty())
                    continue;
                left.emplace();
            } else {
                const Test test(takeUpTo(branch, '?'));
                const Values values = valuesOf(test.name);
                if (!canHold(test, values))
                    continue;
                // Numbers speak for themselves, as in "0–15% packet loss".
                if (!left)
                    left = values.all.empty() || values.areNumbers() ? std::vector<Literal>() : values.all;
                std::erase_if(*left,
                              [&](const Literal& value) { return passes(value, test.wanted) != test.isNegated; });
            }
            holding.push_back(fill(branch));
        }
        return alternatives(holding, left && !left->empty());
    }

    static bool canHold(const Test& test, const Values& values) {
        if (values.parameter != nullptr && values.parameter->kind == Kind::Bounds) {
            const Interval limits = values.parameter->limits;
            return (values.ends().low > limits.low || values.ends().high < limits.high) != test.isNegated;
        }
        if (values.all.empty())
            return test.isNegated;
        // A range is not any one of its numbers.
        if (!test.wanted.empty() && values.areNumbers() && !values.areOne())
            return test.isNegated;
        return std::ranges::any_of(values.all,
                                   [&](const Literal& value) { return passes(value, test.wanted) != test.isNegated; });
    }

    static bool passes(const Literal& value, std::string_view wanted) {
        const std::string written = std::visit([](const auto& held) { return fmt::format("{}", held); }, value);
        if (wanted.empty())
            return !written.empty() && value != Literal(0.0) && value != Literal(false);
        while (!wanted.empty())
            if (takeUpTo(wanted, ',') == written)
                return true;
        return false;
    }

    const Step& m_step;
    const std::vector<DrawnValue>* m_drawn;
};

} // namespace
} // namespace phrase

std::string phraseOf(const Step& step, const std::vector<DrawnValue>* drawn) {
    return phrase::PhraseWriter(step, drawn).fill(step.schema->phrase);
}

std::string formatNumber(double value) {
    if (std::abs(value) < 1e-9)
        return "0";
    const int decimals = std::isfinite(value) ? std::max(0, 2 - int(std::floor(std::log10(std::abs(value))))) : 0;
    std::string number = fmt::format("{:.{}f}", value, decimals);
    if (decimals > 0)
        number.erase(number.find_last_not_of('0') + 1);
    if (number.ends_with('.'))
        number.pop_back();
    return number;
}

ShownUnit shownUnitOf(const Parameter& parameter) {
    if (parameter.isShare)
        return {100, "%"};
    const Interval span = parameter.usual.high > parameter.usual.low ? parameter.usual : parameter.limits;
    if (parameter.unit == Unit::Seconds && span.high <= 1)
        return {1000, "ms"};
    return {1, symbolOf(parameter.unit)};
}

std::string withSymbol(std::string number, std::string_view symbol) {
    return number.append(symbol.empty() || symbol == "%" || symbol == "×" ? "" : " ").append(symbol);
}

std::string labelOfOption(const Parameter& parameter, std::string_view value) {
    const auto found = std::ranges::find(parameter.optionLabels, value, &OptionLabel::value);
    if (found != parameter.optionLabels.end())
        return std::string(found->label);
    std::string label(value);
    std::ranges::replace(label, '_', ' ');
    return label;
}

} // namespace sonoloom
