// Makes a conversation of whole utterances. As in FastMSS, a turn is the same speaker's after a pause, or another's,
// who waits, interrupts or only interjects; the chances are near those of CALLHOME.
#include "core/transforms/placement.h"
#include "core/transforms/turn_taking.h"

#include <fmt/core.h>

#include <set>

namespace sonoloom::conversation {

constexpr Parameter clips = partnerClips("demo:speakers.csv");
constexpr Parameter duration = longestDuration(60);
constexpr Parameter speakers{.name = "speakers",
                             .label = "Speakers",
                             .help = "How many people speak, with this clip's speaker.",
                             .limits = {1, 16},
                             .usual = {1, 8},
                             .initial = {2, 4},
                             .multipleOf = 1};
constexpr Parameter overlap{.name = "overlap",
                            .label = "Overlap",
                            .help = "The share of the speech time in which two voices are heard.",
                            .limits = {0, 0.9},
                            .usual = {0, 0.5},
                            .initial = {0, 0.2},
                            .isShare = true};
constexpr Parameter pause{.name = "pause",
                          .label = "Pause",
                          .help = "The mean silence before a turn that does not overlap.",
                          .unit = Unit::Seconds,
                          .limits = {0, 60},
                          .usual = {0, 3},
                          .initial = {0.5, 0.5}};
constexpr Parameter speakerTracks =
    flagOff("speaker_tracks", "Speaker tracks",
            "Also outputs each voice alone, as the taps speaker1, speaker2 and so on, which add up to the mixture.");

constexpr double sameSpeakerChance = 0.15;

// Of the changes of speaker, 3 in 4 overlap from this share on, and fewer below it.
constexpr double usualInterruptChance = 0.75;
constexpr double usualOverlap = 0.15;

constexpr int mostMisses = 16;
constexpr std::size_t mostSpeakersTried = 32;

// What a speaker's transform adds around an utterance, such as a room's tail, is kept for this many turns each way.
constexpr std::size_t turnsOfTail = 8;

// How many times the conversation's length its utterances may add up to. Tails come on top of the speech.
double lengthsHeld(const Draw& draw) {
    return draw.step().children.empty() ? 1.05 + draw.bounds(overlap).high : std::max(4.0, draw.bounds(speakers).high);
}

// Measured as well as placed, a transformed utterance gets a pass of its own in tiles, as the forecast assumes.
void warnIfSilent(Builder& build, const PlacedClip& clip) {
    for (const Signal& signal : clip.signals)
        build.warnIfZero(build.peak(signal), "a turn is silent");
}

void tapSpeaker(Builder& build, std::size_t speaker, const Shape& shape, std::span<const PlacedClip> own) {
    build.tap({.name = fmt::format("speaker{}", speaker + 1), .signal = sumOf(build, shape, own)});
}

// An utterance, after its speaker's transform.
struct Utterance {
    std::vector<Signal> signals; // As PlacedClip's.
    FrameRange speech;           // Within them.
};

class Planner {
public:
    Planner(Builder& build, const Signal& input, Draw& draw)
        : m_build(build), m_draw(draw),
          m_input(input), m_limit{input.shape.rows, draw.whole(duration, input.shape.rate, Draw::Rounding::Down),
                                  input.shape.rate},
          m_speakerCount(std::size_t(draw[speakers])), m_overlap(m_speakerCount > 1 ? draw[overlap] : 0),
          m_meanPause(draw[pause] * input.shape.rate),
          m_partners(build, draw, input.shape, {.repeats = !draw.flag(distinctClips)}),
          m_allowance(m_limit, lengthsHeld(draw)), m_sourcesBefore(build.sources().size()) {}

