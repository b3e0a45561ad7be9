#include "core/preview/preview_cache.h"

#include "core/base/error.h"
#include "core/chain/draw.h"
#include "core/chain/step_walk.h"
#include "core/transforms/catalogue.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace sonoloom {
namespace {

std::size_t sharedSteps(const std::vector<Step>& left, const std::vector<Step>& right) {
    return std::size_t(std::ranges::mismatch(left, right).in1 - left.begin());
}

// Whether the top-level steps always run, and in their order.
bool runsInOrder(const Chain& chain) {
    return chain.root.p == 1 && chain.root.enabled && chain.root.settings == Chain().root.settings;
}

// A step that takes partners needs to know what the earlier steps did, so no prefix may end before it.
std::size_t stepsUpToLastPartners(const std::vector<Step>& steps) {
    std::size_t count = 0;
    for (std::size_t index = 0; index < steps.size(); ++index)
        forEachSoundParameter(
            steps[index], [&](const Step&, const Parameter& paths) { count = paths.namesClips ? index + 1 : count; });
    return count;
}

// Runs the top-level steps from `begin` to `end` on `before`, the output of the earlier ones. The record and the
// time map cover all of them.
RenderedClip renderSteps(Engine& engine, Chain chain, const RenderedClip& before, std::size_t begin, std::size_t end,
                         const ClipIdentity& identity, const RunControl& control, const WantedTaps& wanted = {}) {
    for (std::size_t index = 0; index < chain.root.children.size(); ++index)
        chain.root.children[index].enabled &= index >= begin && index < end;
    RenderedClip output = renderClip(engine, chain, before.audio, identity, control, wanted);
    if (begin == 0)
        return output;
    output.tapNames.insert(before.tapNames.begin(), before.tapNames.end());
    std::size_t topLevel = 0;
    for (std::size_t index = 0; index < before.record.steps.size(); ++index) {
        if (before.record.steps[index].parent < 0 && ++topLevel > begin)
            break;
        output.record.steps[index] = before.record.steps[index];
    }
    output.record.warnings.insert(output.record.warnings.begin(), before.record.warnings.begin(),
                                  before.record.warnings.end());
    const TimeMap rest = std::exchange(output.timeMap, {});
    output.timeMap.compose(before.timeMap, rest);
    std::vector<SourceRecord> sources = before.record.sources;
    for (SourceRecord& source : sources)
        source.map.compose(TimeMap(std::exchange(source.map, {})), rest);
    sources.insert(sources.end(), output.record.sources.begin() + 1, output.record.sources.end());
    output.record.sources = std::move(sources);
    output.record.listsSources = before.record.listsSources;
    output.record.isConversation = before.record.isConversation;
    return output;
}

// How much the cached prefixes may take.
std::size_t spareBytes(const Engine& engine) {
    const std::size_t budget = engine.options().memoryBytes;
    const MemoryStatus status = engine.memory();
    const std::size_t taken = status.cacheBytes + (engine.device().kind == DeviceKind::Cpu ? status.reservedBytes : 0);
    return std::min(budget / 8, budget - std::min(budget, taken));
}

// Runs the chain after a tap of its input, and moves that tap to `tapped`.
RenderedClip renderAfterTap(Engine& engine, Chain chain, const SharedAudio& input, const ClipIdentity& identity,
                            const RunControl& control, WantedTaps wanted, SharedAudio& tapped) {
    const std::string name = "preview-input";
    Step& tap = *chain.root.children.insert(chain.root.children.begin(), makeStep(*catalogue().find("Tap")));
    tap.setting("name") = Setting::fixed(name);
    // A step's id gives it its place in a shuffle, and leaves the order of the others alone.
    const DrawContext context{DrawContext::keyOf(identity.seed, identity.key, identity.copy), identity.copy};
    for (int number = 0;; ++number) {
        tap.id = name + std::to_string(number);
        std::vector<DrawnValue> unused;
        Draw draw(context, chain.root, unused);
        if (chain.root.schema->choose(draw).front() == &tap)
            break;
    }
    wanted.names.insert(name);
    RenderedClip output = renderClip(engine, chain, input, identity, control, wanted);
    tapped = output.tapNames.erase(name) > 0 ? output.taps.extract(name).mapped() : input;
    std::vector<StepRecord>& steps = output.record.steps;
    steps.erase(steps.begin());
    for (StepRecord& step : steps)
        step.parent = std::max(step.parent - 1, -1);
    return output;
}

} // namespace

