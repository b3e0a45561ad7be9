#include "core/preview/lane_signals.h"

#include "core/base/error.h"
#include "core/batch/job_partners.h"
#include "core/chain/step_walk.h"
#include "core/preview/preview_cache.h"
#include "core/sounds/sound_bank.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace sonoloom {
namespace {

using SignalKind = SignalChoice::Kind;

// Empty unless `name` is the rest of a tap.
std::string tapWithRest(const Chain& chain, const std::string& name) {
    std::string tap;
    forEachEnabledStep(chain.root, [&](const Step& step) {
        if (step.schema->type == "Tap" && std::ranges::count(step.setting("rest").values, Literal(name)) > 0)
            tap = std::get<std::string>(step.setting("name").values.front());
    });
    return tap;
}

// A conversation numbers its tracks in the order of the speakers' first turns, which is that of its sources.
std::string speakerOfTrack(const Record& record, const std::string& tap) {
    std::vector<std::string> speakers;
    for (const SourceRecord& source : record.sources) {
        if (!record.isConversation || source.role == SourceRecord::Role::Event ||
            std::ranges::count(speakers, source.speaker) > 0)
            continue;
        speakers.push_back(source.speaker);
        if (tap == "speaker" + std::to_string(speakers.size()))
            return source.speaker;
    }
    return {};
}

std::vector<OfferedSignal> offeredSignals(const PreviewRun& run) {
    std::vector<OfferedSignal> offered{{{SignalKind::Original}, 0}, {{SignalKind::Augmented}}, {{SignalKind::Added}}};
    std::vector<std::string> taps(run.output.tapNames.begin(), run.output.tapNames.end());
    if (run.hasPair && !run.output.tapNames.contains(pairTap))
        taps.emplace_back(pairTap);
    // "speaker2" comes before "speaker10".
    std::ranges::sort(taps, {}, [](const std::string& name) {
        return std::tuple(name.substr(0, name.find_last_not_of("0123456789") + 1), name.size(), name);
    });
    for (const std::string& tap : taps)
        offered.push_back({.choice = {SignalKind::Tap, tap},
                           .restOf = tapWithRest(run.chain, tap),
                           .speaker = speakerOfTrack(run.output.record, tap)});
    const std::vector<SourceRecord>& sources = run.output.record.sources;
    for (int source = 0, number = 0; source < std::ssize(sources); ++source)
        if (isHeardPartner(sources[std::size_t(source)]))
            offered.push_back({.choice = {.kind = SignalKind::Partner, .partner = ++number},
                               .source = source,
                               .speaker = sources[std::size_t(source)].speaker});
    return offered;
}

// Of a long partner, only a part from where it is first heard.
void readPartner(Engine& engine, const PreviewRun& run, LaneSignal& signal, const std::stop_token& stop) {
    const SourceRecord& partner = run.output.record.sources[std::size_t(signal.source)];
    const std::shared_ptr<const SoundBank> bank = engine.soundBankOf(run.chain, partner.step);
    const OpenedClip opened =
        openClip({.file = bank->files.at(partner.entry), .part = bank->excerptAt(partner.entry)}, stop);
    const Shape shape = opened.source->shape();
    const Frames most = mostPreviewFrames(shape, engine.options().memoryBytes);
    const auto beginOf = [](const TimeMap::Segment& segment) { return segment.input().begin; };
    const double firstHeard = beginOf(std::ranges::min(partner.map.segments, {}, beginOf));
    const Frames begin = shape.frames > most ? std::llround(firstHeard * shape.rate) : 0;
    signal.audio = readFrames(*opened.source, {begin, begin + most}, stop);
    signal.startSeconds = double(begin) / shape.rate;
    signal.toOutput = partner.map;
    for (TimeMap::Segment& segment : signal.toOutput.segments) {
        segment.inputBegin -= signal.startSeconds;
        segment.inputEnd -= signal.startSeconds;
    }
}

LaneSignal signalOf(Engine& engine, const PreviewRun& run, const OfferedSignal& offered, const RunControl& control) {
    LaneSignal signal{offered};
    const SignalKind kind = offered.choice.kind;
    if (kind == SignalKind::Original)
        return {offered, run.input, run.inputLevels, 0, run.output.timeMap};
    if (!run.output.audio)
        return signal;
    signal.toOutput = identityMap(run.output.audio->shape().seconds());
    if (kind == SignalKind::Augmented)
        signal.audio = run.output.audio;
    else if (kind == SignalKind::Added)
        signal.audio = renderDifference(engine, run.chain, {}, run.input, run.output.record.identity, control,
                                        {.heldBytes = bytesHeldBy(run.output)})
                           .audio;
    else if (kind == SignalKind::Tap && !run.output.taps.contains(offered.choice.tap))
        throw Error(run.tapsFailure);
    else if (kind == SignalKind::Tap)
        signal.audio = run.output.taps.at(offered.choice.tap);
    else
        readPartner(engine, run, signal, control.stop);
    signal.levels = kind == SignalKind::Augmented ? run.outputLevels : measureLevels(*signal.audio);
    return signal;
}

} // namespace

WantedTaps tapsFor(const Chain& chain, const BothSides<SignalChoice>& choices, const SharedAudio& pair) {
    WantedTaps wanted;
    for (const SignalChoice& choice : choices.values)
        if (choice.kind == SignalKind::Tap)
            wanted.names.insert(choice.tap);
    bool needsPair = wanted.names.contains(pairTap);
    forEachEnabledStep(chain.root, [&](const Step& step) { needsPair = needsPair || step.schema->appendsClips; });
    if (needsPair)
        wanted.pair = pair;
    return wanted;
}

LaneSignals laneSignalsOf(Engine& engine, const PreviewRun& run, const BothSides<SignalChoice>& choices,
                          const RunControl& control) {
    LaneSignals lanes{offeredSignals(run)};
    for (const Side side : bothSides) {
        const auto show = [&](const SignalChoice& choice) {
            const auto found = std::ranges::find(lanes.offered, choice, &OfferedSignal::choice);
            if (found == lanes.offered.end())
                return false;
            const bool isMade = side == Side::Lower && lanes.shown[Side::Upper].choice == choice;
            lanes.shown[side] = isMade ? lanes.shown[Side::Upper] : signalOf(engine, run, *found, control);
            return true;
        };
        try {
            if (show(choices[side]))
                continue;
        } catch (const Cancelled&) {
            throw;
        } catch (const std::exception& error) {
            lanes.failures[side] = diagnosticOf(error);
        }
        show(usualSignal(side));
    }
    const auto& [upper, lower] = lanes.shown.values;
    if (!upper.audio || !lower.audio)
        return lanes;
    if (upper.source == lower.source)
        lanes.upperToLower = identityMap(upper.audio->shape().seconds());
    else if (lower.source < 0)
        lanes.upperToLower = upper.toOutput;
    else
        lanes.upperToLower.compose(upper.toOutput, inverseOf(lower.toOutput));
    return lanes;
}

} // namespace sonoloom
