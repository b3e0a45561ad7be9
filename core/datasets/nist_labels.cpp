// NIST's two tables of labels. CTM gives the times of words: "RECORDING CHANNEL START DURATION WORD [CONFIDENCE]". RTTM
// says who speaks when, and starts each line with a type: "SPEAKER RECORDING CHANNEL START DURATION <NA> <NA> NAME
// ...".
#include "core/base/text.h"
#include "core/datasets/label_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace sonoloom {
namespace {

bool isRttm(LabelProbe& probe) {
    if (probe.firstWord() != "SPEAKER" && probe.firstWord() != "SPKR-INFO")
        return probe.extension() == ".rttm";
    const std::vector<std::string_view> words = wordsOf(probe.firstLine());
    return probe.extension() == ".rttm" || (words.size() >= 8 && parseSeconds(words[2]));
}

// A CTM line has no mark of its own, so only the name can tell. RTTM's lines have one, and it outweighs the name.
bool isCtm(LabelProbe& probe) {
    return probe.extension() == ".ctm" && !isRttm(probe);
}

// CTM offers a choice of words in lines from <ALT_BEGIN> to <ALT_END>, with <ALT> between the choices.
bool isAltMark(const Label& label, std::string_view mark) {
    std::string_view rest = label.text;
    if (label.timed)
        return false;
    takeWord(rest);
    takeWord(rest);
    return lowerCase(takeWord(rest)) == mark;
}

// Makes each alternation one label, whose members are its lines.
class Alternations {
public:
    // Takes the label if it is part of one, and adds the alternation to `labels` when that ends.
    bool take(Label& label, std::vector<Label>& labels, const LabelLines& lines) {
        m_depth += isAltMark(label, "<alt_begin>") ? 1 : 0;
        const bool ends = isAltMark(label, "<alt_end>");
        if (m_depth == 0) {
            if (ends || isAltMark(label, "<alt>"))
                lines.fail("no <ALT_BEGIN> comes before this line");
            return false;
        }
        if (label.timed) {
            const Span span = m_whole.timed ? m_whole.span : label.span;
            m_whole.span = {std::min(span.begin, label.span.begin), std::max(span.end, label.span.end)};
            m_whole.timed = true;
        }
        m_whole.channel = label.channel;
        m_whole.members.push_back(std::move(label));
        if (ends && --m_depth == 0)
            labels.push_back(std::exchange(m_whole, {.timed = false}));
        return true;
    }

    void requireClosed(const LabelLines& lines) const {
        if (m_depth > 0)
            lines.fail("an <ALT_BEGIN> has no <ALT_END> in its recording");
    }

private:
    int m_depth = 0;
    Label m_whole{.timed = false};
};

// Each recording becomes a track. Only RTTM has types, and with them points: labels whose duration is "<NA>".
LabelFile readNistTable(LabelLines& lines, bool hasTypes) {
    LabelFile labels;
    std::unordered_map<std::string, std::size_t> tracks;
    Alternations alternations;
    std::size_t lastTrack = 0;
    for (; !lines.atEnd(); lines.next()) {
        std::string_view rest = lines.line();
        Label label{.type = std::string(hasTypes ? takeWord(rest) : "")};
        const std::string recording(takeWord(rest));
        label.channel = takeWord(rest);
        label.timed = !rest.starts_with("<NA>") && !rest.starts_with('*');
        if (label.timed) {
            const double begin = lines.takeSeconds(rest, "start");
            const bool isPoint = hasTypes && rest.starts_with("<NA>");
            if (isPoint)
                takeWord(rest);
            label.span = lines.checkedSpan(begin, isPoint ? begin : begin + lines.takeSeconds(rest, "duration"));
        }
        label.text = rest;
        const auto [track, isNew] = tracks.try_emplace(recording, tracks.size());
        if (isNew)
            labels.tracks.push_back({.name = recording});
        if (std::exchange(lastTrack, track->second) != track->second)
            alternations.requireClosed(lines);
        if (std::vector<Label>& own = labels.tracks[lastTrack].labels;
            hasTypes || !alternations.take(label, own, lines))
            own.push_back(std::move(label));
    }
    alternations.requireClosed(lines);
    return labels;
}

std::string writeNistTable(const LabelFile& labels, const LabelTarget& target) {
    std::string name = target.recording;
    std::ranges::replace_if(
        name, [](char letter) { return static_cast<unsigned char>(letter) <= ' '; }, '_');
    std::string text;
    const auto put = [&](const Label& label, std::string_view channel) {
        const auto [begin, end] = label.span;
        const std::string times = label.timed ? fmt::format("{:.4f} {:.4f} ", begin, end - begin) : "";
        text += fmt::format("{}{}{} {} {}{}\n", label.type, label.type.empty() ? "" : " ", name, channel, times,
                            label.text);
    };
    for (const LabelTrack& track : labels.tracks)
        for (const Label& label : track.labels) {
            if (label.members.empty())
                put(label, label.channel);
            else if (label.timed && std::ranges::none_of(label.members, &Label::timed))
                continue;
            for (bool choiceIsEmpty = false; const Label& member : label.members) {
                // A choice whose words are all gone becomes "@", which stands for no word.
                const bool divides = isAltMark(member, "<alt>");
                if (choiceIsEmpty && label.timed && (divides || isAltMark(member, "<alt_end>")))
                    put({.span = label.span, .text = "@"}, label.channel);
                put(member, label.channel);
                choiceIsEmpty = divides || isAltMark(member, "<alt_begin>");
            }
        }
    return text;
}

} // namespace

const LabelLayout ctmLayout{.recognise = isCtm,
                            .read = [](LabelLines& lines) { return readNistTable(lines, /*hasTypes=*/false); },
                            .write = writeNistTable,
                            .extension = ".ctm",
                            .suffixes = ".ctm",
                            .namesRecordings = true};

const LabelLayout rttmLayout{.recognise = isRttm,
                             .read = [](LabelLines& lines) { return readNistTable(lines, /*hasTypes=*/true); },
                             .write = writeNistTable,
                             .extension = ".rttm",
                             .suffixes = ".rttm",
                             .namesRecordings = true};

} // namespace sonoloom
