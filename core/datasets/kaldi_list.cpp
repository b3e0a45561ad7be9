// Kaldi data folders. wav.scp names the recordings, and segments, if it is there, the utterances in them.
#include "core/datasets/entry_fields.h"
#include "core/datasets/file_names.h"
#include "core/datasets/kaldi_tables.h"
#include "core/datasets/list_readers.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace sonoloom {
namespace {

namespace fs = std::filesystem;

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

// Keeps the tables that are read, and returns the names of Kaldi's other files, which describe the old audio.
std::vector<std::string> keepKaldiTables(const ListInput& folder) {
    constexpr std::array rewritten{"wav.scp", "segments", "reco2dur", "utt2dur", "utt2spk", "spk2utt", "utt2uniq"};
    std::vector<std::string> others;
    std::error_code unknown;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder.path(), unknown)) {
        const std::string name = entry.path().filename();
        if (entry.is_directory(unknown))
            continue;
        if (isCopiedKaldiTable(name) || std::ranges::count(rewritten, name) > 0)
            folder.at(entry.path()).keep();
        else if (name.ends_with(".scp") || name.starts_with("reco2") || name.starts_with("utt2") ||
                 name.starts_with("text") || name.ends_with("stm") || name.ends_with("rttm") || name.ends_with("ctm"))
            others.push_back(name);
    }
    std::ranges::sort(others);
    return others;
}

// Kaldi needs utterances to sort as their speakers do. With "-" before a suffix, "s1-seg0000" would sort after
// "s1-b-seg0000", so such ids get a sign that comes earlier.
char separatorFor(const KaldiTable& speakers, std::vector<std::string> ids) {
    const auto speakerOf = [&](const std::string& id) { return speakers.contains(id) ? speakers.at(id) : id; };
    std::ranges::sort(ids);
    char separator = '-';
    for (auto id = ids.begin(); id != ids.end(); ++id)
        for (auto longer = id + 1; longer != ids.end() && longer->starts_with(*id) && longer->size() > id->size();
             ++longer) {
            const auto next = static_cast<unsigned char>((*longer)[id->size()]);
            if (next > '-')
                break;
            if (speakerOf(*longer) != speakerOf(*id))
                separator = std::min(separator, next > '+' ? '+' : '!');
        }
    return separator;
}

// An utterance's fields are called as their tables are, without "utt2" or "spk2".
ClipVisitor withKaldiFields(const ListInput& folder, const ClipVisitor& visit) {
    const ClipDescriber describer(folder.options());
    if (!describer)
        return visit;
    std::map<std::string, KaldiTable> tables{{"utt2spk", {}}};
    for (const fs::path& file : folder.files())
        if (const std::string name = file.filename();
            name == "text" ? folder.options().keepsFields
                           : isCopiedKaldiTable(name) || name == "utt2spk" || name == "utt2uniq")
            tables[name] = readKaldiTable(folder, name);
    return [describer, tables = std::move(tables), &visit](ListedClip&& clip) {
        const KaldiTable& speakers = tables.at("utt2spk");
        const std::string& speaker = speakers.contains(clip.id) ? speakers.at(clip.id) : clip.id;
        EntryFields fields;
        for (const auto& [name, table] : tables)
            if (const auto found = table.find(name.starts_with("spk2") ? speaker : clip.id); found != table.end())
                fields.values[fieldOfKaldiTable(name)] = found->second;
        describer.describe(clip, std::move(fields));
        visit(std::move(clip));
    };
}

ListReading readKaldiFolder(const ListInput& input, const ClipVisitor& visitDescribed) {
    const ListInput folder =
        input.path().filename() == "wav.scp" ? input.at(fs::absolute(input.path()).parent_path()) : input;
    const std::vector<std::string> others = keepKaldiTables(folder);
    const ClipVisitor visit = withKaldiFields(folder, visitDescribed);
    const auto has = [&](const char* name) { return std::ranges::count(folder.files(), folder.path() / name) > 0; };
    const bool isSegmented = has("segments");
    const ListInput script = folder.at(folder.path() / "wav.scp");
    std::vector<std::string> ids;
    std::unordered_map<std::string, ListedClip> recordings;
    forEachKaldiLine(script, [&](std::string_view id, std::string_view value, const LineReader& reader) {
        ListedClip clip{.id = std::string(id), .hasOwnId = true};
        readOrFail(clip, reader, [&] { readKaldiAudio(value, script, clip); });
        if (!isSegmented) {
            ids.push_back(clip.id);
            visit(std::move(clip));
        } else if (!recordings.emplace(id, std::move(clip)).second) {
            reader.fail(fmt::format("the recording \"{}\" is listed twice", printable(id)));
        }
    });
    if (isSegmented)
        forEachKaldiLine(folder.at(folder.path() / "segments"),
                         [&](std::string_view id, std::string_view value, const LineReader& reader) {
                             ListedClip clip;
                             readOrFail(clip, reader, [&] { readSegment(value, recordings, clip); });
                             clip.id = ids.emplace_back(id);
                             clip.hasOwnId = true;
                             visit(std::move(clip));
                         });
    return {.layout = "a Kaldi data folder",
            .path = quotedName("wav.scp"),
            .times = isSegmented ? quotedName("segments") + ", in seconds" : "",
            .text = has("text") ? quotedName("text") : "",
            .idStyle = {.copyComesLast = input.options().keepSpeakers,
                        .separator = separatorFor(readKaldiTable(folder, "utt2spk"), std::move(ids))},
            .write = [folder, others](const ListRewrite& rewrite) {
                const std::set<std::string> written = writeKaldiFolder(folder, rewrite);
                for (const std::string& name : others)
                    if (!written.contains(name))
                        rewrite.report.leaveOut(name);
            }};
}

bool isKaldiFolder(const ListInput& input, const ListStart& /*start*/) {
    return input.path().filename() == "wav.scp" || isFile(input.path() / "wav.scp");
}

} // namespace

extern const ListLayout kaldiLayout{.recognise = isKaldiFolder,
                                    .read = readKaldiFolder,
                                    .mainFile = "wav.scp",
                                    .featuresFile = "feats.scp",
                                    .needs16BitWav = true};

} // namespace sonoloom
