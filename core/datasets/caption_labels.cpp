// Captions as Whisper prints them, one on each line: "[00:03.000 --> 00:04.500] Good night".
#include "core/datasets/cue_times.h"
#include "core/datasets/label_file.h"

#include <fmt/core.h>

namespace sonoloom {
namespace {

bool isCaptionList(LabelProbe& probe) {
    const std::string_view line = probe.firstLine();
    const std::size_t arrow = line.find(cueArrow);
    return line.starts_with('[') && arrow < line.find(']') && parseCueTime(line.substr(1, arrow - 1));
}

LabelFile readCaptions(LabelLines& lines) {
    LabelFile file{.tracks = {{}}, .shortForm = omitsHours(lines.line())};
    for (; !lines.atEnd(); lines.next()) {
        const std::string_view line = lines.line();
        const std::size_t closing = line.find(']');
        if (!line.starts_with('[') || closing == std::string_view::npos)
            lines.fail("a caption starts with its times in brackets, as in [00:03.000 --> 00:04.500]");
        std::string_view times = line.substr(1, closing - 1);
        const Span span = takeCueTimes(times, lines);
        if (!times.empty())
            lines.fail("a caption's brackets hold only its start and its end");
        file.tracks[0].labels.push_back(
            {.span = span, .text = std::string(line.substr(closing + 1)), .isTranscript = true});
    }
    return file;
}

std::string writeCaptions(const LabelFile& labels, const LabelTarget& /*target*/) {
    const CueTimeStyle style{.omitsHours = labels.shortForm};
    std::string text;
    for (const LabelTrack& track : labels.tracks)
        for (const Label& label : track.labels)
            text += fmt::format("[{}]{}\n", style.format(label.span), label.text);
    return text;
}

} // namespace

const LabelLayout captionLayout{
    .recognise = isCaptionList, .read = readCaptions, .write = writeCaptions, .extension = ".txt"};

} // namespace sonoloom
