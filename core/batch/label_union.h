// Makes an output's label files from the labels of all the clips that are heard in it.
#pragma once

#include "core/batch/label_finder.h"

namespace sonoloom {

// A file to be written beside an output.
struct Sidecar {
    std::string suffix; // Follows the output's name, in place of its extension.
    std::string text;
};

// One of the run's sources, with its own labels.
struct SourceLabels {
    const SourceRecord* source = nullptr;
    std::vector<MovedLabels> files;
};

// Files of one suffix become one. A conversation also gets an RTTM file of its turns, and events a file of theirs.
// `sources` has the clip first. Throws Error if a transcript cannot be read.
std::vector<Sidecar> uniteLabels(std::vector<SourceLabels> sources, bool isConversation, const LabelTarget& target,
                                 std::vector<std::string>& warnings);

} // namespace sonoloom
