// A trace file: whatever is read can be thinned and summed up for a graph.
#include "core/trace/columns.h"
#include "core/trace/thinning.h"
#include "core/trace/trace_reader.h"
#include "core/trace/trace_writer.h"
#include "tests/fuzz/target.h"
#include "tests/support/files.h"

namespace sonoloom::fuzz {
namespace {

bool readsAsTrace(std::string_view bytes) {
    const std::filesystem::path file = writeScratch("trace.json", bytes);
    Trace trace;
    const bool accepted = accepts(file.native(), [&] {
        TraceReader reader(file);
        while (const std::optional<Trace> part = reader.next())
            trace.append(*part);
    });
    require(std::ssize(trace.totals.activities) == trace.activityCount(), "each step and stage has totals");
    const TimeColumns columns{0, double(trace.totals.elapsed) + 1, 7};
    thinSpans(trace.spans, 2);
    for (const auto& row : sharesByColumn(trace, std::vector<int>(trace.tracks.size()), columns))
        for (const std::vector<ActivityShare>& shares : row)
            for (const ActivityShare& share : shares)
                require(share.activity < trace.activityCount() && share.fraction < 1.01, "a share is of a known step");
    for (std::vector<Amount>& amounts : trace.counters) {
        thinAmounts(amounts, 2);
        highestByColumn(amounts, trace.totals.elapsed, columns);
    }
    return accepted;
}

std::vector<std::string> traceSeeds() {
    Trace trace{.steps = {{"group", "OneOf"}, {"gain", "Gain", 0}},
                .tracks = {{false, 1}, {true, 1}},
                .totals = {.elapsed = 9000, .finished = true},
                .spans = {{0, 1500, 0, 1}, {2000, 900, 0, 5, 3}, {3000, 10, 0, 1}, {1000, 4000, 1, stageCount + 1}}};
    trace[Counter::CardInUse] = {{1000, 64, 2}, {1000, 512, stageCount + 1}, {5000}};
    trace[Counter::CardReserved] = {{500, 1024}};
    const std::filesystem::path file = writeScratch("seed.json", "");
    TraceWriter(file, "batch").append(trace);
    return {test::bytesOf(file), asUtf16(test::bytesOf(file))};
}

} // namespace

const Target traceTarget{readsAsTrace, traceSeeds};

} // namespace sonoloom::fuzz
