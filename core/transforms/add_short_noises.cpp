// Scatters short sounds over the clip, with pauses between them and now and then a burst.
#include "core/engine/lower/sections.h"
#include "core/engine/lower/sound_choice.h"
#include "core/transforms/noise_level.h"
#include "core/transforms/short_noise_curves.h"
#include "core/transforms/short_noise_events.h"

#include <utility>

namespace sonoloom::add_short_noises {

constexpr auto levelModes = optionList("relative_to_whole_input", "relative", "absolute");
constexpr auto levelLabels = std::to_array<OptionLabel>({{"relative_to_whole_input", "relative to the whole clip"},
                                                         {"relative", "relative to the part under it"},
                                                         {"absolute", "absolute (dBFS)"}});

constexpr Parameter sounds{.kind = Kind::Paths,
                           .name = "sounds_path",
                           .label = "Sounds",
                           .help = "Files or folders of short sounds; each file is equally likely.",
                           .demoPath = "demo:events"};
constexpr Parameter snrDb = signalToNoise({-6, 18});
constexpr Parameter pause{.name = "time_between_sounds",
                          .label = "Pause",
                          .help = "The time from the end of one sound, or burst, to the next.",
                          .unit = Unit::Seconds,
                          .limits = {0, 3600},
                          .usual = {0, 20},
                          .initial = {2, 8}};
constexpr Parameter levelMode =
    optionOf(levelModes, "noise_rms", "Level is",
             "Whether a sound's level follows the whole clip, the part under the sound, or neither.", levelLabels);
constexpr Parameter absoluteDb{.name = "absolute_noise_rms_db",
                               .label = "Noise level",
                               .help = "A sound's RMS level below full scale.",
                               .unit = Unit::Decibel,
                               .limits = {-120, 20},
                               .usual = {-80, 0},
                               .initial = {-50, -20},
                               .onlyWhen = "noise_rms",
                               .onlyWhenValue = "absolute"};
constexpr Parameter sameLevel = flagOff("add_all_noises_with_same_level", "One level for all",
                                        "Draws the level once for the clip, not once for each sound.");
constexpr Parameter countsSilence = flagOn("include_silence_in_noise_rms_estimation", "Count silence",
                                           "Measures a sound's level over all of it, its quiet parts too.");
constexpr Parameter burstChance{.kind = Kind::Number,
                                .name = "burst_probability",
                                .label = "Burst chance",
                                .help = "The probability that another sound follows at once.",
                                .limits = {0, 1},
                                .initial = {0.22, 0.22}};
constexpr Parameter burstPause{.name = "pause_factor_during_burst",
                               .label = "Burst spacing",
                               .help =
                                   "In a burst, the time from one start to the next, in lengths of the first sound.",
                               .unit = Unit::Factor,
                               .limits = {0.01, 10},
                               .usual = {0.05, 2},
                               .initial = {0.1, 1.1}};
constexpr Parameter fadeIn{.name = "fade_in_time",
                           .label = "Fade in",
                           .help = "The fade at each sound's start.",
                           .unit = Unit::Seconds,
                           .limits = {0, 60},
                           .usual = {0, 0.5},
                           .initial = {0.005, 0.08}};
constexpr Parameter fadeOut{.name = "fade_out_time",
                            .label = "Fade out",
                            .help = "The fade at each sound's end.",
                            .unit = Unit::Seconds,
                            .limits = {0, 60},
                            .usual = {0, 0.5},
                            .initial = {0.01, 0.1}};
constexpr Parameter duckDb{.kind = Kind::Number,
                           .name = "signal_gain_db_during_noise",
                           .label = "Clip under a sound",
                           .help = "The clip's gain while a sound plays.",
                           .unit = Unit::Decibel,
                           .limits = {-200, 40},
                           .usual = {-60, 0}};
constexpr Parameter labelsEvents = flagOff("label_events", "Label events",
                                           "Records when each sound is heard, with its class in its list, or else its "
                                           "folder's name. A batch writes that to NAME.events.txt.");

// Sounds of a few frames with no pauses would otherwise be without number.
constexpr double leastAdvanceSeconds = 0.005;

// What a waiting sound costs beyond its samples, in frames.
constexpr Frames overheadFrames = 256;

// At least what place() adds for one sound, apart from a nested step's.
constexpr double opsPerSound = 8;

// Sections with about this much sound run whole under a small ceiling.
constexpr Frames sectionFrames = 1 << 20;

// Over the windows of 25 ms that are within a factor of 25 of the loudest.
Scalar rmsWithoutSilence(Builder& build, const Signal& sound) {
    const Frames window = std::max(1, sound.shape.rate / 40);
    const auto whole = std::size_t((sound.shape.frames - 1) / window);
    if (whole == 0)
        return build.rms(sound);
    return Scalar(std::vector{Term{.kind = Term::Kind::GatedRms,
                                   .measurement = build.measureWindows(sound, window),
                                   .size = int(window),
                                   .value = double(whole)}});
}

class Scatter {
public:
    Scatter(Builder& build, const Signal& input, Draw& draw)
        : m_build(build), m_input(input), m_draw(draw), m_mode(draw.option(levelMode)),
          m_measure(m_mode == "absolute" ? LevelMeasure::Whole : drawLevelMeasure(draw)),
          m_reference(m_mode == "relative_to_whole_input" ? signalLevel(build, input, m_measure) : 1),
          m_sections(build) {
        if (draw.flag(labelsEvents) && build.isOnNoiseOrPart())
            build.warn("events on a noise, a repeated part or one turn are not labelled");
        else if (draw.flag(labelsEvents) && draw.search() == nullptr)
            m_events.emplace();
        if (draw.flag(sameLevel))
            m_sharedRatio = drawRatio(draw);
    }

