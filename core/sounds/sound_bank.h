// The sounds that a step draws from: noises, responses, or other clips.
#pragma once

#include "core/audio/excerpt.h"
#include "core/base/diagnostic.h"
#include "core/datasets/clip_list.h"

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <span>

namespace sonoloom {

// What a bank of partners knows of its clips, besides their audio.
struct BankClips {
    struct List {
        std::filesystem::path path;
        ListOptions options;
    };
    struct Entry {
        std::string key;
        std::string recording; // These three are ListedClip's.
        std::vector<std::string> labelFiles;
        bool hasOwnId = false;
        std::size_t speaker = 0;
        int list = -1;                         // -1 for a clip of a call.
        std::int64_t listIndex = 0;            // Among all that forEachClip() visits of that list.
        std::shared_ptr<SampleSource> samples; // Of a clip in memory, which has no file.
    };
    struct Speaker {
        std::string name;
        std::filesystem::path folder; // Empty unless no list names the speaker, and this folder stands for one.
        bool isNamed = false;         // By a list or by the caller.
        std::vector<std::size_t> entries;
    };

    std::vector<List> lists;
    std::vector<Entry> entries; // One for each of the bank's files.
    std::vector<Speaker> speakers;

    // Hashes, each with a place in one of the lists above, and sorted.
    using Index = std::vector<std::pair<std::uint64_t, std::size_t>>;
    Index entriesByFile; // By fileIdentityOf().
    Index entriesByKey;  // These three by stableHash().
    Index speakersByName;
    Index speakersByFolder;
};

// A folder's files are sorted by the bytes of their names; a list's entries and the paths themselves keep their order.
// A bank of paths is never empty.
struct SoundBank {
    std::vector<std::filesystem::path> files;
    std::vector<Excerpt> excerpts;       // One for each file, or none if every file counts whole.
    std::vector<double> weightSums;      // Cumulative, or none if all files are equally likely.
    std::vector<std::string> classNames; // One for each file, or none if no list gives any.
    std::vector<Diagnostic> leftOut;     // Entries of a list that make no sense, and subfolders that cannot be read.
    std::uint64_t listingHash = 0; // Of all that decides the draws: the files' names and order, parts and weights.
    std::optional<BankClips> clips;

    const Excerpt& excerptAt(std::size_t index) const;
};

class BankBuilder {
public:
    enum class Kind { Sounds, Partners };

    explicit BankBuilder(Kind kind);

    // Leaves out the clips that `skips` is true of. Throws UsageError with the code BadChain if the path is missing or
    // holds no audio.
    void addPath(const std::filesystem::path& path, ListOptions options = {},
                 const std::function<bool(const ListedClip&)>& skips = {});

    // A clip of a call. Without a speaker, one in memory has its own, who is called by the clip's id.
    void addClip(ListedClip clip, std::shared_ptr<SampleSource> samples = {});

    SoundBank finish() &&;

private:
    void describeLast(ListedClip&& clip, std::shared_ptr<SampleSource> samples);

    SoundBank m_bank; // Its weightSums hold plain weights until finish().
    std::map<std::pair<std::string, std::string>, std::size_t> m_speakers; // By name and folder.
};

// The folder that stands for a clip's speaker where no list names one. That is the file's own, except in the layouts of
// LibriSpeech and VoxCeleb, which divide a speaker's folder into chapters or videos.
std::filesystem::path speakerFolderOf(const std::filesystem::path& file);

// Throws as addPath() does.
SoundBank listSounds(std::span<const std::filesystem::path> paths, BankBuilder::Kind kind = BankBuilder::Kind::Sounds,
                     const ListOptions& options = {});

} // namespace sonoloom
