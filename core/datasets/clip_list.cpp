#include "core/datasets/clip_list.h"

#include "core/base/file_error.h"
#include "core/datasets/csv_table.h"
#include "core/datasets/file_names.h"
#include "core/datasets/parquet_paths.h"
#include "core/datasets/tar_shard.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

namespace sonoloom {

extern const ListLayout kaldiLayout, scpLayout, rirListLayout, audioFolderLayout, speechBrainJsonLayout, dcaseLayout,
    esc50Layout, urbanSoundLayout, commonVoiceLayout, speechBrainCsvLayout, ljSpeechLayout, csvLayout, nemoLayout,
    lhotseLayout, jsonLinesLayout;

namespace {

// The first layout that recognises a list gets it.
constexpr const ListLayout* listLayouts[] = {
    &kaldiLayout, &scpLayout,   &rirListLayout,    &webDatasetLayout,  &audioFolderLayout,    &speechBrainJsonLayout,
    &dcaseLayout, &esc50Layout, &urbanSoundLayout, &commonVoiceLayout, &speechBrainCsvLayout, &ljSpeechLayout,
    &csvLayout,   &nemoLayout,  &lhotseLayout,     &jsonLinesLayout};

const ListLayout* recogniseList(const ListInput& input, const ListStart& start) {
    // Columns that the user names overrule the layout that the list seems to have.
    const bool hasNamedColumns =
        GivenColumns(input.options().columns).placesClips() && (start.table != nullptr || !start.entry.is_null());
    for (const ListLayout* layout : listLayouts)
        if ((layout->takesColumns || !hasNamedColumns) && layout->recognise(input, start))
            return layout;
    return nullptr;
}

const ListLayout* recogniseJsonList(const ListInput& input) {
    // The first few entries may be damaged, and such an entry fails alone.
    constexpr int mostEntriesTried = 20;
    Diagnostic failure{.code = Diagnostic::Code::UnclearColumns,
                       .file = input.path(),
                       .message = "it is not a manifest of NeMo, lhotse or SpeechBrain, and no key is named \"path\""};
    const auto setCause = [&](std::string cause) { failure = {.file = input.path(), .message = std::move(cause)}; };
    JsonRecords records = input.records();
    Json entry;
    for (int tries = 0; tries < mostEntriesTried && records.next(entry); ++tries) {
        if (entry.contains("sonoloom"))
            setCause("it is a chain or a batch's manifest, not a list of clips");
        else if (const ListLayout* layout = recogniseList(input, {.entry = entry}))
            return layout;
        else if (entry.is_discarded() && tries == 0)
            setCause("it is no list of clips, since its first entry is " + whatIsNotAnEntry());
        else if (entry.contains("recording_id"))
            setCause("it holds lhotse supervisions, which name no audio; give the cuts or the recordings");
    }
    throw FileError(failure);
}

std::string reportedName(std::string_view field) {
    return '"' + printable(field.substr(0, 80)) + '"';
}

} // namespace

void ListedClip::requireUsable() const {
    if (failure)
        throw FileError(*failure);
}

void ListReport::leaveOut(std::string_view field) {
    constexpr std::size_t mostNamed = 40;
    leftOutFields.insert(leftOutFields.size() < mostNamed ? reportedName(field) : "and others");
}

bool ListReport::leavesOutEverywhere(std::string_view field) const {
    return !leftOutEverywhere.empty() && leftOutEverywhere.contains(reportedName(field));
}

std::vector<Diagnostic> ListReport::notes() const {
    std::vector<Diagnostic> all = otherNotes;
    if (!leftOutFields.empty())
        all.push_back({.message = fmt::format("Left out of the new {}, as no longer sure to be true of the audio: {}",
                                              subject, fmt::join(leftOutFields, ", "))});
    if (leftOutTranscripts > 0)
        all.push_back(
            {.message = fmt::format("The new {} has no text for {} of its transcripts, since their speech "
                                    "was cut, repeated or reordered{}",
                                    subject, leftOutTranscripts, hasPartners ? ", or a partner has none" : "")});
    return all;
}

std::string ListReading::description() const {
    return fmt::format("{}: path from {}; {}; {}.", layout, path, times.empty() ? "whole files" : "times from " + times,
                       text.empty() ? "no text" : "text from " + text);
}

const ListLayout* listLayoutOf(const ListInput& input) {
    constexpr std::array jsonExtensions{".json", ".jsonl", ".ndjson", ".manifest"};
    constexpr std::array tableExtensions{".csv", ".tsv", ".txt", ".lst", ".list"};
    const Json none;
    if (const ListLayout* layout = recogniseList(input, {.entry = none}))
        return layout;
    const std::string extension = isFile(input.path()) ? extensionOf(input.path()) : "";
    if (!parquetFilesNamedBy(input.path()).empty())
        throw badFile(
            input.path(),
            fmt::format("it {}, which only Python's sonoloom.batch(chain, \"train.parquet\", \"out\") reads, "
                        "as its input; run pip install 'sonoloom[parquet]'. For any other use, write the rows "
                        "as an audiofolder or as WebDataset shards",
                        extension.empty() ? "holds Parquet files" : "is a Parquet file"));
    if (extension == ".arrow")
        throw badFile(input.path(), "it is a table of Hugging Face's datasets, which is not read; in Python, load it "
                                    "with datasets and pass it to sonoloom.datasets.augment");
    if (std::ranges::count(jsonExtensions, extension) > 0)
        return recogniseJsonList(input);
    if (std::ranges::count(tableExtensions, extension) == 0)
        return nullptr;
    const TableSample table = CsvTable(input).sample();
    return recogniseList(input, {.entry = none, .table = &table});
}

} // namespace sonoloom
