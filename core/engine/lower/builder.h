// What a transform uses to say what it does. It touches no sample and names no device.
#pragma once

#include "core/base/error.h"
#include "core/engine/lower/program.h"
#include "core/engine/record.h"

#include <stop_token>

namespace sonoloom {

class PartRunner;
class SoundLibrary;

struct Signal {
    int node = 0;
    Shape shape;
};

struct PlacedPiece {
    Signal input;
    Piece piece;
};

// Which part of a convolution is kept.
struct Alignment {
    Frames advance = 0; // Frames that are dropped from its start.
    Frames arrival = 0; // Where the response has its direct sound. The time map and the taps are delayed to match.
    Frames frames = 0;
};

class Builder {
public:
    // A tile in which a loop wraps needs the whole period, so longer periods become a piece for each round.
    static constexpr Frames longestPeriod = 1 << 17;

    // A program takes about a kilobyte for each op, outside the ceiling.
    static constexpr std::size_t mostOps = 32768;

    using StandIn = std::function<Signal(Builder&, const Step& child, const Signal& input)>;

    struct Inputs {
        const Chain& chain;
        SoundLibrary& sounds;
        bool applyEveryStep = false;
        std::span<const double> answers; // To the questions of earlier lowerings of this clip.
        StandIn standIn;                 // In a forecast, lowered in place of a step on a noise or on a part.
        std::stop_token stop;            // Ends a long wait, such as for a sound to be indexed.
        PartRunner* runner = nullptr;    // Null if the program will only be counted.
        bool defersQuestions = false;    // Leaves the first new question in the program, unless a part has run.
    };

    struct Tap {
        std::string name;
        Signal signal;
        bool followsLevel = true;
        double earlyMs = 0; // How much of a later room it gets; 0 for only the delay.
        std::string rest;   // The name of the output less this tap; empty for none.

        bool isCleanSignal() const { return name == cleanSignalTap; }
    };

    // Lists the chain's steps in `record`, and fills in their draws and warnings as they are lowered.
    Builder(const Inputs& inputs, Record& record);

    // Steps

    // Lowers the step, with its probability; else gives the input.
    Signal apply(const Step& step, const Signal& input, const DrawContext& context);
    Signal apply(const Step& child, const Signal& input, const Draw& parent);

    // The same for a step that a transform holds, on a noise or on a part of the clip. The clip's taps stay as they
    // are. A part comes with the same part of each tap, as from withTaps(), and those do follow the step.
    Signal applyToSound(const Step& child, const Signal& sound, const Draw& parent);
    std::vector<Signal> applyToPart(const Step& child, std::span<const Signal> part, const Draw& parent);

    // Makes the chain's features of `audio`, if it has that block.
    Signal applyFeatures(const Signal& audio, const DrawContext& context);
    void describeFeatures(const FeatureFacts& facts) { m_record.features = facts; }

    Program finish(const Signal& output);

    // Signals

    // A source is listed in the program and the record, and has a time map. Other samples, such as a noise, are loaded.
    Signal addSource(std::shared_ptr<SampleSource> samples, SourceRecord::Role role = SourceRecord::Role::Clip);
    Signal load(std::shared_ptr<SampleSource> samples);
    Signal add(Op op, std::initializer_list<Signal> inputs, const Shape& shape, Scalar a = 0, Scalar b = 0);

    Signal scale(const Signal& input, Scalar gain);
    Signal mix(const Signal& input, const Signal& added, Scalar addedGain, Scalar inputGain = 1);
    Signal addNoise(const Signal& input, const RandomKey& key, Scalar deviation);
    Signal filter(const Signal& input, std::span<const Biquad> sections);
    Signal convolve(const Signal& input, const Signal& response, const Alignment& alignment);
    Signal resample(const Signal& input, double inputFramesPerOutput, Frames frames, int rate);
    Signal stretch(const Signal& input, double rate, Frames frames);

    Signal onHost(const Signal& input, HostOp op);
    Signal silence(const Shape& shape) { return splice(shape, {}); }

    // Pieces are trimmed to the output, and long loops are unrolled.
    Signal splice(const Shape& shape, std::span<const PlacedPiece> pieces);
    Signal splice(const Signal& input, Frames frames, std::initializer_list<Piece> pieces);

    // `range` of the input, with silence where it has nothing.
    Signal window(const Signal& input, FrameRange range);

    // Partners and events

    // Loads `samples`, which begin `startSeconds` into `source`, and lists that in the record.
    Signal addPartner(SourceRecord source, std::shared_ptr<SampleSource> samples, double startSeconds = 0);

    // The same for a sound that is labelled. Its ops may be forgotten later, so the step gathers the time map of each
    // as it is placed, and adds that to its output.
    Signal addEvent(SourceRecord event, std::shared_ptr<SampleSource> samples) {
        event.role = SourceRecord::Role::Event;
        return addPartner(std::move(event), std::move(samples));
    }

