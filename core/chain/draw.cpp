#include "core/chain/draw.h"

#include <Random123/philox.h>

#include <algorithm>
#include <cmath>

namespace sonoloom {
namespace {

double toMel(double hertz) {
    return 2595 * std::log10(1 + hertz / 700);
}

double fromMel(double mel) {
    return 700 * (std::pow(10, mel / 2595) - 1);
}

Interval endsOf(const Setting& setting) {
    return {std::get<double>(setting.values.front()), std::get<double>(setting.values.back())};
}

} // namespace

RandomKey RandomKey::with(std::uint64_t number) const {
    const r123::Philox4x32::ctr_type counter{{m_words[0], m_words[1], m_words[2], m_words[3]}};
    const r123::Philox4x32::key_type key{{std::uint32_t(number), std::uint32_t(number >> 32)}};
    const auto mixed = r123::Philox4x32()(counter, key);
    RandomKey next;
    for (std::size_t index = 0; index < m_words.size(); ++index)
        next.m_words[index] = mixed[index] ^ m_words[index];
    return next;
}

RandomKey RandomKey::with(std::string_view name) const {
    RandomKey key = with(std::uint64_t{name.size()});
    for (std::size_t begin = 0; begin < name.size(); begin += 8) {
        std::uint64_t word = 0;
        for (std::size_t index = begin; index < std::min(name.size(), begin + 8); ++index)
            word |= std::uint64_t{static_cast<unsigned char>(name[index])} << (8 * (index - begin));
        key = key.with(word);
    }
    return key;
}

RandomKey DrawContext::keyOf(std::uint64_t seed, std::string_view clipKey, std::int64_t copy) {
    return RandomKey().with(seed).with(clipKey).with(std::uint64_t(copy));
}

Draw::Draw(const DrawContext& context, const Step& step, std::vector<DrawnValue>& record)
    : m_context(&context), m_step(&step), m_record(&record), m_rounds(context.clip), m_key(m_rounds.with(step.id)) {}

double Draw::operator[](const Parameter& parameter) {
    if (parameter.multipleOf > 0)
        return multipleOf(parameter, parameter.multipleOf);
    const Setting& chosen = setting(parameter);
    const double value = chosen.form == Setting::Form::Interval
                             ? within(parameter, endsOf(chosen).low, endsOf(chosen).high)
                             : std::get<double>(entryOf(parameter, chosen));
    if (parameter.kind == Parameter::Kind::Range)
        note(parameter.name, value);
    return value;
}

double Draw::byDefault(const Parameter& parameter) {
    const double value = within(parameter, parameter.initial.low, parameter.initial.high);
    note(parameter.name, value);
    return value;
}

std::int64_t Draw::whole(const Parameter& parameter, double unitsPerValue, Rounding rounding) {
    const Setting& chosen = setting(parameter);
    const auto toUnits = [&](double value) {
        return std::int64_t(rounding == Rounding::Down ? std::floor(value * unitsPerValue)
                                                       : std::nearbyint(value * unitsPerValue));
    };
    if (chosen.form != Setting::Form::Interval)
        return toUnits((*this)[parameter]);
    const Interval ends = endsOf(chosen);
    const std::int64_t units = among(parameter, toUnits(ends.low), toUnits(ends.high));
    note(parameter.name, unitsPerValue > 0 ? double(units) / unitsPerValue : ends.low);
    return units;
}

double Draw::multipleOf(const Parameter& parameter, double multiple) {
    const Setting& chosen = setting(parameter);
    const auto countOf = [&](double value) { return std::int64_t(std::floor(value / multiple)); };
    const std::int64_t count = chosen.form == Setting::Form::Interval
                                   ? among(parameter, countOf(endsOf(chosen).low), countOf(endsOf(chosen).high))
                                   : countOf(std::get<double>(entryOf(parameter, chosen)));
    if (parameter.kind == Parameter::Kind::Range)
        note(parameter.name, double(count) * multiple);
    return double(count) * multiple;
}

bool Draw::flag(const Parameter& parameter) const {
    return std::get<bool>(setting(parameter).values.front());
}

Interval Draw::bounds(const Parameter& parameter) const {
    const auto [least, greatest] = std::ranges::minmax_element(setting(parameter).values);
    return {std::get<double>(*least), std::get<double>(*greatest)};
}

const std::string& Draw::option(const Parameter& parameter) {
    const Setting& chosen = setting(parameter);
    const Literal& value = entryOf(parameter, chosen);
    if (chosen.form != Setting::Form::Fixed)
        note(parameter.name, value);
    return std::get<std::string>(value);
}

const Setting& Draw::setting(const Parameter& parameter) const {
    return m_step->setting(parameter.name);
}

std::int64_t Draw::integer(std::string_view name, std::int64_t low, std::int64_t high) const {
    high = std::max(low, high);
    if (search() != nullptr && low < high)
        return low + (high - low) * std::int64_t(search()->sharedExtreme()) / 2;
    return std::min(high, low + std::int64_t(fraction(name) * double(high - low + 1)));
}

RandomKey Draw::key(std::string_view name) const {
    return m_key.with(name);
}

void Draw::note(std::string_view name, Literal value) {
    constexpr std::size_t usualValues = 4;
    m_record->reserve(usualValues);
    if (m_record->size() < mostRecorded)
        m_record->push_back({std::string(name) + m_suffix, std::move(value)});
    else if (m_record->size() == mostRecorded)
        m_record->push_back({std::string(leftOutName), 1.0});
    else
        ++std::get<double>(m_record->back().value);
}

Draw Draw::round(int index) const {
    Draw next = *this;
    if (index > 0) {
        next.m_rounds = m_rounds.with(m_step->id).with(std::uint64_t(index));
        next.m_key = next.m_rounds.with(m_step->id);
        next.m_suffix += "_" + std::to_string(index + 1);
    }
    return next;
}

Draw Draw::forChild(const Step& child, std::vector<DrawnValue>& record) const {
    Draw next = *this;
    next.m_step = &child;
    next.m_record = &record;
    next.m_key = m_rounds.with(child.id);
    return next;
}

const Literal& Draw::entryOf(const Parameter& parameter, const Setting& chosen) const {
    const std::vector<Literal>& values = chosen.values;
    if (chosen.form == Setting::Form::Fixed)
        return values.front();
    if (search() == nullptr)
        return values[chosen.form == Setting::Form::Each
                          ? entryForCopy(values.size())
                          : std::size_t(integer(parameter.name, 0, std::ssize(values) - 1))];
    if (parameter.affectsMemory || parameter.kind == Parameter::Kind::Option)
        return values[search()->choose(parameter.name, values.size())];
    const auto [least, greatest] = std::ranges::minmax_element(values);
    return *std::array{least, values.begin() + std::ssize(values) / 2, greatest}[search()->sharedExtreme()];
}

double Draw::within(const Parameter& parameter, double low, double high) const {
    if (low == high)
        return low;
    if (search() != nullptr) {
        // Just beside each value, because the value itself may be the one at which the step does nothing.
        const double inset = 1e-9 * (high - low);
        const double worst = parameter.worstNear.value_or(low);
        const std::array cases{low + inset, high - inset, worst - inset, worst + inset};
        return parameter.affectsMemory ? cases[search()->choose(parameter.name, worst > low && worst < high ? 4 : 2)]
                                       : std::lerp(cases[0], cases[1], double(search()->sharedExtreme()) / 2);
    }
    const double place = fraction(parameter.name);
    if (parameter.spread == Parameter::Spread::Mel)
        return std::clamp(fromMel(toMel(low) + place * (toMel(high) - toMel(low))), low, high);
    return low + place * (high - low);
}

std::int64_t Draw::among(const Parameter& parameter, std::int64_t low, std::int64_t high) const {
    if (search() == nullptr || !parameter.affectsMemory)
        return integer(parameter.name, low, high);
    // Two at each end, since an odd and an even value may lower to different ops.
    const auto count = std::size_t(std::min<std::int64_t>(high - low + 1, 4));
    const std::size_t taken = search()->choose(parameter.name, count);
    return taken < 2 ? low + std::int64_t(taken) : high - std::int64_t(count - 1 - taken);
}

} // namespace sonoloom
