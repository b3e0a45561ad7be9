#include "core/datasets/label_file.h"

#include "core/datasets/timed_text.h"

#include <algorithm>

namespace sonoloom {

bool LabelFile::isByRecording() const {
    return namesFiles || layout->namesRecordings;
}

std::optional<LabelFile> readLabels(const std::filesystem::path& file) {
    LabelLines lines(file);
    LabelProbe probe(lines);
    for (const LabelLayout* layout : labelLayouts) {
        // A table of recordings may be empty, but in other layouts an empty file is an empty transcript.
        if ((lines.atEnd() && !layout->namesRecordings) || !layout->recognise(probe))
            continue;
        LabelFile labels = layout->read(lines);
        labels.layout = layout;
        for (const LabelTrack& track : labels.tracks)
            for (const Label& label : track.labels)
                labels.latestEnd = std::max(labels.latestEnd, label.span.end);
        return labels;
    }
    requireNoTimes(lines);
    return std::nullopt;
}

} // namespace sonoloom
