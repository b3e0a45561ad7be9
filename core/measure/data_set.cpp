#include "core/measure/data_set.h"

#include "core/base/text.h"
#include "core/batch/sidecar_index.h"
#include "core/batch/work_item.h"
#include "core/datasets/audio_folder_list.h"
#include "core/datasets/entry_fields.h"
#include "core/datasets/file_names.h"
#include "core/datasets/label_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace sonoloom {
namespace {

// Its lines as one. Time labels are no transcript, but for TIMIT's, whose one label is the sentence.
std::string transcriptIn(const std::filesystem::path& file) {
    if (const std::optional<LabelFile> labels = readLabels(file))
        return labels->layout == &timitLayout && labels->tracks.size() == 1 && labels->tracks[0].labels.size() == 1
                   ? labels->tracks[0].labels[0].text
                   : "";
    requireFitsWhole(file);
    std::string text = LineReader(file).rest();
    std::ranges::replace(text, '\n', ' ');
    return std::string(trimmed(text));
}

std::map<std::string, std::string> transcriptsById(const std::filesystem::path& file) {
    std::map<std::string, std::string> transcripts;
    if (!isFile(file))
        return transcripts;
    LineReader reader(file);
    for (std::string line; reader.next(line);) {
        std::string_view rest = trimmed(line);
        const std::string id(takeWord(rest));
        transcripts[id] = rest;
    }
    return transcripts;
}

} // namespace

std::vector<std::size_t> spreadSample(std::size_t total, std::size_t wanted) {
    std::vector<std::size_t> indices(std::min(total, wanted));
    for (std::size_t index = 0; index < indices.size(); ++index)
        indices[index] = index * total / indices.size();
    return indices;
}

std::vector<std::size_t> nestedSample(std::size_t total, std::size_t wanted) {
    if (wanted >= total)
        return spreadSample(total, wanted);
    // Each round takes the middles of the gaps that are left: van der Corput's sequence.
    std::set<std::size_t> indices;
    for (std::uint64_t turn = 0; indices.size() < wanted; ++turn) {
        double share = 0;
        for (int bit = 0; turn >> bit != 0; ++bit)
            share += std::ldexp(double(turn >> bit & 1), -1 - bit);
        indices.insert(std::size_t(share * double(total)));
    }
    return {indices.begin(), indices.end()};
}

std::vector<ClipRef> DataSet::sample(std::size_t most) const {
    std::vector<const ClipRef*> usable;
    for (const DataSetClip& clip : clips)
        if (!clip.failure)
            usable.push_back(&clip.ref);
    std::vector<ClipRef> chosen;
    for (const std::size_t index : spreadSample(usable.size(), most))
        chosen.push_back(*usable[index]);
    return chosen;
}

DataSet listDataSet(const std::filesystem::path& input, const ListOptions& options, const std::stop_token& stop) {
    BatchJob job{.input = input, .list = options};
    job.list.describesClips = job.list.keepsFields = true;
    const WorkList work = listWork(job, stop);
    DataSet set{.reading = work.layout != nullptr ? work.reading.description() : "",
                .notes = work.reading.notes,
                .listFiles = work.listFiles};
    std::unordered_map<std::string, ListedClip> described;
    if (work.layout != nullptr && work.layout->describesFolder)
        described = describedFilesOf(ListInput(input, job.list));
    const std::filesystem::path root = std::filesystem::absolute(input);
    for (const WorkItem& item : work.items) {
        const auto row = described.find(item.id);
        const ListedClip& entry = row != described.end() ? row->second : static_cast<const ListedClip&>(item);
        set.clips.push_back({.ref = {item.file, item.id, root, item.excerpt, options, item.speaker},
                             .failure = item.failure,
                             .transcript = entry.fields ? entry.fields->text : "",
                             .className = entry.className});
    }
    const auto hasFailed = [](const DataSetClip& clip) { return clip.failure != nullptr; };
    if (const auto failed = std::ranges::count_if(set.clips, hasFailed); failed > 0) {
        Diagnostic first = *std::ranges::find_if(set.clips, hasFailed)->failure;
        if (failed == std::ssize(set.clips))
            throw FileError(first);
        if (failed > 1)
            first.message += fmt::format(" ({} entries in all cannot be used)", failed);
        set.notes.push_back(std::move(first));
    }
    return set;
}

DataSet listDataSets(std::span<const std::filesystem::path> inputs, const ListOptions& options,
                     const std::stop_token& stop) {
    DataSet all;
    for (const std::filesystem::path& input : inputs) {
        DataSet set = listDataSet(input, options, stop);
        std::ranges::move(set.clips, std::back_inserter(all.clips));
        std::ranges::move(set.notes, std::back_inserter(all.notes));
        std::ranges::move(set.listFiles, std::back_inserter(all.listFiles));
        all.reading += (all.reading.empty() || set.reading.empty() ? "" : " ") + set.reading;
    }
    return all;
}

void addTranscriptsBesideFiles(std::span<DataSetClip> clips, const std::stop_token& stop) {
    SidecarIndex sidecars;
    std::filesystem::path chapterFile;
    std::map<std::string, std::string> chapter;
    for (DataSetClip& clip : clips) {
        if (stop.stop_requested())
            throw Cancelled();
        if (clip.failure || clip.ref.part.startSeconds > 0 || clip.ref.part.seconds)
            continue;
        try {
            const std::string base(withoutExtension(clip.ref.file.native()));
            const std::vector<SidecarIndex::Match> beside =
                sidecars.matchesOf(std::array{base, clip.ref.file.native()});
            for (const std::string_view wanted : {".normalized.txt", ".txt", ".lab", ".original.txt"})
                for (const auto& [name, suffix] : beside)
                    if (clip.transcript.empty() && lowerCase(suffix) == wanted && isFile(name + suffix))
                        clip.transcript = transcriptIn(name + suffix);
            const std::string id = clip.ref.file.stem();
            if (!clip.transcript.empty() || id.find('-') == std::string::npos)
                continue;
            if (const std::filesystem::path file = base.substr(0, base.rfind('-')) + ".trans.txt";
                file != chapterFile) {
                chapter = transcriptsById(file);
                chapterFile = file;
            }
            clip.transcript = chapter[id];
        } catch (const Error& error) {
            clip.failure = std::make_shared<Diagnostic>(error.diagnostic());
        }
    }
}

} // namespace sonoloom
