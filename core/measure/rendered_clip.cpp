#include "core/measure/rendered_clip.h"

#include "core/base/error.h"

#include <algorithm>

namespace sonoloom {
namespace {

class BoundedSink final : public SampleSink {
public:
    explicit BoundedSink(std::size_t ceilingBytes, SharedAudio input = std::make_shared<Audio>(),
                         std::size_t outputs = 1, std::size_t heldBytes = 0)
        : m_ceilingBytes(ceilingBytes), m_input(std::move(input)), m_outputs(outputs), m_heldBytes(heldBytes) {}

    void begin(const Shape& shape) override {
        // The outputs may take half of the ceiling. The other half is left for the run.
        if (const std::size_t bytes = m_heldBytes + m_outputs * bytesOf(shape); 2 * bytes > m_ceilingBytes) {
            throw BudgetError(
                Diagnostic{.message = "The result takes " + formatSize(bytes) +
                                      ", and a preview may take half of the memory ceiling",
                           .shortfall = Shortfall{.ceilingBytes = m_ceilingBytes,
                                                  .neededBytes = (2 * bytes + mebibyte - 1) / mebibyte * mebibyte}});
        }
        // A preview may run the later steps on this output, and they must find it as they would the input.
        audio = std::make_shared<Audio>(shape, shape.rows == m_input->shape().rows ? m_input->channelMask() : 0);
        audio->setStamp(m_input->stamp());
    }
    void write(const View& samples) override { copySamples(samples, audio->view().part(samples.range)); }

    std::shared_ptr<Audio> audio = std::make_shared<Audio>();

private:
    std::size_t m_ceilingBytes;
    SharedAudio m_input;
    std::size_t m_outputs; // Of the run, all as large as this one.
    std::size_t m_heldBytes;
};

} // namespace

Chain withInputOf(const ClipRef& clip, Chain chain, Engine& engine) {
    if (takesPartnersFromInput(chain))
        chain.inputClips = engine.clipsIn(clip.root.empty() ? clip.file : clip.root, clip.list);
    return chain;
}

OpenedClip openClip(const ClipRef& clip, const std::stop_token& stop) {
    const std::shared_ptr<AudioFile> file = openConverted(clip.file, clip.part.conversion, stop);
    file->setStop({});
    if (clip.part.isWhole())
        return {file, file};
    return {file, excerptOf(file, clip.part.framesIn(file->shape(), clip.file), clip.part.channels, file.get())};
}

Frames affordableFrames(const Shape& shape, std::size_t ceilingBytes) {
    // A preview holds its input and output, and both again at the rate of the sound device.
    return Frames(ceilingBytes / 8 / bytesOf({shape.rows, 1}));
}

Frames mostPreviewFrames(const Shape& shape, std::size_t ceilingBytes) {
    return std::min(affordableFrames(shape, ceilingBytes), Frames(longestWholeSeconds * shape.rate));
}

std::size_t bytesHeldBy(const RenderedClip& rendered) {
    std::size_t bytes = bytesOf(rendered.audio->shape());
    for (const auto& [name, tap] : rendered.taps)
        bytes += bytesOf(tap->shape());
    return bytes;
}

SharedAudio readFrames(SampleSource& source, FrameRange range, const std::stop_token& stop) {
    constexpr Frames blockFrames = 1 << 16;
    const Shape whole = source.shape();
    range = range.within(whole.range());
    auto audio = std::make_shared<Audio>(Shape{whole.rows, range.size(), whole.rate}, source.channelMask());
    View target = audio->view();
    target.range = range;
    audio->setStamp(source.stamp());
    for (Frames at = range.begin; at < range.end; at += blockFrames) {
        if (stop.stop_requested())
            throw Cancelled();
        source.read(target.part({at, std::min(at + blockFrames, range.end)}));
    }
    return audio;
}

RenderedClip renderClip(Engine& engine, const Chain& chain, const SharedAudio& input, const ClipIdentity& identity,
                        const RunControl& control, const WantedTaps& wanted) {
    const std::size_t ceilingBytes = engine.options().memoryBytes;
    BoundedSink sink(ceilingBytes, input, 1, wanted.heldBytes);
    std::map<std::string, BoundedSink> tapSinks;
    RenderedClip rendered;
    Clip clip{identity, {{std::make_shared<MemorySource>(input)}}, &sink};
    if (wanted.pair)
        clip.sources.push_back({std::make_shared<MemorySource>(wanted.pair), SourceRecord::Role::Pair});
    clip.tapSink = [&](const std::string& name) -> SampleSink* {
        rendered.tapNames.insert(name);
        if (!wanted.names.contains(name))
            return nullptr;
        return &tapSinks.try_emplace(name, ceilingBytes, input, 1 + wanted.names.size(), wanted.heldBytes)
                    .first->second;
    };
    RunControl audible = control;
    audible.audioOnly = true;
    ClipResult result = engine.run(chain, clip, audible);
    rendered.audio = sink.audio;
    rendered.record = std::move(result.record);
    rendered.timeMap = std::move(result.timeMap);
    for (const auto& [name, tapSink] : tapSinks)
        rendered.taps[name] = tapSink.audio;
    return rendered;
}

void addFeatures(Engine& engine, const Chain& chain, RenderedClip& rendered, const RunControl& control) {
    if (!chain.makesFeatures())
        return;
    Chain stage;
    stage.features = chain.features;
    BoundedSink sink(engine.options().memoryBytes);
    Record& record = rendered.record;
    Record made =
        engine.run(stage, {record.identity, {{std::make_shared<MemorySource>(rendered.audio)}}, &sink}, control).record;
    rendered.features = sink.audio;
    record.features = made.features;
    record.tiled = record.tiled || made.tiled;
    record.peakBytes = std::max(record.peakBytes, made.peakBytes);
    record.forecastBytes = std::max(record.forecastBytes, made.forecastBytes);
    record.reservedBytes = std::max(record.reservedBytes, made.reservedBytes);
    for (const std::string& warning : made.warnings)
        if (std::ranges::find(record.warnings, warning) == record.warnings.end())
            record.warnings.push_back(warning);

    // The feature steps come last in the record, so their entries replace the last ones.
    const auto first = int(record.steps.size() - made.steps.size());
    for (int index = first; StepRecord & step : made.steps) {
        step.parent += step.parent < 0 ? 0 : first;
        record.steps[std::size_t(index++)] = std::move(step);
    }
}

} // namespace sonoloom
