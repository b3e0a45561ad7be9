#include "core/batch/source_entries.h"

#include "core/base/hash.h"
#include "core/base/stored_file.h"
#include "core/batch/job_partners.h"
#include "core/datasets/audio_folder_list.h"
#include "core/datasets/entry_fields.h"
#include "core/datasets/shard_fields.h"

#include <algorithm>
#include <optional>
#include <stdexcept>

namespace sonoloom {
namespace {

ListOptions withAllFields(ListOptions options) {
    options.describesClips = options.keepsFields = true;
    return options;
}

// Where a partner stands in the job's banks.
struct PartnerPlace {
    const SoundBank& bank;
    const BankClips::Entry& entry;
    const BankClips::List& list;
};

// Nothing for a clip that is in no list, or a row that was edited.
std::optional<PartnerPlace> placeOfPartner(const JobSounds& sounds, const SourceRecord& partner) try {
    const SoundBank& bank = sounds.bankOf(partner);
    const BankClips& clips = bank.clips.value();
    const BankClips::Entry& entry = clips.entries.at(partner.entry);
    if (entry.list < 0 || entry.key != partner.key)
        return std::nullopt;
    return PartnerPlace{bank, entry, clips.lists.at(std::size_t(entry.list))};
} catch (const std::out_of_range&) {
    return std::nullopt;
}

// A folder's files have no places in its metadata.
std::int64_t placeOfOwn(const WorkList& work, const WorkItem& item) {
    return work.layout->describesFolder ? std::int64_t(stableHash(item.id)) : item.listIndex;
}

} // namespace

const ListLayout* PartnerLists::layoutOf(const BankClips::List& list) {
    const std::lock_guard lock(m_mutex);
    const auto [known, isNew] = m_layouts.try_emplace(&list);
    try {
        if (isNew)
            known->second = listLayoutOf(ListInput(list.path, list.options));
    } catch (const Error&) {
        // Its clips have no fields then, and the summary names those that are left out.
    }
    return known->second;
}

std::shared_ptr<const ListedClip> PartnerLists::exampleAt(const std::string& file, const ListOptions& options) {
    const std::string archive = archiveOf(file);
    std::unique_lock lock(m_mutex);
    Tar& tar = m_tars[{archive, options.columns}];
    if (TarShard::Findings unreported; !tar.shard)
        tar.shard =
            std::make_unique<const TarShard>(ShardPath{.file = archive}, ListOptions{.columns = options.columns},
                                             unreported, [&](ListedClip&& clip, std::int64_t place) {
                                                 if (!clip.failure)
                                                     tar.places.emplace(stableHash(clip.file), place);
                                             });
    lock.unlock();
    const auto place = tar.places.find(stableHash(file));
    if (place == tar.places.end())
        return nullptr;
    ListedClip clip{.file = file};
    ClipDescriber(withAllFields(options)).describe(clip, fieldsOfExample(*tar.shard, place->second, true));
    return std::make_shared<const ListedClip>(std::move(clip));
}

void SourceEntries::wantPartnersOf(const ManifestRow& row) {
    for (const SourceRecord& source : row.record.sources)
        if (const auto place = isHeardPartner(source) ? placeOfPartner(m_context.sounds, source) : std::nullopt)
            if (const ListLayout* layout = m_lists.layoutOf(place->list);
                layout != nullptr && layout != &webDatasetLayout)
                m_partners[&place->list].try_emplace(place->entry.listIndex,
                                                     Wanted{.key = place->entry.key,
                                                            .file = place->bank.files[source.entry].native(),
                                                            .excerpt = &place->bank.excerptAt(source.entry)});
}

void SourceEntries::wantOwn(const WorkItem& item) {
    if (m_context.work.layout != nullptr)
        m_own.try_emplace(placeOfOwn(m_context.work, item),
                          Wanted{.key = item.id, .file = item.file, .excerpt = &item.excerpt});
}

void SourceEntries::readList(const BankClips::List& list, const ListLayout& layout, WantedEntries& wanted) {
    const ListInput input(list.path, withAllFields(list.options));
    if (layout.describesFolder) {
        const std::unordered_map<std::string, ListedClip> described = describedFilesOf(input);
        for (auto& [place, one] : wanted) {
            const auto found = described.find(std::string(one.key));
            one.entry = std::make_shared<const ListedClip>(found != described.end() ? found->second : ListedClip());
        }
        return;
    }
    std::int64_t place = 0;
    layout.read(input, [&](ListedClip&& clip) {
        const auto found = wanted.find(place++);
        // The key of a second entry with the same id ends in "~2".
        if (found != wanted.end() && clip.file == found->second.file && clip.excerpt == *found->second.excerpt &&
            (found->second.key == clip.id || found->second.key.starts_with(clip.id + '~')))
            found->second.entry = std::make_shared<const ListedClip>(std::move(clip));
    });
}

void SourceEntries::read(ListReport& report) {
    const auto readOrNote = [&](const BankClips::List& list, const ListLayout& layout, WantedEntries& wanted) {
        try {
            readList(list, layout, wanted);
        } catch (const Error&) {
            // It could be read when the job began.
        }
        if (std::ranges::any_of(wanted, [](const auto& one) { return !one.second.entry; }))
            report.otherNotes.push_back({.file = list.path,
                                         .message = "it changed while the job ran, so what it says of some clips is "
                                                    "left out; run the job again"});
    };
    for (auto& [list, wanted] : m_partners)
        readOrNote(*list, *m_lists.layoutOf(*list), wanted);
    if (!m_own.empty())
        readOrNote({m_context.job.input, m_context.job.list}, *m_context.work.layout, m_own);
}

std::shared_ptr<const ListedClip> SourceEntries::entryOf(const SourceRecord& partner) const {
    const std::optional<PartnerPlace> place = placeOfPartner(m_context.sounds, partner);
    if (!place)
        return nullptr;
    if (const auto list = m_partners.find(&place->list); list != m_partners.end())
        return list->second.at(place->entry.listIndex).entry;
    return m_lists.layoutOf(place->list) == &webDatasetLayout
               ? m_lists.exampleAt(place->bank.files[partner.entry], place->list.options)
               : nullptr;
}

void SourceEntries::addTo(ListedOutput& output, const ManifestRow& row, const WorkItem& item) const {
    addSourcesOf(row.record, output, [&](const SourceRecord& source, ListedSource& listed) {
        if (listed.isOwn && !m_own.empty())
            listed.entry = m_own.at(placeOfOwn(m_context.work, item)).entry;
        else if (source.role == SourceRecord::Role::Partner)
            listed.entry = entryOf(source);
    });
}

void addSourcesOf(const Record& record, ListedOutput& output,
                  const std::function<void(const SourceRecord&, ListedSource&)>& describe) {
    using Role = SourceRecord::Role;
    output.takesPartners = record.listsSources;
    output.isConversation = record.isConversation;
    const bool hasTurns = record.isConversation || hasPartners(record);
    if (record.listsSources)
        output.timeMap = record.sources.front().map;
    for (const SourceRecord& source : record.sources) {
        const bool isOwn = source.role == Role::Clip;
        if (source.role == Role::Pair || source.map.segments.empty() || (isOwn && !record.listsSources))
            continue;
        ListedSource listed{.isOwn = isOwn,
                            .key = source.key,
                            .speaker = source.speaker,
                            .label = source.label,
                            .weight = source.weight,
                            .map = source.map,
                            .keepsWords = isOwn ? !output.changes.words : source.keepsWords};
        // If its silence has gone round the end, it is not known which of its parts holds the words.
        if (source.role != Role::Event && hasTurns && listed.places().size() > 1) {
            listed.keepsWords = false;
            output.changes.words = output.changes.words || isOwn;
        }
        describe(source, listed);
        output.changes.pitch = output.changes.pitch || (source.role == Role::Partner && !keepsPitch(source.map));
        (source.role == Role::Event ? output.events : output.clips).push_back(std::move(listed));
    }
    std::ranges::stable_sort(output.clips, {}, [](const ListedSource& clip) { return clip.map.heard().begin; });
    // No time that a list gives for the clip is true of the others too.
    output.changes.timing = output.changes.timing || output.hasPartners();
}

bool hasPartners(const Record& record) {
    return std::ranges::any_of(record.sources, isHeardPartner);
}

} // namespace sonoloom
