#include "core/batch/label_union.h"

#include "core/base/text.h"
#include "core/base/text_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <iterator>

namespace sonoloom {
namespace {

constexpr std::string_view eventsSuffix = ".events.txt";

// One source's file of the suffix in hand.
struct Contribution {
    const SourceRecord* source = nullptr;
    MovedLabels* file = nullptr;
};

bool isBlank(const Contribution& part) {
    return !part.file->labels &&
           LineReader(part.file->transcript).rest().find_first_not_of(" \t\r\n") == std::string::npos;
}

std::string withControlsAs(std::string text, char replacement, char lastReplaced) {
    std::ranges::replace_if(
        text, [&](char letter) { return static_cast<unsigned char>(letter) <= lastReplaced; }, replacement);
    return text;
}

// A repeat of a turn is a turn too.
std::vector<Label> labelsOver(const SourceRecord& source, const Label& like) {
    LabelCounts unused;
    std::vector<Label> labels;
    for (const Span span : moveSpan(source.map, {0, source.shape.seconds()}, unused))
        labels.emplace_back(like).span = span;
    return labels;
}

// RTTM has no spaces in a name. `owners` has the speaker of each name so far, so that no two share one.
std::string rttmNameOf(const std::string& speaker, std::map<std::string, std::string>& owners) {
    std::string name = withControlsAs(speaker, '_', ' ');
    while (owners.try_emplace(name, speaker).first->second != speaker)
        name += '~';
    return name;
}

MovedLabels turnsOf(const SourceRecord& source, const std::string& speaker) {
    const Label turn{.text = fmt::format("<NA> <NA> {} <NA> <NA>", speaker), .channel = "1", .type = "SPEAKER"};
    return {.suffix = ".rttm",
            .labels = LabelFile{.layout = &rttmLayout, .tracks = {{.labels = labelsOver(source, turn)}}}};
}

// A sound's own table of events says more than its class does.
MovedLabels eventsOf(const SourceLabels& event) {
    for (const MovedLabels& own : event.files)
        if (own.labels && own.labels->layout == &audacityLayout)
            return {.suffix = std::string(eventsSuffix), .labels = own.labels};
    const Label whole{.text = withControlsAs(event.source->label, ' ', ' ')};
    return {.suffix = std::string(eventsSuffix),
            .labels = LabelFile{.layout = &audacityLayout, .tracks = {{.labels = labelsOver(*event.source, whole)}}}};
}

bool overlap(const LabelTrack& one, const LabelTrack& other) {
    constexpr double roundingOfTimes = 2e-4;
    const auto overlapsOther = [&](const Label& label) {
        return std::ranges::any_of(other.labels, [&](const Label& rival) {
            return std::min(label.span.end, rival.span.end) - std::max(label.span.begin, rival.span.begin) >
                   roundingOfTimes;
        });
    };
    // Most of a long conversation lies before the next turn.
    const double first = other.labels.empty() ? 0 : other.labels.front().span.begin;
    return std::ranges::any_of(one.labels,
                               [&](const Label& label) { return label.span.end > first && overlapsOther(label); });
}

// Tiers are united by name. Each speaker of a conversation has their own, named as the Montreal Forced Aligner does.
void addTier(LabelTrack tier, const std::string& speaker, LabelFile& united) {
    std::string base;
    for (const char letter : speaker)
        base.append(letter == '"' ? 2 : 1, letter);
    base += (speaker.empty() ? "" : " - ") + tier.name;
    for (int number = 1;; ++number) {
        tier.name = number == 1 ? base : fmt::format("{} {}", base, number);
        const auto same = std::ranges::find(united.tracks, tier.name, &LabelTrack::name);
        if (same == united.tracks.end())
            return united.tracks.push_back(std::move(tier));
        if (same->points == tier.points && !overlap(*same, tier))
            return void(std::ranges::move(tier.labels, std::back_inserter(same->labels)));
    }
}

class Uniter {
public:
    Uniter(bool isConversation, const LabelTarget& target, std::vector<std::string>& warnings)
        : m_isConversation(isConversation), m_target(target), m_warnings(warnings) {}

