#include "core/datasets/tar_shard.h"

#include "core/audio/audio_folder.h"
#include "core/base/file_error.h"
#include "core/base/stored_file.h"
#include "core/base/text.h"
#include "core/datasets/columns.h"
#include "core/datasets/entry_fields.h"
#include "core/datasets/list_readers.h"
#include "core/datasets/shard_fields.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

namespace sonoloom {
namespace {

// WebDataset keeps names such as "__meta__" for itself. macOS adds "._b.flac" and "__MACOSX/".
bool belongsToExample(std::string_view name) {
    const std::string_view first = name.substr(0, name.find('/'));
    return !fieldOfMember(name).empty() && name[name.rfind('/') + 1] != '.' && first != "__MACOSX" &&
           !(first.starts_with("__") && first.ends_with("__"));
}

std::string wantedAudioField(const ListOptions& options) {
    const GivenColumns columns(options.columns);
    if (columns.placesClips() && !columns.namesOnlyPath())
        throw UsageError(
            "For WebDataset shards the only roles are path, as in path=noisy.flac, text, speaker, class and keep.");
    const std::string field = columns.namesPath() ? lowerCase(columns.pathName()) : "";
    return field.substr(field.starts_with('.') ? 1 : 0);
}

// Limits what a shard with a field of its own for each member makes a message list.
void noteField(std::set<std::string>& fields, std::string_view field) {
    constexpr std::size_t mostNamed = 8;
    if (fields.size() < mostNamed)
        fields.insert(lowerCase(field));
}

ListReading readShards(const ListInput& input, const ClipVisitor& visit) {
    TarShard::Findings findings;
    for (ShardPath& path : shardsNamedBy(input.path()))
        TarShard(std::move(path), input.options(), findings,
                 [&](ListedClip&& clip, std::int64_t) { visit(std::move(clip)); });
    return findings.reading();
}

} // namespace

std::string_view keyOfMember(std::string_view name) {
    return name.substr(0, name.find('.', name.rfind('/') + 1));
}

std::string_view fieldOfMember(std::string_view name) {
    return name.substr(std::min(keyOfMember(name).size() + 1, name.size()));
}

ListReading TarShard::Findings::reading() const {
    const auto members = [](const std::set<std::string>& fields) {
        return fields.empty() ? "" : "the members " + quotedNames(std::vector(fields.begin(), fields.end()));
    };
    ListReading reading{.layout = "WebDataset shards",
                        .path = audioFields.empty() ? "no member" : members(audioFields),
                        .text = members(textFields)};
    if (withoutAudio > 0)
        reading.notes.push_back(
            {.message = fmt::format("No member is audio in {} of the examples, so they are left out", withoutAudio)});
    if (scattered > 0)
        reading.notes.push_back({.message = "Some members that share a key are not adjacent in their shard; they are "
                                            "read as one example all the same"});
    return reading;
}

// A run of adjacent members joins the last example with its key, unless the two have a field in common.
std::vector<TarShard::Members> TarShard::groupMembers(Findings& findings) const {
    const auto keyOf = [this](const Member* member) { return keyOfMember(m_index->nameOf(*member)); };
    std::vector<Members> examples;
    std::unordered_map<std::string_view, std::size_t> lastWithKey;
    Members run;
    std::set<std::string_view> fieldsOfRun;
    const auto endRun = [&] {
        // Each join looks at the members so far, so without a limit the time could grow as their square.
        constexpr std::size_t mostJoined = 1000;
        const auto [last, isNew] = lastWithKey.try_emplace(keyOf(run.front()), examples.size());
        const auto isInRun = [&](const Member* member) { return fieldsOfRun.contains(fieldOf(*member)); };
        if (isNew || examples[last->second].size() > mostJoined ||
            std::ranges::any_of(examples[last->second], isInRun)) {
            last->second = examples.size();
            examples.emplace_back();
        } else {
            ++findings.scattered;
        }
        examples[last->second].insert(examples[last->second].end(), run.begin(), run.end());
        run.clear();
        fieldsOfRun.clear();
    };
    for (const Member& member : m_index->members()) {
        if (!belongsToExample(m_index->nameOf(member))) {
            ++findings.skipped;
            continue;
        }
        if (!run.empty() && (keyOf(&member) != keyOf(run.front()) || fieldsOfRun.contains(fieldOf(member))))
            endRun();
        run.push_back(&member);
        fieldsOfRun.insert(fieldOf(member));
    }
    if (!run.empty())
        endRun();
    return examples;
}

// A field may be named without its extension. Only where no name tells are the members' first bytes looked at.
TarShard::Members TarShard::audioAmong(const Members& members, const std::string& wantedField) const {
    Members audio;
    for (const Member* member : members) {
        const std::string field = lowerCase(fieldOf(*member));
        const std::size_t dot = field.rfind('.');
        if (field == wantedField)
            return {member};
        if (isAudioExtension('.' + field.substr(dot + 1)) &&
            (wantedField.empty() || (dot != std::string::npos && field.substr(0, dot) == wantedField)))
            audio.push_back(member);
    }
    if (audio.empty() && wantedField.empty())
        std::ranges::copy_if(members, std::back_inserter(audio), [this](const Member* member) {
            return holdsAudio(m_path.file + '/', m_index->uniqueNameOf(*member));
        });
    return audio;
}

Diagnostic TarShard::whyUnclear(const Members& members, const Members& audio, const std::string& wantedField) const {
    std::set<std::string> fields;
    for (const Member* member : audio.empty() ? members : audio)
        noteField(fields, fieldOf(*member));
    const std::string names = quotedNames(std::vector(fields.begin(), fields.end()));
    return {.code = Diagnostic::Code::BadFile,
            .file = m_path.file + '/' + std::string(keyOfMember(m_index->nameOf(*members.front()))),
            .message = audio.empty()
                           ? fmt::format("the example has no field {}, only {}", quotedName(wantedField), names)
                           : fmt::format("the example has several fields of audio, {}; name one in a batch's "
                                         "columns, as in --columns path={}",
                                         names, printable(*fields.rbegin()))};
}

TarShard::TarShard(ShardPath path, const ListOptions& options, Findings& findings,
                   const std::function<void(ListedClip&&, std::int64_t)>& visit)
    : m_path(std::move(path)) {
    const std::string wantedField = wantedAudioField(options);
    const ClipDescriber describer(options);
    const auto fail = [&](const std::string& id, const Diagnostic& cause) {
        ListedClip clip{.id = id};
        clip.fail(cause);
        visit(std::move(clip), -1);
    };
    if (m_path.failure) {
        fail(m_path.name, *m_path.failure);
        return;
    }
    try {
        const StoredFile archive = StoredFile::open(m_path.file);
        if (!S_ISREG(archive.status.st_mode) || archive.isMember)
            throw badFile(m_path.file, "it is not a regular file");
        m_index = cachedTarIndex(archive.descriptor.get(), m_path.file);
    } catch (const FileError& error) {
        fail(m_path.name, error.diagnostic());
        return;
    }
    std::vector<Members> examples = groupMembers(findings);
    std::string damage = m_index->damage();
    // The example that was being read may have had more members.
    if (!damage.empty() && !examples.empty()) {
        const auto last = std::ranges::max_element(examples, {}, [](const Members& members) { return members.back(); });
        damage += fmt::format("; the example {} and any after it are left out",
                              quotedName(keyOfMember(m_index->nameOf(*last->back()))));
        examples.erase(last);
    }
    for (const Members& members : examples) {
        const Members audio = audioAmong(members, wantedField);
        if (audio.empty() && (wantedField.empty() || audioAmong(members, "").empty())) {
            ++findings.withoutAudio;
            findings.skipped += std::ssize(members);
            continue;
        }
        const std::string id = m_path.name + '/' + m_index->uniqueNameOf(*(audio.empty() ? members : audio).front());
        if (audio.size() != 1) {
            fail(id, whyUnclear(members, audio, wantedField));
            continue;
        }
        noteField(findings.audioFields, fieldOf(*audio.front()));
        m_members.push_back(audio.front());
        for (const Member* member : members) {
            if (member != audio.front())
                m_members.push_back(member);
            if (lowerCase(fieldOf(*member)) == "txt")
                noteField(findings.textFields, "txt");
        }
        m_starts.push_back(m_members.size());
        const std::int64_t place = std::ssize(m_starts) - 2;
        ListedClip clip{.id = id, .file = pathOf(*audio.front())};
        if (describer)
            describer.describe(clip, fieldsOfExample(*this, place, options.keepsFields));
        visit(std::move(clip), place);
    }
    if (!damage.empty())
        fail(m_path.name, badFile(m_path.file, damage).diagnostic());
}

TarShard::Example TarShard::example(std::int64_t place) const {
    const std::size_t start = m_starts[std::size_t(place)];
    return {m_members[start], std::span(m_members).subspan(start + 1, m_starts[std::size_t(place) + 1] - start - 1)};
}

extern const ListLayout webDatasetLayout{
    .recognise = [](const ListInput& input, const ListStart&) { return !shardsNamedBy(input.path()).empty(); },
    .read = readShards,
    .takesColumns = true};

} // namespace sonoloom
