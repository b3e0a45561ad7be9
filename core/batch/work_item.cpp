#include "core/batch/work_item.h"

#include "core/audio/audio_folder.h"
#include "core/base/file_error.h"
#include "core/base/hash.h"
#include "core/base/stored_file.h"
#include "core/base/text.h"
#include "core/batch/parquet_job.h"
#include "core/batch/shard_items.h"
#include "core/datasets/columns.h"
#include "core/datasets/parquet_paths.h"
#include "core/datasets/tar_shard.h"

#include <fmt/core.h>

#include <charconv>
#include <iterator>
#include <unordered_map>
#include <unordered_set>

namespace sonoloom {
namespace {

// Leaves room in a file name's 255 bytes for what follows the stem. A long name is cut between UTF-8 characters, and
// ends in 17 bytes that hold its hash. Stored output folders depend on this very cut, also for names that are not
// UTF-8, where truncatedToBytes() would differ.
std::string shortened(std::string_view name) {
    constexpr std::size_t longestBytes = 200;
    if (name.size() <= longestBytes)
        return std::string(name);
    std::size_t kept = longestBytes - 17;
    while (kept > 0 && (name[kept] & 0xc0) == 0x80)
        --kept;
    return fmt::format("{}~{:016x}", name.substr(0, kept), stableHash(name));
}

// The second and later items with the same name get "~2", "~3" and so on.
void makeUnique(std::deque<WorkItem>& items, std::string WorkItem::*member) {
    std::unordered_set<std::string_view> taken(items.size());
    std::vector<std::string*> repeats;
    for (WorkItem& item : items)
        if (!taken.insert(item.*member).second)
            repeats.push_back(&(item.*member));
    std::unordered_map<std::string, int> lastNumber;
    for (std::string* name : repeats) {
        const std::string base = *name;
        int& number = lastNumber.try_emplace(base, 1).first->second;
        do
            *name = fmt::format("{}~{}", base, ++number);
        while (!taken.insert(*name).second);
    }
}

// The stems arrive as relative paths of files, and lose their extensions unless two files would then share one.
void dropExtensions(std::deque<WorkItem>& items) {
    struct FirstUser {
        std::string_view path;
        bool isShared = false;
    };
    std::unordered_map<std::string_view, FirstUser> firstUsers(items.size());
    for (const WorkItem& item : items) {
        FirstUser& first = firstUsers.try_emplace(withoutExtension(item.stem), FirstUser{item.stem}).first->second;
        first.isShared = first.isShared || first.path != item.stem;
    }
    std::vector<bool> keepsExtension;
    keepsExtension.reserve(items.size());
    for (const WorkItem& item : items)
        keepsExtension.push_back(item.hasOwnId || firstUsers.at(withoutExtension(item.stem)).isShared);
    for (std::size_t index = 0; WorkItem & item : items) {
        const std::string_view stem = keepsExtension[index++] ? item.stem : withoutExtension(item.stem);
        const std::size_t name = stem.rfind('/') + 1;
        item.stem = std::string(stem.substr(0, name)) + shortened(stem.substr(name));
    }
}

// An input that is called as a segment of another would be gets "~" after its name.
void setApartFromSegments(std::deque<WorkItem>& items) {
    std::unordered_set<std::string_view> stems(items.size());
    for (const WorkItem& item : items)
        stems.insert(item.stem);
    std::vector<std::string*> alike;
    for (WorkItem& item : items) {
        const std::string_view stem = item.stem;
        const std::size_t mark = stem.rfind(item.shard < 0 ? ".seg" : "_seg");
        if (mark != std::string_view::npos && stem.size() >= mark + 8 &&
            stem.find_first_not_of("0123456789", mark + 4) == std::string_view::npos &&
            stems.contains(stem.substr(0, mark)))
            alike.push_back(&item.stem);
    }
    for (std::string* stem : alike)
        *stem += '~';
}

bool namesRepeat(const std::deque<WorkItem>& items) {
    std::unordered_set<std::string_view> names(items.size());
    return !std::ranges::all_of(items, [&](const WorkItem& item) {
        return names.insert(std::string_view(item.stem).substr(item.stem.rfind('/') + 1)).second;
    });
}

void listFolder(const BatchJob& job, const std::stop_token& stop, WorkList& work) {
    FolderListing listing = scanFolder(job.input, liesWithin(job.input, job.outputFolder), stop);
    const std::string root = (std::filesystem::canonical(job.input) / "").string();
    work.skipped = listing.skipped;
    if (const auto tar = std::ranges::find_if(listing.archives, isTarName); tar != listing.archives.end())
        work.reading.notes.push_back(
            {.file = job.input,
             .message = fmt::format("it holds audio files, so its tar shards, such as \"{}\", are not read; name them "
                                    "by a pattern, or give them a folder of their own",
                                    printable(*tar))});
    // A repository of Parquet files may hold a few clips as samples. A large folder is not searched twice for that.
    constexpr std::size_t mostSamples = 100;
    if (listing.skipped > 0 && listing.files.size() <= mostSamples && !listing.files.empty())
        if (const std::vector<ShardPath> tables = parquetFilesIn(job.input); !tables.empty())
            work.reading.notes.push_back(
                {.file = job.input,
                 .message =
                     fmt::format("it holds audio files, so its Parquet files, such as \"{}\", are not read; give their "
                                 "own folder to sonoloom.batch in Python",
                                 printable(tables.front().name))});
    // Other sources that lie in the input folder are not clips themselves.
    for (const SourceFile& source : otherSourcesOf(job))
        if (liesWithin(source.file, job.input) && !liesWithin(job.input, source.file)) {
            const std::string prefix = (std::filesystem::relative(source.file, job.input) / "").string();
            std::erase_if(listing.files, [&](const std::string& name) { return name.starts_with(prefix); });
        }
    for (std::string& name : listing.files)
        work.items.push_back({{.id = name, .file = root + name}, std::move(name)});
    for (const FolderListing::Unreadable& folder : listing.unreadable)
        work.items.emplace_back(WorkItem{{.id = folder.folder}, folder.folder}).fail(folder.diagnostic);
}

// An output is named after its entry's id, or else after its file's path below the folder that all such files share.
void listEntries(const ListInput& list, const std::stop_token& stop, WorkList& work) {
    std::optional<std::string> commonFolder;
    work.reading = work.layout->read(list, [&](ListedClip&& clip) {
        if (stop.stop_requested())
            throw Cancelled();
        work.items.push_back({std::move(clip), {}, std::int64_t(work.items.size())});
        WorkItem& item = work.items.back();
        if (item.id.empty())
            item.id = fmt::format("entry {}", work.items.size());
        if (item.hasOwnId || item.file.empty())
            return;
        item.stem = std::filesystem::path(item.file).lexically_normal().string();
        const std::string_view shared = commonFolder ? *commonFolder : item.stem;
        const auto length = std::size_t(std::ranges::mismatch(shared, item.stem).in1 - shared.begin());
        commonFolder = std::string(shared.substr(0, shared.substr(0, length).rfind('/') + 1));
    });
    if (list.foundNoAudio())
        work.reading.notes.push_back({.code = Diagnostic::Code::AudioNotFound,
                                      .file = list.path(),
                                      .message = "none of the files that it lists was found"});
    for (WorkItem& item : work.items) {
        std::string name = item.stem.empty() ? item.id : item.stem.substr(commonFolder.value_or("").size());
        if (item.stem.empty())
            std::ranges::replace(name, '/', '_');
        item.stem = safeRelativePath(name);
    }
    dropExtensions(work.items);
    for (WorkItem& item : work.items) {
        if (!item.hasOwnId && item.excerpt.startSeconds > 0)
            item.stem += fmt::format(".{:.0f}ms", std::min(item.excerpt.startSeconds, 1e9) * 1000);
        if (!item.hasOwnId && item.excerpt.channels.size() == 1)
            item.stem += fmt::format(".ch{}", item.excerpt.channels[0]);
    }
    makeUnique(work.items, &WorkItem::id);
}

void checkOptions(const BatchJob& job) {
    if (job.copies < 1)
        throw UsageError("The number of copies must be 1 or more.");
    if (job.shard.index < 1 || job.shard.index > job.shard.count)
        throw UsageError(
            fmt::format("There is no shard {} of {}; they count from 1.", job.shard.index, job.shard.count));
    job.segments.check();
    if (std::error_code unknown;
        !job.list.audioRoot.empty() && !std::filesystem::is_directory(job.list.audioRoot, unknown))
        throw UsageError(Diagnostic{.file = job.list.audioRoot, .message = "the audio root must be a folder"});
}

} // namespace

Shard Shard::parse(std::string_view text) {
    Shard shard{0, 0};
    const char* end = text.data() + text.size();
    const char* slash = std::from_chars(text.data(), end, shard.index).ptr;
    if (slash == end || *slash != '/' || std::from_chars(slash + 1, end, shard.count).ptr != end || shard.index < 1 ||
        shard.index > shard.count)
        throw UsageError(
            fmt::format("\"{}\" is not a shard; write I/N with I from 1 to N, such as 2/8.", printable(text)));
    return shard;
}

bool Shard::holds(std::string_view key) const {
    return int(stableHash(key) % std::uint64_t(count)) == index - 1;
}

WorkItem itemOfEntry(ListedClip entry) {
    std::string stem = safeRelativePath(entry.hasOwnId ? entry.id : withoutExtension(entry.id));
    return {std::move(entry), std::move(stem)};
}

std::vector<SourceFile> otherSourcesOf(const BatchJob& job) {
    if (job.pair.empty())
        return {};
    return {{SourceRecord::Role::Pair, job.pair}};
}

bool liesWithin(const std::filesystem::path& path, const std::filesystem::path& folder) {
    const auto real = [](const std::filesystem::path& place) {
        std::error_code unknown;
        return (std::filesystem::weakly_canonical(std::filesystem::absolute(place, unknown), unknown) / "").string();
    };
    return !folder.empty() && real(path).starts_with(real(folder));
}

std::string_view withoutExtension(std::string_view path) {
    const std::size_t dot = path.rfind('.');
    return dot != std::string_view::npos && dot > path.rfind('/') + 1 ? path.substr(0, dot) : path;
}

std::string safeRelativePath(std::string_view path) {
    std::string safe;
    for (std::size_t start = 0; start < path.size();) {
        const std::size_t end = std::min(path.find('/', start), path.size());
        std::string part(path.substr(start, end - start));
        start = end + 1;
        if (part.empty() || part == "." || part == "..")
            continue;
        std::ranges::replace_if(
            part, [](char letter) { return static_cast<unsigned char>(letter) < ' ' || letter == '\\'; }, '_');
        if (part.starts_with('.'))
            part[0] = '_';
        safe += (safe.empty() ? "" : "/") + (end < path.size() ? shortened(part) : part);
    }
    return safe.empty() ? "_" : safe;
}

WorkList listWork(const BatchJob& job, const std::stop_token& stop) {
    checkOptions(job);
    std::error_code problem;
    const bool isFolder = std::filesystem::is_directory(job.input, problem);
    if (problem && shardsNamedBy(job.input).empty() && !StoredFile::openIfMember(job.input))
        throw readError(job.input, problem.value());
    WorkList work{.jobInput = std::filesystem::weakly_canonical(std::filesystem::absolute(job.input), problem)};
    if (job.parquet)
        work.jobInput = job.parquet->source;
    if (takesPartnersFromInput(job.chain)) {
        const auto absolute = [](const std::filesystem::path& path) {
            return path.empty() ? path : std::filesystem::absolute(path);
        };
        work.inputOptions = {
            .columns = job.list.columns, .audioRoot = absolute(job.list.audioRoot), .pair = absolute(job.pair)};
    }
    const ListInput list(job.input, job.list);
    work.layout = job.parquet ? &webDatasetLayout : listLayoutOf(list);
    if (work.layout == nullptr ? !job.list.columns.empty()
                               : GivenColumns(job.list.columns).placesClips() && !work.layout->takesColumns)
        throw UsageError(Diagnostic{.file = job.input,
                                    .message = "columns are named, but it is no table and no list of JSON objects"});
    const bool hasShards = work.layout == &webDatasetLayout;
    if (hasShards) {
        listShardItems(job, stop, work);
    } else if (work.layout != nullptr && !work.layout->describesFolder) {
        listEntries(list, stop, work);
    } else if (isFolder) {
        if (work.layout != nullptr)
            work.reading = work.layout->read(list, {});
        listFolder(job, stop, work);
        dropExtensions(work.items);
        work.skipped -= work.reading.write ? std::min(std::ssize(list.files()), work.skipped) : 0;
    } else {
        const std::string name = job.input.filename().string();
        work.items.push_back({{.id = name, .file = std::filesystem::absolute(job.input).string()}, name});
        dropExtensions(work.items);
    }
    // A pair that the job names takes the place of an entry's own.
    for (WorkItem& item : work.items)
        if (!job.pair.empty())
            item.pairFile.clear();
    std::ranges::copy(list.files(), std::back_inserter(work.listFiles));
    if (work.items.empty() && (!hasShards || job.shard.count == 1))
        throw badFile(
            job.parquet ? job.parquet->source : job.input.native(),
            fmt::format("it {} no audio files{}",
                        work.layout == nullptr || work.layout->describesFolder || hasShards ? "holds" : "lists",
                        work.skipped > 0 ? fmt::format("; {} other files were skipped", work.skipped) : ""));
    if (job.segments.seconds > 0)
        setApartFromSegments(work.items);
    makeUnique(work.items, &WorkItem::stem);
    work.singleInput =
        (!hasShards || work.listFiles.size() == 1) &&
        std::ranges::all_of(work.items, [&](const WorkItem& item) { return item.file == work.items[0].file; });
    if (hasShards)
        return work;
    work.idsAreRelativePaths = takesPartners(job.chain) && namesRepeat(work.items);
    for (const WorkItem& item : work.items)
        if (!job.shard.holds(item.id))
            work.otherShardsStems.push_back(stableHash(item.stem));
    std::ranges::sort(work.otherShardsStems);
    std::erase_if(work.items, [&](const WorkItem& item) { return !job.shard.holds(item.id); });
    return work;
}

std::string clipKey(const WorkItem& item, std::int64_t segment) {
    return segment < 0 ? item.id : fmt::format("{}#{}", item.id, segment);
}

std::string outputName(const WorkItem& item, std::int64_t segment, std::int64_t copy) {
    // The key of a tar shard's member ends at its first dot.
    const char mark = item.shard < 0 ? '.' : '_';
    return segment < 0 ? fmt::format("{}{}aug{}", item.stem, mark, copy)
                       : fmt::format("{0}{1}seg{2:04}{1}aug{3}", item.stem, mark, segment, copy);
}

std::string outputId(const WorkList& work, const WorkItem& item, std::int64_t segment, std::int64_t copy) {
    if (!item.hasOwnId)
        return work.idsAreRelativePaths ? outputName(item, segment, copy)
                                        : std::filesystem::path(outputName(item, segment, copy)).filename().string();
    const auto [copyComesLast, separator] = work.reading.idStyle;
    const std::string id = segment < 0 ? item.id : fmt::format("{}{}seg{:04}", item.id, separator, segment);
    return copyComesLast ? fmt::format("{}{}aug{}", id, separator, copy) : fmt::format("aug{}-{}", copy, id);
}

Container outputContainer(const BatchJob& job, const WorkList& work, const WorkItem& item, Container input) {
    if (const OutputShard* shard = work.shardOf(item))
        return shard->container;
    return job.format.value_or(input == Container::Flac ? Container::Flac : Container::Wav);
}

std::string fieldPrefixOf(const WorkList& work, const WorkItem& item) {
    if (work.shardOf(item) == nullptr)
        return {};
    const std::string field(item.earlier ? item.earlier->field : fieldOfMember(item.id));
    return field.find('.') == std::string::npos ? "" : '.' + field.substr(0, field.rfind('.'));
}

} // namespace sonoloom