    Signal scatter() {
        const double longestPause = m_draw.bounds(pause).high;
        double seconds = (2 * m_draw.fraction("start") - 1) * longestPause;
        for (int index = 0; seconds < m_input.shape.seconds(); ++index) {
            Draw round = m_draw.round(index);
            const std::shared_ptr<SampleSource> sound = drawSound(m_build, round, request());
            if (!sound)
                break;
            round.note("start", seconds);
            const auto start = Frames(seconds * m_input.shape.rate);
            place(sound, start, round);
            if (m_sections.isFull() || (m_sections.anyEnded() && m_waitingFrames > sectionFrames))
                beginSectionAt(std::max<Frames>(start, 0));
            const double length = sound->shape().seconds();
            const bool bursts = round.fraction("burst") < round[burstChance];
            seconds += std::max(bursts ? round[burstPause] * length : length + round[pause], leastAdvanceSeconds);
        }
        const Signal output = finish();
        if (m_events && !m_events->segments.empty())
            m_build.addToTimeMap(output, std::move(*m_events));
        return output;
    }

    // A sum so far and a clip's length of sounds wait while the longest sound is made ready.
    Signal worstCase(CaseSearch& search) {
        for (int held = 0; held < 2; ++held) {
            const Signal waiting =
                m_build.load(shapeOnly({1, m_input.shape.frames + overheadFrames, m_input.shape.rate}, false));
            wait(m_build.scale(waiting, m_build.rms(waiting)), m_input.shape.range());
        }
        if (const std::shared_ptr<SampleSource> sound = drawSound(m_build, m_draw, request())) {
            // Whatever its length, one of these starts makes the sound and the part of the clip under it both be
            // copied.
            place(sound, search.choose("late", 2) == 1 ? 1 : -1, m_draw);
            search.surplus = surplusOfOverlaps(sound->shape().seconds());
            // The clip, the sum of the sounds, what one section leaves to the next, and the ducking.
            Sections::allowFor(m_build, opsPerSound * search.surplus.childCopies,
                               {m_input.shape.rows + 3, m_input.shape.frames, m_input.shape.rate});
        }
        return finish();
    }

private:
    SoundRequest request() const { return {.paths = sounds, .recordedAs = "file_path", .rate = m_input.shape.rate}; }

