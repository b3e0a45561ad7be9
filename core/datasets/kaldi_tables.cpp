#include "core/datasets/kaldi_tables.h"

#include "core/datasets/field_rewriter.h"
#include "core/datasets/list_file.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <sys/xattr.h>

namespace sonoloom {
namespace {

namespace fs = std::filesystem;

// These depend on the audio or on the new ids, and are never copied.
constexpr std::array kaldiAudioFields{"utt2dur", "utt2num_frames", "utt2num_samples", "utt2spk", "spk2utt", "utt2uniq"};

// An extended attribute tells a table that only some jobs write from one that the user added. Where the file system has
// none, all count as the user's.
constexpr const char* copiedAttribute = "user.sonoloom.copied";

std::string lookUp(const KaldiTable& table, const std::string& key, const std::string& otherwise) {
    const auto found = table.find(key);
    return found != table.end() ? found->second : otherwise;
}

struct Utterance : ListedOutput {
    std::string speaker;
    std::string formerSpeaker;
};

class KaldiWriter {
public:
    // An utterance and its speaker get the same prefix, or none, since Kaldi needs the two to sort alike.
    KaldiWriter(const ListInput& folder, const ListRewrite& rewrite) : m_folder(folder), m_rewrite(rewrite) {
        const KaldiTable speakers = readKaldiTable(folder, "utt2spk");
        bool keepsAVoice = false;
        rewrite.forEachOutput([&](const ListedOutput& output) {
            const std::string former = lookUp(speakers, output.entry->id, output.entry->id);
            m_utterances.push_back(
                {output, folder.options().keepSpeakers ? former : fmt::format("aug{}-{}", output.copy, former),
                 former});
            keepsAVoice = keepsAVoice || (!output.changes.pitch && former != output.entry->id);
        });
        std::ranges::sort(m_utterances, {}, &Utterance::id);
        for (const Utterance& utterance : m_utterances)
            m_bySpeaker[utterance.speaker].push_back(&utterance);
        std::vector<Diagnostic>& notes = rewrite.report.otherNotes;
        if (keepsAVoice && !folder.options().keepSpeakers)
            notes.push_back({.code = Diagnostic::Code::SpeakersRenamed,
                             .message = "Each copy has speakers of its own, such as aug0-NAME, though the chain keeps "
                                        "the pitch of their voices"});
        if (!std::ranges::is_sorted(m_utterances, {}, &Utterance::speaker))
            notes.push_back(
                {.message =
                     "The ids of the utterances do not sort as their speakers do, which Kaldi's own programs need; "
                     "start each with its speaker's id"});
    }

    void write() {
        for (const fs::path& file : m_folder.files())
            if (isCopiedKaldiTable(file.filename()))
                copyTable(file.filename());
        const KaldiTable origins = readKaldiTable(m_folder, "utt2uniq");
        writeTable("utt2uniq", [&](const Utterance& one) { return lookUp(origins, one.entry->id, one.entry->id); });
        writeTable("utt2spk", &Utterance::speaker);
        writeTable("spk2utt", [&](const Utterance& first) {
            std::string ids;
            for (const Utterance* utterance : m_bySpeaker[first.speaker])
                ids += (ids.empty() ? "" : " ") + utterance->id;
            return ids;
        });
        const auto secondsOf = [](const Utterance& one) { return formatSeconds(one.shape.seconds()); };
        writeTable("utt2dur", secondsOf);
        if (m_rewrite.destination.filename() == "wav.scp") {
            writeTable("reco2dur", secondsOf);
            // Each utterance is a whole recording, but lhotse takes empty transcripts only where there are segments.
            writeTable("segments",
                       [&](const Utterance& one) { return fmt::format("{} 0 {}", one.id, secondsOf(one)); });
        } else {
            writeTable("utt2num_frames",
                       [](const Utterance& one) { return std::to_string(one.features.value_or(Shape()).frames); });
            mark("utt2num_frames");
        }
        removeEarlierTables();
        writeTable(m_rewrite.destination.filename(), &Utterance::absolutePath);
    }

private:
    void writeTable(const std::string& name, const std::function<std::string(const Utterance&)>& valueOf) {
        ListFile file(m_rewrite, name);
        if (name.starts_with("spk2"))
            for (const auto& [speaker, own] : m_bySpeaker)
                file.write(fmt::format("{} {}\n", speaker, valueOf(*own.front())));
        else
            for (const Utterance& utterance : m_utterances)
                file.write(fmt::format("{} {}\n", utterance.id, valueOf(utterance)));
        file.commit();
        m_written.insert(name);
    }

