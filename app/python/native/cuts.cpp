// Rewrites what a lhotse cut in memory says of its audio, by the rules of a batch's manifests.
#include "app/python/native/clip_argument.h"
#include "core/base/error.h"
#include "core/base/json_text.h"
#include "core/batch/source_entries.h"
#include "core/datasets/entry_fields.h"
#include "core/datasets/lhotse_manifests.h"
#include "core/datasets/lhotse_supervisions.h"

namespace sonoloom::python {
namespace {

// `input` is a tuple of the cut's fields as JSON text, and its samples with their rate.
std::shared_ptr<const ListedClip> entryOfCut(nb::handle input, const Shape& shape) {
    const Json cut = fromJsonText(bytesOf(input[0]));
    const auto fields = std::make_shared<const EntryFields>(
        EntryFields{.values = cut.at("custom"), .supervisions = cut.at("supervisions")});
    return std::make_shared<const ListedClip>(ListedClip{.fields = fields, .excerpt = {.seconds = shape.seconds()}});
}

bool keepsWordsOfCut(nb::handle input, const TimeMap& map) {
    return keepsWords(map, *ClipArgument(input[1], 0).samples(), {});
}

// `inputs` has the cuts of the call by their keys. Gives the new "supervisions" and "custom" as JSON, and the notes.
nb::tuple rewriteCut(const RunInfo& info, nb::handle id, const nb::dict& inputs) try {
    const ClipResult& result = info.result();
    const Record& record = result.record;
    const nb::object ownInput = inputs[textOf(info.key)];
    const std::shared_ptr<const ListedClip> own = entryOfCut(ownInput, record.input());
    const TimeMap& map = result.timeMap;
    ListedOutput output{.entry = own.get(),
                        .id = bytesOf(id),
                        .shape = record.output,
                        .sourceShape = record.input(),
                        .changes = {.timing = !keepsTiming(map, record.input(), record.output),
                                    .pitch = !keepsPitch(map),
                                    .words = !keepsWordsOfCut(ownInput, map),
                                    .channels = !map.channels.empty()},
                        .timeMap = map};
    addSourcesOf(record, output, [&](const SourceRecord& source, ListedSource& listed) {
        if (listed.isOwn) {
            listed.entry = own;
        } else if (source.role == SourceRecord::Role::Partner && inputs.contains(textOf(source.key))) {
            const nb::object input = inputs[textOf(source.key)];
            listed.entry = entryOfCut(input, source.shape);
            listed.keepsWords = listed.keepsWords && keepsWordsOfCut(input, source.map);
        }
    });

    ListReport report{.hasPartners = record.listsSources, .subject = "cut"};
    FieldRewriter fields(ListInput(""), report, ClassForm::ListIfSeveral);
    Json cut = fromJsonText(bytesOf(ownInput[0]));
    cut["supervisions"] =
        CutSupervisions(cut["supervisions"], own->excerpt)
            .movedTo(output.withOnly(nullptr), cut["channel"], lhotseChannelsOf(output.shape), fields, report);
    if (output.takesPartners)
        cut["supervisions"] = supervisionsOfClips(output, cut["supervisions"], fields, report);
    fields.rewrite(cut["custom"], output);
    report.leftOutTranscripts = 0; // The caller says so, with its own remedy.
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
