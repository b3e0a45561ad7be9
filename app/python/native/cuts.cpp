// Rewrites what a lhotse cut in memory says of its audio, by the rules of a batch's manifests.
#include "app/python/native/clip_argument.h"
#include "core/base/error.h"
#include "core/base/json_text.h"
#include "core/datasets/entry_fields.h"
#include "core/datasets/lhotse_manifests.h"
#include "core/datasets/lhotse_supervisions.h"

#include <algorithm>

namespace sonoloom::python {
namespace {

// `input` is a tuple of the cut's fields as JSON text, and its samples with their rate.
ListedSource heardCut(const SourceRecord& source, const TimeMap& map, nb::handle input) {
    ListedSource heard{.isOwn = source.role == SourceRecord::Role::Clip,
                       .key = source.key,
                       .speaker = source.speaker,
                       .weight = source.weight,
                       .map = map,
                       .keepsWords = false};
    if (input.is_none())
        return heard;
    const Json cut = fromJsonText(bytesOf(input[0]));
    const auto fields = std::make_shared<const EntryFields>(
        EntryFields{.values = cut.at("custom"), .supervisions = cut.at("supervisions")});
    heard.entry = std::make_shared<const ListedClip>(
        ListedClip{.fields = fields, .excerpt = {.seconds = source.shape.seconds()}});
    heard.keepsWords = keepsWords(map, *ClipArgument(input[1], 0).samples(), {});
    return heard;
}

// `inputs` has the cuts of the call by their keys. Gives the new "supervisions" and "custom" as JSON, and the notes.
nb::tuple rewriteCut(const RunInfo& info, nb::handle id, const nb::dict& inputs) try {
    const ClipResult& result = info.result();
    const Record& record = result.record;
    const nb::object ownInput = inputs[textOf(info.key)];
    const ListedSource own = heardCut(record.sources.front(), result.timeMap, ownInput);
    ListedOutput output{.entry = own.entry.get(),
                        .id = bytesOf(id),
                        .shape = record.output,
                        .sourceShape = record.input(),
                        .changes = {.timing = !keepsTiming(own.map, record.input(), record.output),
                                    .pitch = !keepsPitch(own.map),
                                    .words = !own.keepsWords,
                                    .channels = !own.map.channels.empty()},
                        .timeMap = own.map,
                        .takesPartners = record.listsSources,
                        .isConversation = record.isConversation};
    if (record.listsSources && !own.map.segments.empty())
        output.clips.push_back(own);
    for (const SourceRecord& source : record.sources)
        if (source.role == SourceRecord::Role::Partner && !source.map.segments.empty()) {
            output.clips.push_back(heardCut(source, source.map, inputs.get(textOf(source.key), nb::none())));
            output.changes.timing = true;
            output.changes.pitch = output.changes.pitch || !keepsPitch(source.map);
        }
    std::ranges::stable_sort(output.clips, {}, [](const ListedSource& clip) { return clip.map.heard().begin; });

    ListReport report{.hasPartners = record.listsSources, .subject = "cut"};
    FieldRewriter fields(ListInput(""), report, ClassForm::ListIfSeveral);
    Json cut = fromJsonText(bytesOf(ownInput[0]));
    cut["supervisions"] =
        CutSupervisions(cut["supervisions"], own.entry->excerpt)
            .movedTo(output.withOnly(nullptr), cut["channel"], lhotseChannelsOf(output.shape), fields, report);
    if (output.takesPartners)
        cut["supervisions"] = supervisionsOfClips(output, cut["supervisions"], fields, report);
    fields.rewrite(cut["custom"], output);
    nb::list notes;
    for (const Diagnostic& note : report.notes())
        notes.append(textOf(note.message));
    return nb::make_tuple(textOf(toJsonText(cut)), notes);
} catch (const Json::exception&) {
    throw UsageError(Diagnostic{.file = info.key, .message = "a supervision has a time that is not a number"});
}

} // namespace

void bindCuts(nb::module_& module) {
    module.def("rewrite_cut", rewriteCut);
}

} // namespace sonoloom::python
