// Finds the pair and the labels that go with an open clip: those that the user attached, else those of a batch.
#pragma once

#include "core/preview/list_entries.h"

#include <filesystem>

namespace sonoloom {

// Any of the paths may be empty.
struct ClipCompanions {
    // As in BatchJob. They count only for a clip that was opened from that input.
    struct Batch {
        std::filesystem::path input;
        std::filesystem::path outputFolder;
        std::filesystem::path pair;
        std::filesystem::path labelPath;
        bool operator==(const Batch&) const = default;
    };

    std::filesystem::path attachedPair;
    std::filesystem::path attachedLabels;
    Batch batch;
    bool operator==(const ClipCompanions&) const = default;
};

// What a LabelFinder is made from.
struct LabelPlace {
    std::filesystem::path path;
    bool singleInput = true;
};

// The attached file, else the one that `entry` names, else the batch's, else none. Throws Error where a batch would
// fail, and Cancelled.
std::filesystem::path pairOf(const ClipRef& clip, const SharedEntry& entry, const ClipCompanions& companions,
                             const std::stop_token& stop);

// Throws Error and Cancelled.
LabelPlace labelPlaceOf(const ClipRef& clip, const ClipCompanions& companions, const std::stop_token& stop);

// The entry, which may be null, with the clip's own key, file and part.
ListedClip listedAs(const ClipRef& clip, const SharedEntry& entry);

} // namespace sonoloom
