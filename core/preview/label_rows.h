// Labels as a timeline draws them.
#pragma once

#include "core/datasets/label_file.h"

#include <string>
#include <vector>

namespace sonoloom {

struct ShownLabel {
    Span span;
    std::string text;
    FrequencyBounds bounds;
    int channel = -1; // Of those bounds, from 0; -1 for all.
    int source = 0;   // Its clip's place in Record::sources.
    int line = 0;     // Within its row, so that it covers no other.
    int colour = -1;  // From 0. Parts of one speaker or clip share it, as do unharmed labels with one text.
    bool cut = false;
    bool split = false;
    bool dropped = false;
    double latestEnd = 0; // Of it and the labels before it in its row, so that a search finds the first one in sight.
};

// A file of labels, a tier of one, or the parts of a mix.
struct LabelRow {
    std::string name;
    std::vector<ShownLabel> labels;
    int lines = 1;
};

// What the label says, without the rest of its line in the file.
std::string wordsOfLabel(const Label& label, const LabelFile& file);

// Sorts the labels by their starts, sets `latestEnd`, and spreads those that overlap over up to three lines.
void arrange(LabelRow& row);

} // namespace sonoloom
