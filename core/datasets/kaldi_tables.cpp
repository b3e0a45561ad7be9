#include "core/datasets/kaldi_tables.h"

#include "core/datasets/field_rewriter.h"
#include "core/datasets/kaldi_utterances.h"
#include "core/datasets/list_file.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

namespace sonoloom {
namespace {

namespace fs = std::filesystem;

// These depend on the audio or on the new ids, and are never copied.
constexpr std::array kaldiAudioFields{"utt2dur", "utt2num_frames", "utt2num_samples", "utt2spk", "spk2utt", "utt2uniq"};

std::string lookUp(const KaldiTable& table, const std::string& key, const std::string& otherwise) {
    const auto found = table.find(key);
    return found != table.end() ? found->second : otherwise;
}

class KaldiWriter {
public:
    KaldiWriter(const ListInput& folder, const ListRewrite& rewrite)
        : m_folder(folder), m_rewrite(rewrite), m_utterances(kaldiUtterancesOf(folder, rewrite)) {
        for (const Utterance& utterance : m_utterances) {
            m_bySpeaker[utterance.speaker].push_back(&utterance);
            m_byRecording[utterance.recording].push_back(&utterance);
        }
    }

    std::set<std::string> write() {
        for (const fs::path& file : m_folder.files())
            if (isCopiedKaldiTable(file.filename()))
                copyTable(file.filename());
        const KaldiTable origins = readKaldiTable(m_folder, "utt2uniq");
        writeTable("utt2uniq", [&](const Utterance& one) {
            return one.partner ? one.valueOfPartner("utt2uniq").value_or(asKaldiId(one.partner->key))
                               : lookUp(origins, one.entry->id, one.entry->id);
        });
        writeTable("utt2spk", &Utterance::speaker);
        writeTable("spk2utt", [&](const Utterance& first) {
            std::string ids;
            for (const Utterance* utterance : m_bySpeaker[first.speaker])
                ids += (ids.empty() ? "" : " ") + utterance->id;
            return ids;
        });
        writeTable("utt2dur", [](const Utterance& one) { return formatSeconds(one.span.seconds()); });
        if (m_rewrite.destination.filename() == "wav.scp") {
            writeTable("reco2dur", [](const Utterance& one) { return formatSeconds(one.recordingSeconds); });
            // Most utterances are whole recordings, but lhotse takes empty transcripts only where there are segments.
            writeTable("segments", [&](const Utterance& one) {
                return fmt::format("{} {} {}", one.recording, one.span.begin > 0 ? formatSeconds(one.span.begin) : "0",
                                   formatSeconds(one.span.end));
            });
            if (m_rewrite.takesPartners)
                writeSpeakersOfRecordings();
        } else {
            writeTable("utt2num_frames",
                       [](const Utterance& one) { return std::to_string(one.features.value_or(Shape()).frames); });
            mark("utt2num_frames");
        }
        removeEarlierTables();
        writeTable(m_rewrite.destination.filename(), &Utterance::absolutePath);
        return m_written;
    }

private:
    using Groups = std::map<std::string_view, std::vector<const Utterance*>>;

    void writeTable(const std::string& name, const std::function<std::string(const Utterance&)>& valueOf) {
        ListFile file(m_rewrite, name);
        if (name.starts_with("spk2") || name.starts_with("reco2") || name == "wav.scp")
            for (const auto& [key, own] : name.starts_with("spk2") ? m_bySpeaker : m_byRecording)
                file.write(fmt::format("{} {}\n", key, valueOf(*own.front())));
        else
            for (const Utterance& utterance : m_utterances)
                file.write(fmt::format("{} {}\n", utterance.id, valueOf(utterance)));
        file.commit();
        m_written.insert(name);
    }

    void mark(const std::string& name) const { markAsOptional(m_rewrite.destination.parent_path() / name); }

    // What the diarization recipes read.
    void writeSpeakersOfRecordings() {
        writeTable("reco2num_spk", [&](const Utterance& first) {
            std::set<std::string_view> speakers;
            for (const Utterance* utterance : m_byRecording[first.recording])
                speakers.insert(utterance->speaker);
            return std::to_string(speakers.size());
        });
        mark("reco2num_spk");
        ListFile file(m_rewrite, "rttm");
        for (auto& [recording, turns] : m_byRecording) {
            std::ranges::stable_sort(turns, {}, [](const Utterance* turn) { return turn->span.begin; });
            for (const Utterance* turn : turns)
                file.write(fmt::format("SPEAKER {} 1 {} {} <NA> <NA> {} <NA> <NA>\n", recording,
                                       formatSeconds(turn->span.begin), formatSeconds(turn->span.seconds()),
                                       turn->speaker));
        }
        file.commit();
        m_written.insert("rttm");
        mark("rttm");
    }

    // A table is left out whole if any of its values is, since Kaldi needs a line for each utterance.
    void copyTable(const std::string& name) {
        const KaldiTable table = readKaldiTable(m_folder, name);
        ListReport report;
        FieldRewriter fields(m_folder, report, ClassForm::Cell);
        std::unordered_map<const Utterance*, std::string> values;
        for (const Utterance& one : m_utterances) {
            const std::optional<std::string> before =
                one.partner ? one.valueOfPartner(name)
                            : lookUp(table, name.starts_with("spk2") ? one.formerSpeaker : one.entry->id, "");
            report.leftOutTranscripts += !before && name == "text" ? 1 : 0;
            const Json after = before           ? fields.newValue(name, *before, one).value_or(*before)
                               : name == "text" ? Json("")
                                                : Json();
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
        constexpr std::array optional{"utt2num_frames", "reco2num_spk", "rttm"};
        std::error_code unknown;
        for (const fs::directory_entry& entry : fs::directory_iterator(m_rewrite.destination.parent_path(), unknown))
            if (const std::string name = entry.path().filename();
                (isCopiedKaldiTable(name) || std::ranges::count(optional, name) > 0) && !m_written.contains(name) &&
                isMarkedAsOptional(entry.path()))
                m_rewrite.remove(entry.path());
    }

    const ListInput& m_folder;
    const ListRewrite& m_rewrite;
    std::vector<Utterance> m_utterances;
    Groups m_bySpeaker;
    Groups m_byRecording;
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
    // A column "spk2_text" is of a second speaker.
    const bool isTable = (name.starts_with("utt2") || name.starts_with("spk2")) && name.find('_') != 4;
    return isTable ? name.substr(4) : name;
}

std::set<std::string> writeKaldiFolder(const ListInput& folder, const ListRewrite& rewrite) {
    return KaldiWriter(folder, rewrite).write();
}

} // namespace sonoloom
