#include "core/batch/label_finder.h"

#include "core/base/file_error.h"
#include "core/base/hash.h"
#include "core/base/text.h"
#include "core/base/text_file.h"
#include "core/batch/label_mover.h"
#include "core/datasets/file_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace sonoloom {
namespace {

// Manifests hold these hashes, so what goes into them cannot change.
std::uint64_t hashOfLabel(const Label& label, std::uint64_t hash) {
    if (label.members.empty() || label.isTranscript)
        hash = stableHash(
            fmt::format("{} {} {} {} {}", label.span.begin, label.span.end, label.channel, label.type, label.text),
            hash);
    for (const Label& member : label.members)
        hash = hashOfLabel(member, hash);
    return hash;
}

std::uint64_t hashOfTracks(const LabelFile& file, std::span<const LabelTrack> tracks) {
    std::uint64_t hash = file.header.empty() ? 0 : stableHash(file.footer, stableHash(file.header));
    for (const LabelTrack& track : tracks) {
        hash = stableHash(track.name, hash);
        for (const Label& label : track.labels)
            hash = hashOfLabel(label, hash);
    }
    return hash;
}

// A track that is named after an utterance counts its times from the utterance's start, and any other from the file's.
std::optional<TrackChoice> trackNamedAfter(const WorkItem& item, const IndexedLabels& labels) {
    const std::filesystem::path file = item.file;
    const double start = item.hasOwnId && item.id != item.recording ? item.excerpt.startSeconds : 0;
    const std::string stem = file.stem();
    if (labels.file().namesFiles) {
        const std::optional<std::size_t> track = labels.trackCalled(stem);
        return track ? std::optional(TrackChoice{.first = *track, .count = 1}) : std::nullopt;
    }
    const std::array<std::pair<std::string, double>, 5> names{
        {{item.id, start}, {item.recording, 0}, {item.stem, 0}, {stem, 0}, {file.filename(), 0}}};
    for (const auto& [name, startSeconds] : names)
        if (const auto track = labels.trackCalled(name))
            return TrackChoice{.first = *track,
                               .count = 1,
                               .startSeconds = startSeconds,
                               .isNamedByList = name != stem && name != file.filename()};
    return std::nullopt;
}

// A file that belongs to one input may call it anything, unless it labels other recordings too.
TrackChoice tracksOfSource(const LabelSource& source, const IndexedLabels& labels, const WorkItem& item) {
    const LabelFile& file = labels.file();
    if (!file.isByRecording() || file.tracks.size() <= 1)
        return {.count = file.tracks.size()};
    const std::string stem = std::filesystem::path(item.file).stem();
    if (const std::optional<std::size_t> track = labels.trackCalled(stem))
        return {.first = *track, .count = 1};
    if (const std::optional<TrackChoice> tracks = trackNamedAfter(item, labels))
        return *tracks;
    const std::string cause = fmt::format("it labels several recordings, and none is called \"{}\"", printable(stem));
    // Raven names a table after the first of its files, in which there may be no selection.
    if (file.namesFiles)
        throw UnclearLabels(Diagnostic{.message = cause});
    throw badFile(source.file, cause);
}

std::string usualSuffixOf(const LabelFile& labels, const std::filesystem::path& file) {
    const std::filesystem::path plain = file.extension() == ".gz" ? file.stem() : file;
    const std::string suffix =
        labels.layout->extension.empty() ? plain.extension().string() : std::string(labels.layout->extension);
    return suffix.empty() ? ".txt" : suffix;
}

// Gathers one clip's sidecars, of which each suffix has one, and the warnings about them.
class SidecarList {
public:
    SidecarList(const LabelledClip& clip, LabelCounts& counts, std::vector<std::string>& warnings)
        : m_clip(clip), m_counts(counts), m_warnings(warnings) {}

    bool has(const std::string& suffix) const {
        return std::ranges::any_of(m_suffixes, [&](const std::string& other) { return other == lowerCase(suffix); });
    }

    // Throws UnclearLabels.
    void addLabels(const std::filesystem::path& file, const std::string& suffix, const IndexedLabels& labels,
                   const TrackChoice& tracks) {
        std::vector<std::string> notes;
        std::optional<LabelFile> moved = moveLabelFile(labels, tracks, m_clip, m_counts, notes);
        for (const std::string& note : notes)
            warn(fmt::format("In \"{}\", {}.", printable(file.filename().string()), note));
        m_suffixes.push_back(lowerCase(suffix));
        if (moved)
            m_sidecars.push_back({.suffix = suffix, .labels = std::move(moved)});
    }

    void addTranscript(const LabelSource& source) {
        if (source.suffix.empty())
            return leaveOut(source.file, "it holds no time labels");
        if (!m_clip.wholeFile || m_clip.item.excerpt.conversion.padding)
            return leaveOut(source.file, "it describes the whole file");
        if (!m_clip.keepsWords)
            return leaveOut(source.file, "the output may not hold all its words, in their order");
        requireFitsWhole(source.file);
        m_sidecars.push_back({.suffix = source.suffix, .transcript = source.file});
        m_suffixes.push_back(lowerCase(source.suffix));
    }

    void leaveOut(const std::filesystem::path& file, std::string_view cause, std::int64_t line = 0) {
        warn(fmt::format("\"{}\" was not copied: {}{}.", printable(file.filename().string()), cause,
                         line > 0 ? fmt::format(" (line {})", line) : ""));
    }

    std::vector<MovedLabels> finish() { return std::move(m_sidecars); }

private:
    void warn(std::string text) { m_warnings.push_back(std::move(text)); }

