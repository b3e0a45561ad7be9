#include "core/engine/device/self_check.h"

#include "core/base/error.h"
#include "core/cpu/cpu_device.h"
#include "core/engine/device/agreement.h"
#include "core/engine/device/cuda_loader.h"
#include "core/engine/lower/builder.h"

#include <fmt/core.h>

#include <cmath>

namespace sonoloom {
namespace {

constexpr Shape probeShape{2, 5000, 16000};

struct Probe {
    std::string_view name;
    Signal (*build)(Builder&, const Signal&);
    double leastDb = linearToleranceDb;
};

static_assert(std::variant_size_v<Op> == 14, "Give the new op a probe.");
const Probe probes[] = {
    {"Map and Reduce",
     [](Builder& build, const Signal& x) { return build.mix(x, build.scale(x, build.peak(x)), build.rms(x)); }},
    {"Noise", [](Builder& build, const Signal& x) { return build.addNoise(x, RandomKey().with("probe"), 0.5); }},
    {"Splice",
     [](Builder& build, const Signal& x) {
         return build.splice(x, x.shape.frames,
                             {{.place = {100, 4000}, .period = 700, .fadeIn = 50},
                              {.place = {3000, 5000}, .source = 4999, .reversed = true, .fadeOut = 80}});
     }},
    {"Biquads",
     [](Builder& build, const Signal& x) {
         const Biquad sections[] = {{0.2, 0.4, 0.2, -0.4, 0.2}, {0.99, -1.98, 0.99, -1.98, 0.981}};
         return build.filter(x, sections);
     }},
    {"Biquads with a gain before it and a level after it",
     [](Builder& build, const Signal& x) {
         const Biquad section{0.2, 0.4, 0.2, -0.4, 0.2};
         const Signal filtered = build.filter(build.scale(x, 0.5), {&section, 1});
         return build.scale(filtered, gainTo(0.1, build.rms(filtered), 1));
     }},
    {"Convolve",
     [](Builder& build, const Signal& x) {
         return build.convolve(x, build.window(x, {0, 1500}), {.advance = 10, .frames = x.shape.frames});
     }},
    {"Resample", [](Builder& build, const Signal& x) { return build.resample(x, 1.1, 4500, x.shape.rate); }},
    {"Envelope, Interpolate and Remix",
     [](Builder& build, const Signal& x) {
         const Signal faded = build.add(Envelope{{{{100, 4000}, -20, 3, Envelope::Curve::Decibels}}}, {x}, x.shape);
         const Signal mono = build.add(Remix{}, {faded}, {1, x.shape.frames, x.shape.rate});
         return build.add(Interpolate{1.3}, {mono}, {1, 3000, x.shape.rate});
     }},
    {"PeakDecay and ranks",
     [](Builder& build, const Signal& x) {
         const Signal level = build.add(PeakDecay{0.999}, {x}, x.shape);
         return build.add(Map{Map::Formula::Tanh}, {level}, x.shape, build.percentiles(x, {80}, true).front());
     }},
    {"Mel and Mask",
     [](Builder& build, const Signal& x) {
         const Mel op{.cut = {.inputFrames = x.shape.frames, .length = 200, .hop = 100},
                      .removesMean = true,
                      .preemphasis = 0.9F,
                      .fftSize = 256,
                      .window = std::vector(200, 0.5F),
                      .bands = {{0, 20, 0}, {25, 20, 0}},
                      .weights = std::vector(20, 1.0F)};
         const Signal bands = build.add(op, {x}, {2, 48, 160});
         return build.add(Mask{false, {{5, 9}}}, {bands}, bands.shape, build.mean(bands));
     }},
    // 404 is 4 times a prime, which only cuFFT takes.
    {"Mel through cuFFT",
     [](Builder& build, const Signal& x) {
         const Mel op{.cut = {.inputFrames = x.shape.frames, .length = 200, .hop = 100},
                      .fftSize = 404,
                      .window = std::vector(200, 0.5F),
                      .bands = {{0, 20, 0}, {50, 20, 0}},
                      .weights = std::vector(20, 1.0F)};
         return build.add(op, {x}, {2, 48, 160});
     }},
    // Steady tones leave the vocoder no phase to be unsure of, so waveforms can be compared.
    {"Stretch", [](Builder& build, const Signal& x) { return build.stretch(x, 1.2, 4100); }, vocoderToleranceDb},
};

std::shared_ptr<const Audio> probeClip() {
    auto audio = std::make_shared<Audio>(probeShape);
    for (int row = 0; row < probeShape.rows; ++row)
        for (Frames frame = 0; frame < probeShape.frames; ++frame)
            audio->row(row)[frame] =
                float(0.4 * std::sin(0.11 * double(frame) + row) + 0.2 * std::sin(0.93 * double(frame)));
    return audio;
}

Audio render(Scheduler& scheduler, const Probe& probe, const std::shared_ptr<const Audio>& input,
             SoundLibrary& sounds) {
    const Chain none;
    MemorySink sink;
    ClipState clip{.sinks = {&sink}};
    Builder builder({none, sounds}, clip.record);
    clip.program = builder.finish(probe.build(builder, builder.addSource(std::make_shared<MemorySource>(input))));
    ClipState* const only = &clip;
    scheduler.run({&only, 1}, {});
    if (clip.failure)
        std::rethrow_exception(clip.failure);
    return std::move(sink.audio);
}

} // namespace

void selfCheck(Scheduler& gpu, SoundLibrary& sounds) {
    Scheduler cpu(makeCpuDevice(), Budget::of(DeviceKind::Cpu, 4 * mebibyte, 1), 0, {}, sounds);
    const std::shared_ptr<const Audio> input = probeClip();
    for (const Probe& probe : probes) {
        try {
            const double db = waveformAgreementDb(render(cpu, probe, input, sounds), render(gpu, probe, input, sounds));
            if (!(db >= probe.leastDb))
                throw DeviceError(
                    fmt::format("{} failed its self-check: {} agrees with the CPU to {:.0f} dB, and {} dB "
                                "is needed.",
                                gpu.device().info().name, probe.name, db, probe.leastDb));
        } catch (const BudgetError&) {
            // A chain that uses this op will be refused for the same reason.
            continue;
        } catch (const MissingCufft&) {
            // Only chains that need cuFFT will fail; the card still runs every other op.
            continue;
        }
    }
    gpu.releaseIdleMemory();
}

} // namespace sonoloom
