// The rules for where another library's names, defaults or behaviour differ from Sonoloom's. Everything else about
// an import follows from the schemas.
#include "core/chain/chain_rules.h"
#include "core/chain/import/call.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace sonoloom::foreign {
namespace {

// How one class of another library becomes a step.
struct Rule {
    std::string_view className;
    std::string_view type; // Ours, if it differs.
    // Pairs of the other library's name and ours. The min_ and max_ forms of each are renamed too.
    std::vector<std::pair<std::string_view, std::string_view>> renames;
    std::string_view defaults; // The other library's, as the members of a JSON object.
    std::string_view note;
    std::vector<std::string_view> dropped; // Arguments that the note accounts for.
    void (*adapt)(Call&) = nullptr;        // Runs before the renames and the defaults.
};

constexpr double decibelsPerOctave = 6.0206; // Of an amplitude in proportion to frequency.

// Old releases of audiomentations give min_SNR and max_SNR as the amplitude of the noise over that of the signal.
void adaptLinearSnr(Call& call) {
    if (call.find("min_SNR") == nullptr && call.find("max_SNR") == nullptr)
        return;
    const auto toDecibels = [](double ratio) { return 0 - 20 * std::log10(std::max(ratio, 1e-6)); };
    call.setUnlessGiven("min_snr_db", toDecibels(call.takeNumber("max_SNR", 1)));
    call.setUnlessGiven("max_snr_db", toDecibels(call.takeNumber("min_SNR", 0.001)));
    call.note("min_SNR and max_SNR became decibels; the draw is even in decibels, no longer in amplitude");
}

// The old releases of audiomentations that had these arguments faded only if `fade` was true.
void adaptOldShift(Call& call) {
    if (call.find("fade") == nullptr && call.find("min_fraction") == nullptr && call.find("max_fraction") == nullptr)
        return;
    const double seconds = call.takeNumber("fade_duration", 0.01);
    call.setUnlessGiven("fade_duration", call.takeFlag("fade", false) ? seconds : 0);
}

void adaptOldTimeMask(Call& call) {
    if (call.find("fade") == nullptr)
        return;
    const bool fades = call.takeFlag("fade", false);
    call.setUnlessGiven("fade_duration", fades ? 0.01 : 0);
    call.setUnlessGiven("min_band_part", 0);
    call.setUnlessGiven("max_band_part", 0.5);
    if (fades)
        call.note("the fades take 10 ms also in short masks, and follow an equal-gain curve in place of a line");
}

void adaptAdjustDuration(Call& call) {
    if (Argument* mode = call.find("padding_mode"); mode != nullptr && mode->value == "constant")
        mode->value = "silence";
    if (call.find("duration_samples") == nullptr && call.find("duration_seconds") == nullptr)
        call.report.fail(call.place, "duration_samples or duration_seconds is needed");
}

void adaptMp3(Call& call) {
    if (const auto backend = call.take("backend"); backend && backend->value != "fast-mp3-augment")
        call.report.note(backend->place, "there is one encoder, LAME, and preserve_delay alone decides on its delay");
}

void adaptNoiseExponent(Call& call) {
    const double least = call.takeNumber("min_f_decay", -2);
    const double most = call.takeNumber("max_f_decay", 2);
    if (least > most)
        call.report.fail(call.place, "min_f_decay is over max_f_decay");
    // The default exponents, -2 and 2, give 12.04 dB an octave, which is just beyond the parameter's limit of 12.
    const auto slopeOf = [](double exponent) {
        const double slope = 0 - decibelsPerOctave * exponent;
        return std::abs(exponent) <= 2 ? std::clamp(slope, -12.0, 12.0) : slope;
    };
    call.setUnlessGiven("min_f_decay", slopeOf(most));
    call.setUnlessGiven("max_f_decay", slopeOf(least));
}

void adaptConvolveMode(Call& call) {
    if (const auto mode = call.take("convolve_mode"); mode && mode->value != "full")
        call.report.note(mode->place, "the convolution is always \"full\", cut to the clip's length");
}

void adaptSpliceOut(Call& call) {
    call.setUnlessGiven("max_width", call.takeNumber("max_width", 400) / 1000);
}

void adaptRandomCrop(Call& call) {
    if (call.find("max_length") == nullptr)
        call.report.fail(call.place, "max_length is missing");
    const auto unit = call.take("max_length_unit");
    call.rename("max_length", unit && unit->value == "samples" ? "duration_samples" : "duration_seconds");
    call.take("sampling_rate");
}

constexpr std::string_view ownVocoder = "Sonoloom's own vocoder does this, so the fine sound differs";

const std::vector<Rule>& audiomentationsRules() {
    static const std::vector<Rule> rules{
        {.className = "AddColorNoise",
         .note = "the stated slope holds across the band, and A-weighting is the real curve"},
        {.className = "AddGaussianSNR", .adapt = adaptLinearSnr},
        {.className = "AddImpulseResponse",
         .type = "ApplyImpulseResponse",
         .defaults = R"("align": false, "level": "peak", "leave_length_unchanged": false)"},
        {.className = "AdjustDuration", .adapt = adaptAdjustDuration},
        {.className = "ApplyImpulseResponse", .defaults = R"("align": false, "level": "peak")"},
        {.className = "FrequencyMask",
         .type = "BandStopFilter",
         .note = "its successor BandStopFilter stands here, with its own ranges in hertz"},
        {.className = "LoudnessNormalization", .renames = {{"lufs_db", "lufs"}}},
        {.className = "Mp3Compression", .adapt = adaptMp3},
        {.className = "PitchShift", .note = ownVocoder, .dropped = {"method"}},
        {.className = "Resample", .defaults = R"("keep_rate": true)"},
        {.className = "RoomSimulator",
         .defaults = R"("level": "none")",
         .note = "Sonoloom's own room model does this: the same geometry, but a tail of noise in place of rays",
         .dropped = {"ray_tracing_options"}},
        {.className = "Shift", .renames = {{"fraction", "shift"}}, .adapt = adaptOldShift},
        {.className = "TimeMask", .adapt = adaptOldTimeMask},
        {.className = "TimeStretch",
         .defaults = R"("leave_length_unchanged": true)",
         .note = ownVocoder,
         .dropped = {"method"}},
    };
    return rules;
}

// A zero-phase Butterworth filter of this order has the windowed sinc's gain and slope at the cutoff.
Rule sincFilter(std::string_view className) {
    return {.className = className,
            .renames = {{"center_frequency", "center_freq"}},
            .defaults = R"("zero_phase": true, "min_rolloff": 96, "max_rolloff": 96)",
            .note = "a zero-phase Butterworth filter of 96 dB an octave stands in for the windowed sinc"};
}

const std::vector<Rule>& torchRules() {
    static const std::vector<Rule> rules{
        {.className = "AddBackgroundNoise",
         .renames = {{"background_paths", "sounds_path"}},
         .note = "a short noise is looped, not continued with other files, and all channels get one noise level"},
        {.className = "AddColoredNoise",
         .type = "AddColorNoise",
         .defaults = R"("min_snr_db": 3, "max_snr_db": 30)",
         .note = "f_decay became decibels an octave; the noise does not repeat each second, and differs by channel",
         .adapt = adaptNoiseExponent},
        {.className = "ApplyImpulseResponse",
         .renames = {{"ir_paths", "ir_path"}, {"compensate_for_propagation_delay", "align"}},
         .defaults = R"("align": false, "level": "none")",
         .note = "a clip of several channels uses the response's channels, not their mix",
         .adapt = adaptConvolveMode},
        sincFilter("BandPassFilter"),
        sincFilter("BandStopFilter"),
        {.className = "Compose"},
        {.className = "Gain", .defaults = R"("min_gain_db": -18, "max_gain_db": 6)"},
        sincFilter("HighPassFilter"),
        {.className = "Identity", .type = "Compose", .defaults = R"("transforms": [])"},
        sincFilter("LowPassFilter"),
        {.className = "OneOf"},
        {.className = "Padding", .defaults = R"("min_fraction": 0.1, "max_fraction": 0.5)"},
        {.className = "PeakNormalization", .type = "Normalize"},
        {.className = "PitchShift",
         .renames = {{"transpose_semitones", "semitones"}},
         .note = "any shift in the range is drawn, not only a few ratios, and Sonoloom's own vocoder makes it"},
        {.className = "PolarityInversion"},
        {.className = "RandomCrop",
         .type = "AdjustDuration",
         .defaults = R"("p": 1)",
         .note = "a shorter clip is padded with silence, not left as it is",
         .adapt = adaptRandomCrop},
        {.className = "Shift", .defaults = R"("fade_duration": 0)"},
        {.className = "ShuffleChannels"},
        {.className = "SomeOf"},
        {.className = "SpliceOut",
         .renames = {{"num_time_intervals", "intervals"}},
         .note = "the clip gets shorter, and is not filled up with silence",
         .adapt = adaptSpliceOut},
        {.className = "TimeInversion", .type = "Reverse"},
    };
    return rules;
}

// torch-audiomentations can draw once for a batch or for each channel. Sonoloom always draws once for each clip.
void noteSharedDraws(Call& call, const Schema& schema) {
    const Argument* p = call.find("p");
    const Argument* shuffle = call.find("shuffle");
    const bool groupDraws =
        schema.type != "Compose" || (p != nullptr && p->value != 1) || (shuffle != nullptr && shuffle->value == true);
    if (schema.category == Category::Group) {
        call.take("p_mode");
        if (groupDraws)
            call.note("the group draws for each clip, not once for a batch");
    }
    if (call.className == "Padding")
        call.setUnlessGiven("mode", "per_batch");
    for (const std::string_view name : {"mode", "p_mode"}) {
        const auto mode = call.take(name);
        if (!mode || mode->value == "per_example")
            continue;
        if (mode->value != "per_batch" && mode->value != "per_channel")
            call.report.fail(mode->place, R"("per_example", "per_batch" or "per_channel" is needed)");
        call.report.note(mode->place, fmt::format("{} is not kept: each clip has one draw, for all its channels",
                                                  mode->value.get<std::string>()));
    }
}

void dropEmptyArguments(Call& call) {
    constexpr std::array noneByDefault{"noise_transform",
                                       "part_transform",
                                       "weights",
                                       "lru_cache_size",
                                       "duration_samples",
                                       "duration_seconds",
                                       "signal_gain_db_during_noise",
                                       "signal_gain_in_db_during_noise",
                                       "ray_tracing_options",
                                       "p_mode",
                                       "sample_rate",
                                       "target_rate",
                                       "output_type"};
    for (const Argument& argument : call.arguments)
        if (argument.value.is_null() && std::ranges::count(noneByDefault, argument.name) == 0)
            call.report.note(argument.place, "this has no value, so the default is used");
    std::erase_if(call.arguments, [](const Argument& argument) { return argument.value.is_null(); });
}

void shortenDecibelNames(Call& call) {
    constexpr std::string_view old = "_in_db";
    for (std::size_t index = 0; index < call.arguments.size(); ++index) {
        const std::string name = call.arguments[index].name;
        if (const std::size_t at = name.find(old); at != std::string::npos)
            call.rename(name, std::string(name).replace(at, old.size(), "_db"));
    }
}

} // namespace

