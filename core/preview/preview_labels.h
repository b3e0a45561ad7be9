// The labels of a previewed clip and of its partners, found, moved and united as a batch does it.
#pragma once

#include "core/preview/clip_companions.h"
#include "core/preview/label_rows.h"

#include <map>
#include <memory>
#include <string>
#include <vector>

namespace sonoloom {

struct PreviewLabels {
    // By a source's place in Record::sources, in the seconds of all of that source. -1 has the output's, in its own.
    std::map<int, std::vector<LabelRow>> rows;
    std::map<std::string, std::vector<LabelRow>> rowsOfSpeakers; // Each one's part of a conversation's output.
    LabelCounts counts;
    std::string transcript; // The clip's own.
    bool keepsTranscript = true;
    std::vector<std::string> warnings;
};

struct LabelledPreview {
    ClipRef clip;
    SharedEntry entry; // Or null.
    ClipCompanions companions;
    Chain chain;
    SharedAudio input;
    double offsetSeconds = 0; // Of the input in the clip.
    RenderedClip output;      // Its audio is null if the run failed.
};

// Keeps the files that it has read until the clip changes. One thread uses it.
class PreviewLabeller {
public:
    PreviewLabeller();
    ~PreviewLabeller();

    // Throws Error for labels that cannot be read, and Cancelled.
    PreviewLabels labelsOf(const std::shared_ptr<Engine>& engine, const LabelledPreview& preview,
                           const std::stop_token& stop);
    void clear();

private:
    struct State;
    std::unique_ptr<State> m_state;
    std::map<std::string, int, std::less<>> m_colours; // By text. They outlast the clip.
};

// Whether the name is one that a file of labels may have.
bool isNamedAsLabels(const std::filesystem::path& file);

// Reads the file, since lists of clips have some of those names too. True also for labels that have a mistake.
bool isMeantAsLabels(const std::filesystem::path& file);

} // namespace sonoloom
