// Label files: what is read can be moved and written, and what is written can be read.
#include "core/datasets/label_file.h"
#include "tests/fuzz/target.h"

#include <cmath>

namespace sonoloom::fuzz {
namespace {

constexpr std::array<std::string_view, 10> names{"a.txt", "a.TextGrid", "a.ctm", "a.rttm", "a.srt",
                                                 "a.vtt", "a.WRD",      "a.lab", "a.mlf",  "a.beats"};
constexpr int rate = 1000;

// Checks their times on the way. An alternation counts as one, and Raven's views of a selection too.
std::size_t countLabels(const LabelFile& labels) {
    std::size_t count = 0;
    for (const LabelTrack& track : labels.tracks) {
        count += track.labels.size();
        for (const Label& label : track.labels)
            require(std::isfinite(label.span.begin) && std::isfinite(label.span.end) &&
                        label.span.begin <= label.span.end,
                    "a label's times are finite and in order");
    }
    return count;
}

void convertToSeconds(LabelFile& labels) {
    if (labels.layout->countsSamples)
        for (Label& label : labels.tracks[0].labels)
            label.span = {label.span.begin / rate, label.span.end / rate};
}

// A few labels may be too few to recognise the layout by, so it is given.
LabelFile readAs(const LabelLayout& layout, const std::filesystem::path& file) {
    LabelLines lines(file);
    LabelFile labels = layout.read(lines);
    labels.layout = &layout;
    convertToSeconds(labels);
    return labels;
}

bool run(std::string_view bytes) {
    const std::string_view name = takeName(bytes, names);
    const std::filesystem::path file = writeScratch(name, bytes);
    std::optional<LabelFile> labels;
    if (!accepts(file.native(), [&] { labels = readLabels(file); }) || !labels)
        return false;
    countLabels(*labels);
    convertToSeconds(*labels);
    const LabelLayout& layout = *labels->layout;

    // A second as it was, a cut, a slower and lower part, a reversed one and a repeat.
    const TimeMap map{{{0, 1, 0, 1}, {2, 3, 1, 3, 0, 0.5}, {5, 3, 3, 5}, {0, 1, 5, 6}}};
    LabelCounts counts;
    for (LabelTrack& track : labels->tracks)
        track = moveTrack(track, {0, INFINITY}, map, counts, rate / 2.0);
    const std::size_t count = countLabels(*labels);
    const LabelTarget target{.seconds = 6, .rate = rate, .recording = "clip", .fileName = "clip.wav"};
    const std::string written = writeLabels(*labels, target);
    const LabelFile again = readAs(layout, writeScratch(name, written));
    const std::size_t countAgain = countLabels(again);
    // A TextGrid's intervals may not overlap, an alternation may have no word left, and Raven's rows may be the same.
    const bool mayLose = &layout == &textGridLayout || &layout == &ctmLayout || &layout == &ravenLayout;
    require(countAgain == count || (mayLose && countAgain < count), "written labels read back", written);
    require(&layout != &textGridLayout || again.tracks.size() == labels->tracks.size(), "every tier is written");
    // Where lines depend on rounded times or on other recordings, a second writing may differ.
    if (labels->tracks.size() == 1 && &layout != &ravenLayout && &layout != &xlabelLayout)
        require(writeLabels(again, target) == written, "labels that were written come out as they went in", written);
    return true;
}

std::vector<std::string> seeds() {
    LabelFile grid{&textGridLayout,
                   {{"words", false, {{{0.5, 2.5}, "say \"\"so\"\""}, {{3, 4}, "two\nlines"}}},
                    {"beats", true, {{{0.25, 0.25}, "x"}}}}};
    const std::string longGrid = writeLabels(grid, {.seconds = 6});
    grid.shortForm = true;
    return {
        "a.txt\n0.5\t2.5\tone word\r\n\\\t100.0\t2000.0\r\n3,25\t0:04.5\ttwo\r\n",
        ("a.ctm\n;; a comment\nrec 1 0.50 0.25 one 0.9\nrec A * * <ALT_BEGIN>\nrec A 0.75 0.25 um\nrec A * * <ALT>\n"
         "rec A 2 0.5 uh\nrec A * * <ALT_END>\nother 1 2.5 1.5 two\n"),
        ("a.rttm\nSPKR-INFO rec 1 <NA> <NA> <NA> unknown ann <NA>\nSPEAKER rec 1 0.5 3 <NA> <NA> ann <NA> <NA>\n"
         "IP rec 1 0.75 <NA> <NA> edit ann <NA>\n"),
        "a.TextGrid\n" + longGrid,
        "a.TextGrid\n" + asUtf16(longGrid),
        "a.txt\n" + writeLabels(grid, {.seconds = 6}),
        "a.txt\n\"0.5\"\t\"0.75\"\t\"a \"\"dog\"\"\"\n",
        ("a.txt\nSelection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tEnergy (dB)\t"
         "Begin File\tEnd File\tFile Offset (s)\tNote\n1\tWaveform "
         "1\t1\t0.5\t2.5\t100\t900\t\ta.wav\tb.wav\t0.5\twren\n"
         "1\tSpectrogram 1\t1\t0.5\t2.5\t100\t900\t-3\ta.wav\tb.wav\t0.5\twren\n"
         "2\tSpectrogram 1\t2\t4\t4.5\t0\t300\t-9\tb.wav\tb.wav\t2\towl\n"),
        "a.srt\n1\n00:00:00,250 --> 00:00:00,750 X1:4\nGood\n12\n\n2\n00:00:02,000 --> 00:00:02,500\nnight\n",
        ("a.vtt\nWEBVTT\nKind: captions\n\nSTYLE\n::cue {}\n\none\n00:00.250 --> 00:00.750 line:0\n<v Ann>Good "
         "<00:00.500>night\n\nNOTE hm\n\n00:02.000 --> 00:02.500\nall\n\nNOTE end\n"),
        "a.txt\n[00:00.250 --> 00:00.750]  Good\n[00:02.000 --> 00:04.500]  night\n",
        "a.WRD\n250 750 she\n750 2500 had\n",
        "a.txt\n0 1000 She had.\n",
        "a.lab\n0 5000000 b -1.5 bee -9\n5000000 25000000 iy -2\n///\n0 9000000 pea\n",
        "a.mlf\n#!MLF!#\n\"*/a.lab\"\n0 5000000 b\n.\n\"*/b.lab\"\n20000000 35000000 iy\n.\n",
        "a.lab\nsignal a\nnfields 1\n#\n0.5 125 pau\n2.5 125 ao\n3 125\n4 121 k\n",
        "a.beats\n0.5\t1\n2.25\t2\n3.5\t1\n",
        "a.txt\n0.5\n2.25\n3.5\n"};
}

} // namespace

const Target labelsTarget{run, seeds};

} // namespace sonoloom::fuzz
