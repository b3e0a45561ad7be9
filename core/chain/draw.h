// One step's random values for one clip. Each depends only on the seed, clip key, copy, step id and its own name.
#pragma once

#include "core/chain/case_search.h"
#include "core/chain/chain.h"
#include "core/chain/random_key.h"

namespace sonoloom {

struct DrawnValue {
    std::string name;
    Literal value;
    bool operator==(const DrawnValue&) const = default;
};

// What all the draws of a clip share.
struct DrawContext {
    RandomKey clip;
    std::int64_t copy = 0;
    CaseSearch* search = nullptr; // Replaces chance while forecasting.

    static RandomKey keyOf(std::uint64_t seed, std::string_view clipKey, std::int64_t copy);
};

class Draw {
public:
    // A step draws without limit for a long clip, so its record lists only so many values. One more, of this name,
    // then counts the others.
    static constexpr std::size_t mostRecorded = 10000;
    static constexpr std::string_view leftOutName = "values_left_out";

    // Values are appended to `record` as they are drawn.
    Draw(const DrawContext& context, const Step& step, std::vector<DrawnValue>& record);

    const Step& step() const { return *m_step; }

    // A Range's or a Number's value.
    double operator[](const Parameter& parameter);

    // A value from the default range of a parameter that the step does not offer.
    double byDefault(const Parameter& parameter);

    // A Range's value, scaled by `unitsPerValue` and then drawn among whole units, such as frames.
    enum class Rounding { Nearest, Down };
    std::int64_t whole(const Parameter& parameter, double unitsPerValue, Rounding rounding = Rounding::Nearest);

    // A Range's value, drawn from the multiples of `multiple` that its ends round down to.
    double multipleOf(const Parameter& parameter, double multiple);

    bool flag(const Parameter& parameter) const;
    Interval bounds(const Parameter& parameter) const;
    const std::string& option(const Parameter& parameter);
    const Setting& setting(const Parameter& parameter) const;

    // Values that no parameter names. They are recorded only through note(). A forecast tries the ends of integer()
    // and no others, so a step whose memory depends on the rest needs a worstCase().
    double fraction(std::string_view name) const { return key(name).fraction(); }
    std::int64_t integer(std::string_view name, std::int64_t low, std::int64_t high) const;
    RandomKey key(std::string_view name) const;
    std::size_t entryForCopy(std::size_t count) const { return std::size_t(m_context->copy) % count; }

    void note(std::string_view name, Literal value);

    // New values for the same step, for the second noise or the third copy of a part. Round 0 is this draw itself;
    // the others are recorded as "name_2" and so on.
    Draw round(int index) const;

    // For a step that this one holds, in this round.
    Draw forChild(const Step& child, std::vector<DrawnValue>& record) const;

    // Null unless this is a forecast.
    CaseSearch* search() const { return m_context->search; }

private:
    const Literal& entryOf(const Parameter& parameter, const Setting& setting) const;
    double within(const Parameter& parameter, double low, double high) const;
    std::int64_t among(const Parameter& parameter, std::int64_t low, std::int64_t high) const;

    const DrawContext* m_context;
    const Step* m_step;
    std::vector<DrawnValue>* m_record;
    RandomKey m_rounds; // The clip's key, with the rounds that led here.
    RandomKey m_key;
    std::string m_suffix;
};

} // namespace sonoloom