    Signal make() {
        const std::span<const SourceRecord> earlier = m_build.sources();
        if (std::ranges::any_of(earlier, [&](const SourceRecord& source) {
                return source.role == SourceRecord::Role::Partner && source.speaker != earlier.front().speaker;
            }))
            refuseOrder(
                m_build,
                "its first turn must be one speaker's, so it cannot follow a step that adds other speakers' clips");
        if (m_input.shape.frames > m_limit.frames)
            rejectAsTooLong();
        m_speakers.push_back(m_partners.speakerOfClip());
        add(0, transformed(m_build.withTaps(m_input), 0));
        RandomOrder others(std::max<std::size_t>(m_partners.speakerCount(), 1), m_draw.key("others"));
        while (m_speakers.size() < m_speakerCount)
            addSpeaker(others);
        for (int misses = 0, attempt = 0; misses < mostMisses; ++attempt)
            misses = tryAnotherTurn(m_draw.key("speaker").with(std::uint64_t(attempt))) ? 0 : misses + 1;
        const TurnTimes times = withOverlapMet(timesWithinLimit());
        forgetUnplaced();
        return place(times);
    }

private:
    [[noreturn]] void rejectAsTooLong() const {
        throw Rejected(m_build.diagnose(fmt::format("whole utterances of {} speakers do not fit in {:g} s with this "
                                                    "clip's {:.1f} s",
                                                    m_speakerCount, m_limit.seconds(), m_input.shape.seconds()),
                                        duration.name));
    }

    // Each of a speaker's utterances gets the same round of draws.
    Utterance transformed(std::vector<Signal> signals, std::size_t speaker) {
        const bool isTransformed = !m_draw.step().children.empty();
        if (isTransformed)
            signals = m_build.applyToPart(m_draw.step().children.front(), signals, m_draw.round(int(speaker)));
        FrameRange speech = signals.front().shape.range();
        for (Signal& signal : signals)
            signal = conformed(m_build, signal, m_limit);
        if (isTransformed || m_turns.empty()) {
            const Span heard = m_build.timeMapOf(signals.front()).heard();
            speech = {nearestFrame(heard.begin * m_limit.rate), nearestFrame(heard.end * m_limit.rate)};
        }
        for (Signal& signal : signals)
            signal = m_build.window(signal, signal.shape.range().within(m_limit.range()));
        return {std::move(signals), speech};
    }

    Utterance load(const Partner& partner, std::size_t speaker) {
        return transformed(std::vector(m_build.tapCount() + 1, m_partners.load(partner, {0, partner.frames})), speaker);
    }

    Turn nextTurn(std::size_t speaker) const {
        const RandomKey key = m_draw.key("turn").with(std::uint64_t{m_turns.size()});
        const auto exponential = [&](std::string_view name) { return -std::log1p(-key.with(name).fraction()); };
        const double chance = usualInterruptChance * std::min(m_overlap / usualOverlap, 1.0);
        return {.speaker = speaker,
                .pause = m_turns.empty() ? 0 : nearestFrame(m_meanPause * exponential("pause")),
                .interrupts =
                    !m_turns.empty() && speaker != m_turns.back().speaker && key.with("kind").fraction() < chance,
                .earliness = 0.05 + exponential("earliness")};
    }

    void add(std::size_t speaker, Utterance utterance) {
        if (utterance.speech.empty())
            throw Rejected(m_build.diagnose("nothing is left of an utterance, so its speaker would be missing"));
        if (utterance.speech.end > m_limit.frames)
            rejectAsTooLong();
        Turn turn = nextTurn(speaker);
        turn.frames = utterance.speech.size();
        m_speechFrames += turn.frames;
        m_pauseFrames += turn.interrupts ? 0 : turn.pause;
        m_allowance.take(utterance.signals.front().shape.frames);
        m_turns.push_back(turn);
        m_utterances.push_back(std::move(utterance));
    }

    // The frames from the first word to the limit.
    Frames room() const { return m_limit.frames - m_utterances.front().speech.begin; }

    // Each speaker's first turn leaves an equal share of the time to those who have not spoken. If no utterance that is
    // tried is as short, the shortest is taken.
    void addSpeaker(RandomOrder& order) {
        const Frames share = (room() - m_speechFrames) / Frames(m_speakerCount - m_speakers.size());
        std::optional<Partner> best;
        const auto isFound = [&] { return best && best->frames <= share; };
        const std::size_t most = std::min(mostSpeakersTried, 2 * m_partners.speakerCount());
        for (std::size_t tried = 0; tried < (best ? most : 2 * m_partners.speakerCount()) && !isFound(); ++tried) {
            const std::size_t speaker = order.next();
            for (int misses = 0; misses < mostMisses && !isFound() && std::ranges::count(m_speakers, speaker) == 0;
                 ++misses) {
                std::optional<Partner> partner = m_partners.next(speaker);
                if (partner && partner->frames >= ClipAllowance::shortestFrames &&
                    (!best || partner->frames < best->frames))
                    best = std::move(partner);
            }
        }
        if (!best)
            throw Rejected(m_build.diagnose(
                fmt::format("fewer than {} of the speakers have a clip that can be used", m_speakerCount), clips.name));
        if (best->frames > m_limit.frames || !m_allowance.hasRoomFor(best->frames))
            rejectAsTooLong();
        m_speakers.push_back(best->speaker);
        add(m_speakers.size() - 1, load(*best, m_speakers.size() - 1));
    }

