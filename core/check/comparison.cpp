#include "core/check/comparison.h"

#include "core/audio/audio_file.h"
#include "core/chain/chain_file.h"
#include "core/engine/forecast/forecast.h"
#include "core/engine/lower/builder.h"
#include "core/sounds/sound_library.h"
#include "core/transforms/catalogue.h"

#include <cmath>
#include <numbers>

namespace sonoloom {
namespace {

// Noise fills the bands that would otherwise hold only an FFT's rounding, which a logarithm magnifies.
Chain featureProbe(const Schema& filterbank) {
    Chain chain;
    chain.root.children.emplace_back(makeStep(*catalogue().find("AddGaussianNoise"))).setting("amplitude") =
        Setting::fixed(0.1);
    chain.features = makeStep(filterbank);
    for (const Schema* schema : catalogue().withRole(Schema::Role::FeatureTransform))
        chain.features->children.push_back(makeStep(*schema));
    assignIds(chain);
    return chain;
}

} // namespace

Chain NamedChain::parse() const {
    return parseChain(catalogue(), R"({"sonoloom": 1, "transforms": [)" + std::string(steps) + "]}", name);
}

std::span<const NamedChain> timedChains() {
    static constexpr NamedChain chains[] = {
        {"Chain A", R"({"type": "Gain", "gain_db": [-15, 5]},
        {"type": "LowPassFilter", "cutoff_freq": [4000, 7500], "rolloff": 24},
        {"type": "AddBackgroundNoise", "sounds_path": "demo:noise", "snr_db": [0, 30]})"},
        {"Chain B", R"({"type": "AddGaussianNoise", "amplitude": [0.001, 0.015]},
        {"type": "TimeStretch", "rate": [0.8, 1.25], "leave_length_unchanged": true},
        {"type": "PitchShift", "semitones": [-4, 4]}, {"type": "Shift", "shift": [-0.5, 0.5]})"},
        {"Chain C", R"({"type": "Speed", "factor": 0.9},
        {"type": "ApplyImpulseResponse", "ir_path": "demo:rooms", "align": false, "level": "peak"},
        {"type": "AddBackgroundNoise", "sounds_path": "demo:noise", "snr_db": [0, 30]})"},
    };
    return chains;
}

std::span<const NamedChain> cufftChains() {
    static constexpr NamedChain chains[] = {
        {"Stretch through cuFFT", R"({"type": "Resample", "sample_rate": 64000}, {"type": "TimeStretch"})"},
        {"Room through cuFFT", R"({"type": "Resample", "sample_rate": 48000},
        {"type": "RoomSimulator", "calculation_mode": "rt60", "target_rt60": 6})"},
    };
    return chains;
}

Chain probeChain(const Schema& schema) {
    if (schema.role == Schema::Role::Filterbank)
        return featureProbe(schema);
    Step step = makeStep(schema);
    for (const Parameter* parameter : schema.parameters)
        if (parameter->kind == Parameter::Kind::Paths)
            step.setting(parameter->name) = Setting::fixed(std::string(parameter->demoPath));
    if (schema.holds != Schema::Holds::Nothing)
        step.children.assign(schema.holds == Schema::Holds::Steps ? 2 : 1, makeStep(*catalogue().find("Gain")));
    Chain chain;
    chain.root.children.push_back(std::move(step));
    assignIds(chain);
    return chain;
}

bool usesVocoder(const Chain& chain) {
    constexpr std::uint64_t draws = 4;
    SoundLibrary sounds(4 * mebibyte);
    for (std::uint64_t seed = 0; seed < draws; ++seed) {
        Record record;
        Builder builder({chain, sounds, true}, record);
        const Signal input = builder.addSource(shapeOnly({1, 16000, 16000}, true));
        const Program program = builder.finish(builder.apply(chain.root, input, DrawContext{RandomKey().with(seed)}));
        if (std::ranges::any_of(program.nodes,
                                [](const Node& node) { return std::holds_alternative<Stretch>(node.op); }))
            return true;
    }
    return false;
}

std::shared_ptr<const Audio> lateTones(double seconds, int rate) {
    auto audio = std::make_shared<Audio>(Shape{2, Frames(seconds * rate), rate});
    const Frames frames = audio->shape().frames;
    for (const auto& [start, hertz] : {std::pair{0.2, 440.0}, {0.45, 1730.0}, {0.7, 155.0}}) {
        const auto first = Frames(start * double(frames));
        for (Frames frame = first; frame < frames; ++frame) {
            const double angle = 2 * std::numbers::pi * hertz * double(frame - first) / rate;
            audio->row(0)[frame] += float(0.25 * std::sin(angle));
            audio->row(1)[frame] += float(0.15 * std::sin(angle + start));
        }
    }
    return audio;
}

std::shared_ptr<const Audio> demoSpeech(double seconds) {
    const Audio speech = readAudio(resolvePath({}, "demo:speech/welcome.flac"));
    auto audio = std::make_shared<Audio>(Shape{1, Frames(seconds * speech.shape().rate), speech.shape().rate});
    for (Frames frame = 0; frame < audio->shape().frames; ++frame)
        audio->row(0)[frame] = speech.row(0)[frame % speech.shape().frames];
    return audio;
}

std::vector<Rendering> renderClips(Engine& engine, const Chain& chain,
                                   std::span<const std::shared_ptr<const Audio>> clips, std::size_t firstKey) {
    std::vector<MemorySink> sinks(clips.size());
    std::vector<Clip> inputs;
    inputs.reserve(clips.size());
    for (std::size_t index = 0; index < clips.size(); ++index)
        inputs.push_back({.identity = {.key = std::to_string(firstKey + index)},
                          .sources = {{std::make_shared<MemorySource>(clips[index])}},
                          .sink = &sinks[index]});
    std::vector<Rendering> renderings;
    for (ClipResult& result : engine.runTogether(chain, inputs)) {
        if (result.failure)
            std::rethrow_exception(result.failure);
        renderings.push_back({std::move(sinks[renderings.size()].audio), std::move(result.record)});
    }
    return renderings;
}

bool sameDraws(const Record& left, const Record& right) {
    return std::ranges::equal(left.steps, right.steps, [](const StepRecord& one, const StepRecord& other) {
        return one.id == other.id && one.applied == other.applied && one.values == other.values;
    });
}

} // namespace sonoloom
