#include "core/sounds/sound_bank.h"

#include "core/base/file_error.h"
#include "core/base/hash.h"
#include "core/base/stored_file.h"

#include <algorithm>
#include <numeric>

namespace sonoloom {
namespace {

// Weights become cumulative, and are dropped if they are all alike.
void sumWeights(SoundBank& bank) {
    std::vector<double>& weights = bank.weightSums;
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
    if (bank.clips)
        for (const BankClips::Entry& entry : bank.clips->entries)
            hash = stableHash(entry.key, stableHash(bank.clips->speakers[entry.speaker].name, hash + entry.speaker));
    return hash;
}

// Folders of one name, such as a/wav and b/wav, are different speakers. They get their parents' names too, until no two
// speakers share one.
void nameSpeakersApart(std::vector<BankClips::Speaker>& speakers) {
    std::vector<std::filesystem::path> parents;
    parents.reserve(speakers.size());
    for (const BankClips::Speaker& speaker : speakers)
        parents.push_back(speaker.folder.parent_path());
    for (bool hasRenamed = true; std::exchange(hasRenamed, false);) {
        std::map<std::string, int> counts;
        for (const BankClips::Speaker& speaker : speakers)
            ++counts[speaker.name];
        for (std::size_t index = 0; index < speakers.size(); ++index) {
            if (counts[speakers[index].name] < 2 || !parents[index].has_relative_path())
                continue;
            speakers[index].name.insert(0, parents[index].filename().string() + '/');
            parents[index] = parents[index].parent_path();
            hasRenamed = true;
        }
    }
}

void finishIndexes(BankClips& clips) {
    for (std::size_t place = 0; place < clips.speakers.size(); ++place) {
        clips.speakersByName.emplace_back(stableHash(clips.speakers[place].name), place);
        clips.speakersByFolder.emplace_back(stableHash(clips.speakers[place].folder.native()), place);
    }
    for (BankClips::Index* index :
         {&clips.entriesByFile, &clips.entriesByKey, &clips.speakersByName, &clips.speakersByFolder})
        std::ranges::sort(*index);
}

} // namespace

const Excerpt& SoundBank::excerptAt(std::size_t index) const {
    static const Excerpt whole;
    return excerpts.empty() ? whole : excerpts[index];
}

BankBuilder::BankBuilder(Kind kind) {
    if (kind == Kind::Partners)
        m_bank.clips.emplace();
}

void BankBuilder::addPath(const std::filesystem::path& path, ListOptions options,
                          const std::function<bool(const ListedClip&)>& skips) try {
    const std::size_t before = m_bank.files.size();
    const std::size_t leftOutBefore = m_bank.leftOut.size();
    options.describesClips = true;
    if (m_bank.clips)
        m_bank.clips->lists.push_back({path, options});
    std::int64_t listIndex = -1;
    forEachClip(ListInput(path, options), [&](ListedClip&& clip) {
        ++listIndex;
        if (clip.failure)
            m_bank.leftOut.push_back(*clip.failure);
        // In a data set, a column of weights is as likely to be for the loss, so partners are all equally likely.
        if (m_bank.clips)
            clip.weight = 1;
        if (clip.failure || clip.weight == 0 || (skips && skips(clip)))
            return;
        addClip(std::move(clip));
        if (m_bank.clips) {
            m_bank.clips->entries.back().list = int(m_bank.clips->lists.size()) - 1;
            m_bank.clips->entries.back().listIndex = listIndex;
        }
    });
    if (m_bank.files.size() == before)
        throw m_bank.leftOut.size() > leftOutBefore ? FileError(m_bank.leftOut[leftOutBefore])
                                                    : badFile(path, "it holds no audio files");
} catch (const Error& error) {
    Diagnostic diagnostic = error.diagnostic();
    diagnostic.code = Diagnostic::Code::BadChain;
    throw UsageError(std::move(diagnostic));
}

void BankBuilder::addClip(ListedClip clip, std::shared_ptr<SampleSource> samples) {
    const auto addUnlessUsual = [&](auto& values, const auto& value, const auto& usual) {
        if (values.empty() && value == usual)
            return;
        values.resize(m_bank.files.size(), usual);
        values.push_back(value);
    };
    addUnlessUsual(m_bank.excerpts, clip.excerpt, Excerpt());
    addUnlessUsual(m_bank.weightSums, clip.weight, 1.0);
    addUnlessUsual(m_bank.classNames, clip.className, std::string());
    m_bank.files.emplace_back(clip.file);
    if (m_bank.clips)
        describeLast(std::move(clip), std::move(samples));
}

void BankBuilder::describeLast(ListedClip&& clip, std::shared_ptr<SampleSource> samples) {
    BankClips& clips = m_bank.clips.value();
    BankClips::Speaker speaker{.name = clip.speaker, .isNamed = !clip.speaker.empty()};
    if (!speaker.isNamed && !samples)
        speaker.folder = speakerFolderOf(m_bank.files.back());
    if (!speaker.isNamed)
        speaker.name = samples ? clip.id : speaker.folder.filename().string();
    const auto [place, isNew] = m_speakers.try_emplace({speaker.name, speaker.folder}, clips.speakers.size());
    if (isNew)
        clips.speakers.push_back(std::move(speaker));
    clips.speakers[place->second].entries.push_back(clips.entries.size());
    if (const std::optional<std::uint64_t> file = samples ? std::nullopt : fileIdentityOf(clip.file))
        clips.entriesByFile.emplace_back(*file, clips.entries.size());
    clips.entriesByKey.emplace_back(stableHash(clip.id), clips.entries.size());
    clips.entries.push_back({.key = std::move(clip.id),
                             .recording = std::move(clip.recording),
                             .labelFiles = std::move(clip.labelFiles),
                             .hasOwnId = clip.hasOwnId,
                             .speaker = place->second,
                             .samples = std::move(samples)});
}

SoundBank BankBuilder::finish() && {
    sumWeights(m_bank);
    if (m_bank.clips) {
        nameSpeakersApart(m_bank.clips->speakers);
        finishIndexes(*m_bank.clips);
    }
    m_bank.listingHash = hashOfListing(m_bank);
    return std::move(m_bank);
}

std::filesystem::path speakerFolderOf(const std::filesystem::path& file) {
    const std::filesystem::path folder = std::filesystem::absolute(file).lexically_normal().parent_path();
    const std::string outer = folder.parent_path().filename();
    const auto isNumberFrom = [&](std::size_t start) {
        return outer.size() > start && outer.find_first_not_of("0123456789", start) == std::string::npos;
    };
    const auto repeatsFolders = [&](char separator) {
        return file.filename().string().starts_with(outer + separator + folder.filename().string() + separator);
    };
    // 19/198/19-198-0001.flac, which LibriTTS and MLS write with "_"; and id10001/VIDEO/00001.wav.
    const bool isChapter = isNumberFrom(0) && (repeatsFolders('-') || repeatsFolders('_'));
    const bool isVideo = outer.size() == 7 && outer.starts_with("id") && isNumberFrom(2);
    return isChapter || isVideo ? folder.parent_path() : folder;
}

SoundBank listSounds(std::span<const std::filesystem::path> paths, BankBuilder::Kind kind, const ListOptions& options) {
    if (paths.empty())
        throw UsageError(
            Diagnostic{.code = Diagnostic::Code::BadChain, .message = "No file or folder of sounds is named."});
    BankBuilder builder(kind);
    for (const std::filesystem::path& path : paths)
        builder.addPath(path, options);
    return std::move(builder).finish();
}

} // namespace sonoloom
