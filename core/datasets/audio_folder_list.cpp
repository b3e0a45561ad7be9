// Hugging Face's audiofolders: audio files, with a metadata.csv or metadata.jsonl that has a row for each, in the
// folder itself or in one for each split. An LJ Speech folder is read in the same way.
#include "core/datasets/audio_folder_list.h"

#include "core/base/file_error.h"
#include "core/datasets/file_names.h"
#include "core/datasets/json_lines_list.h"
#include "core/datasets/list_file.h"
#include "core/datasets/list_readers.h"
#include "core/datasets/table_lists.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <fcntl.h>
#include <unordered_map>
#include <utility>

namespace sonoloom {

extern const ListLayout ljSpeechLayout;

namespace {

namespace fs = std::filesystem;

// One file of metadata.
struct Metadata {
    fs::path name; // From the folder.
    ListReading reading;
    std::vector<std::string> files; // For each row, from the folder. Empty for a row that cannot be used.
};

// In the folder, in its subfolders, and in those of data/. The output folders of earlier jobs are passed over.
std::vector<fs::path> metadataFilesIn(const fs::path& root) {
    std::vector<fs::path> folders{""};
    std::error_code unknown;
    for (const fs::path above : {"", "data"})
        for (const fs::directory_entry& entry : fs::directory_iterator(root / above, unknown))
            if (entry.is_directory(unknown) && !entry.path().filename().string().starts_with('.') &&
                !isFile(entry.path() / "chain.json"))
                folders.push_back(above / entry.path().filename());
    std::ranges::sort(folders);
    std::vector<fs::path> names;
    for (const fs::path& folder : folders)
        for (const char* name : {"metadata.csv", "metadata.jsonl"})
            if (isFile(root / folder / name))
                names.push_back(folder / name);
    return names;
}

// Each row stands for a whole file, whatever times it holds. Throws Error for a file of another layout.
ListReading readMetadata(const ListInput& input, const ClipVisitor& visit) {
    const bool isTable = input.path().extension() == ".csv";
    const TableSample table = isTable ? CsvTable(input).sample() : sampleOfJsonLines(input);
    if (ljSpeechLayout.recognise(input, {.entry = Json(), .table = &table}))
        return ljSpeechLayout.read(input, visit);
    const Columns columns{.names = table.names, .path = table.find("filename")};
    if (!columns.path)
        throw badFile(input.path(), "it has no column \"file_name\"");
    const std::string layout = "a Hugging Face audiofolder";
    return isTable ? readTable(input, {.name = layout, .columns = columns}, visit)
                   : readJsonLines(input, layout, columns, visit);
}

// `datasets` knows only the plain name, so each shard joins the parts that are there so far under it.
void joinShards(const ListRewrite& rewrite, const fs::path& whole, bool hasHeader) {
    Descriptor lock(open(rewrite.outputFolder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    lock.lock(LOCK_EX);
    const std::string count = rewrite.shardSuffix.substr(rewrite.shardSuffix.find('-'));
    ListFile file(rewrite, whole.filename());
    for (int shard = 1, parts = 0; shard <= std::stoi(count.substr(count.rfind('-') + 1)); ++shard) {
        const fs::path part =
            fs::path(whole).replace_extension(fmt::format(".{}{}{}", shard, count, whole.extension().string()));
        if (!isFile(part) || !rewrite.hasResults(shard))
            continue;
        LineReader lines(part);
        std::string line;
        if (hasHeader && parts++ > 0)
            lines.next(line);
        while (lines.next(line))
            file.write(line + '\n');
    }
    file.commit();
}

using OutputsByFile = std::unordered_map<std::string_view, std::vector<ListedOutput>>;

// `datasets` refuses splits whose columns differ in type, and a column of empty cells counts as numbers. So what one
// split may lose, all lose.
void shareChangesAmongSplits(const std::vector<Metadata>& all, OutputsByFile& byFile) {
    AudioChanges shared;
    for (const Metadata& metadata : all) {
        std::optional<bool> losesAllText;
        for (const std::string& file : metadata.files)
            if (const auto found = byFile.find(file); found != byFile.end())
                for (const ListedOutput& output : found->second) {
                    shared.timing = shared.timing || output.changes.timing;
                    shared.pitch = shared.pitch || output.changes.pitch;
                    losesAllText = losesAllText.value_or(true) && output.changes.words;
                }
        shared.words = shared.words || (losesAllText == true && metadata.name.extension() == ".csv");
    }
    for (auto& [file, outputs] : byFile)
        for (ListedOutput& output : outputs)
            output.changes = {
                .timing = shared.timing, .pitch = shared.pitch, .words = shared.words || output.changes.words};
}

void writeSplits(const std::vector<Metadata>& all, const ListRewrite& rewrite) {
    OutputsByFile byFile;
    rewrite.forEachOutput([&](const ListedOutput& output) { byFile[output.entry->id].push_back(output); });
    if (all.size() > 1)
        shareChangesAmongSplits(all, byFile);
    const fs::path mainFolder = rewrite.destination.parent_path();
    // The main file has got another name if its own is an input's, and the others follow it.
    const std::string stem = rewrite.destination.stem();
    std::set<std::string_view> listed;
    for (const Metadata& metadata : all) {
        ListRewrite own = rewrite;
        const fs::path folder = rewrite.outputFolder / metadata.name.parent_path();
        own.destination = folder / (stem + metadata.name.extension().string());
        const auto fromOwnFolder = [&](std::string& path) {
            path = (mainFolder / path).lexically_normal().lexically_relative(folder.lexically_normal());
        };
        own.forEachOutput = [&](const std::function<void(const ListedOutput&)>& visit) {
            for (std::size_t row = 0; row < metadata.files.size(); ++row)
                if (const auto found = byFile.find(metadata.files[row]); found != byFile.end())
                    for (ListedOutput output : found->second) {
                        listed.insert(found->first);
                        output.entryIndex = std::int64_t(row);
                        fromOwnFolder(output.relativePath);
                        for (auto& [tap, file] : output.taps)
                            fromOwnFolder(file);
                        visit(output);
                    }
        };
        metadata.reading.write(own);
        if (!rewrite.shardSuffix.empty() && stem == "metadata" + rewrite.shardSuffix)
            joinShards(own, rewrite.outputFolder / metadata.name,
                       metadata.name.extension() == ".csv" && metadata.reading.path != quotedName("column 1"));
    }
    if (listed.size() < byFile.size())
        rewrite.report.otherNotes.push_back(
            {.message =
                 fmt::format("The metadata has no row for {} of the audio files, so their outputs have none either",
                             byFile.size() - listed.size())});
}

// Which fields partners cost a split is known only once it is written. If there are any, all splits are written again.
void writeAudioFolder(const std::vector<Metadata>& all, const ListRewrite& rewrite) {
    const ListReport before = rewrite.report;
    writeSplits(all, rewrite);
    if (!rewrite.takesPartners || all.size() < 2 || rewrite.report.leftOutFields.empty())
        return;
    const std::set<std::string> lost = std::exchange(rewrite.report, before).leftOutFields;
    rewrite.report.leftOutFields = rewrite.report.leftOutEverywhere = lost;
    writeSplits(all, rewrite);
    rewrite.report.leftOutEverywhere.clear();
}

// Metadata that cannot be read does not stop the job, since the folder's audio can still be.
ListReading readAudioFolder(const ListInput& input, const ClipVisitor& /*visit*/) {
    const fs::path root = fs::absolute(input.path()).lexically_normal();
    auto all = std::make_shared<std::vector<Metadata>>();
    ListReading reading{.layout = "a folder", .path = "the files in it"};
    std::vector<std::string> names;
    for (const fs::path& name : metadataFilesIn(root)) {
        Metadata metadata{.name = name};
        std::optional<Diagnostic> firstProblem;
        std::int64_t problems = 0;
        try {
            metadata.reading = readMetadata(input.at(root / name), [&](ListedClip&& clip) {
                const std::string file = fs::path(clip.file).lexically_normal().lexically_relative(root);
                const bool isUsable = !clip.failure && !file.starts_with("../") && isFile(clip.file);
                metadata.files.push_back(isUsable ? file : "");
                if (!isUsable && problems++ == 0)
                    firstProblem = clip.failure ? *clip.failure
                                                : Diagnostic{.file = root / name,
                                                             .message = quotedName(clip.id) + " is not in the folder"};
            });
        } catch (const Error& error) {
            reading.notes.push_back({.file = error.diagnostic().file,
                                     .line = error.diagnostic().line,
                                     .message = "it is not carried over, since " + error.diagnostic().message});
            continue;
        }
        if (firstProblem) {
            firstProblem->message += fmt::format("; {} of the rows are left out for such causes", problems);
            reading.notes.push_back(*firstProblem);
        }
        names.push_back(name);
        all->push_back(std::move(metadata));
    }
    if (all->empty())
        return reading;
    const Metadata& first = all->front();
    reading.layout = first.reading.layout;
    reading.path = fmt::format("{} in {}", first.reading.path, quotedNames(names));
    reading.text = first.reading.text;
    reading.mainFile = first.name;
    reading.write = [all](const ListRewrite& rewrite) { writeAudioFolder(*all, rewrite); };
    return reading;
}

} // namespace

std::unordered_map<std::string, ListedClip> describedFilesOf(const ListInput& folder) {
    const fs::path root = fs::absolute(folder.path()).lexically_normal();
    std::unordered_map<std::string, ListedClip> clips;
    for (const fs::path& name : metadataFilesIn(root)) {
        try {
            readMetadata(folder.at(root / name), [&](ListedClip&& clip) {
                if (const std::string file = fs::path(clip.file).lexically_normal().lexically_relative(root);
                    !clip.failure)
                    clips.try_emplace(file, std::move(clip));
            });
        } catch (const Error&) {
            // The folder's audio can still be used.
        }
    }
    return clips;
}

extern const ListLayout audioFolderLayout{
    .recognise = [](const ListInput& input, const ListStart&) { return !metadataFilesIn(input.path()).empty(); },
    .read = readAudioFolder,
    .describesFolder = true};

} // namespace sonoloom
