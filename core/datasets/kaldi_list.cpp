// Kaldi data folders: tables such as wav.scp, segments and utt2spk, in which each line is a key and a value.
#include "core/base/text_file.h"
#include "core/datasets/file_names.h"
#include "core/datasets/list_file.h"
#include "core/datasets/list_readers.h"

#include <fmt/core.h>

#include <array>
#include <map>
#include <sys/xattr.h>
#include <unordered_map>

namespace sonoloom {

extern const ListLayout kaldiLayout;

namespace {

namespace fs = std::filesystem;

// Visits the key and the value of each line that is not blank.
void forEachKaldiLine(const fs::path& file,
                      const std::function<void(std::string_view, std::string_view, const LineReader&)>& visit) {
    LineReader reader(file);
    for (std::string line; reader.next(line);) {
        std::string_view value = line;
        if (const std::string_view key = takeWord(value); !key.empty())
            visit(key, value, reader);
    }
}

ListedClip readRecording(std::string_view id, std::string_view value, const LineReader& reader,
                         const fs::path& folder) {
    ListedClip clip{.id = std::string(id), .hasOwnId = true};
    readOrFail(clip, reader, [&] {
        const DecodedFile decoded =
            value.ends_with('|') ? understandCommand(value) : DecodedFile{std::string(value), {}};
        if (decoded.path.find(".ark:") != std::string::npos)
            throw BadEntry("its audio lies in a Kaldi archive, and only files are read");
        clip.file = locateAudio(decoded.path, folder);
        clip.excerpt = decoded.excerpt;
    });
    return clip;
}

void readSegment(std::string_view value, const std::unordered_map<std::string, ListedClip>& recordings,
                 ListedClip& clip) {
    const std::vector<std::string_view> words = wordsOf(value);
    if (words.size() != 3 && words.size() != 4)
        throw BadEntry("a segment is an utterance, a recording, a start and an end");
    const auto recording = recordings.find(std::string(words[0]));
    if (recording == recordings.end())
        throw BadEntry(fmt::format("wav.scp has no recording \"{}\"", printable(words[0])));
    clip = recording->second;
    clip.recording = words[0];
    clip.excerpt.startSeconds = requireNonNegative(parseNumber(words[1]), "start", words[1]);
    // An end of -1 means the end of the recording.
    if (const auto end = parseNumber(words[2]); end != -1) {
        if (requireNonNegative(end, "end", words[2]) < clip.excerpt.startSeconds)
            throw BadEntry("it ends before it starts");
        clip.excerpt.seconds = *end - clip.excerpt.startSeconds;
    }
    if (words.size() == 4 && clip.excerpt.channels.empty())
        clip.excerpt.channels = {requireChannel(parseNumber(words[3]), words[3])};
}

void readKaldiList(const fs::path& path, const ClipVisitor& visit) {
    const fs::path folder = kaldiLayout.folderOf(path);
    std::error_code unknown;
    const bool segmented = fs::exists(folder / "segments", unknown);
    std::unordered_map<std::string, ListedClip> recordings;
    forEachKaldiLine(folder / "wav.scp", [&](std::string_view id, std::string_view value, const LineReader& reader) {
        ListedClip clip = readRecording(id, value, reader, folder);
        if (!segmented)
            visit(std::move(clip));
        else if (!recordings.emplace(id, std::move(clip)).second)
            reader.fail(fmt::format("the recording \"{}\" is listed twice", printable(id)));
    });
    if (!segmented)
        return;
    forEachKaldiLine(folder / "segments", [&](std::string_view id, std::string_view value, const LineReader& reader) {
        ListedClip clip;
        readOrFail(clip, reader, [&] { readSegment(value, recordings, clip); });
        clip.id = id;
        clip.hasOwnId = true;
        visit(std::move(clip));
    });
}

using KaldiTable = std::unordered_map<std::string, std::string>;

// Empty if the folder has no such table.
KaldiTable readTable(const fs::path& file) {
    KaldiTable table;
    if (std::error_code unknown; fs::exists(file, unknown))
        forEachKaldiLine(
            file, [&](std::string_view key, std::string_view value, const LineReader&) { table.emplace(key, value); });
    return table;
}

std::string lookUp(const KaldiTable& table, const std::string& key, const std::string& otherwise) {
    const auto found = table.find(key);
    return found != table.end() ? found->second : otherwise;
}

// An output. Its id and its speaker have the same prefix, since Kaldi needs utterances and speakers to sort alike.
struct Utterance {
    std::string id;
    std::string speaker;
    std::string formerSpeaker;
    std::string path;
    const ListedClip* entry = nullptr;
    double seconds = 0;
    bool isSegment = false;
};

// The fields that depend on the audio or on the new ids. These tables are written anew, or else left out.
constexpr std::array kaldiAudioFields{"wav.scp",         "segments", "reco2dur", "utt2dur", "utt2num_frames",
                                      "utt2num_samples", "utt2spk",  "spk2utt",  "utt2uniq"};

// Tables that describe the utterance or the speaker are copied under the new ids.
bool isCopied(const std::string& name) {
    return (name == "text" || name.starts_with("utt2") || name.starts_with("spk2")) &&
           name.find('.') == std::string::npos && std::ranges::count(kaldiAudioFields, name) == 0;
}

std::vector<fs::path> kaldiTablesOf(const fs::path& path) {
    std::vector<fs::path> tables;
    std::error_code unknown;
    for (const fs::directory_entry& entry : fs::directory_iterator(kaldiLayout.folderOf(path), unknown))
        if (const std::string name = entry.path().filename();
            isCopied(name) || std::ranges::count(kaldiAudioFields, name) > 0)
            tables.push_back(entry.path());
    return tables;
}

// An extended attribute tells a table that was copied from one that the user added. Where the file system has none, all
// count as the user's.
constexpr const char* copiedAttribute = "user.sonoloom.copied";

void removeTablesThatTheInputLost(const ListRewrite& rewrite, const fs::path& input) {
    for (const fs::path& table : kaldiTablesOf(rewrite.destination))
        if (lgetxattr(table.c_str(), copiedAttribute, nullptr, 0) >= 0 && !isFile(input / table.filename()))
            rewrite.remove(table);
}

void writeKaldiList(const ListRewrite& rewrite) {
    const fs::path input = kaldiLayout.folderOf(rewrite.input);
    std::vector<Utterance> utterances;
    rewrite.forEachOutput([&, speakers = readTable(input / "utt2spk")](const ListedOutput& output) {
        const std::string former = lookUp(speakers, output.entry.id, output.entry.id);
        utterances.push_back({.id = output.id,
                              .speaker = fmt::format("aug{}-{}", output.copy, former),
                              .formerSpeaker = former,
                              .path = output.absolutePath,
                              .entry = &output.entry,
                              .seconds = output.shape.seconds(),
                              .isSegment = output.isSegment});
    });
    std::ranges::sort(utterances, {}, &Utterance::id);
    std::map<std::string_view, std::vector<const Utterance*>> bySpeaker;
    for (const Utterance& utterance : utterances)
        bySpeaker[utterance.speaker].push_back(&utterance);

    const auto writeTable = [&](const std::string& name, const std::function<std::string(const Utterance&)>& valueOf) {
        ListFile file(rewrite, name);
        if (name.starts_with("spk2"))
            for (const auto& [speaker, own] : bySpeaker)
                file.write(fmt::format("{} {}\n", speaker, valueOf(*own.front())));
        else
            for (const Utterance& utterance : utterances)
                file.write(fmt::format("{} {}\n", utterance.id, valueOf(utterance)));
        file.commit();
    };
    for (const fs::path& file : kaldiTablesOf(input)) {
        const std::string name = file.filename().string();
        if (!isCopied(name))
            continue;
        const KaldiTable table = readTable(file);
        writeTable(name, [&](const Utterance& utterance) {
            if (name == "text" && utterance.isSegment)
                return std::string();
            return lookUp(table, name.starts_with("spk2") ? utterance.formerSpeaker : utterance.entry->id, "");
        });
        lsetxattr((rewrite.destination.parent_path() / name).c_str(), copiedAttribute, "", 0, 0);
    }
    removeTablesThatTheInputLost(rewrite, input);
    const KaldiTable origins = readTable(input / "utt2uniq");
    writeTable("utt2uniq",
               [&](const Utterance& utterance) { return lookUp(origins, utterance.entry->id, utterance.entry->id); });
    writeTable("utt2spk", &Utterance::speaker);
    writeTable("spk2utt", [&](const Utterance& first) {
        std::string ids;
        for (const Utterance* utterance : bySpeaker[first.speaker])
            ids += (ids.empty() ? "" : " ") + utterance->id;
        return ids;
    });
    for (const char* name : {"utt2dur", "reco2dur"})
        writeTable(name, [](const Utterance& utterance) { return formatSeconds(utterance.seconds); });
    // Each utterance is a whole recording, but lhotse takes empty transcripts only where there are segments.
    writeTable("segments", [](const Utterance& utterance) {
        return fmt::format("{} 0 {}", utterance.id, formatSeconds(utterance.seconds));
    });
    writeTable("wav.scp", &Utterance::path);
}

bool isKaldiList(const fs::path& path, const Json& /*entry*/) {
    return path.filename() == "wav.scp" || isFile(path / "wav.scp");
}

} // namespace

const ListLayout kaldiLayout{.recognise = isKaldiList,
                             .read = readKaldiList,
                             .write = writeKaldiList,
                             .filesOf = kaldiTablesOf,
                             .mainFile = "wav.scp"};

} // namespace sonoloom