    // In a burst, each sound begins at least `spacing` of its forerunner's length later. So the sounds add up to at
    // most 1 / spacing clips, and those that overlap one moment shrink geometrically from the longest to the shortest.
    CaseSearch::Surplus surplusOfOverlaps(double longestSeconds) {
        const double spacing = m_draw[burstChance] > 0 ? std::min(m_draw.bounds(burstPause).low, 1.0) : 1;
        const double shortest = std::ranges::min(soundShapes(m_build, m_draw, request()), {}, &Shape::frames).seconds();
        const double leastAdvance = std::max(spacing * shortest, leastAdvanceSeconds);
        const double count = (m_input.shape.seconds() + m_draw.bounds(pause).high) / leastAdvance + 1;
        const bool keepsLengths = m_draw.step().children.empty();
        const double density = keepsLengths ? 1 / spacing : double(m_longestFrames) / m_input.shape.rate / leastAdvance;
        const double overlaps = 2 + density * (keepsLengths ? 2 + std::log1p(longestSeconds / leastAdvance) : 1);
        const double atEdge =
            std::min(1.0, double(m_longestFrames) / double(std::max<Frames>(m_input.shape.frames, 1)));
        // Under a tile, a sound is there as it was read and as it was scaled. On disk, a few partial sums join the
        // sounds.
        return {.tileRows = 2 * std::min(overlaps, count),
                .diskRows = 1.1 * std::min(density + overlaps * atEdge, count),
                .childCopies = count};
    }

    double drawRatio(Draw& draw) const { return fromDecibels(m_mode == "absolute" ? draw[absoluteDb] : -draw[snrDb]); }

    void place(const std::shared_ptr<SampleSource>& source, Frames start, Draw& round) {
        const auto fadeFrames = [&](const Parameter& fade) {
            return std::min(source->shape().frames, Frames(round[fade] * m_input.shape.rate));
        };
        const Frames rise = fadeFrames(fadeIn);
        const Frames fall = fadeFrames(fadeOut);
        const double ratio = m_sharedRatio ? *m_sharedRatio : drawRatio(round);
        if (start + source->shape().frames <= 0)
            return;
        Signal sound = m_events ? m_build.addEvent(eventOf(*source), source) : m_build.load(source);
        if (!round.step().children.empty())
            sound = m_build.applyToSound(round.step().children.front(), sound, round);
        const Frames length = sound.shape.frames;
        m_longestFrames = std::max(m_longestFrames, length);
        const FrameRange heard = m_input.shape.range().within({start, start + length});
        if (heard.empty())
            return;
        if (m_events)
            noteEvent(m_build.timeMapOf(sound), *source, sound.shape.rate, start, heard, *m_events);

        const Scalar wholeLevel = heard.size() < length ? m_build.rms(sound) : 0;
        sound = m_build.window(sound, {heard.begin - start, heard.end - start});
        sound = m_build.add(Envelope{trapezoid(length, rise, fall, start - heard.begin)}, {sound}, sound.shape);
        const Scalar reference = m_mode == "relative" ? levelOf(m_build, inputUnder(heard), m_measure) : m_reference;
        const Scalar level = m_measure == LevelMeasure::Active || m_draw.flag(countsSilence)
                                 ? levelOf(m_build, sound, m_measure)
                                 : rmsWithoutSilence(m_build, sound);
        wait(m_build.scale(sound, noiseGain(m_build, reference * ratio, level, wholeLevel)), heard);
        std::ranges::copy(trapezoid(length, rise, fall, start), std::back_inserter(m_fades));

        // Summing now and then keeps the memory within a few clips' lengths, however the sounds overlap.
        m_waitingFrames += heard.size() + overheadFrames;
        if (m_waitingFrames > m_input.shape.frames) {
            wait(sumUpTo(m_end), {m_begin, m_end});
            m_waitingFrames = 0;
        }
    }

    Signal inputUnder(FrameRange range) {
        return m_sections.anyEnded() ? m_sections.partOf(m_input, range) : m_build.window(m_input, range);
    }

    void wait(const Signal& sound, FrameRange range) {
        m_waiting.push_back({sound, {.place = {range.begin - m_begin, range.end - m_begin}}});
        m_end = std::max(m_end, range.end);
    }

    // Of the sounds that wait, from the section's beginning.
    Signal sumUpTo(Frames end) {
        return m_build.splice({1, end - m_begin, m_input.shape.rate}, std::exchange(m_waiting, {}));
    }

    // The clip's gain from the section's beginning.
    Signal duckingUpTo(Frames end) {
        Envelope curve = duckingUnder(m_fades, m_draw[duckDb]);
        for (Envelope::Segment& segment : curve.segments)
            segment.range = {segment.range.begin - m_begin, segment.range.end - m_begin};
        const Shape shape{1, end - m_begin, m_input.shape.rate};
        const Signal ones = m_build.add(Map{Map::Formula::Clamp}, {m_build.silence(shape)}, shape, 1, 1);
        return m_build.add(std::move(curve), {ones}, shape);
    }

