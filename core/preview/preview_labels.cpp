#include "core/preview/preview_labels.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/base/text_file.h"
#include "core/batch/job_partners.h"
#include "core/batch/label_union.h"
#include "core/chain/step_walk.h"
#include "core/preview/moments.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <optional>

namespace sonoloom {
namespace {

// A track in the seconds of its clip, with the words to show for each of its labels.
struct OwnTrack {
    std::string suffix; // In lower case. Empty for the labels in a list.
    const LabelLayout* layout = nullptr;
    std::string name;
    std::vector<Label> labels;
    std::vector<std::string> words;
};

// What is known of one clip's labels before any draw.
struct OwnLabels {
    WorkItem item;
    std::vector<LabelSource> files;
    Shape fileShape;
    FrameRange frames; // Of the clip in its file.
    std::vector<OwnTrack> tracks;
    std::string transcript;

    double seconds() const { return double(frames.size()) / std::max(fileShape.rate, 1); }

    // `part` is in the clip's seconds.
    std::vector<MovedLabels> movedBy(const LabelFinder& finder, Span part, const TimeMap& map, const Shape& output,
                                     bool keepsAllWords, std::vector<std::string>& warnings) const {
        if (fileShape.rate == 0)
            return {};
        if (item.excerpt.conversion.rate != 0) {
            warnings.emplace_back("No labels were moved for this clip, since its list resamples it.");
            return {};
        }
        const double start = double(frames.begin) / fileShape.rate;
        LabelCounts unused;
        return finder.labelsOf({.item = item,
                                .sources = files,
                                .fileRate = fileShape.rate,
                                .span = {start + part.begin, start + part.end},
                                .wholeFile = fileShape.seconds() - part.seconds() <= 0.01,
                                .keepsWords = keepsAllWords,
                                .map = map,
                                .output = output,
                                .fileFrames = fileShape.frames},
                               unused, warnings);
    }
};

OwnLabels readOwnLabels(const LabelFinder& finder, WorkItem item, const SharedEntry& entry,
                        const std::stop_token& stop) {
    OwnLabels own{std::move(item)};
    own.files = finder.sourcesOf(own.item);
    if (!own.files.empty() || !own.item.labelFiles.empty() || finder.sharesLabelsWith(own.item)) {
        own.fileShape = openConverted(own.item.file, own.item.excerpt.conversion, stop)->shape();
        own.frames = own.item.excerpt.framesIn(own.fileShape, own.item.file);
    }
    // A run that changes nothing gives them in the clip's own time.
    std::vector<std::string> unused;
    for (MovedLabels& file :
         own.movedBy(finder, {0, own.seconds()}, identityMap(own.seconds()), own.fileShape, true, unused)) {
        if (!file.labels) {
            if (own.transcript.empty())
                own.transcript = trimmed(LineReader(file.transcript).rest());
            continue;
        }
        for (LabelTrack& track : file.labels->tracks) {
            std::erase_if(track.labels, [](const Label& label) { return !label.timed; });
            const bool isTier = file.labels->layout == &textGridLayout;
            OwnTrack& added =
                own.tracks.emplace_back(OwnTrack{lowerCase(file.suffix), file.labels->layout,
                                                 isTier ? track.name : file.suffix, std::move(track.labels)});
            for (const Label& label : added.labels)
                added.words.push_back(wordsOfLabel(label, *file.labels));
        }
    }
    if (LabelTrack listed = entry ? labelsInEntry(*entry) : LabelTrack(); !listed.labels.empty()) {
        OwnTrack& added = own.tracks.emplace_back(OwnTrack{.name = "list", .labels = std::move(listed.labels)});
        for (const Label& label : added.labels)
            added.words.push_back(label.text);
    }
    if (entry && !transcriptOf(*entry).empty())
        own.transcript = transcriptOf(*entry);
    return own;
}

LabelRow& rowCalled(std::vector<LabelRow>& rows, const std::string& name) {
    const auto found = std::ranges::find(rows, name, &LabelRow::name);
    return found != rows.end() ? *found : rows.emplace_back(LabelRow{name});
}

// One source's labels in one run.
struct SourceInRun {
    int source = 0;
    const OwnLabels* own = nullptr;
    Span part; // What the run took of it.
    const TimeMap* map = nullptr;
    std::vector<std::string> suffixes; // In lower case: of its files that go into the output's.
};

// Each label moves alone, so that its counts say what became of it.
void addTrack(const OwnTrack& track, const SourceInRun& run, double nyquistHz, bool isEvent, PreviewLabels& result) {
    const bool isWritten = track.suffix.empty() || std::ranges::count(run.suffixes, track.suffix) > 0;
    std::vector<ShownLabel> before;
    std::vector<ShownLabel> after;
    before.reserve(track.labels.size());
    LabelTrack alone{.labels = {Label()}};
    for (std::size_t index = 0; index < track.labels.size(); ++index) {
        const Label& label = track.labels[index];
        ShownLabel& shown = before.emplace_back(ShownLabel{label.span, track.words[index], label.bounds});
        shown.source = run.source;
        if (track.layout == &ravenLayout)
            shown.channel = int(std::clamp(parseNumber(label.channel).value_or(0), 0.0, 1e4)) - 1;
        if (run.map == nullptr || label.span.end < run.part.begin || label.span.begin > run.part.end)
            continue;
        alone.labels.front() = label;
        LabelCounts counts;
        const LabelTrack moved = moveTrack(alone, run.part, isWritten ? *run.map : TimeMap(), counts, nyquistHz);
        result.counts += counts;
        shown.cut = counts.cut > 0;
        shown.split = counts.split > 0;
        shown.dropped = counts.dropped > 0 && moved.labels.empty();
        for (const Label& place : moved.labels) {
            after.push_back(shown);
            after.back().span = place.span;
            after.back().bounds = place.bounds;
            if (shown.channel >= 0 && shown.channel < std::ssize(run.map->channels))
                after.back().channel = run.map->channels[std::size_t(shown.channel)];
        }
    }
    std::ranges::move(before, std::back_inserter(rowCalled(result.rows[run.source], track.name).labels));
    std::ranges::move(after, std::back_inserter(rowCalled(result.rows[-1], isEvent ? "events" : track.name).labels));
}

// Where each clip and each event is heard. As in a batch, an event's own labels take the place of its class.
std::vector<LabelRow> partsOf(const Record& record, const std::map<int, OwnLabels>& others) {
    std::vector<LabelRow> rows;
    std::map<std::string, int> colours;
    for (const SourceRecord& source : record.sources) {
        const bool isEvent = source.role == SourceRecord::Role::Event;
        if (source.role == SourceRecord::Role::Pair || (!isEvent && !record.listsSources))
            continue;
        const std::string name = std::filesystem::path(source.key).filename();
        ShownLabel part{.text = isEvent ? source.label : source.speaker.empty() ? name : source.speaker + ": " + name};
        part.source = int(&source - record.sources.data());
        if (const auto own = others.find(part.source);
            isEvent && own != others.end() &&
            std::ranges::count(own->second.tracks, &audacityLayout, &OwnTrack::layout) > 0)
            continue;
        if (source.weight)
            part.text += fmt::format(" at {:.0f}%", 100 * *source.weight);
        if (!isEvent)
            part.colour = colours.try_emplace(source.speaker.empty() ? source.key : source.speaker, int(colours.size()))
                              .first->second;
        LabelCounts counts;
        const std::vector<Span> places = moveSpan(source.map, {0, source.shape.seconds()}, counts);
        part.cut = counts.cut > 0 && !isEvent;
        part.split = counts.split > 0;
        for (const Span place : places) {
            part.span = place;
            rowCalled(rows, isEvent ? "events" : "clips").labels.push_back(part);
        }
    }
    return rows;
}

using ColoursByText = std::map<std::string, int, std::less<>>;

// The clip's own labels are numbered first, so that they keep their colours in every draw. The texts of earlier clips
// keep theirs too, for as long as there is a colour for each.
void colourByText(PreviewLabels& labels, ColoursByText& known) {
    constexpr std::size_t distinctColours = 10;
    for (const auto& [source, rows] : labels.rows)
        for (const LabelRow& row : rows)
            for (const ShownLabel& label : row.labels)
                if (source == 0 && label.colour < 0 && known.size() <= distinctColours)
                    known.try_emplace(label.text, int(known.size()));
    if (known.size() > distinctColours)
        known.clear();
    std::map<std::string_view, int> colours(known.begin(), known.end());
    for (const bool own : {true, false})
        for (auto& [source, rows] : labels.rows)
            for (LabelRow& row : rows)
                for (ShownLabel& label : row.labels) {
                    if ((source == 0) != own || label.colour >= 0)
                        continue;
                    const int colour = colours.try_emplace(label.text, int(colours.size())).first->second;
                    if (!label.cut && !label.split && !label.dropped)
                        label.colour = colour;
                }
}

std::map<std::string, std::vector<LabelRow>> bySpeaker(const std::vector<LabelRow>& rows, const Record& record) {
    std::map<std::string, std::vector<LabelRow>> speakers;
    for (const LabelRow& row : rows)
        for (const ShownLabel& label : row.labels)
            if (const SourceRecord& source = record.sources[std::size_t(label.source)];
                source.role != SourceRecord::Role::Event)
                rowCalled(speakers[source.speaker], row.name).labels.push_back(label);
    for (auto& [speaker, own] : speakers)
        std::ranges::for_each(own, arrange);
    return speakers;
}

} // namespace

struct PreviewLabeller::State {
    using BankEntry = std::pair<const SoundBank*, std::size_t>;

