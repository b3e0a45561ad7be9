// Finds the files of labels and transcripts that are named after an audio file. Each folder is listed once, so a
// look-up does not cost a system call for each suffix.
#pragma once

#include <cstdint>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace sonoloom {

// Any thread may use it. It does not see files that appear after their folder was listed.
class SidecarIndex {
public:
    struct Match {
        std::string base;
        std::string suffix;
    };

    SidecarIndex();

    // The names that may be one of the paths `bases` and a known suffix, in the order of suffixes and then of bases.
    // The first release hashed a clip's files in that order. The caller must check that each is a file.
    std::vector<Match> matchesOf(std::span<const std::string> bases);

private:
    struct Suffix {
        std::string text;
        std::size_t rank = 0;
    };

    // A corpus may have millions of files, so their names are not kept.
    struct Entry {
        std::uint64_t nameHash = 0; // Of the name without the suffix.
        std::size_t suffix = 0;     // In m_suffixes.
    };

    struct Folder {
        std::vector<Entry> entries; // By hash.
        bool isListed = true;       // False if it may be entered but not read.
    };

    const Folder& folderAt(const std::string& path);
    void addName(std::string_view name, Folder& folder);
    std::size_t indexOfSuffix(const std::string& text, std::size_t rank);

    std::mutex m_mutex;
    std::unordered_map<std::string, std::size_t> m_patterns; // In lower case, with their indices in m_suffixes.
    std::vector<Suffix> m_suffixes;                          // The known ones, and then other spellings of them.
    std::unordered_map<std::string, std::size_t> m_suffixIndices;
    std::unordered_map<std::uint64_t, Folder> m_folders; // By the hash of the path.
};

} // namespace sonoloom
