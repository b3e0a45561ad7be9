// SubRip captions. A cue is a number, a line "00:00:01,000 --> 00:00:02,000", its text and a blank line.
#include "core/datasets/cue_times.h"
#include "core/datasets/label_file.h"

#include <fmt/core.h>

namespace sonoloom {
namespace {

// Also where the arrow is mistyped, so that those times are refused and not taken for words.
bool looksLikeSrtTimes(std::string_view line) {
    const std::string_view start = line.substr(0, line.find_first_not_of("0123456789:.,"));
    return (parseCueTime(start) && isFractionalTime(start)) ||
           (line.find(cueArrow) != std::string_view::npos && line.find(':') != std::string_view::npos &&
            isWholeNumber(line.substr(0, 1)));
}

bool isSrt(LabelProbe& probe) {
    return probe.extension() == ".srt" ||
           (isWholeNumber(probe.firstLine()) && probe.rows().size() > 1 &&
            probe.rows()[1].line.find(cueArrow) != std::string::npos && looksLikeSrtTimes(probe.rows()[1].line));
}

// People lose and add blank lines, so a cue starts at its times. Its text may look like a comment, so the file is read
// again. A label's type is the position that may follow the times.
LabelFile readSrt(LabelLines& lines) {
    LabelFile file{.tracks = {{}}};
    std::vector<Label>& cues = file.tracks[0].labels;
    LineReader reader(lines.file());
    std::string number; // It is text unless times follow.
    bool numberFollowsBlank = false;
    const auto addText = [&](std::string_view text) {
        if (cues.empty() || (numberFollowsBlank && !number.empty()))
            reader.fail("a cue's times should follow its number, as in 00:00:01,000 --> 00:00:02,000");
        cues.back().text.append(text).push_back('\n');
    };
    bool followsBlank = false;
    for (std::string whole; reader.next(whole); followsBlank = trimmed(whole).empty()) {
        std::string_view line = trimmed(whole);
        if (line.empty())
            continue;
        if (looksLikeSrtTimes(line)) {
            const Span span = takeCueTimes(line, reader);
            cues.push_back({.span = span, .type = std::string(line), .isTranscript = true});
            number.clear();
            continue;
        }
        if (!number.empty())
            addText(number);
        number = isWholeNumber(line) ? line : "";
        numberFollowsBlank = followsBlank && (cues.empty() || !cues.back().text.empty());
        if (number.empty())
            addText(whole);
    }
    if (!number.empty())
        addText(number);
    return file;
}

std::string writeSrt(const LabelFile& labels, const LabelTarget& /*target*/) {
    const CueTimeStyle style{.decimalMark = ','};
    std::string text;
    std::size_t number = 0;
    for (const LabelTrack& track : labels.tracks)
        for (const Label& cue : track.labels)
            text += fmt::format("{}\n{}{}{}\n{}\n", ++number, style.format(cue.span), cue.type.empty() ? "" : " ",
                                cue.type, cue.text);
    return text;
}

} // namespace

const LabelLayout srtLayout{
    .recognise = isSrt, .read = readSrt, .write = writeSrt, .extension = ".srt", .suffixes = ".srt"};

} // namespace sonoloom