    void mark(const std::string& name) const {
        lsetxattr((m_rewrite.destination.parent_path() / name).c_str(), copiedAttribute, "", 0, 0);
    }

    // A table is left out whole if any of its values is, since Kaldi needs a line for each utterance.
    void copyTable(const std::string& name) {
        const KaldiTable table = readKaldiTable(m_folder, name);
        ListReport report;
        FieldRewriter fields(m_folder, report);
        fields.define(name, meaningOf(fieldOfKaldiTable(name)).kind);
        std::unordered_map<const Utterance*, std::string> values;
        for (const Utterance& one : m_utterances) {
            const std::string before = lookUp(table, name.starts_with("spk2") ? one.formerSpeaker : one.entry->id, "");
            const Json after = fields.newValue(name, before, one).value_or(before);
            if (after.is_null())
                return m_rewrite.report.leaveOut(name);
            values[&one] = after.is_string() ? after.get<std::string>() : after.dump();
        }
        std::ranges::copy(report.otherNotes, std::back_inserter(m_rewrite.report.otherNotes));
        m_rewrite.report.leftOutTranscripts += report.leftOutTranscripts;
        writeTable(name, [&](const Utterance& one) { return values[&one]; });
        mark(name);
    }

    void removeEarlierTables() const {
        std::error_code unknown;
        for (const fs::directory_entry& entry : fs::directory_iterator(m_rewrite.destination.parent_path(), unknown))
            if (const std::string name = entry.path().filename();
                (isCopiedKaldiTable(name) || name == "utt2num_frames") && !m_written.contains(name) &&
                lgetxattr(entry.path().c_str(), copiedAttribute, nullptr, 0) >= 0)
                m_rewrite.remove(entry.path());
    }

    const ListInput& m_folder;
    const ListRewrite& m_rewrite;
    std::vector<Utterance> m_utterances;
    std::map<std::string_view, std::vector<const Utterance*>> m_bySpeaker;
    std::set<std::string> m_written;
};

} // namespace

void forEachKaldiLine(const ListInput& table,
                      const std::function<void(std::string_view, std::string_view, const LineReader&)>& visit) {
    LineReader reader = table.lines();
    for (std::string line; reader.next(line);) {
        std::string_view value = line;
        if (const std::string_view key = takeWord(value); !key.empty())
            visit(key, value, reader);
    }
}

KaldiTable readKaldiTable(const ListInput& folder, const std::string& name) {
    KaldiTable table;
    if (std::ranges::count(folder.files(), folder.path() / name) > 0)
        forEachKaldiLine(folder.at(folder.path() / name), [&](std::string_view key, std::string_view value,
                                                              const LineReader&) { table.emplace(key, value); });
    return table;
}

bool isCopiedKaldiTable(const std::string& name) {
    return (name == "text" || name.starts_with("utt2") || name.starts_with("spk2")) &&
           name.find('.') == std::string::npos && std::ranges::count(kaldiAudioFields, name) == 0;
}

std::string fieldOfKaldiTable(const std::string& name) {
    return name.starts_with("utt2") || name.starts_with("spk2") ? name.substr(name.find('2') + 1) : name;
}

void writeKaldiFolder(const ListInput& folder, const ListRewrite& rewrite) {
    KaldiWriter(folder, rewrite).write();
}

} // namespace sonoloom