RenderedClip renderDifference(Engine& engine, Chain chain, std::string_view id, const SharedAudio& input,
                              const ClipIdentity& identity, const RunControl& control, const WantedTaps& wanted) {
    stopAfter(chain, id, identity);
    RenderedClip with;
    SharedAudio without;
    if (Step* step = id.empty() ? nullptr : findStep(chain, id)) {
        with = renderClip(engine, chain, input, identity, control, wanted);
        step->p = 0;
        without =
            renderClip(engine, chain, input, identity, control, {.heldBytes = wanted.heldBytes + bytesHeldBy(with)})
                .audio;
    } else {
        with = renderAfterTap(engine, chain, input, identity, control, wanted, without);
    }
    if (with.audio->shape() != without->shape())
        throw Error("This changes the clip's length, rate or channels, so what it adds cannot be heard apart.");
    // Nothing else has seen this output yet.
    const auto difference = std::const_pointer_cast<Audio>(with.audio);
    for (int row = 0; row < without->shape().rows; ++row)
        std::transform(difference->row(row), difference->row(row) + without->shape().frames, without->row(row),
                       difference->row(row), std::minus());
    return with;
}

PreviewCache::Result PreviewCache::render(Engine& engine, const Chain& chain, const SharedAudio& input,
                                          const ClipIdentity& identity, const RunControl& control,
                                          const WantedTaps& wanted) {
    const std::vector<Step>& steps = chain.root.children;
    Prefix prefix{{}, {input}};
    std::size_t unchanged = 0;
    const std::size_t shortest = stepsUpToLastPartners(steps);
    {
        const std::scoped_lock lock(m_mutex);
        if (m_input.lock() == input && m_previous.folder == chain.folder && m_previous.inputClips == chain.inputClips &&
            runsInOrder(chain) && m_identity == identity)
            unchanged = sharedSteps(steps, m_previous.root.children);
        else
            m_prefixes.clear();
        for (const Prefix& kept : m_prefixes) {
            if (kept.steps.size() > prefix.steps.size() && kept.steps.size() >= shortest &&
                kept.steps.size() < steps.size() && sharedSteps(kept.steps, steps) == kept.steps.size())
                prefix = kept;
        }
        m_previous = chain;
        m_input = input;
        m_identity = identity;
    }
    const std::size_t roomBytes = spareBytes(engine);
    if (unchanged > prefix.steps.size() && unchanged >= shortest && unchanged < steps.size() &&
        bytesOf(input->shape()) <= roomBytes) {
        prefix.output = renderSteps(engine, chain, prefix.output, prefix.steps.size(), unchanged, identity, control);
        prefix.steps.assign(steps.begin(), steps.begin() + std::ptrdiff_t(unchanged));
    }
    if (!prefix.steps.empty())
        keep(prefix, roomBytes);
    // A tap must go through the later steps together with the audio.
    if (wanted.pair || (!wanted.names.empty() && !prefix.output.tapNames.empty()))
        prefix = {{}, {input}};
    const std::size_t skipped = prefix.steps.size();
    return {renderSteps(engine, chain, prefix.output, skipped, steps.size(), identity, control, wanted), skipped};
}

void PreviewCache::keep(Prefix prefix, std::size_t roomBytes) {
    const std::scoped_lock lock(m_mutex);
    m_prefixes.remove_if([&](const Prefix& kept) { return kept.steps.size() == prefix.steps.size(); });
    m_prefixes.push_front(std::move(prefix));
    std::size_t total = 0;
    m_prefixes.remove_if(
        [&](const Prefix& kept) { return (total += bytesOf(kept.output.audio->shape())) > roomBytes; });
}

std::size_t PreviewCache::cachedBytes() const {
    const std::scoped_lock lock(m_mutex);
    std::size_t total = 0;
    for (const Prefix& prefix : m_prefixes)
        total += bytesOf(prefix.output.audio->shape());
    return total;
}

void PreviewCache::clear() {
    const std::scoped_lock lock(m_mutex);
    m_prefixes.clear();
    m_input.reset();
}

} // namespace sonoloom
