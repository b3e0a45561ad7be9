// TIMIT's words (.WRD), phones (.PHN) and sentence (.TXT): a first sample, an end sample and a text on each line.
#include "core/datasets/file_names.h"
#include "core/datasets/label_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace sonoloom {
namespace {

// Some corpora use these names for labels in seconds. A sentence is one line that starts at sample 0.
bool isTimit(LabelProbe& probe) {
    if (probe.extension() == ".wrd" || probe.extension() == ".phn")
        return isWholeNumber(probe.firstWord()) && probe.rows()[0].words.size() > 1 &&
               isWholeNumber(probe.rows()[0].words[1]) &&
               std::ranges::none_of(probe.rows(), [](const LabelProbe::Row& row) {
                   return row.words.size() > 1 && isFractionalTime(row.words[1]);
               });
    if (probe.extension() != ".txt" || !probe.firstLine().starts_with("0 ") || probe.rows().size() > 1)
        return false;
    const std::vector<std::string>& words = probe.rows()[0].words;
    return words.size() > 2 && isWholeNumber(words[1]) && words[1].size() >= 4;
}

LabelFile readTimit(LabelLines& lines) {
    const bool isSentence = extensionOf(lines.file()) == ".txt";
    LabelFile file{.tracks = {{}}};
    for (; !lines.atEnd(); lines.next()) {
        std::string_view rest = lines.line();
        const Span span = lines.takeCounts(rest, "samples");
        file.tracks[0].labels.push_back({.span = span, .text = std::string(rest), .isTranscript = isSentence});
    }
    return file;
}

// Audio that was resampled may still have its old labels. A sentence's name proves nothing, but it ends with its file.
std::string doubtAboutTimit(const LabelFile& labels, const LabelledAudio& audio) {
    constexpr double tolerance = 0.1;
    const double samples = audio.seconds * audio.rate;
    const std::vector<Label>& all = labels.tracks[0].labels;
    const bool isSentence = !all.empty() && all[0].isTranscript;
    if (audio.mayBeLonger)
        return isSentence ? "it describes the whole file" : "";
    if (labels.latestEnd <= samples * (1 + tolerance) && (!isSentence || labels.latestEnd >= samples * (1 - tolerance)))
        return "";
    return fmt::format("it ends at {:.0f} and the audio has {:.0f} samples, so its times may count something else",
                       labels.latestEnd, samples);
}

std::string writeTimit(const LabelFile& labels, const LabelTarget& target) {
    std::string text;
    for (const LabelTrack& track : labels.tracks)
        for (const Label& label : track.labels)
            text += fmt::format("{} {} {}\n", std::llround(label.span.begin * target.rate),
                                std::llround(label.span.end * target.rate), label.text);
    return text;
}

} // namespace

const LabelLayout timitLayout{.recognise = isTimit,
                              .read = readTimit,
                              .write = writeTimit,
                              .doubtAboutUnit = doubtAboutTimit,
                              .suffixes = ".wrd .phn",
                              .countsSamples = true};

} // namespace sonoloom
