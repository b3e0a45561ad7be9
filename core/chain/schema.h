// Describes each kind of step once. Checks, forms, help and reference pages all derive from this.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace sonoloom {

class Builder;
class CaseSearch;
class Draw;
struct Signal;
struct Step;

enum class Unit {
    None,
    Decibel,
    Hertz,
    Seconds,
    Semitones,
    Factor,
    DecibelPerOctave,
    Lufs,
    Percent,
    Bits,
    KilobitsPerSecond,
    Metres,
    Radians,
    Celsius,
    Milliseconds,
};

// "dB", or nothing.
std::string_view symbolOf(Unit unit);

enum class Category { Level, Filter, Noise, Room, Time, Distortion, Channels, Combine, Output, Group };

std::string_view nameOf(Category category);

struct Interval {
    double low = 0;
    double high = 0;
};

// The words for one value of an Option, where its spelling in a chain file would not do.
struct OptionLabel {
    std::string_view value;    // "mulaw"
    std::string_view label;    // "G.711 µ-law"
    std::string_view keywords; // Its other names, with commas between them.
};

struct Parameter {
    enum class Kind {
        Range,  // A number that is drawn anew for each clip.
        Number, // A number that is set once.
        Flag,
        Text,   // A short name; the default is the first of `options`.
        Bounds, // A least and a greatest value that are not drawn from. The default is the limits.
        Option, // One of `options`; it may be drawn from a choice.
        Paths,  // Files and folders of sounds. It has no default.
    };
    enum class Spread { Uniform, Mel };

    Kind kind = Kind::Range;
    std::string_view name;  // The key in a chain file.
    std::string_view label; // For forms.
    std::string_view help;  // One sentence.
    Unit unit = Unit::None;
    Interval limits;       // What is accepted.
    Interval usual;        // What a slider should span, where that is less than the limits.
    Interval initial;      // The default. A Number's is `low`, and a Flag's is low != 0.
    double multipleOf = 0; // Above 0, values are multiples of this.
    Spread spread = Spread::Uniform;
    // Forecasts try its extremes in every combination with the other such parameters. The rest move together.
    bool affectsMemory = false;
    std::optional<double> worstNear;           // A value inside the limits next to which the step needs most memory.
    std::span<const std::string_view> options; // The first is the default.
    std::string_view demoPath;                 // What a form starts a Paths parameter with.
    bool namesClips = false;                   // Its paths give partners, which have keys, speakers and labels.
    // The parameter has an effect only while that Option has that value.
    std::string_view onlyWhen;
    std::string_view onlyWhenValue;

    // These change only how a value is shown and typed.
    std::span<const OptionLabel> optionLabels;
    bool isShare = false;        // A fraction, which people read as a percentage.
    std::string_view bandCentre; // It is a band's width, as a multiple of that parameter. The two give the edges.
};

// A Flag that is off, or on, unless the user says otherwise.
constexpr Parameter flagOff(std::string_view name, std::string_view label, std::string_view help) {
    return {.kind = Parameter::Kind::Flag, .name = name, .label = label, .help = help};
}

constexpr Parameter flagOn(std::string_view name, std::string_view label, std::string_view help) {
    return {.kind = Parameter::Kind::Flag, .name = name, .label = label, .help = help, .initial = {1, 1}};
}

constexpr Parameter optionOf(std::span<const std::string_view> options, std::string_view name, std::string_view label,
                             std::string_view help, std::span<const OptionLabel> optionLabels = {}) {
    return {.kind = Parameter::Kind::Option,
            .name = name,
            .label = label,
            .help = help,
            .options = options,
            .optionLabels = optionLabels};
}

struct Schema {
    enum class Holds { Nothing, OneStep, Steps };
    enum class Role {
        Transform,        // From audio to audio.
        Filterbank,       // From audio to features: a chain's "features" block.
        FeatureTransform, // From features to features, within that block.
    };

    // Which of its children a group may run.
    enum class Combination { All, AllInAnyOrder, One, Some };

    std::string_view type;  // "LowPassFilter"
    std::string_view label; // "Low-pass filter"
    Category category = Category::Level;
    std::string_view summary;
    std::string_view phrase;   // What a draw did, as in "Above {cutoff_freq}". phrase.h has the notation.
    std::string_view keywords; // What else people call it, with commas between them and the most fitting first.
    std::span<const Parameter* const> parameters;
    Holds holds = Holds::Nothing;
    std::string_view childrenKey; // "transforms" or "noise_transform".
    bool weighsChildren = false;
    bool runsOnHost = false; // Its work stays on the CPU, also within a CUDA chain.

    bool appendsClips = false; // It places other clips after this one, which a pair could not follow.

    // Turns one draw into ops.
    Signal (*lower)(Builder&, Signal input, Draw&) = nullptr;

    // Forecasts call this in place of lower(), if the extremes of the parameters could miss the worst draw. Its ops
    // need at least as much memory as any draw's, and its output is at least as long.
    Signal (*worstCase)(Builder&, Signal input, Draw&, CaseSearch&) = nullptr;

    // A group has these two instead: the children that run for one draw, in their order, and, for forecasts, which
    // choices a draw can make.
    std::vector<const Step*> (*choose)(Draw&) = nullptr;
    Combination (*combines)(const Step&) = nullptr;

    // Optional: a rule that spans several parameters. Returns what is wrong, or nothing.
    std::string_view (*validationError)(const Step&) = nullptr;

    // Optional: loads the libraries that any draw may need, before a job starts. Throws UsageError.
    void (*requireLibraries)(const Step&) = nullptr;

    // For a step that takes partners: among how many speakers it must be able to choose. Null means any number.
    int (*speakersNeeded)(const Step&) = nullptr;

    Role role = Role::Transform;

    const Parameter* find(std::string_view name) const;

    // The parameter that names its partners, or null.
    const Parameter* clipsParameter() const;
};

template <const Parameter&... Parameters>
inline constexpr std::array<const Parameter*, sizeof...(Parameters)> parameterList{&Parameters...};

// The role of the steps that a step of this kind holds.
inline Schema::Role roleWithin(const Schema& holder) {
    return holder.role == Schema::Role::Transform ? Schema::Role::Transform : Schema::Role::FeatureTransform;
}

} // namespace sonoloom
