// Runs parts of a chain for previews. Draws are keyed by step id, so a part sounds as it does within the whole.
#pragma once

#include "core/measure/rendered_clip.h"
#include "core/preview/chain_edits.h"

#include <list>
#include <memory>
#include <mutex>
#include <vector>

namespace sonoloom {

// What that step adds: the output up to and with it, minus the output before it. For an empty id, the whole chain's
// output minus its input, which follows the chain's timing and level as a tap does.
// Throws as renderClip() does, and Error if the two differ in shape.
RenderedClip renderDifference(Engine& engine, Chain chain, std::string_view id, const SharedAudio& input,
                              const ClipIdentity& identity, const RunControl& control, const WantedTaps& wanted = {});

// Renders an edited chain from its first changed step on. The output of a prefix, which is the top-level steps before
// that one, is kept in the part of the budget that the engine leaves. A chain that shuffles its top-level steps has no
// fixed prefix, and is rendered whole, as is one whose prefix makes taps while any is wanted. One thread renders; any
// may clear.
class PreviewCache {
public:
    struct Result {
        RenderedClip output;
        std::size_t skippedSteps = 0; // Above 0, the record's costs are not those of one whole run.
    };

    Result render(Engine& engine, const Chain& chain, const SharedAudio& input, const ClipIdentity& identity,
                  const RunControl& control, const WantedTaps& wanted = {});

    std::size_t cachedBytes() const;
    void clear();

private:
    struct Prefix {
        std::vector<Step> steps;
        RenderedClip output;
    };

    void keep(Prefix prefix, std::size_t roomBytes);

    mutable std::mutex m_mutex;
    std::list<Prefix> m_prefixes; // The most recently used comes first.
    Chain m_previous;
    std::weak_ptr<const Audio> m_input;
    ClipIdentity m_identity;
};

} // namespace sonoloom