    const LabelledClip& m_clip;
    LabelCounts& m_counts;
    std::vector<std::string>& m_warnings;
    std::vector<MovedLabels> m_sidecars;
    std::vector<std::string> m_suffixes; // In lower case.
};

} // namespace

LabelFinder::LabelFinder(const std::filesystem::path& path, bool singleInput, int workers)
    : m_path(path), m_singleInput(singleInput), m_cache(workers) {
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
        throw UsageError(Diagnostic{.file = path, .message = "it holds no time labels"});
    const LabelFile& shared = m_shared->file();
    if (!singleInput && !shared.isByRecording())
        throw UsageError(Diagnostic{.file = path,
                                    .message = "it labels one recording, and the job has several. Name a file that "
                                               "says whose each label is, such as CTM or RTTM, or a folder, or keep "
                                               "each file's labels beside it"});
    if (!shared.isByRecording()) {
        m_sharedHashes = {hashOfTracks(shared, shared.tracks)};
        return;
    }
    for (const LabelTrack& track : shared.tracks)
        m_sharedHashes.push_back(hashOfTracks(shared, {&track, 1}));
}

std::optional<TrackChoice> LabelFinder::sharedTracksOf(const WorkItem& item) const {
    if (!m_shared || item.role == SourceRecord::Role::Event)
        return std::nullopt;
    const LabelFile& shared = m_shared->file();
    const bool isOnlyInput = m_singleInput && item.role == SourceRecord::Role::Clip;
    if (!shared.isByRecording())
        return isOnlyInput ? std::optional(TrackChoice{.count = shared.tracks.size()}) : std::nullopt;
    if (const std::optional<TrackChoice> tracks = trackNamedAfter(item, *m_shared))
        return tracks;
    if (isOnlyInput && shared.tracks.size() == 1)
        return TrackChoice{.count = 1};
    return std::nullopt;
}

std::vector<LabelSource> LabelFinder::sourcesOf(const WorkItem& item) const {
    std::vector<LabelSource> sources;
    const auto add = [&](const std::string& suffix, const std::string& file) {
        if (isFile(file))
            sources.push_back({.suffix = suffix, .file = file, .stamp = settledStampOf(file)});
    };
    for (const std::string& file : item.labelFiles)
        add("", file);
    const std::filesystem::path audio = item.file;
    std::vector<std::string> bases{audio, audio.parent_path() / audio.stem()};
    if (!m_folder.empty() && item.role != SourceRecord::Role::Event)
        bases.insert(bases.begin(), {m_folder / item.stem, m_folder / audio.stem()});
    for (const auto& [base, suffix] : m_index.matchesOf(bases))
        add(suffix, base + suffix);
    return sources;
}

std::uint64_t LabelFinder::hashOf(const WorkItem& item, std::span<const LabelSource> sources) const {
    const std::optional<TrackChoice> shared = sharedTracksOf(item);
    std::uint64_t hash = shared ? m_sharedHashes[shared->first] : 0;
    for (const LabelSource& source : sources)
        hash = m_cache.hashOf(source.file, source.stamp, stableHash(source.suffix, hash));
    return hash;
}

void LabelFinder::addTo(InputDigest& digest, const WorkItem& item, std::span<const LabelSource> sources) const {
    if (const std::optional<TrackChoice> shared = sharedTracksOf(item); shared && m_shared) {
        const LabelFile& file = m_shared->file();
        digest.addSetting(hashOfValues({shared->startSeconds, file.shortForm ? 1.0 : 0.0},
                                       stableHash(file.layout->extension, m_sharedHashes[shared->first])));
    }
    for (const LabelSource& source : sources) {
        digest.addSetting(stableHash(source.suffix, stableHash(source.file.filename().native())));
        digest.addFile(source.file, source.stamp);
    }
}

std::vector<MovedLabels> LabelFinder::labelsOf(const LabelledClip& clip, LabelCounts& counts,
                                               std::vector<std::string>& warnings) const {
    SidecarList sidecars(clip, counts, warnings);
    const auto attempt = [&](const std::filesystem::path& file, const auto& add) {
        try {
            add();
        } catch (const UnclearLabels& doubt) {
            sidecars.leaveOut(file, doubt.diagnostic().message, doubt.diagnostic().line);
        }
    };
    if (const std::optional<TrackChoice> tracks = sharedTracksOf(clip.item); tracks && m_shared)
        attempt(m_path,
                [&] { sidecars.addLabels(m_path, usualSuffixOf(m_shared->file(), m_path), *m_shared, *tracks); });
    for (const std::string& file : clip.item.labelFiles)
        if (std::ranges::none_of(clip.sources, [&](const LabelSource& source) { return source.file == file; }))
            sidecars.leaveOut(file, "the list names it, but there is no such file");
    for (const LabelSource& source : clip.sources) {
        // The list may name a file that also lies beside the audio.
        const auto isSame = [&](const LabelSource& other) { return other.file == source.file; };
        if (sidecars.has(source.suffix) || &*std::ranges::find_if(clip.sources, isSame) != &source)
            continue;
        attempt(source.file, [&] {
            const std::shared_ptr<const IndexedLabels> labels = m_cache.labelsOf(source.file, source.stamp);
            if (!labels)
                return sidecars.addTranscript(source);
            const std::string suffix =
                source.suffix.empty() ? usualSuffixOf(labels->file(), source.file) : source.suffix;
            if (sidecars.has(suffix))
                return sidecars.leaveOut(source.file, "another file of its format comes first");
            sidecars.addLabels(source.file, suffix, *labels, tracksOfSource(source, *labels, clip.item));
        });
    }
    return sidecars.finish();
}

} // namespace sonoloom
