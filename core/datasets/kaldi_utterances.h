// The utterances and speakers of a new Kaldi data folder.
#pragma once

#include "core/datasets/clip_list.h"

namespace sonoloom {

// A whole output, or one turn in an output with several speakers.
struct Utterance : ListedOutput {
    std::string speaker;
    std::string formerSpeaker;
    std::string recording;
    double recordingSeconds = 0;
    Span span;
    std::optional<ListedSource> partner; // Unless it is, or holds, the output's own clip.

    // What the partner's list has in place of a table's value; nothing if it has none.
    std::optional<std::string> valueOfPartner(const std::string& table) const;
};

// Sorted by their ids. It adds notes to the rewrite's report.
std::vector<Utterance> kaldiUtterancesOf(const ListInput& folder, const ListRewrite& rewrite);

// With "_" for each space, which would end an id.
std::string asKaldiId(std::string name);

} // namespace sonoloom
