// A run's record and time map, which reach Python as JSON text and tuples when it asks, and look-ups in such a map.
#include "app/python/native/binding.h"
#include "core/base/json_text.h"
#include "core/engine/record_json.h"
#include "core/time/labels.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>
#include <nlohmann/json.hpp>

namespace sonoloom::python {
namespace {

nb::str recordOf(const RunInfo& info, bool costs) {
    const Record& record = info.result().record;
    Json row = {{"sonoloom", 1}, {"input", record.identity.key}, {"status", "ok"}};
    writeRecord(record, costs, row);
    return textOf(toJsonText(row));
}

nb::list segmentsOf(const TimeMap& map) {
    nb::list segments;
    for (const TimeMap::Segment& segment : map.segments)
        segments.append(nb::make_tuple(segment.inputBegin, segment.inputEnd, segment.outputBegin, segment.outputEnd));
    return segments;
}

// The clip, and then each partner that is heard: its key, its weight or None, its segments and TimeMap::channels.
nb::list heardClipsOf(const RunInfo& info) {
    const ClipResult& result = info.result();
    nb::list clips;
    for (const SourceRecord& source : result.record.sources) {
        const bool isClip = source.role == SourceRecord::Role::Clip;
        const TimeMap& map = isClip ? result.timeMap : source.map;
        if (isClip || (source.role == SourceRecord::Role::Partner && !map.segments.empty()))
            clips.append(
                nb::make_tuple(textOf(isClip ? info.key : source.key), source.weight, segmentsOf(map), map.channels));
    }
    return clips;
}

using SegmentTuples = std::vector<std::array<double, 4>>;

TimeMap mapFrom(const SegmentTuples& segments) {
    TimeMap map;
    for (const auto& [inputBegin, inputEnd, outputBegin, outputEnd] : segments)
        map.segments.push_back({inputBegin, inputEnd, outputBegin, outputEnd});
    return map;
}

nb::list moveLabel(const SegmentTuples& segments, double begin, double end) {
    LabelCounts unused;
    nb::list spans;
    for (const Span span : moveSpan(mapFrom(segments), {begin, end}, unused))
        spans.append(nb::make_tuple(span.begin, span.end));
    return spans;
}

} // namespace

const ClipResult& RunInfo::result() const {
    const ClipResult& clip = onCard ? onCard->get()[index] : finished;
    if (clip.failure)
        std::rethrow_exception(clip.failure);
    return clip;
}

void bindRunInfo(nb::module_& module) {
    nb::class_<RunInfo>(module, "RunInfo")
        .def("record", recordOf)
        .def("time_map", [](const RunInfo& info) { return segmentsOf(info.result().timeMap); })
        .def("heard_clips", heardClipsOf)
        .def("output_shape",
             [](const RunInfo& info) {
                 const Shape& shape = info.result().record.output;
                 return nb::make_tuple(shape.rows, shape.frames, shape.rate);
             })
        .def("has_features", [](const RunInfo& info) { return info.hasFeatures; })
        .def("key", [](const RunInfo& info) { return textOf(info.key); })
        .def("wait", [](const RunInfo& info) { info.result(); });
    module.def("to_output", [](const SegmentTuples& map, double seconds) { return mapFrom(map).toOutput(seconds); });
    module.def("to_input", [](const SegmentTuples& map, double seconds) { return mapFrom(map).toInput(seconds); });
    module.def("move_label", moveLabel);
}

} // namespace sonoloom::python