    bool tryAnotherTurn(const RandomKey& key) {
        std::size_t speaker = m_turns.back().speaker;
        std::vector<std::size_t> others;
        for (std::size_t other = 0; other < m_speakerCount; ++other)
            if (other != speaker && !m_haveNoMore.contains(other))
                others.push_back(other);
        if (!others.empty() && (m_haveNoMore.contains(speaker) || key.with("same").fraction() >= sameSpeakerChance))
            speaker = others[std::size_t(key.fraction() * double(others.size()))];
        const Turn turn = nextTurn(speaker);
        const auto fits = [&](Frames speech, Frames held) {
            const Frames pauses = m_pauseFrames + (turn.interrupts ? 0 : turn.pause);
            return speech >= ClipAllowance::shortestFrames && m_allowance.hasRoomFor(held) &&
                   double(m_speechFrames + speech) / (1 + m_overlap) <= double(room() - pauses);
        };
        const std::optional<Partner> partner = m_partners.next(m_speakers[speaker]);
        if (!partner)
            m_haveNoMore.insert(speaker);
        if (!partner || partner->frames > m_limit.frames || !fits(partner->frames, partner->frames))
            return false;
        Utterance utterance = load(*partner, speaker);
        if (utterance.speech.end > m_limit.frames ||
            !fits(utterance.speech.size(), utterance.signals.front().shape.frames)) {
            forgetUnplaced();
            return false;
        }
        add(speaker, std::move(utterance));
        return true;
    }

    void forgetUnplaced() { m_build.keepSources(m_sourcesBefore + m_turns.size() - 1); }

    // The plan's estimate of its length may be low. Last turns are then dropped, and at worst the pauses shortened.
    TurnTimes timesWithinLimit() {
        TurnTimes times = timeTurns(m_turns, m_overlap);
        while (times.end > room()) {
            if (m_turns.size() > m_speakerCount) {
                // At once, all that are too late.
                std::size_t count = m_turns.size() - 1;
                while (count > m_speakerCount && times.starts[count - 1] > room())
                    --count;
                m_turns.resize(count);
            } else if (std::ranges::any_of(m_turns, [](const Turn& turn) { return turn.pause > 0; })) {
                for (Turn& turn : m_turns)
                    turn.pause /= 2;
            } else {
                rejectAsTooLong();
            }
            times = timeTurns(m_turns, m_overlap);
        }
        return times;
    }

    // If one speaker is left with all the last turns, the overlap comes before the length.
    TurnTimes withOverlapMet(TurnTimes times) {
        const auto shareOf = [](const TurnTimes& some) { return double(some.overlapped) / double(some.spoken); };
        const auto isMet = [&](const TurnTimes& some) { return shareOf(some) >= m_overlap - 0.002; };
        for (std::size_t count = m_turns.size(); !isMet(times) && count > m_speakerCount;) {
            count = std::max(count * 9 / 10, m_speakerCount);
            if (TurnTimes fewer = timeTurns(std::span(m_turns).first(count), m_overlap);
                isMet(fewer) && fewer.end <= room()) {
                times = std::move(fewer);
                m_turns.resize(count);
            }
        }
        if (!isMet(times))
            m_build.warn(fmt::format("these turns can overlap by only {:.1f}%, and {:.1f}% was asked for",
                                     100 * shareOf(times), 100 * m_overlap));
        if (!m_haveNoMore.empty() && times.end < room() * 2 / 3)
            m_build.warn("the speakers have too few clips, so the conversation is short");
        return times;
    }

