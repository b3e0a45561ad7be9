#include "core/batch/label_mover.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

namespace sonoloom {
namespace {

// A clip in the time in which its labels count.
struct LabelledPart {
    Span span;
    std::optional<TimeMap> map; // In place of the clip's own.
    LabelledAudio audio;
    bool wholeFile = false;
};

// A list may have the file converted as it is read. Labels that were made for the file know nothing of that.
LabelledPart labelledPartOf(const LabelledClip& clip, const TrackChoice& tracks) {
    const bool knowsLength = clip.fileFrames > 0;
    LabelledPart part{.span = {clip.span.begin - tracks.startSeconds, clip.span.end - tracks.startSeconds},
                      .audio = {.rate = clip.fileRate,
                                .seconds = knowsLength ? double(clip.fileFrames) / clip.fileRate : clip.span.end,
                                .mayBeLonger = !knowsLength && !clip.wholeFile},
                      .wholeFile = clip.wholeFile};
    const Conversion& conversion = clip.item.excerpt.conversion;
    if (tracks.isNamedByList || (conversion.speed == 1 && !conversion.padding))
        return part;
    Span heard = clip.span;
    double delay = 0;
    part.audio.seconds *= conversion.speed;
    if (const auto& padding = conversion.padding) {
        heard.begin = std::max(heard.begin, padding->offsetSeconds);
        heard.end = std::max(heard.begin, std::min(heard.end, padding->offsetSeconds + padding->seconds));
        delay = padding->offsetSeconds - padding->startSeconds;
        part.audio.seconds = (padding->startSeconds + padding->seconds) * conversion.speed;
        part.audio.mayBeLonger = true;
        part.wholeFile = false;
    }
    part.span = {(heard.begin - delay) * conversion.speed, (heard.end - delay) * conversion.speed};
    part.map.emplace().compose({{{.inputEnd = part.span.seconds(),
                                  .outputBegin = heard.begin - clip.span.begin,
                                  .outputEnd = heard.end - clip.span.begin,
                                  .pitchFactor = conversion.speed}}},
                               clip.map);
    return part;
}

[[noreturn]] void leaveOut(std::string cause) {
    throw UnclearLabels(Diagnostic{.message = std::move(cause)});
}

bool isChannelLetter(std::string_view name) {
    return name.size() == 1 && name[0] >= 'A' && name[0] <= 'Z';
}

// From 0. Nothing for a name such as "<NA>".
std::optional<int> channelIndexOf(std::string_view name, int firstNumber) {
    if (isChannelLetter(name))
        return name[0] - 'A';
    const double number = parseNumber(name).value_or(-1);
    return number >= firstNumber && number < 1e4 ? std::optional(int(number) - firstNumber) : std::nullopt;
}

// Leaves out the labels of channels that the clip lacks, and gives the others their channels in the output.
void followChannels(LabelTrack& track, const IndexedLabels& labels, bool namesSeveral, bool isNamedByList,
                    const LabelledClip& clip) {
    const std::vector<int>& chosen = clip.item.excerpt.channels;
    const std::vector<int>& places = clip.map.channels;
    if (chosen.empty() && places.empty())
        return;
    const auto placeOf = [&](int channel) -> std::optional<int> {
        // CTM and RTTM need a channel, so tools write the first one for a whole recording.
        if (labels.file().layout->namesRecordings && !namesSeveral &&
            (channel == 0 || (isNamedByList && chosen.size() == 1)))
            return 0;
        if (!chosen.empty()) {
            channel = int(std::ranges::find(chosen, channel) - chosen.begin());
            if (channel == std::ssize(chosen))
                return std::nullopt;
        }
        const int place = channel < std::ssize(places) ? places[std::size_t(channel)] : channel;
        if (place < 0)
            leaveOut("its labels name channels, and the chain swaps the channels of only a part of the clip");
        return place;
    };
    std::vector<Label> kept;
    kept.reserve(track.labels.size());
    for (Label& label : track.labels) {
        if (const std::optional<int> channel = channelIndexOf(label.channel, labels.firstChannelNumber())) {
            const std::optional<int> place = placeOf(*channel);
            if (!place)
                continue;
            label.channel = isChannelLetter(label.channel) && *place < 26
                                ? std::string(1, char('A' + *place))
                                : std::to_string(*place + labels.firstChannelNumber());
        }
        kept.push_back(std::move(label));
    }
    track.labels = std::move(kept);
}

} // namespace

std::optional<LabelFile> moveLabelFile(const IndexedLabels& labels, const TrackChoice& tracks, const LabelledClip& clip,
                                       LabelCounts& counts, std::vector<std::string>& notes) {
    const LabelFile& file = labels.file();
    const LabelLayout& layout = *file.layout;
    LabelledPart part = labelledPartOf(clip, tracks);
    if (layout.countsSamples && clip.item.excerpt.conversion.rate != 0)
        leaveOut("its times count samples, and the list changes the file's rate");
    if (std::string doubt = layout.doubtAboutUnit ? layout.doubtAboutUnit(file, part.audio) : ""; !doubt.empty())
        leaveOut(std::move(doubt));
    // A label past the end of a whole file belongs to no other clip, so it must count as dropped here.
    if (part.wholeFile)
        part.span.end = std::numeric_limits<double>::infinity();

    const double unitsPerSecond = layout.countsSamples ? clip.fileRate : 1;
    LabelFile moved{.layout = &layout, .shortForm = file.shortForm, .header = file.header, .footer = file.footer};
    LabelCounts added;
    LabelLosses losses;
    for (std::size_t index = tracks.first; index < tracks.first + tracks.count; ++index) {
        LabelTrack track =
            labels.trackAround(index, {part.span.begin * unitsPerSecond, part.span.end * unitsPerSecond});
        for (Label& label : track.labels) {
            label.span = {label.span.begin / unitsPerSecond, label.span.end / unitsPerSecond};
            // A last caption often stays up for longer than the audio, and loses no word by that.
            if (label.isTranscript && !part.audio.mayBeLonger && label.span.begin < part.audio.seconds)
                label.span.end = std::min(label.span.end, part.audio.seconds);
        }
        followChannels(track, labels, labels.namesSeveralChannels(index), tracks.isNamedByList, clip);
        moved.tracks.push_back(
            moveTrack(track, part.span, part.map ? *part.map : clip.map, added, clip.output.rate / 2.0, &losses));
    }

    counts += added;
    notes.insert(notes.end(), file.warnings.begin(), file.warnings.end());
    if (losses.aboveNyquist > 0)
        notes.push_back(fmt::format("labels above the output's highest frequency of {} Hz were left out: {}",
                                    clip.output.rate / 2, losses.aboveNyquist));
    if (losses.brokenTranscripts > 0)
        notes.push_back(fmt::format("captions or sentences whose words are no longer all heard were left out: {}",
                                    losses.brokenTranscripts));
    if (losses.brokenTranscripts > 0 && added.moved == 0)
        return std::nullopt;
    return moved;
}

} // namespace sonoloom
