#include "core/engine/lower/partner_choice.h"

#include "core/base/text.h"
#include "core/engine/lower/level_checks.h"
#include "core/engine/lower/sound_choice.h"

#include <fmt/core.h>

namespace sonoloom {

std::size_t RandomOrder::next() {
    const std::size_t first = m_drawn % m_count;
    if (first == 0)
        m_moved.clear();
    const std::size_t place = first + std::size_t(m_key.with(m_drawn++).fraction() * double(m_count - first));
    const auto at = [&](std::size_t index) { return m_moved.contains(index) ? m_moved[index] : index; };
    const std::size_t chosen = at(place);
    m_moved[place] = at(first);
    return chosen;
}

PartnerChoice::PartnerChoice(Builder& build, const Draw& draw, const Shape& shape, Rules rules)
    : m_build(build), m_step(draw.step()), m_key(draw.key("partners")), m_shape(shape), m_rules(rules),
      m_bank(bankOf(build.chain(), m_step, *m_step.schema->clipsParameter(), build.sounds())) {
    if (!m_bank && !build.onlyCounts())
        throw UsageError(build.diagnose(fmt::format("\"{}\" stands for the clips of a batch or of a call, and here "
                                                    "there are none. Name a folder or a list",
                                                    inputPath),
                                        m_step.schema->clipsParameter()->name));
    if (!m_bank)
        return;
    m_clip = findInBank(*m_bank, build.identity(), build.clip());
    requireEnoughSpeakers(m_step, *m_bank, &m_clip);
    warnOfLeftOutSounds(build, *m_bank);
    m_unusable.insert(m_clip.entries.begin(), m_clip.entries.end());
    // An earlier step may have drawn from the same list.
    const std::vector<BankClips::Entry>& entries = m_bank->clips.value().entries;
    for (const SourceRecord& earlier : build.sources())
        if (earlier.role == SourceRecord::Role::Partner && earlier.entry < entries.size() &&
            entries[earlier.entry].key == earlier.key)
            m_loaded.insert(earlier.entry);
    if (rules.namesSpeakers || m_clip.speakerIsNamed)
        build.sources().front().speaker = m_clip.speakerName;
}

std::optional<Partner> PartnerChoice::next(std::optional<std::size_t> speaker) {
    if (speaker.value_or(0) >= speakerCount())
        return std::nullopt;
    const BankClips& clips = m_bank->clips.value();
    const std::size_t count = speaker ? clips.speakers[*speaker].entries.size() : clips.entries.size();
    RandomOrder& order = m_orders.try_emplace(speaker, count, m_key.with(speaker ? *speaker + 1 : 0)).first->second;
    for (const bool takesLoaded : {false, true}) {
        // The rest of this order and all of the next show every clip.
        for (std::size_t tried = 0; tried < 2 * count && (!takesLoaded || m_rules.repeats); ++tried) {
            const std::size_t entry = speaker ? clips.speakers[*speaker].entries[order.next()] : order.next();
            if (m_unusable.contains(entry) || (!takesLoaded && m_loaded.contains(entry)))
                continue;
            if (std::optional<Partner> partner = open(entry))
                return partner;
            m_unusable.insert(entry);
        }
    }
    return std::nullopt;
}

std::optional<Partner> PartnerChoice::open(std::size_t entry) {
    using Channels = SoundLibrary::Channels;
    constexpr int mostUnreadable = 16;
    if (m_build.stopToken().stop_requested())
        throw Cancelled();
    const BankClips& clips = m_bank->clips.value();
    Partner partner{.entry = entry, .speaker = clips.entries[entry].speaker, .samples = clips.entries[entry].samples};
    const std::filesystem::path& file = m_bank->files[entry];
    if (holdsClip(*m_bank, entry, m_build.identity().origin))
        return std::nullopt;
    if (!partner.samples)
        m_build.recordSound(file);
    try {
        const auto read = [&](Channels channels) {
            return m_build.sounds().open(*m_bank, entry, m_shape.rate, channels, m_build.stopToken());
        };
        // The host cannot read a clip that lies on a GPU, so load() converts that one with ops.
        if (!partner.samples || !partner.samples->viewIn(MemorySpace::Card)) {
            partner.samples = read(Channels::Keep);
            if (partner.samples->shape().rows != m_shape.rows)
                partner.samples = read(Channels::Mono);
        }
    } catch (const Error& error) {
        if (!m_anyReadable && ++m_unreadable == std::min<std::int64_t>(mostUnreadable, std::ssize(clips.entries) -
                                                                                           std::ssize(m_clip.entries)))
            throw FileError(m_build.diagnose(std::string("no other clip could be read; ") + error.what(),
                                             m_step.schema->clipsParameter()->name));
        m_build.warn(fmt::format("another clip was drawn, because of \"{}\": {}", printable(file.string()),
                                 error.diagnostic().message));
        return std::nullopt;
    }
    m_anyReadable = true;
    const Shape shape = partner.samples->shape();
    partner.frames = ceilDivide(shape.frames * m_shape.rate, shape.rate);
    return shape.frames > 0 ? std::optional(std::move(partner)) : std::nullopt;
}

Signal PartnerChoice::load(const Partner& partner, FrameRange range) {
    const BankClips& clips = m_bank->clips.value();
    const BankClips::Speaker& speaker = clips.speakers[partner.speaker];
    const Shape shape = partner.samples->shape();
    m_loaded.insert(partner.entry);
    SourceRecord source{.role = SourceRecord::Role::Partner,
                        .shape = shape,
                        .key = clips.entries[partner.entry].key,
                        .speaker = m_rules.namesSpeakers || speaker.isNamed ? speaker.name : "",
                        .entry = partner.entry};
    if (partner.samples->viewIn(MemorySpace::Card)) {
        const Signal whole = m_build.addPartner(std::move(source), partner.samples);
        m_build.requireFinite(whole);
        return m_build.window(conformed(m_build, whole, m_shape), range);
    }
    return m_build.addPartner(std::move(source),
                              range == shape.range() ? partner.samples : excerptOf(partner.samples, range, {}),
                              double(range.begin) / shape.rate);
}

Signal conformed(Builder& build, Signal signal, const Shape& shape) {
    if (signal.shape.rows != shape.rows && signal.shape.rows != 1)
        signal = mixToMono(build, signal);
    if (signal.shape.rate == shape.rate)
        return signal;
    return build.resample(signal, double(signal.shape.rate) / shape.rate,
                          ceilDivide(signal.shape.frames * shape.rate, signal.shape.rate), shape.rate);
}

} // namespace sonoloom