    Signal place(const TurnTimes& times) {
        const Frames lead = m_utterances.front().speech.begin;
        std::vector<PlacedClip> placed;
        Shape shape{m_limit.rows, 0, m_limit.rate};
        for (std::size_t index = 0; index < m_turns.size(); ++index) {
            const Utterance& utterance = m_utterances[index];
            const Frames start = lead + times.starts[index];
            PlacedClip& clip = placed.emplace_back(PlacedClip{utterance.signals, start - utterance.speech.begin});
            if (index >= turnsOfTail)
                clip.kept.begin = lead + times.starts[index - turnsOfTail];
            if (index + turnsOfTail < m_turns.size())
                clip.kept.end = std::max(start + m_turns[index].frames, lead + times.starts[index + turnsOfTail]);
            shape.frames =
                std::max(shape.frames, std::min(clip.start + clip.signals.front().shape.frames, m_limit.frames));
            if (!m_draw.step().children.empty())
                warnIfSilent(m_build, clip);
        }
        const Signal mixture = sumWithTaps(m_build, shape, placed);
        for (std::size_t speaker = 0; speaker < m_speakerCount && m_draw.flag(speakerTracks); ++speaker) {
            std::vector<PlacedClip> own;
            for (std::size_t index = 0; index < placed.size(); ++index)
                if (m_turns[index].speaker == speaker)
                    own.push_back(placed[index]);
            tapSpeaker(m_build, speaker, shape, own);
        }
        m_build.markAsConversation();
        return mixture;
    }

    Builder& m_build;
    Draw& m_draw;
    Signal m_input;
    Shape m_limit;
    std::size_t m_speakerCount;
    double m_overlap;
    double m_meanPause; // In frames.
    PartnerChoice m_partners;
    ClipAllowance m_allowance;
    std::size_t m_sourcesBefore;

    std::vector<std::size_t> m_speakers; // Their numbers in the list. A turn's speaker is an index into this.
    std::set<std::size_t> m_haveNoMore;  // Those of them with no clip left.
    std::vector<Turn> m_turns;
    std::vector<Utterance> m_utterances; // One for each turn.
    Frames m_speechFrames = 0;
    Frames m_pauseFrames = 0;
};

Signal lower(Builder& build, Signal input, Draw& draw) {
    requireAppendable(build);
    return input.shape.frames == 0 ? input : Planner(build, input, draw).make();
}

Signal worstCase(Builder& build, Signal input, Draw& draw, CaseSearch& search) {
    const Shape shape{input.shape.rows, Frames(draw.bounds(duration).high * input.shape.rate), input.shape.rate};
    const bool isTransformed = !draw.step().children.empty();
    const std::size_t versions = isTransformed ? build.tapCount() + 1 : 1;
    const ClipAllowance allowance(shape, lengthsHeld(draw));
    std::vector<PlacedClip> placed = allowance.standIns(build, versions);
    placed.push_back({build.withTaps(input)});
    search.surplus.tileRows = 2 * shape.rows;
    if (isTransformed) {
        const std::vector dry(versions, build.load(shapeOnly(shape, true)));
        PlacedClip& longest =
            placed.emplace_back(PlacedClip{build.applyToPart(draw.step().children.front(), dry, draw)});
        for (Signal& signal : longest.signals)
            signal = build.splice(signal, shape.frames, {{.place = signal.shape.range()}});
        warnIfSilent(build, longest);
        search.surplus = {.tileRows = 4.0 * turnsOfTail * shape.rows,
                          .diskRows = 1.1 * lengthsHeld(draw) * double(versions) * shape.rows,
                          .childCopies = allowance.mostClips() + mostMisses};
    }
    const Signal mixture = sumWithTaps(build, shape, placed);
    for (std::size_t speaker = 0; double(speaker) < draw.bounds(speakers).high && draw.flag(speakerTracks); ++speaker)
        tapSpeaker(build, speaker, shape, placed);
    return mixture;
}

int mostSpeakers(const Step& step) {
    return int(std::get<double>(std::ranges::max(step.setting(speakers.name).values)));
}

extern const Schema schema{
    .type = "Conversation",
    .label = "Conversation",
    .category = Category::Combine,
    .summary = "Makes the clip the first turn of a conversation, with labels of who speaks when. A turn is a whole "
               "file, so put Trim inside for tight labels.",
    .phrase = "{speakers speaker}, {overlap} overlap, up to {duration}[speaker_tracks?, a track each]",
    .keywords = "meeting, diarization, diarisation, dialogue, speakers, overlap, turns, RTTM",
    .parameters = parameterList<clips, duration, speakers, overlap, pause, speakerTracks, distinctClips>,
    .holds = Schema::Holds::OneStep,
    .childrenKey = "speaker_transform",
    .appendsClips = true,
    .lower = lower,
    .worstCase = worstCase,
    .speakersNeeded = mostSpeakers};

} // namespace sonoloom::conversation
