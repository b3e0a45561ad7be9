// One shard of a WebDataset. Members that share a key, which ends at the first dot of the base name, are an example.
// What follows that dot is the name of a field.
#pragma once

#include "core/base/tar_index.h"
#include "core/datasets/clip_list.h"
#include "core/datasets/shard_paths.h"

#include <span>

namespace sonoloom {

extern const ListLayout webDatasetLayout;

// "a/b" and "clean.flac" for "a/b.clean.flac".
std::string_view keyOfMember(std::string_view name);
std::string_view fieldOfMember(std::string_view name);

// The examples that have audio, in order. Any thread may use it.
class TarShard {
public:
    using Member = TarIndex::Member;

    struct Example {
        const Member* audio = nullptr;
        std::span<const Member* const> others;
    };

    // What the reading of several shards has to tell the user.
    struct Findings {
        std::int64_t skipped = 0; // Members that belong to no example with audio.
        std::int64_t withoutAudio = 0;
        std::int64_t scattered = 0; // Examples whose members are not adjacent.
        std::set<std::string> audioFields;
        std::set<std::string> textFields;

        ListReading reading() const;
    };

    // Visits a clip for each example, with its place, which is -1 for a clip that has failed. A shard that cannot be
    // read to its end gives such a clip too. Throws UsageError for columns that cannot apply.
    TarShard(ShardPath path, const ListOptions& options, Findings& findings,
             const std::function<void(ListedClip&&, std::int64_t)>& visit);

    const std::string& file() const { return m_path.file; }
    const TarIndex& index() const { return *m_index; }
    Example example(std::int64_t place) const;

    // The path by which it is opened.
    std::string pathOf(const Member& member) const { return m_path.file + '/' + m_index->uniqueNameOf(member); }
    std::string_view fieldOf(const Member& member) const { return fieldOfMember(m_index->nameOf(member)); }

private:
    using Members = std::vector<const Member*>;

    std::vector<Members> groupMembers(Findings& findings) const;
    Members audioAmong(const Members& members, const std::string& wantedField) const;
    Diagnostic whyUnclear(const Members& members, const Members& audio, const std::string& wantedField) const;

    ShardPath m_path;
    std::shared_ptr<const TarIndex> m_index; // Null if the file cannot be read.
    Members m_members;                       // Of one example after the other, each with its audio first.
    std::vector<std::size_t> m_starts{0};    // Of the examples in m_members, and their end.
};

} // namespace sonoloom