    State(const LabelledPreview& preview, const std::stop_token& stop)
        : State(preview, labelPlaceOf(preview.clip, preview.companions, stop), stop) {}

    State(const LabelledPreview& preview, const LabelPlace& place, const std::stop_token& stop)
        : clip(preview.clip), entry(preview.entry), companions(preview.companions),
          finder(place.path, place.singleInput, keptFiles),
          own(readOwnLabels(finder, itemOfEntry(listedAs(clip, entry)), entry, stop)) {}

    // Listing a bank's stamps takes long, so it is done again only for other banks.
    void useBanksOf(const std::shared_ptr<Engine>& newEngine, const Chain& newChain, const std::stop_token& stop) {
        std::map<std::string, std::shared_ptr<const SoundBank>> newBanks;
        forEachSoundParameter(newChain.root, [&](const Step& step, const Parameter&) {
            newBanks[step.id] = newEngine->soundBankOf(newChain, step.id);
        });
        if (sounds && newBanks == banks)
            return;
        sounds.reset();
        entriesRead.clear();
        engine = newEngine;
        chain = newChain;
        banks = std::move(newBanks);
        sounds.emplace(*engine, chain, stop);
    }

    // Of each partner and event that is heard, by its place in the record.
    std::map<int, OwnLabels> labelsOfOthers(const Record& record, const std::stop_token& stop) {
        std::map<const BankClips::List*, std::pair<std::vector<BankEntry>, std::vector<ClipRef>>> unread;
        std::map<int, BankEntry> heard;
        for (int index = 0; index < std::ssize(record.sources); ++index) {
            const SourceRecord& source = record.sources[std::size_t(index)];
            if (!isHeardPartnerOrEvent(source))
                continue;
            const SoundBank& bank = sounds.value().bankOf(source);
            const BankEntry& wanted = heard[index] = {&bank, source.entry};
            const int place = bank.clips ? bank.clips->entries[source.entry].list : -1;
            if (place >= 0 && !entriesRead.contains(wanted)) {
                const BankClips::List& list = bank.clips->lists[std::size_t(place)];
                unread[&list].first.push_back(wanted);
                unread[&list].second.push_back(
                    {bank.files[source.entry], source.key, list.path, bank.excerptAt(source.entry), list.options});
            }
        }
        for (const auto& [list, wanted] : unread) {
            const auto [known, isNew] = listsHoldTimes.try_emplace(list->path);
            if (const ListLayout* layout = isNew ? listLayoutOf(ListInput(list->path, list->options)) : nullptr)
                known->second = layout->holdsTimes;
            if (known->second)
                for (std::size_t index = 0; SharedEntry & found : listEntriesOf(wanted.second, stop))
                    entriesRead[wanted.first[index++]] = std::move(found);
        }
        std::map<int, OwnLabels> others;
        for (const auto& [index, place] : heard)
            others[index] = readOwnLabels(finder, itemOfSource(sounds.value(), record.sources[std::size_t(index)]),
                                          entriesRead[place], stop);
        return others;
    }

