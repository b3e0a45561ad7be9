// Judges what a run has changed of its clips, and makes the output's label files.
#include "core/batch/job_partners.h"
#include "core/batch/pending_output.h"
#include "core/trace/scopes.h"

namespace sonoloom {
namespace {

// Lists round their durations, so a clip that lacks up to 10 ms still counts as the whole file.
bool holdsWholeFile(const ClipInput& input) {
    return input.fileShape.frames - input.frames.size() <= input.fileShape.rate / 100;
}

} // namespace

void PendingOutput::judgeChanges(const TimeMap& map) {
    if (!m_context.judgesChanges())
        return;
    const TimedScope reading(Stage::Decoding, &m_row.record.stages.decodeMs);
    const Shape clip = m_input.source->shape();
    if (m_context.work.layout != nullptr)
        m_row.sourceShape = m_input.fileShape;
    m_row.changed = {.timing = m_index.segment >= 0 || !holdsWholeFile(m_input) ||
                               !m_item.excerpt.conversion.isNone() || !keepsTiming(map, clip, m_row.record.output),
                     .pitch = !keepsPitch(map),
                     .words = m_index.segment >= 0 || !keepsWords(map, *m_input.source, m_stop),
                     .channels = !map.channels.empty()};
    judgePartnersWords();
}

void PendingOutput::judgePartnersWords() {
    for (SourceRecord& source : m_row.record.sources) {
        if (!isHeardPartner(source) || isHeardInOrder(source.map, {0, source.shape.seconds()}))
            continue;
        const WorkItem item = itemOfSource(m_context.sounds, source);
        source.keepsWords =
            keepsWords(source.map, *m_opener->open(item.file, item.excerpt, -1, source.role).source, m_stop);
    }
}

std::vector<Sidecar> PendingOutput::moveLabels(const TimeMap& map) {
    if (!m_context.labels)
        return {};
    const LabelFinder& finder = *m_context.labels;
    Record& record = m_row.record;
    m_row.labelsHash = hashToHex(finder.hashOf(m_item, m_labelSources));
    std::vector<std::string> warnings;
    const auto labelsOf = [&](const WorkItem& item, std::span<const LabelSource> files, const ClipInput& input,
                              const TimeMap& ownMap, bool keepsAllWords) -> std::vector<MovedLabels> {
        if (item.excerpt.conversion.rate != 0) {
            warnings.emplace_back("No labels were moved for this clip, since its list resamples it.");
            return {};
        }
        const double rate = input.fileShape.rate;
        return finder.labelsOf({.item = item,
                                .sources = files,
                                .fileRate = input.fileShape.rate,
                                .span = {double(input.frames.begin) / rate, double(input.frames.end) / rate},
                                .wholeFile = (&item != &m_item || m_index.segment < 0) && holdsWholeFile(input),
                                .keepsWords = keepsAllWords,
                                .map = ownMap,
                                .output = record.output,
                                .fileFrames = input.fileShape.frames},
                               m_row.labels, warnings);
    };
    std::vector<SourceLabels> sources{
        {&record.sources.front(), labelsOf(m_item, m_labelSources, m_input, map, !m_row.changed.words)}};
    for (const SourceRecord& source : record.sources) {
        if (!isHeardPartnerOrEvent(source))
            continue;
        const WorkItem item = itemOfSource(m_context.sounds, source);
        const std::vector<LabelSource> files = finder.sourcesOf(item);
        sources.push_back({&source});
        if (!files.empty() || finder.sharesLabelsWith(item))
            sources.back().files = labelsOf(item, files, m_opener->open(item.file, item.excerpt, -1, source.role),
                                            source.map, source.keepsWords);
    }
    const std::filesystem::path& fixed = m_context.fixedOutput;
    const LabelTarget target{.seconds = record.output.seconds(),
                             .rate = record.output.rate,
                             .recording = fixed.empty()
                                              ? outputId(m_context.work, m_item, m_index.segment, m_index.copy)
                                              : fixed.stem().string(),
                             .fileName = std::filesystem::path(m_row.output).filename()};
    std::vector<Sidecar> sidecars = uniteLabels(std::move(sources), record.isConversation, target, warnings);
    if (sidecars.empty() && warnings.empty())
        warnings.emplace_back("No labels were found for this clip.");
    for (std::string& warning : warnings)
        record.warn(std::move(warning));
    return sidecars;
}

} // namespace sonoloom
