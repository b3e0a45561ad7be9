#include "core/batch/label_finder.h"

#include "core/base/file_error.h"
#include "core/base/hash.h"
#include "core/base/text.h"
#include "core/base/text_file.h"

#include <fmt/core.h>

#include <fstream>
#include <iterator>
#include <limits>
#include <sys/stat.h>

namespace sonoloom {
namespace {

// What follows the audio's name in the files that are looked for beside it: the layouts' own, then those of
// transcripts.
std::vector<std::string_view> sidecarSuffixes() {
    std::vector<std::string_view> suffixes;
    for (const LabelLayout* layout : labelLayouts)
        std::ranges::copy(wordsOf(layout->suffixes), std::back_inserter(suffixes));
    suffixes.insert(suffixes.end(), {".TXT", ".normalized.txt", ".original.txt", ".lab"});
    return suffixes;
}

std::string moveLabels(const IndexedLabels& labels, std::size_t firstTrack, std::size_t tracks, Span span,
                       const LabelledClip& clip, LabelCounts& counts) {
    // A label past the end of a whole file belongs to no other clip, so it must count as dropped here.
    if (clip.wholeFile)
        span.end = std::numeric_limits<double>::infinity();
    LabelFile moved{.layout = labels.file().layout, .shortForm = labels.file().shortForm};
    for (std::size_t track = firstTrack; track < firstTrack + tracks; ++track)
        moved.tracks.push_back(moveTrack(labels.trackAround(track, span), span, clip.map, counts));
    return writeLabels(moved, clip.output.seconds(), clip.outputId);
}

std::uint64_t hashOfTracks(std::span<const LabelTrack> tracks) {
    std::uint64_t hash = 0;
    for (const LabelTrack& track : tracks) {
        hash = stableHash(track.name, hash);
        for (const Label& label : track.labels)
            hash = stableHash(
                fmt::format("{} {} {} {} {}", label.span.begin, label.span.end, label.channel, label.type, label.text),
                hash);
    }
    return hash;
}

// TIMIT's and HTK's labels count samples or units of 100 ns. Copied as transcripts, they would keep their old times.
bool startsWithTwoNumbers(const std::filesystem::path& file) {
    std::string line;
    LineReader(file).next(line);
    const std::vector<std::string_view> words = wordsOf(line);
    return words.size() >= 3 && parseNumber(words[0]) && parseNumber(words[1]).value_or(0) >= 10000;
}

// `labels` are those of the source; null if it is a transcript.
void addSidecar(const LabelSource& source, const IndexedLabels* labels, const LabelledClip& clip, LabelCounts& counts,
                std::vector<Sidecar>& sidecars, std::vector<std::string>& warnings) {
    const std::filesystem::path& file = source.file;
    if (labels != nullptr) {
        const std::vector<LabelTrack>& tracks = labels->file().tracks;
        const bool picksOne = labels->file().layout->namesRecordings && tracks.size() > 1;
        const std::string stem = std::filesystem::path(clip.item.file).stem().string();
        const auto first = picksOne ? std::ranges::find(tracks, stem, &LabelTrack::name) : tracks.begin();
        if (picksOne && first == tracks.end())
            throw badFile(file,
                          fmt::format("it labels several recordings, and none is called \"{}\"", printable(stem)));
        sidecars.push_back({source.suffix, moveLabels(*labels, std::size_t(first - tracks.begin()),
                                                      picksOne ? 1 : tracks.size(), clip.span, clip, counts)});
    } else if (!clip.wholeFile || startsWithTwoNumbers(file)) {
        warnings.push_back(
            fmt::format("\"{}\" was not copied: {}.", printable(file.filename().string()),
                        clip.wholeFile ? "its times are not in seconds" : "it describes the whole file"));
    } else {
        requireFitsWhole(file);
        std::ifstream stream(file, std::ios::binary);
        sidecars.push_back({source.suffix, {std::istreambuf_iterator<char>(stream), {}}});
    }
}

} // namespace

LabelFinder::LabelFinder(const std::filesystem::path& path, bool singleInput, int workers)
    : m_singleInput(singleInput), m_cache(workers) {
    std::error_code unknown;
    if (path.empty() || std::filesystem::is_directory(path, unknown)) {
        m_folder = path;
        return;
    }
    try {
        if (std::optional<LabelFile> labels = readLabels(path))
            m_shared.emplace(std::move(*labels));
    } catch (const Error& error) {
        throw UsageError(error.diagnostic());
    }
    if (!m_shared)
        throw UsageError(
            Diagnostic{.file = path, .message = "it holds no labels in Audacity's format, a TextGrid, CTM or RTTM"});
    const LabelFile& shared = m_shared->file();
    if (!singleInput && !shared.layout->namesRecordings)
        throw UsageError(Diagnostic{.file = path,
                                    .message = "it labels one recording, and the job has several. Name a CTM or RTTM "
                                               "file or a folder, or keep each file's labels beside it"});
    if (!shared.layout->namesRecordings) {
        m_sharedHashes = {hashOfTracks(shared.tracks)};
        return;
    }
    for (const LabelTrack& track : shared.tracks) {
        m_recordings.emplace(track.name, m_sharedHashes.size());
        m_sharedHashes.push_back(hashOfTracks({&track, 1}));
    }
}

std::optional<LabelFinder::SharedTracks> LabelFinder::sharedTracksOf(const WorkItem& item) const {
    if (!m_shared)
        return std::nullopt;
    const LabelFile& shared = m_shared->file();
    if (!shared.layout->namesRecordings)
        return SharedTracks{.count = shared.tracks.size()};
    const std::filesystem::path file = item.file;
    // A track that is named after an utterance counts its times from the utterance's start, and any other from the
    // file's.
    const double start = item.hasOwnId && item.id != item.recording ? item.excerpt.startSeconds : 0;
    const std::array<std::pair<std::string, double>, 5> names{{{item.id, start},
                                                               {item.recording, 0},
                                                               {item.stem, 0},
                                                               {file.stem().string(), 0},
                                                               {file.filename().string(), 0}}};
    for (const auto& [name, startSeconds] : names)
        if (const auto found = m_recordings.find(name); found != m_recordings.end())
            return SharedTracks{.first = found->second, .count = 1, .startSeconds = startSeconds};
    if (m_singleInput && shared.tracks.size() == 1)
        return SharedTracks{.count = 1};
    return std::nullopt;
}

std::vector<LabelSource> LabelFinder::sourcesOf(const WorkItem& item) const {
    const std::filesystem::path audio = item.file;
    std::vector<std::string> bases{audio, audio.parent_path() / audio.stem()};
    if (!m_folder.empty())
        bases.insert(bases.begin(), {m_folder / item.stem, m_folder / audio.stem()});
    std::vector<LabelSource> sources;
    static const std::vector<std::string_view> suffixes = sidecarSuffixes();
    for (const std::string_view suffix : suffixes)
        for (std::string file : bases)
            if (struct stat status{}; stat(file.append(suffix).c_str(), &status) == 0 && S_ISREG(status.st_mode))
                sources.push_back({.suffix = std::string(suffix), .file = file, .stamp = settledStampOf(file)});
    return sources;
}

std::uint64_t LabelFinder::hashOf(const WorkItem& item, std::span<const LabelSource> sources) const {
    const std::optional<SharedTracks> shared = sharedTracksOf(item);
    std::uint64_t hash = shared ? m_sharedHashes[shared->first] : 0;
    for (const LabelSource& source : sources)
        hash = m_cache.hashOf(source.file, source.stamp, stableHash(source.suffix, hash));
    return hash;
}

void LabelFinder::addTo(InputDigest& digest, const WorkItem& item, std::span<const LabelSource> sources) const {
    if (const std::optional<SharedTracks> shared = sharedTracksOf(item); shared && m_shared) {
        const LabelFile& file = m_shared->file();
        digest.addSetting(hashOfValues({shared->startSeconds, file.shortForm ? 1.0 : 0.0},
                                       stableHash(file.layout->extension, m_sharedHashes[shared->first])));
    }
    for (const LabelSource& source : sources) {
        digest.addSetting(stableHash(source.suffix, stableHash(source.file.filename().native())));
        digest.addFile(source.file, source.stamp);
    }
}

std::vector<Sidecar> LabelFinder::sidecarsOf(const LabelledClip& clip, LabelCounts& counts,
                                             std::vector<std::string>& warnings) const {
    std::vector<Sidecar> sidecars;
    if (const std::optional<SharedTracks> shared = sharedTracksOf(clip.item); shared && m_shared) {
        const Span span{clip.span.begin - shared->startSeconds, clip.span.end - shared->startSeconds};
        sidecars.push_back({std::string(m_shared->file().layout->extension),
                            moveLabels(*m_shared, shared->first, shared->count, span, clip, counts)});
    }
    for (const LabelSource& source : clip.sources)
        if (std::ranges::none_of(
                sidecars, [&](const Sidecar& other) { return lowerCase(other.suffix) == lowerCase(source.suffix); }))
            addSidecar(source, m_cache.labelsOf(source.file, source.stamp).get(), clip, counts, sidecars, warnings);
    if (sidecars.empty())
        warnings.emplace_back("No labels were found for this clip.");
    return sidecars;
}

} // namespace sonoloom
