#include "core/batch/job_sounds.h"

#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/base/stored_file.h"
#include "core/batch/manifest_row.h"
#include "core/chain/step_walk.h"

namespace sonoloom {

std::vector<std::filesystem::path> soundPathsOf(const Chain& chain) {
    std::vector<std::filesystem::path> paths;
    forEachSoundParameter(chain.root, [&](const Step& step, const Parameter& parameter) {
        if (takesPartnersFromInput(step))
            return;
        for (const Literal& written : step.setting(parameter.name).values)
            paths.push_back(resolvePath(chain, std::get<std::string>(written)));
    });
    return paths;
}

JobSounds::JobSounds(Engine& engine, const Chain& chain, const std::stop_token& stop)
    : m_engine(engine), m_chain(chain), m_banks(engine.soundBanks(chain)) {
    forEachSoundParameter(chain.root, [&](const Step& step, const Parameter&) {
        if (std::shared_ptr<const SoundBank> bank = engine.soundBankOf(chain, step.id))
            m_stepBanks[step.id] = std::move(bank);
    });
    std::uint64_t hash = 0;
    for (const std::shared_ptr<const SoundBank>& bank : m_banks)
        for (const std::filesystem::path& file : bank->files) {
            if (stop.stop_requested())
                throw Cancelled();
            const int first = m_places.try_emplace(file.native(), int(m_files.size())).first->second;
            // A file that several entries name has the place of the first, so which entries share one matters too.
            m_listingHash = hashOfValues({bank->listingHash, std::uint64_t(first)}, m_listingHash);
            m_files.push_back(&file);
            m_stamps.push_back(settledStampOf(file));
            hash = stableHash(file.filename().native(), hash + std::uint64_t(storedSizeOf(file).value_or(-1)));
        }
    for (const auto& [step, bank] : m_stepBanks) {
        const auto [entry, isNew] = m_bankPlaces.try_emplace(bank.get());
        if (!isNew)
            continue;
        for (const std::filesystem::path& file : bank->files)
            if (const auto place = m_places.find(file.native()); place != m_places.end())
                entry->second.push_back(place->second);
        std::ranges::sort(entry->second);
    }
    if (!m_banks.empty())
        m_namesAndSizes = hashToHex(hash);
}

const SoundBank& JobSounds::bankOf(const SourceRecord& source) const {
    const SoundBank& bank = *m_stepBanks.at(source.step);
    if (source.entry >= bank.files.size() || bank.clips.has_value() != (source.role == SourceRecord::Role::Partner))
        throw std::out_of_range("A source is not in its step's bank.");
    return bank;
}

std::optional<std::vector<int>> JobSounds::placesOfDrawn(const Record& record) const {
    std::vector<int> places;
    if (record.sounds.empty())
        return places;
    // Another user of the engine, such as the window, may have had the banks listed again.
    if (!std::ranges::equal(m_engine.soundBanks(m_chain), m_banks, {}, &SoundBank::listingHash,
                            &SoundBank::listingHash))
        return std::nullopt;
    for (const std::string& file : record.sounds) {
        const auto place = m_places.find(file);
        if (place == m_places.end() || m_engine.stampOfSound(file) != m_stamps[std::size_t(place->second)])
            return std::nullopt;
        places.push_back(place->second);
    }
    std::ranges::sort(places);
    return places;
}

std::multimap<std::string, std::string> JobSounds::filesByStep(std::span<const int> places) const {
    std::multimap<std::string, std::string> files;
    for (const auto& [step, bank] : m_stepBanks)
        for (const int place : places)
            if (std::ranges::binary_search(m_bankPlaces.at(bank.get()), place))
                files.emplace(step, *m_files.at(std::size_t(place)));
    return files;
}

void JobSounds::addTo(InputDigest& digest, std::span<const int> places) const {
    digest.addDetail(stableHash(m_namesAndSizes));
    // A clip that drew no sound would draw none from any other bank, but it might find a partner there.
    if (places.empty() && !takesPartners(m_chain))
        return;
    digest.addSetting(m_listingHash);
    for (const int place : places)
        digest.addFile(*m_files.at(std::size_t(place)), m_stamps[std::size_t(place)]);
}

} // namespace sonoloom
