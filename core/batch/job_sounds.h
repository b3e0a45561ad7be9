// The noises, responses and partners that a job may draw, as they were when it began.
#pragma once

#include "core/batch/input_digest.h"
#include "core/engine/engine.h"
#include "core/sounds/sound_library.h"

namespace sonoloom {

// The files and folders of sounds that the chain's enabled steps name.
std::vector<std::filesystem::path> soundPathsOf(const Chain& chain);

// Any thread may use it. The engine and the chain outlive it.
class JobSounds {
public:
    // Make it before the engine reads any of them. Throws as Engine::check() does, and Cancelled.
    JobSounds(Engine& engine, const Chain& chain, const std::stop_token& stop);

    // The files of all the banks, one bank after the other.
    const std::vector<const std::filesystem::path*>& files() const { return m_files; }

    // The bank that a partner or an event came from. Throws std::out_of_range if it names none of the job's sounds.
    const SoundBank& bankOf(const SourceRecord& source) const;

    // As ManifestRow::soundsHash.
    const std::string& hashOfNamesAndSizes() const { return m_namesAndSizes; }

    // The places in files() of the sounds that a clip drew, in order. Nothing if the engine may have read another
    // version of one of them, or drawn from another listing.
    std::optional<std::vector<int>> placesOfDrawn(const Record& record) const;

    // As ManifestRow::soundFiles. Throws std::out_of_range.
    std::multimap<std::string, std::string> filesByStep(std::span<const int> places) const;

    // Adds the listings, and the files at those places. Throws std::out_of_range.
    void addTo(InputDigest& digest, std::span<const int> places) const;

private:
    Engine& m_engine;
    const Chain& m_chain;
    std::vector<std::shared_ptr<const SoundBank>> m_banks;
    std::map<std::string, std::shared_ptr<const SoundBank>> m_stepBanks; // By the step's id.
    std::vector<const std::filesystem::path*> m_files;
    std::vector<FileStamp> m_stamps; // One for each file.
    std::unordered_map<std::string_view, int> m_places;
    std::map<const SoundBank*, std::vector<int>> m_bankPlaces; // Of the files of each step's bank, sorted.
    std::uint64_t m_listingHash = 0;
    std::string m_namesAndSizes;
};

} // namespace sonoloom