    // Takes the partners that were added last off the list, until it has `count` sources. No output may use them.
    void keepSources(std::size_t count) { m_record.sources.resize(count); }

    std::span<SourceRecord> sources() { return m_record.sources; }
    TimeMap timeMapOf(const Signal& signal) const { return m_program.timeMapOf(signal.node); }

    // Says that `map` is heard in the signal too, which must be the output of the step's last op.
    void addToTimeMap(const Signal& signal, TimeMap map);

    void markAsConversation() { m_record.isConversation = true; }

    // Measurements

    // The mean of the rows' RMS values.
    Scalar rms(const Signal& input);
    Scalar peak(const Signal& input);
    Scalar mean(const Signal& input);

    // Of all rows' samples, or their magnitudes, together; between two samples it interpolates.
    std::vector<Scalar> percentiles(const Signal& input, std::initializer_list<double> percents, bool ofMagnitude);

    // The Reduce node that finds each row's energy in consecutive windows, row after row, for a Term or a Question.
    int measureWindows(const Signal& input, Frames window);

    // Fails the clip if the signal holds NaN or infinity.
    void requireFinite(const Signal& input);

    // For a step whose length depends on the samples. Nothing means that they are not measured now: the step then
    // lowers its longest case, and in a real run is lowered again when they are.
    std::optional<std::vector<double>> ask(std::span<const Question> questions);

    // Taps

    void tap(Tap tap);

    // Applies a change of timing, rate or channels to the signal and to every tap.
    Signal retime(const Signal& input, const std::function<Signal(const Signal&)>& change);

    // Applies a change of pitch alone to the signal and to cleanSignalTap. A chain's own taps keep their pitch.
    Signal repitch(const Signal& input, const std::function<Signal(const Signal&)>& change);

    // After a room: `hearEarly` puts the taps that ask for it through that room's early part. The others are delayed as
    // much as the direct sound.
    void followRoom(const Alignment& alignment, const std::function<Signal(const Signal&, double earlyMs)>& hearEarly);

    // Applies a gain to the signal and to the taps that follow the level.
    Signal applyGain(const Signal& input, const Scalar& gain);

    // For a step that cuts the clip apart: the signal followed by each tap, and the way to put such a list back.
    std::vector<Signal> withTaps(const Signal& signal) const;
    Signal replaceTaps(std::span<const Signal> signalAndTaps);
    std::size_t tapCount() const { return m_taps.size(); }
    std::span<const Tap> taps() const { return m_taps; }

    // Makes a tap of each rest. It adds up with its own tap to `audio` also when all three are kept as `storage` says.
    void addRests(const Signal& audio, SampleStorage storage);

    // Failures, warnings and rejections, which are prefixed with the step's id

    Diagnostic diagnose(std::string cause, std::string_view parameter = {}) const;
    void warn(std::string_view text);
    void warnIfZero(Scalar measure, std::string_view text);
    void rejectIf(Scalar measure, std::function<std::string(double)> reasonFor);

    bool isOnNoiseOrPart() const { return m_onSideSignal; }
    SampleSource* clip() const { return m_clip.get(); } // Null until it is added.
    const ClipIdentity& identity() const { return m_record.identity; }
    bool onlyCounts() const { return m_inputs.runner == nullptr; }
    bool hasPair() const { return m_record.hasPair(); }
    const Chain& chain() const { return m_inputs.chain; }
    SoundLibrary& sounds() const { return m_inputs.sounds; }
    const std::stop_token& stopToken() const { return m_inputs.stop; }
    void recordSound(const std::string& file) { m_record.sounds.insert(file); }

    // SampleSource::channelMask() of the clip if the signal still has the clip's channels; else 0.
    std::uint32_t channelMaskOf(const Signal& signal) const;

private:
    friend class Sections;

    // False if the program will not make the output, as after a question that was left open.
    bool runsParts() const { return m_inputs.runner != nullptr && m_program.questions.empty(); }

    // Runs what these nodes depend on. The results are good until the next call.
    const Measurements& runPart(std::span<const int> wanted, std::span<SampleSink* const> sinks,
                                std::span<const int> measurements);

    Signal lowerStep(int index, const Signal& input, Draw draw);
    int indexOf(const Step& step) const;
    Signal append(Node&& node);
    void requireFit(const Node& node);
    Scalar summarise(const Signal& input, Reduce::Measure measure, Term summary);
    std::string withStepId(std::string_view text) const;

    Inputs m_inputs;
    Record& m_record;
    std::vector<const Step*> m_steps;
    std::vector<DrawnValue> m_rootValues;
    std::shared_ptr<SampleSource> m_clip;
    Program m_program;
    std::vector<Tap> m_taps;
    std::vector<Shape> m_inputShapes;
    std::optional<int> m_lastAudio;
    Measurements m_measured;           // By the parts that have run.
    std::size_t m_nodesAtQuestion = 0; // These must stay, for the question that was left open.
    std::uint32_t m_channelMask = 0;
    int m_step = -1;
    bool m_onSideSignal = false;
};

} // namespace sonoloom
