#include "core/datasets/list_input.h"

#include "core/audio/audio_folder.h"
#include "core/base/text_limits.h"
#include "core/datasets/file_names.h"
#include "core/datasets/list_readers.h"
#include "core/datasets/text_copy.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <map>

namespace sonoloom {
namespace {

namespace fs = std::filesystem;

void requireFileName(std::string_view written) {
    if (written.empty())
        throw BadEntry("it names no audio file");
    if (written.size() > longestPathBytes)
        throw BadEntry(fmt::format("its path has more than {} bytes", longestPathBytes));
    if (written.find("://") != std::string_view::npos)
        throw BadEntry(fmt::format("\"{}\" is an address, and only files are read", printable(written)));
    if (written.find('\0') != std::string_view::npos)
        throw BadEntry("its path holds a zero byte");
}

// The place among those tried where a missing file most likely belongs. Outputs are named below the folder that all
// of a list's files share, so one wrong place would rename them all.
const fs::path& likeliestOf(const std::vector<fs::path>& places, const std::string& name) {
    const fs::path& beside = places.front();
    const bool isBare = name.find('/') == std::string::npos;
    const fs::path file = fs::path(isAudioExtension(extensionOf(name)) ? name : name + ".wav").filename();
    const auto likely = std::ranges::find_if(places, [&](const fs::path& place) {
        std::error_code unknown;
        return place.filename() == file &&
               !(isBare && (place.parent_path() == beside.parent_path() || place == fs::absolute(name))) &&
               fs::is_directory(place.parent_path(), unknown);
    });
    return likely != places.end() ? *likely : beside;
}

} // namespace

struct ListInput::Shared {
    ListOptions options;
    std::map<fs::path, TextCopy> copies;
    bool hasFound = false;
    bool hasFoundBeside = false;
    bool hasMissed = false;
};

ListInput::ListInput(fs::path path, ListOptions options)
    : m_path(std::move(path)), m_shared(std::make_shared<Shared>(Shared{.options = std::move(options)})) {}

const ListOptions& ListInput::options() const {
    return m_shared->options;
}

ListInput ListInput::at(fs::path file) const {
    ListInput other = *this;
    other.m_path = std::move(file);
    return other;
}

void ListInput::keep() const {
    m_shared->copies.try_emplace(m_path, m_path).first->second.readAll();
}

LineReader ListInput::lines() const {
    const std::shared_ptr<TextCopy> copy(m_shared, &m_shared->copies.try_emplace(m_path, m_path).first->second);
    return {m_path,
            [copy, next = std::size_t{0}](std::string& text) mutable { return copy->appendPiece(next++, text); }};
}

std::vector<fs::path> ListInput::files() const {
    std::vector<fs::path> names;
    names.reserve(m_shared->copies.size());
    for (const auto& [name, copy] : m_shared->copies)
        names.push_back(name);
    return names;
}

std::string ListInput::locateAudio(std::string_view written, std::span<const fs::path> folders) const {
    requireFileName(written);
    std::string name(written);
    if (const char* home = std::getenv("HOME"); home != nullptr && name.starts_with("~/"))
        name.replace(0, 1, home);
    if (name.starts_with('/'))
        return name;
    const fs::path& root = options().audioRoot;
    const fs::path folder = fs::absolute(!root.empty() ? root : m_path.has_parent_path() ? m_path.parent_path() : ".");
    if (isFile(folder / name)) {
        m_shared->hasFound = m_shared->hasFoundBeside = true;
        return (folder / name).string();
    }
    std::ranges::replace(name, '\\', '/');
    if (startsWithPlaceholder(name))
        name.erase(0, name.find_first_not_of('/', name.find('/')));
    std::vector<fs::path> places{folder / name};
    if (root.empty())
        places.push_back(fs::absolute(name));
    for (const fs::path& other : folders)
        places.push_back((folder / other / name).lexically_normal());
    // Common Voice keeps its audio in clips/, and LJ Speech lists the stems of wavs/. Lists that people derive from
    // theirs do too.
    places.insert(places.end(), {folder / "clips" / name, folder / "wavs" / (name + ".wav"), folder / (name + ".wav")});
    // A Kaldi recipe's paths start at its root, some levels above its lists. A bare name is not looked for there,
    // since it could match an unrelated file.
    if (root.empty() && name.find('/') != std::string::npos)
        for (fs::path above = folder.lexically_normal(); above.has_relative_path();) {
            above = above.parent_path();
            places.push_back(above / name);
        }
    auto found = std::ranges::find_if(places, isFile);
    if (found == places.end()) {
        // Copies of LJ Speech are often compressed.
        const auto tried = std::ssize(places);
        for (const char* extension : {".flac", ".mp3", ".ogg", ".opus"})
            places.insert(places.end(), {folder / "wavs" / (name + extension), folder / (name + extension)});
        found = std::find_if(places.begin() + tried, places.end(), isFile);
    }
    (found != places.end() ? m_shared->hasFound : m_shared->hasMissed) = true;
    if (found != places.end())
        return found->string();
    return (m_shared->hasFoundBeside ? places.front() : likeliestOf(places, name)).string();
}

bool ListInput::foundNoAudio() const {
    return m_shared->hasMissed && !m_shared->hasFound;
}

bool startsWithPlaceholder(std::string_view path) {
    const std::size_t slash = path.find('/');
    return slash != std::string_view::npos &&
           (path.starts_with('$') || (path.starts_with('{') && path[slash - 1] == '}'));
}

} // namespace sonoloom
