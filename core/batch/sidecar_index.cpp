#include "core/batch/sidecar_index.h"

#include "core/base/hash.h"
#include "core/base/text.h"
#include "core/base/text_file.h"
#include "core/datasets/label_file.h"

#include <algorithm>
#include <cerrno>
#include <dirent.h>
#include <iterator>
#include <memory>
#include <tuple>

namespace sonoloom {
namespace {

// In lower case, with "#" for each number.
std::string suffixPatternOf(std::string_view suffix) {
    std::string pattern;
    for (const char letter : lowerCase(suffix))
        if (letter < '0' || letter > '9')
            pattern += letter;
        else if (!pattern.ends_with('#'))
            pattern += '#';
    return pattern;
}

} // namespace

SidecarIndex::SidecarIndex() {
    std::vector<std::string_view> known;
    for (const LabelLayout* layout : labelLayouts)
        std::ranges::copy(wordsOf(layout->suffixes), std::back_inserter(known));
    // Transcripts, and a name that many layouts share.
    known.insert(known.end(), {".normalized.txt", ".original.txt", ".lab"});
    for (const std::string_view suffix : known) {
        std::string usual(suffix);
        std::ranges::replace(usual, '#', '1');
        m_patterns.emplace(lowerCase(suffix), indexOfSuffix(usual, 2 * m_suffixes.size()));
    }
}

std::size_t SidecarIndex::indexOfSuffix(const std::string& text, std::size_t rank) {
    const auto [entry, isNew] = m_suffixIndices.try_emplace(text, m_suffixes.size());
    if (isNew)
        m_suffixes.push_back({text, rank});
    return entry->second;
}

// "a.labels.txt" may belong to a.wav and to a.labels.wav.
void SidecarIndex::addName(std::string_view name, Folder& folder) {
    for (std::size_t dot = name.find('.'); dot != std::string_view::npos; dot = name.find('.', dot + 1))
        if (const auto pattern = m_patterns.find(suffixPatternOf(name.substr(dot))); pattern != m_patterns.end())
            folder.entries.push_back({stableHash(name.substr(0, dot)),
                                      indexOfSuffix(std::string(name.substr(dot)), 2 * pattern->second + 1)});
}

const SidecarIndex::Folder& SidecarIndex::folderAt(const std::string& path) {
    const auto [entry, isNew] = m_folders.try_emplace(stableHash(path));
    Folder& folder = entry->second;
    if (!isNew)
        return folder;
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(path.empty() ? "." : path.c_str()), closedir);
    if (!listing) {
        folder.isListed = errno == ENOENT || errno == ENOTDIR;
        return folder;
    }
    errno = 0;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this listing.
    for (const dirent* file = nullptr; (file = readdir(listing.get())) != nullptr; errno = 0)
        addName(file->d_name, folder);
    folder.isListed = errno == 0;
    folder.entries.shrink_to_fit();
    std::ranges::sort(folder.entries, {}, &Entry::nameHash);
    return folder;
}

std::vector<SidecarIndex::Match> SidecarIndex::matchesOf(std::span<const std::string> bases) {
    struct Found {
        std::size_t suffix;
        std::size_t base;
    };
    const std::lock_guard lock(m_mutex);
    std::vector<Found> found;
    for (std::size_t base = 0; base < bases.size(); ++base) {
        const std::size_t nameStart = bases[base].rfind('/') + 1;
        const Folder& folder = folderAt(bases[base].substr(0, nameStart));
        const std::uint64_t hash = stableHash(std::string_view(bases[base]).substr(nameStart));
        for (auto entry = std::ranges::lower_bound(folder.entries, hash, {}, &Entry::nameHash);
             folder.isListed && entry != folder.entries.end() && entry->nameHash == hash; ++entry)
            found.push_back({entry->suffix, base});
        if (!folder.isListed)
            for (std::size_t suffix = 0; suffix < m_patterns.size(); ++suffix)
                found.push_back({suffix, base});
    }
    std::ranges::sort(found, {}, [this](const Found& one) {
        return std::tie(m_suffixes[one.suffix].rank, m_suffixes[one.suffix].text, one.base);
    });
    std::vector<Match> matches;
    matches.reserve(found.size());
    for (const auto [suffix, base] : found)
        matches.push_back({bases[base], m_suffixes[suffix].text});
    return matches;
}

} // namespace sonoloom
