#include "core/batch/row_rewriter.h"

#include "core/batch/job_partners.h"
#include "core/batch/source_entries.h"
#include "core/datasets/entry_fields.h"

#include <nlohmann/json.hpp>

namespace sonoloom {

RowRewriter::RowRewriter(const ListOptions& options)
    : m_options(options), m_rewriter(ListInput("", options), m_report) {
    m_options.describesClips = m_options.keepsFields = true;
}

Json RowRewriter::rewrite(const ClipResult& result, const Clips& clips, const std::string& audioName,
                          const std::string& outputName) {
    const auto keepsWordsOf = [&](const std::string& key, const TimeMap& map, const Shape& shape) {
        if (isHeardInOrder(map, {0, shape.seconds()}))
            return true;
        const std::shared_ptr<SampleSource> samples = clips.open(key);
        return samples && keepsWords(map, *samples, {});
    };
    const Record& record = result.record;
    const TimeMap& map = result.timeMap;
    const ListedClip own;
    ListedOutput output{.entry = &own,
                        .id = record.identity.key,
                        .relativePath = outputName,
                        .absolutePath = outputName.empty() ? "" : "/dev/null/" + outputName, // It is no file.
                        .shape = record.output,
                        .sourceShape = record.input(),
                        .changes = {.timing = !keepsTiming(map, record.input(), record.output),
                                    .pitch = !keepsPitch(map),
                                    .words = !keepsWordsOf(record.identity.key, map, record.input()),
                                    .channels = !map.channels.empty()}};
    addSourcesOf(record, output, [&](const SourceRecord& source, ListedSource& listed) {
        if (source.role != SourceRecord::Role::Partner)
            return;
        listed.keepsWords = listed.keepsWords && keepsWordsOf(source.key, source.map, source.shape);
        if (Json fields = clips.fieldsOf(source.key); fields.is_object()) {
            ListedClip partner;
            ClipDescriber(m_options).describe(partner, {.values = std::move(fields)});
            listed.entry = std::make_shared<const ListedClip>(std::move(partner));
        }
    });
    m_report.hasPartners = record.listsSources;
    Json fields = clips.fieldsOf(record.identity.key);
    m_rewriter.rewriteExample(fields, output, audioName);
    return fields;
}

Json RowRewriter::withoutPartners(Json fields) {
    const ListedClip own;
    const Shape any{1, 16000, 16000};
    m_rewriter.rewrite(
        fields, {.entry = &own, .shape = any, .sourceShape = any, .takesPartners = true, .clips = {{.isOwn = true}}});
    m_report = {};
    return fields;
}

std::vector<Diagnostic> RowRewriter::takeNotes() {
    m_report.subject = "data set";
    return std::exchange(m_report, {}).notes();
}

} // namespace sonoloom
