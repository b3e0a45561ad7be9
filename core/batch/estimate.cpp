// Estimates a job's outputs and disk space from a sample of its inputs.
#include "core/base/error.h"
#include "core/batch/job_partners.h"
#include "core/batch/tap_notes.h"
#include "core/batch/work_item.h"
#include "core/chain/libraries.h"
#include "core/chain/step_walk.h"
#include "core/engine/forecast/forecast.h"
#include "core/engine/lower/builder.h"
#include "core/sounds/sound_library.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace sonoloom {
namespace {

// Compressed sizes are typical of noisy speech.
double bytesPerSample(Container container, Encoding encoding) {
    const double stored = encoding == Encoding::Pcm24 ? 3 : 2;
    if (container == Container::Flac)
        return stored - 0.7;
    if (container == Container::Wav || container == Container::Aiff)
        return encoding == Encoding::Float ? 4 : stored;
    return 0.3;
}

double featureBytes(const Chain& chain, const Shape& audio) {
    SoundLibrary unused(0);
    Record record;
    Builder builder({chain, unused}, record);
    const Shape features = builder.applyFeatures(builder.addSource(shapeOnly(audio, true)), {}).shape;
    return double(features.rows * features.frames) * sizeof(float);
}

// How long a step that appends clips may make each output; 0 if there is none.
double joinedSecondsOf(const Chain& chain) {
    double seconds = 0;
    forEachEnabledStep(chain.root, [&](const Step& step) {
        if (step.schema->appendsClips)
            seconds = std::max(seconds, std::get<double>(std::ranges::max(step.setting("duration").values)));
    });
    return seconds;
}

// The folder may not exist yet, so the nearest one above it that does is asked.
std::optional<std::uint64_t> freeBytesAt(const std::filesystem::path& folder) {
    std::error_code missing;
    std::filesystem::path place = std::filesystem::absolute(folder, missing);
    while (place.has_relative_path() && !std::filesystem::exists(place, missing))
        place = place.parent_path();
    const std::filesystem::space_info space = std::filesystem::space(place, missing);
    return missing ? std::nullopt : std::optional(space.available);
}

} // namespace

BatchEstimate estimateBatch(const BatchJob& job, const std::stop_token& stop) {
    requireLibraries(job.chain);
    const BatchJob bound = withPartners(job);
    const WorkList work = listWork(bound, stop);
    std::vector<Diagnostic> notes;
    if (takesPartners(job.chain)) {
        Engine engine({.device = "cpu", .threads = 1});
        notes = checkPartners(engine, bound, work);
    }
    BatchEstimate estimate = estimateWork(bound, work, stop);
    estimate.notes.insert(estimate.notes.end(), notes.begin(), notes.end());
    std::ranges::move(notesOnLastTaps(job.chain), std::back_inserter(estimate.notes));
    return estimate;
}

BatchEstimate estimateWork(const BatchJob& job, const WorkList& work, const std::stop_token& stop) {
    constexpr std::size_t mostOpened = 300;
    // Half a disk block, and a row of the manifest.
    constexpr double bytesPerOutput = 3000;
    const std::size_t opened = std::min(work.items.size(), mostOpened);
    BatchEstimate estimate{.inputs = std::int64_t(work.items.size()),
                           .skipped = work.skipped,
                           .freeDiskBytes = freeBytesAt(job.outputFolder),
                           .sampled = opened < work.items.size(),
                           .listReading = work.layout != nullptr ? work.reading.description() : "",
                           .notes = work.reading.notes};
    const auto isBad = [](const WorkItem& item) { return item.failure != nullptr; };
    if (const auto bad = std::ranges::find_if(work.items, isBad); bad != work.items.end()) {
        Diagnostic& note = estimate.notes.emplace_back(*bad->failure);
        note.message += fmt::format(" (inputs that cannot be used: {})", std::ranges::count_if(work.items, isBad));
    }
    const double joinedSeconds = joinedSecondsOf(job.chain);
    const std::optional<int> fixedRate = fixedOutputRate(job.chain);
    std::set<int> rates;
    double outputs = 0;
    double bytes = 0;
    std::size_t unreadable = 0;
    for (std::size_t index = 0; index < opened; ++index) {
        const WorkItem& item = work.items[index * work.items.size() / opened];
        estimate.longest.havePairs |=
            !job.pair.empty() || !item.pairFile.empty() || (item.earlier && item.earlier->sources.size() > 1);
        try {
            const std::unique_ptr<AudioFile> file = openConverted(item.file, item.excerpt.conversion, stop);
            const Shape shape = file->shape();
            const FrameRange frames = item.excerpt.framesIn(shape, item.file);
            const Container container = outputContainer(job, work, item, file->container());
            const auto rows = item.excerpt.channels.empty() ? double(shape.rows) : double(item.excerpt.channels.size());
            const std::int64_t segments = job.segments.countIn(frames, shape.rate);
            const FrameRange first = job.segments.framesOf(frames, shape.rate, segments > 0 ? 0 : -1);
            const Frames written = segments == 0 ? frames.size()
                                                 : (segments - 1) * first.size() +
                                                       job.segments.framesOf(frames, shape.rate, segments - 1).size();
            estimate.longest.add({int(rows), first.size(), shape.rate});
            estimate.inputSeconds += double(frames.size()) / shape.rate;
            rates.insert(shape.rate);
            const int rate = fixedRate.value_or(shape.rate);
            const Frames made = std::max(Frames(double(written) * rate / shape.rate),
                                         Frames(joinedSeconds * rate) * std::max<std::int64_t>(segments, 1));
            bytes += job.chain.makesFeatures()
                         ? featureBytes(job.chain, {1, made, rate})
                         : rows * double(made) * bytesPerSample(container, job.encoding.value_or(file->encoding()));
            outputs += double(std::max<std::int64_t>(segments, 1));
            if (estimate.firstInput.empty()) {
                estimate.firstInput = item.id;
                estimate.firstOutput =
                    fmt::format("{}{}.{}", outputName(item, segments > 0 ? 0 : -1, 0), fieldPrefixOf(work, item),
                                job.chain.makesFeatures() ? "npy" : nameOf(container));
            }
        } catch (const Cancelled&) {
            throw;
        } catch (const std::exception& error) {
            if (!isBad(item) && unreadable++ == 0)
                estimate.notes.push_back(diagnosticOf(error));
        }
        if (stop.stop_requested())
            throw Cancelled();
    }
    if (unreadable > 0)
        estimate.notes.back().message +=
            fmt::format(" (inputs that cannot be opened: {} of the {} that were tried)", unreadable, opened);
    const double scale = opened > 0 ? double(work.items.size()) / double(opened) : 0;
    estimate.inputSeconds *= scale;
    estimate.outputs = std::llround(outputs * scale) * job.copies;
    estimate.inputRates = lastRateChange(job.chain) == nullptr ? int(rates.size()) : 0;
    // A tap is taken to be as large as the output, and a pair comes out as one.
    estimate.tapsPerOutput = int(tapNamesOf(job.chain).size()) + (estimate.longest.havePairs ? 1 : 0);
    const double files = 1 + estimate.tapsPerOutput;
    estimate.diskBytes = std::uint64_t((bytes * files + outputs * bytesPerOutput) * scale * job.copies);
    return estimate;
}

} // namespace sonoloom