// These arguments do not change the sound.
bool isIgnored(const Call& call, std::string_view name) {
    return name == "lru_cache_size" || (call.library == Library::TorchAudiomentations &&
                                        (name == "sample_rate" || name == "target_rate" || name == "output_type"));
}

const Schema* translate(const Catalogue& catalogue, Call& call) {
    const bool isTorch = call.library == Library::TorchAudiomentations;
    const std::vector<Rule>& rules = isTorch ? torchRules() : audiomentationsRules();
    const auto listed = std::ranges::find(rules, call.className, &Rule::className);
    if (call.library == Library::Other || (isTorch && listed == rules.end()))
        return nullptr;
    const Rule rule = listed != rules.end() ? *listed : Rule{};
    const Schema* schema = catalogue.find(rule.type.empty() ? call.className : rule.type);
    if (schema == nullptr)
        return nullptr;

    dropEmptyArguments(call);
    shortenDecibelNames(call);
    std::erase_if(call.arguments, [&](const Argument& argument) { return isIgnored(call, argument.name); });
    if (isTorch)
        noteSharedDraws(call, *schema);
    for (const std::string_view name : rule.dropped)
        call.take(name);
    if (rule.adapt != nullptr)
        rule.adapt(call);
    for (const auto& [from, to] : rule.renames)
        for (const std::string_view prefix : {"", "min_", "max_"})
            call.rename(fmt::format("{}{}", prefix, from), fmt::format("{}{}", prefix, to));
    const Json defaults = fromJsonText(fmt::format("{{{}}}", rule.defaults));
    for (const auto& [name, value] : defaults.items())
        call.setUnlessGiven(name, value);
    call.setUnlessGiven("p", schema->category == Category::Group ? 1 : 0.5);
    if (!rule.note.empty())
        call.note(rule.note);
    return schema;
}

} // namespace sonoloom::foreign
