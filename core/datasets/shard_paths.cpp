#include "core/datasets/shard_paths.h"

#include "core/audio/audio_folder.h"
#include "core/base/file_error.h"
#include "core/base/tar_index.h"
#include "core/datasets/file_names.h"
#include "core/datasets/parquet_paths.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <set>

namespace sonoloom {
namespace {

constexpr std::size_t mostShardsOfPattern = 1000000;

std::optional<std::size_t> boundOfRange(std::string_view digits) {
    std::uint32_t bound = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), bound);
    return error == std::errc() && end == digits.data() + digits.size() ? std::optional<std::size_t>(bound)
                                                                        : std::nullopt;
}

// What the text between two braces stands for, as in a shell: "08..10" or "a,b". Empty if it is neither.
std::vector<std::string> choicesInBraces(std::string_view text) {
    std::vector<std::string> choices;
    if (text.find(',') != std::string_view::npos) {
        for (std::size_t start = 0; start <= text.size(); start += choices.back().size() + 1)
            choices.emplace_back(text.substr(start, text.find(',', start) - start));
        return choices;
    }
    const std::string_view first = text.substr(0, text.find(".."));
    const std::string_view last = text.substr(std::min(first.size() + 2, text.size()));
    const std::optional<std::size_t> from = boundOfRange(first);
    const std::optional<std::size_t> to = boundOfRange(last);
    if (!from || !to)
        return choices;
    const auto isPadded = [](std::string_view digits) { return digits.size() > 1 && digits.starts_with('0'); };
    const std::size_t width = isPadded(first) || isPadded(last) ? std::max(first.size(), last.size()) : 1;
    for (std::size_t number = std::min(*from, *to);
         number <= std::max(*from, *to) && choices.size() <= mostShardsOfPattern; ++number)
        choices.push_back(fmt::format("{:0{}}", number, width));
    return choices;
}

std::vector<std::string> expandBraces(std::string_view pattern, const std::filesystem::path& origin) {
    std::vector<std::string> names{""};
    while (!pattern.empty()) {
        const std::size_t close = pattern.starts_with('{') ? pattern.find('}') : std::string_view::npos;
        std::vector<std::string> choices;
        if (close != std::string_view::npos)
            choices = choicesInBraces(pattern.substr(1, close - 1));
        const std::size_t length = choices.empty() ? std::min(pattern.find('{', 1), pattern.size()) : close + 1;
        if (choices.empty())
            choices.emplace_back(pattern.substr(0, length));
        if (names.size() * choices.size() > mostShardsOfPattern)
            throw badFile(origin, fmt::format("a pattern may stand for at most {} shards", mostShardsOfPattern));
        std::vector<std::string> longer;
        longer.reserve(names.size() * choices.size());
        for (const std::string& name : names)
            for (const std::string& choice : choices)
                longer.push_back(name + choice);
        names = std::move(longer);
        pattern.remove_prefix(length);
    }
    return names;
}

std::vector<ShardPath> shardsInFolder(const std::filesystem::path& folder) {
    if (std::vector<ShardPath> unpacked = unpackedShardsIn(folder); !unpacked.empty())
        return unpacked;
    const FolderListing listing = scanFolderUntilAudio(folder);
    if (!listing.files.empty() || listing.archives.empty())
        return {};
    const std::string root = realFolderOf(folder);
    std::vector<ShardPath> shards;
    for (const std::string& name : listing.archives) {
        // A compressed shard may still lie beside the plain one that was made of it.
        const std::string stem = name.substr(0, name.rfind('.'));
        if (isTarName(name) || !std::ranges::binary_search(listing.archives, isTarName(stem) ? stem : stem + ".tar"))
            shards.push_back({.file = root + name, .name = name});
    }
    for (const FolderListing::Unreadable& unreadable : listing.unreadable)
        shards.push_back(
            {.file = root + unreadable.folder, .name = unreadable.folder, .failure = unreadable.diagnostic});
    return shards;
}

} // namespace

std::vector<ShardPath> shardsNamedBy(const std::filesystem::path& path) {
    std::error_code unknown;
    const std::filesystem::path absolute = std::filesystem::absolute(path, unknown);
    const std::string& text = absolute.native();
    if (std::filesystem::is_directory(absolute, unknown))
        return shardsInFolder(absolute);
    if (!isTarName(text) && !isCompressedTarName(text))
        return {};
    if (std::filesystem::exists(absolute, unknown))
        return {
            {.file = realFolderOf(absolute.parent_path()) + absolute.filename().string(), .name = absolute.filename()}};
    if (text.find('{') == std::string::npos)
        return {};
    // A folder's own name may hold braces.
    std::size_t nameStart = text.rfind('/', text.find('{')) + 1;
    for (std::size_t slash = text.find('/', nameStart);
         slash != std::string::npos && std::filesystem::is_directory(text.substr(0, slash), unknown);
         slash = text.find('/', nameStart))
        nameStart = slash + 1;
    const std::string root = realFolderOf(text.substr(0, nameStart));
    const std::vector<std::string> names = expandBraces(text.substr(nameStart), path);
    std::vector<ShardPath> shards;
    for (const std::string& name : std::set(names.begin(), names.end()))
        shards.push_back({.file = root + name, .name = name});
    return shards;
}

} // namespace sonoloom
