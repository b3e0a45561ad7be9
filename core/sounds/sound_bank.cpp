// Lists the sounds that a chain's paths name.
#include "core/audio/audio_folder.h"
#include "core/base/file_error.h"
#include "core/base/hash.h"
#include "core/base/stored_file.h"
#include "core/datasets/clip_list.h"
#include "core/sounds/sound_library.h"

#include <algorithm>
#include <numeric>

namespace sonoloom {
namespace {

// This puts plain weights into the bank's weightSums. listSounds() then adds them up.
void addSounds(const std::filesystem::path& path, SoundBank& bank) {
    std::error_code problem;
    const bool isFolder = std::filesystem::is_directory(path, problem);
    const std::size_t before = bank.files.size();
    const std::size_t leftOutBefore = bank.leftOut.size();
    const ListInput list(path);
    if (const ListLayout* layout = listLayoutOf(list); layout != nullptr && !layout->describesFolder) {
        layout->read(list, [&](ListedClip&& clip) {
            if (clip.failure)
                bank.leftOut.push_back(*clip.failure);
            if (clip.failure || clip.weight == 0)
                return;
            bank.excerpts.resize(bank.files.size());
            bank.weightSums.resize(bank.files.size(), 1);
            bank.files.emplace_back(std::move(clip.file));
            bank.excerpts.push_back(std::move(clip.excerpt));
            bank.weightSums.push_back(clip.weight);
        });
    } else if (problem && !StoredFile::openIfMember(path)) {
        throw readError(path, problem.value());
    } else if (isFolder) {
        const FolderListing listing = scanFolder(path, false);
        for (const std::string& name : listing.files)
            bank.files.push_back(path / name);
        for (const FolderListing::Unreadable& folder : listing.unreadable)
            bank.leftOut.push_back(folder.diagnostic);
    } else {
        bank.files.push_back(path);
    }
    if (bank.files.size() == before)
        throw bank.leftOut.size() > leftOutBefore ? FileError(bank.leftOut[leftOutBefore])
                                                  : badFile(path, "it holds no audio files");
}

// Weights become cumulative, and are dropped if they are all alike.
void sumWeights(SoundBank& bank) {
    bank.excerpts.resize(bank.files.size());
    std::vector<double>& weights = bank.weightSums;
    weights.resize(bank.files.size(), 1);
    if (std::ranges::adjacent_find(weights, std::not_equal_to()) == weights.end())
        weights.clear();
    std::partial_sum(weights.begin(), weights.end(), weights.begin());
}

// Folders are left out of the names, so that a bank may move.
std::uint64_t hashOfListing(const SoundBank& bank) {
    std::uint64_t hash = hashOfValues(std::span(bank.weightSums));
    for (std::size_t index = 0; index < bank.files.size(); ++index) {
        const std::string_view path = bank.files[index].native();
        hash = stableHash(path.substr(path.rfind('/') + 1), hashOf(bank.excerptAt(index), hash));
    }
    for (const Diagnostic& problem : bank.leftOut)
        hash = stableHash(problem.message, hash + std::uint64_t(problem.line));
    return hash;
}

} // namespace

const Excerpt& SoundBank::excerptAt(std::size_t index) const {
    static const Excerpt whole;
    return excerpts.empty() ? whole : excerpts[index];
}

SoundBank listSounds(std::span<const std::filesystem::path> paths) {
    if (paths.empty())
        throw UsageError(
            Diagnostic{.code = Diagnostic::Code::BadChain, .message = "No file or folder of sounds is named."});
    SoundBank bank;
    try {
        for (const std::filesystem::path& path : paths)
            addSounds(path, bank);
    } catch (const Error& error) {
        Diagnostic diagnostic = error.diagnostic();
        diagnostic.code = Diagnostic::Code::BadChain;
        throw UsageError(std::move(diagnostic));
    }
    if (!bank.excerpts.empty())
        sumWeights(bank);
    bank.listingHash = hashOfListing(bank);
    return bank;
}

} // namespace sonoloom