    // No later sound starts before `frame`. The next section adds its sounds to what this one leaves from there on, so
    // each sample is summed in the same order as in one program.
    void beginSectionAt(Frames frame) {
        if (!m_sections.anyEnded()) {
            if (m_mode != "absolute")
                m_sections.store(m_input);
            m_reference = m_sections.valueOf(m_reference);
            m_noise = m_sections.makeTrack({1, m_input.shape.frames, m_input.shape.rate});
            if (m_draw[duckDb] != 0)
                m_ducking = m_sections.makeTrack(m_noise.shape);
        }
        endSectionAt(frame);
        std::erase_if(m_fades, [&](const Envelope::Segment& fade) { return fade.range.end <= frame; });
        m_begin = frame;
        m_waitingFrames = 0;
        if (m_end > frame)
            wait(m_sections.copyOf(m_noise, {frame, m_end}), {frame, m_end});
    }

    void endSectionAt(Frames frame) {
        std::vector<Sections::Output> outputs{{sumUpTo(std::max(m_end, frame)), m_noise, m_begin}};
        if (m_ducking)
            outputs.push_back({duckingUpTo(frame), *m_ducking, m_begin});
        m_sections.end(outputs);
    }

    Signal finish() {
        if (m_sections.anyEnded()) {
            endSectionAt(m_input.shape.frames);
            const Signal clip = m_ducking ? m_build.add(Map{Map::Formula::Multiply},
                                                        {m_input, m_sections.load(*m_ducking)}, m_input.shape)
                                          : m_input;
            return m_build.mix(clip, m_sections.load(m_noise), 1);
        }
        if (m_waiting.empty())
            return m_input;
        const Signal noise = sumUpTo(m_input.shape.frames);
        const double gainDb = m_draw[duckDb];
        return m_build.mix(gainDb == 0 ? m_input : m_build.add(duckingUnder(m_fades, gainDb), {m_input}, m_input.shape),
                           noise, 1);
    }

    Builder& m_build;
    Signal m_input;
    Draw& m_draw;
    std::string m_mode;
    LevelMeasure m_measure;
    Scalar m_reference;
    std::optional<double> m_sharedRatio;
    std::optional<TimeMap> m_events; // Where the sounds are heard, if they are labelled.

    Sections m_sections; // It comes after the reference, whose ops belong to no section.
    Sections::Track m_noise;
    std::optional<Sections::Track> m_ducking;
    Frames m_begin = 0; // Of the section.
    Frames m_end = 0;   // Of the sounds so far.

    std::vector<PlacedPiece> m_waiting; // Placed from the section's beginning.
    Frames m_waitingFrames = 0;
    Frames m_longestFrames = 0;
    std::vector<Envelope::Segment> m_fades;
};

Signal lower(Builder& build, Signal input, Draw& draw) {
    return Scatter(build, input, draw).scatter();
}

Signal worstCase(Builder& build, Signal input, Draw& draw, CaseSearch& search) {
    return Scatter(build, input, draw).worstCase(search);
}

extern const Schema schema{
    .type = "AddShortNoises",
    .label = "Short noises",
    .category = Category::Noise,
    .summary =
        "Scatters knocks, barks and other short sounds over the clip, the same in every channel, and can label them.",
    .phrase = "[file_path/sounds_path?{file_path/sounds_path} at [noise_rms!=absolute?{snr_db} "
              "[snr_measure=active?active ]SNR|noise_rms=absolute?{absolute_noise_rms_db}FS]"
              "[label_events?, labelled]|No sound fell within the clip]",
    .keywords = "events, labelled sounds, labeled sounds, sound event detection, foreground, transients, clicks, "
                "soundscape, SNR",
    .parameters = parameterList<sounds, labelsEvents, snrDb, snrMeasure, pause, levelMode, absoluteDb, sameLevel,
                                countsSilence, burstChance, burstPause, fadeIn, fadeOut, duckDb>,
    .holds = Schema::Holds::OneStep,
    .childrenKey = "noise_transform",
    .lower = lower,
    .worstCase = worstCase};

} // namespace sonoloom::add_short_noises
