#include "core/datasets/kaldi_utterances.h"

#include "core/datasets/entry_fields.h"
#include "core/datasets/kaldi_tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace sonoloom {
namespace {

// A turn's speaker is as yet the former one, and its id that of its recording with a number.
void addTurnsOf(const Utterance& whole, const ListedSource& clip, std::vector<Utterance>& turns) {
    const auto secondsAt = [&](double seconds) {
        return double(std::clamp<Frames>(std::llround(seconds * whole.shape.rate), 0, whole.shape.frames)) /
               whole.shape.rate;
    };
    for (const Span place : clip.places()) {
        Utterance turn{whole.withOnly(clip.isOwn ? nullptr : &clip),
                       asKaldiId(clip.speaker.empty() ? clip.key : clip.speaker),
                       whole.formerSpeaker,
                       whole.recording,
                       whole.recordingSeconds,
                       {secondsAt(place.begin), secondsAt(place.end)}};
        turn.id = fmt::format("{}-{:03}", whole.recording, turns.size());
        turn.shape.frames = std::llround(turn.span.seconds() * whole.shape.rate);
        if (!clip.isOwn)
            turn.partner = clip;
        if (turn.shape.frames > 0)
            turns.push_back(std::move(turn));
    }
}

// With "-" after a speaker, the utterances of "ann" could sort after those of "ann-b". An earlier sign prevents it.
char separatorAfterSpeakers(const std::vector<Utterance>& utterances) {
    std::set<std::string_view> speakers;
    for (const Utterance& utterance : utterances)
        speakers.insert(utterance.speaker);
    char separator = '-';
    for (std::string_view previous; const std::string_view speaker : speakers) {
        if (!previous.empty() && speaker.starts_with(previous))
            if (const auto next = static_cast<unsigned char>(speaker[previous.size()]); next <= '-')
                separator = std::min(separator, next > '+' ? '+' : '!');
        previous = speaker;
    }
    return separator;
}

// Kaldi needs utterances to sort as their speakers do. A turn has no id in the input that would see to that.
void startIdsWithSpeakers(std::vector<Utterance>& utterances) {
    const char separator = separatorAfterSpeakers(utterances);
    for (Utterance& one : utterances)
        if (one.id != one.speaker && (one.id != one.recording || !one.id.starts_with(one.speaker + separator)))
            one.id = one.speaker + separator + one.id;
}

} // namespace

std::optional<std::string> Utterance::valueOfPartner(const std::string& table) const {
    if (!partner || !partner->entry || !partner->entry->fields)
        return std::nullopt;
    const EntryFields& fields = *partner->entry->fields;
    std::string value = table == "text" ? fields.text : scalarText(memberOf(fields.values, fieldOfKaldiTable(table)));
    std::ranges::replace_if(
        value, [](char letter) { return letter == '\n' || letter == '\r'; }, ' ');
    return value.empty() ? std::nullopt : std::optional(value);
}

std::string asKaldiId(std::string name) {
    std::ranges::replace_if(
        name, [](char letter) { return static_cast<unsigned char>(letter) <= ' '; }, '_');
    return name;
}

// An utterance and its speaker get the same prefix, or none, since Kaldi needs the two to sort alike.
std::vector<Utterance> kaldiUtterancesOf(const ListInput& folder, const ListRewrite& rewrite) {
    const KaldiTable speakers = readKaldiTable(folder, "utt2spk");
    const bool keepsSpeakers = folder.options().keepSpeakers;
    std::vector<Utterance> utterances;
    bool keepsAVoice = false;
    rewrite.forEachOutput([&](const ListedOutput& output) {
        const auto named = speakers.find(output.entry->id);
        const std::string& former = named != speakers.end() ? named->second : output.entry->id;
        const double seconds = output.shape.seconds();
        Utterance whole{output, former, former, output.id, seconds, {0, seconds}};
        const bool hasOthers = output.speakerCount() > 1 ||
                               (output.hasPartners() && std::ranges::none_of(output.clips, &ListedSource::isOwn));
        std::vector<Utterance> own;
        if ((hasOthers || output.isConversation) && !output.features) {
            for (const ListedSource& clip : output.clips)
                addTurnsOf(whole, clip, own);
        } else {
            // Features cannot be cut into turns. As is usual in Kaldi, such an utterance is a speaker of its own.
            if (hasOthers)
                whole.speaker = "mixed-" + output.entry->id;
            own.push_back(std::move(whole));
        }
        for (Utterance& one : own) {
            if (!keepsSpeakers)
                one.speaker = fmt::format("aug{}-{}", output.copy, one.speaker);
            utterances.push_back(std::move(one));
        }
        keepsAVoice = keepsAVoice || (!output.changes.pitch && former != output.entry->id);
    });
    if (rewrite.takesPartners)
        startIdsWithSpeakers(utterances);
    std::ranges::sort(utterances, {}, &Utterance::id);
    std::vector<Diagnostic>& notes = rewrite.report.otherNotes;
    if (keepsAVoice && !keepsSpeakers)
        notes.push_back({.code = Diagnostic::Code::SpeakersRenamed,
                         .message = "Each copy has speakers of its own, such as aug0-NAME, though the chain keeps "
                                    "the pitch of their voices"});
    if (!std::ranges::is_sorted(utterances, {}, &Utterance::speaker))
        notes.push_back(
            {.message = "The ids of the utterances do not sort as their speakers do, which Kaldi's own programs need; "
                        "start each with its speaker's id"});
    return utterances;
}

} // namespace sonoloom