    // `expected` sources would each have such a file if none were missing. Nothing if no file can be true.
    std::optional<std::string> unite(std::vector<Contribution> parts, std::size_t expected) {
        // An empty file is how a clip without events is labelled, in any layout. An empty transcript says nothing.
        if (parts.size() > 1 && !std::ranges::all_of(parts, isBlank)) {
            const std::size_t blanks = std::erase_if(parts, isBlank);
            expected -= parts.front().file->labels ? std::min(expected, blanks) : 0;
        }
        const MovedLabels& first = *parts.front().file;
        m_suffix = printable(first.suffix);
        const bool areAlike = std::ranges::all_of(parts, [&](const Contribution& part) {
            const std::optional<LabelFile>& labels = part.file->labels;
            return labels && first.labels ? labels->layout == first.labels->layout &&
                                                (!labels->layout->isTable || labels->header == first.labels->header)
                                          : !labels && !first.labels;
        });
        if (!areAlike)
            return leaveOut("the clips' files differ in their layout or their columns");
        if (!first.labels)
            return parts.size() < expected ? leaveOut("not all the clips have a transcript that still holds")
                                           : joinTranscripts(parts);
        if (parts.size() < expected)
            m_warnings.push_back(fmt::format("The \"{}\" labels are of only {} of the {} clips that are heard.",
                                             m_suffix, parts.size(), expected));
        return parts.size() == 1 && !m_isConversation ? writeLabels(*first.labels, m_target) : joinLabels(parts);
    }

private:
    std::optional<std::string> leaveOut(std::string_view cause) {
        m_warnings.push_back(fmt::format("No \"{}\" file was written: {}.", m_suffix, cause));
        return std::nullopt;
    }

    static std::string joinTranscripts(std::span<const Contribution> parts) {
        if (parts.size() == 1) {
            std::ifstream stream(parts.front().file->transcript, std::ios::binary);
            return {std::istreambuf_iterator<char>(stream), {}};
        }
        std::string joined;
        for (const Contribution& part : parts)
            for (const std::string text = LineReader(part.file->transcript).rest();
                 const std::string_view line : partsBetween('\n', text))
                if (!trimmed(line).empty())
                    joined.append(joined.empty() ? "" : " ").append(trimmed(line));
        return joined + '\n';
    }

    std::optional<std::string> joinLabels(std::span<const Contribution> parts) {
        LabelFile united = parts.front().file->labels.value();
        const LabelLayout& layout = *united.layout;
        united.tracks.assign(layout.overlaps == LabelLayout::Overlaps::NeedOwnTrack ? 0 : 1, {});
        std::size_t numbered = 0;
        for (const Contribution& part : parts) {
            std::map<std::string, std::size_t> numbers;
            for (LabelTrack& track : part.file->labels.value().tracks) {
                if (layout.overlaps == LabelLayout::Overlaps::NeedOwnTrack) {
                    addTier(std::move(track), m_isConversation ? part.source->speaker : "", united);
                    continue;
                }
                if (layout.overlaps == LabelLayout::Overlaps::Impossible && overlap(united.tracks.front(), track))
                    return leaveOut("the clips overlap, and its format has one label for each moment");
                for (Label& label : track.labels) {
                    if (layout.isTable && !label.type.empty())
                        label.type = std::to_string(numbered +
                                                    numbers.try_emplace(label.type, numbers.size() + 1).first->second);
                    united.tracks.front().labels.push_back(std::move(label));
                }
            }
            numbered += numbers.size();
        }
        for (LabelTrack& track : united.tracks)
            std::ranges::stable_sort(track.labels, {},
                                     [](const Label& label) { return label.timed ? label.span.begin : -1; });
        return writeLabels(united, m_target);
    }

    bool m_isConversation;
    const LabelTarget& m_target;
    std::vector<std::string>& m_warnings;
    std::string m_suffix;
};

} // namespace

std::vector<Sidecar> uniteLabels(std::vector<SourceLabels> sources, bool isConversation, const LabelTarget& target,
                                 std::vector<std::string>& warnings) {
    std::ranges::stable_sort(sources, {}, [](const SourceLabels& one) { return one.source->map.heard().begin; });
    std::size_t clips = 0;
    std::map<std::string, std::string> owners;
    std::vector<std::string> suffixes; // In lower case, and in the order in which they first come.
    std::map<std::string, std::vector<Contribution>> parts;
    for (SourceLabels& one : sources) {
        const bool isEvent = one.source->role == SourceRecord::Role::Event;
        clips += isEvent ? 0 : 1;
        if (isEvent) {
            one.files = {eventsOf(one)};
        } else if (isConversation) {
            std::erase_if(one.files, [](const MovedLabels& file) { return lowerCase(file.suffix) == ".rttm"; });
            one.files.push_back(turnsOf(*one.source, rttmNameOf(one.source->speaker, owners)));
        }
        for (MovedLabels& file : one.files) {
            std::vector<Contribution>& same = parts[lowerCase(file.suffix)];
            if (same.empty())
                suffixes.push_back(lowerCase(file.suffix));
            same.push_back({one.source, &file});
        }
    }
    Uniter uniter(isConversation, target, warnings);
    std::vector<Sidecar> sidecars;
    for (const std::string& suffix : suffixes)
        if (std::optional<std::string> text = uniter.unite(parts[suffix], suffix == eventsSuffix ? 0 : clips))
            sidecars.push_back({parts[suffix].front().file->suffix, std::move(*text)});
    return sidecars;
}

} // namespace sonoloom
