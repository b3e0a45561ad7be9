#include "core/batch/tap_notes.h"

#include "core/chain/chain_rules.h"
#include "core/chain/step_walk.h"

#include <fmt/core.h>

#include <algorithm>

namespace sonoloom {

std::vector<std::string> tapNamesOf(const Chain& chain) {
    std::vector<std::string> names;
    const auto add = [&](const std::string& name) {
        if (!name.empty() && std::ranges::count(names, name) == 0)
            names.push_back(name);
    };
    forEachEnabledStep(chain.root, [&](const Step& step) {
        if (step.schema->find("rest") != nullptr)
            for (const std::string_view parameter : {"name", "rest"})
                for (const auto& name : step.setting(parameter).values)
                    add(std::get<std::string>(name));
        if (step.schema->speakersNeeded != nullptr && std::get<bool>(step.setting("speaker_tracks").values.front()))
            for (int speaker = 1; speaker <= int(step.schema->speakersNeeded(step)); ++speaker)
                add(fmt::format("speaker{}", speaker));
    });
    return names;
}

std::vector<Diagnostic> notesOnLastTaps(const Chain& chain) {
    std::vector<Diagnostic> notes;
    // Beside features, a last tap is how the audio is kept.
    if (chain.features && chain.features->enabled)
        return notes;
    bool isShuffled = false;
    forEachEnabledStep(chain.root, [&](const Step& step) {
        if (step.schema->combines != nullptr)
            isShuffled = isShuffled || step.schema->combines(step) == Schema::Combination::AllInAnyOrder;
        else if (step.schema->category != Category::Output)
            notes.clear();
        else if (step.schema->type == "Tap")
            notes.push_back({.place = fmt::format("step {}", inQuotes(step.id)),
                             .step = step.id,
                             .message = "no later step changes the audio, so the tap equals the output; for a clean "
                                        "target, move it before the noise"});
    });
    if (isShuffled)
        notes.clear();
    return notes;
}

} // namespace sonoloom
