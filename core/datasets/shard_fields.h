// Carries the other fields of a shard's examples over to their outputs, and keeps them true.
#pragma once

#include "core/datasets/field_rewriter.h"
#include "core/datasets/tar_shard.h"

namespace sonoloom {

// Whether a member holds time labels, or times that may be labels.
bool holdsTimeLabels(const TarShard& shard, const TarShard::Member& member);

// The members of its JSON objects, and its other short members of text. A member that cannot be read is passed over.
EntryFields fieldsOfExample(const TarShard& shard, std::int64_t place, bool withTranscripts);

class ShardFields {
public:
    struct Field {
        std::string name;
        const TarShard::Member* source = nullptr;
        std::optional<std::string> content; // Nothing if the source is copied as it is.
    };

    // `changes` are those of all the shard's outputs together. A field that follows the audio is left out of all or of
    // none, since `datasets` needs the same fields in every example.
    ShardFields(const TarShard& shard, const ListOptions& options, AudioChanges changes, ListReport& report)
        : m_shard(shard), m_changes(changes), m_report(report), m_rewriter(ListInput(shard.file(), options), report) {}

    // In the order of their names. `made` names the members that the output has already, its audio first. Of these, the
    // last `labelCount` are labels that were moved.
    std::vector<Field> of(ListedOutput output, std::span<const std::string> made, std::size_t labelCount);

private:
    // Where the chain takes partners, a member of classes becomes a JSON list, with another for their weights.
    bool addClasses(const Field& field, const ListedOutput& output, std::vector<Field>& fields);

    // Each is false if the field is left out.
    bool keepTrue(Field& field, const ListedOutput& output);
    bool keepJsonTrue(Field& field, const ListedOutput& output);
    bool keepTextTrue(Field& field, const ListedOutput& output);

    const TarShard& m_shard;
    AudioChanges m_changes;
    ListReport& m_report;
    FieldRewriter m_rewriter;
};

} // namespace sonoloom