    static constexpr int keptFiles = 8;

    ClipRef clip;
    SharedEntry entry;
    ClipCompanions companions;
    LabelFinder finder;
    OwnLabels own;

    std::shared_ptr<Engine> engine; // `sounds` refers to these two.
    Chain chain;
    std::map<std::string, std::shared_ptr<const SoundBank>> banks;
    std::optional<JobSounds> sounds;
    std::map<std::filesystem::path, bool> listsHoldTimes;
    std::map<BankEntry, SharedEntry> entriesRead; // Of the partners so far, since finding one reads its whole list.
};

PreviewLabeller::PreviewLabeller() = default;
PreviewLabeller::~PreviewLabeller() = default;

void PreviewLabeller::clear() {
    m_state.reset();
}

PreviewLabels PreviewLabeller::labelsOf(const std::shared_ptr<Engine>& engine, const LabelledPreview& preview,
                                        const std::stop_token& stop) {
    if (!m_state || m_state->clip != preview.clip || m_state->entry != preview.entry ||
        m_state->companions != preview.companions)
        m_state = std::make_unique<State>(preview, stop);
    const OwnLabels& own = m_state->own;
    PreviewLabels result{.transcript = own.transcript};
    const Record& record = preview.output.record;
    const Span part{preview.offsetSeconds, preview.offsetSeconds + preview.input->shape().seconds()};
    std::vector<SourceInRun> runs{{.own = &own, .part = part}};
    std::map<int, OwnLabels> others;

    if (preview.output.audio) {
        if (std::ranges::any_of(record.sources, isHeardPartnerOrEvent)) {
            m_state->useBanksOf(engine, preview.chain, stop);
            others = m_state->labelsOfOthers(record, stop);
        }
        MemorySource input(preview.input);
        result.keepsTranscript = own.transcript.empty() || keepsWords(preview.output.timeMap, input, stop);
        runs.front().map = &preview.output.timeMap;
        for (const auto& [index, other] : others) {
            const SourceRecord& source = record.sources[std::size_t(index)];
            runs.push_back({index, &other, {0, source.shape.seconds()}, &source.map});
        }

        std::vector<SourceLabels> moved;
        for (SourceInRun& run : runs) {
            bool keepsAllWords = result.keepsTranscript;
            if (run.source > 0 && !run.own->transcript.empty())
                keepsAllWords = keepsWords(
                    *run.map, *openClip({.file = run.own->item.file, .part = run.own->item.excerpt}, stop).source,
                    stop);
            moved.push_back(
                {&record.sources[std::size_t(run.source)],
                 run.own->movedBy(m_state->finder, run.part, *run.map, record.output, keepsAllWords, result.warnings)});
            for (const MovedLabels& file : moved.back().files)
                run.suffixes.push_back(lowerCase(file.suffix));
        }
        if (runs.size() > 1) {
            const LabelTarget target{.seconds = record.output.seconds(), .rate = record.output.rate};
            const std::vector<Sidecar> united =
                uniteLabels(std::move(moved), record.isConversation, target, result.warnings);
            for (SourceInRun& run : runs)
                if (run.own->item.role != SourceRecord::Role::Event)
                    std::erase_if(run.suffixes, [&](const std::string& suffix) {
                        return std::ranges::none_of(
                            united, [&](const Sidecar& file) { return lowerCase(file.suffix) == suffix; });
                    });
        }
        result.rows[-1] = partsOf(record, others);
    }

    for (SourceInRun& run : runs) {
        const bool isEvent = run.own->item.role == SourceRecord::Role::Event;
        // A conversation's turns take the place of its clips' RTTM files.
        if (record.isConversation)
            std::erase(run.suffixes, ".rttm");
        for (const OwnTrack& track : run.own->tracks) {
            if (stop.stop_requested())
                throw Cancelled();
            if (!isEvent || track.layout == &audacityLayout)
                addTrack(track, run, record.output.rate / 2.0, isEvent, result);
        }
    }
    for (auto& [source, rows] : result.rows)
        std::ranges::for_each(rows, arrange);
    colourByText(result, m_colours);
    if (record.isConversation)
        result.rowsOfSpeakers = bySpeaker(result.rows[-1], record);
    return result;
}

bool isNamedAsLabels(const std::filesystem::path& file) {
    const std::string extension = lowerCase(file.extension().string());
    const auto isIt = [&](std::string_view suffix) { return lowerCase(suffix).ends_with(extension); };
    // Several layouts share ".lab", and none claims it.
    return extension == ".lab" ||
           (extension.size() > 1 && std::ranges::any_of(labelLayouts, [&](const LabelLayout* layout) {
                return isIt(layout->extension) || std::ranges::any_of(wordsOf(layout->suffixes), isIt);
            }));
}

bool isMeantAsLabels(const std::filesystem::path& file) {
    if (std::error_code unknown; !isNamedAsLabels(file) || !std::filesystem::is_regular_file(file, unknown))
        return false;
    try {
        return readLabels(file).has_value();
    } catch (const Error&) {
        // It may still be a list.
    }
    try {
        return listLayoutOf(ListInput(file)) == nullptr;
    } catch (const Error&) {
        return false;
    }
}

} // namespace sonoloom
