#include "tests/support/render.h"

#include "core/audio/audio_file.h"
#include "core/base/error.h"
#include "core/base/places.h"
#include "core/chain/chain_file.h"
#include "core/cpu/host_resampler.h"
#include "core/transforms/catalogue.h"

namespace sonoloom::test {
namespace {

const StepRecord& stepOf(const Record& record, std::string_view id) {
    return record.steps.at(std::size_t(std::ranges::find(record.steps, id, &StepRecord::id) - record.steps.begin()));
}

} // namespace

Chain chainOf(std::string steps) {
    std::ranges::replace(steps, '\'', '"');
    return parseChain(catalogue(), R"({"sonoloom": 1, "transforms": [)" + steps + "]}");
}

const Literal& Rendered::drawn(std::string_view stepId, std::string_view name) const {
    const std::vector<DrawnValue>& values = stepOf(record, stepId).values;
    return values.at(std::size_t(std::ranges::find(values, name, &DrawnValue::name) - values.begin())).value;
}

bool Rendered::applied(std::string_view stepId) const {
    return stepOf(record, stepId).applied;
}

bool Rendered::warns(std::string_view words) const {
    return std::ranges::any_of(record.warnings,
                               [&](const std::string& text) { return text.find(words) != std::string::npos; });
}

Engine& cpuEngine() {
    static Engine engine({.device = "cpu", .threads = 1});
    return engine;
}

Rendered render(Engine& engine, const Chain& chain, const Audio& input, const ClipIdentity& identity) {
    MemorySink sink;
    std::map<std::string, MemorySink> tapSinks;
    ClipResult result = engine.run(chain,
                                   {.identity = identity,
                                    .sources = {{std::make_shared<MemorySource>(std::make_shared<Audio>(input))}},
                                    .sink = &sink,
                                    .tapSink = [&](const std::string& name) { return &tapSinks[name]; }},
                                   {.detailed = true});
    Rendered rendered{std::move(sink.audio), {}, std::move(result.record), std::move(result.timeMap)};
    for (auto& [name, tapSink] : tapSinks)
        rendered.taps[name] = std::move(tapSink.audio);
    return rendered;
}

Rendered render(const std::string& steps, const Audio& input, const ClipIdentity& identity) {
    return render(cpuEngine(), chainOf(steps), input, identity);
}

Audio speech(int rate, double seconds) {
    static const auto clip = std::make_shared<const Audio>(readAudio(resourceFolder() / "demo/speech/welcome.flac"));
    const auto source = atRate(std::make_shared<MemorySource>(clip), rate);
    Audio audio({source->shape().rows, std::min(source->shape().frames, Frames(seconds * rate)), rate});
    source->read(audio.view());
    return audio;
}

std::string errorOf(const std::function<void()>& action) {
    try {
        action();
    } catch (const Error& error) {
        return error.what();
    }
    return {};
}

std::string repeated(std::string_view text, std::size_t times) {
    std::string all;
    for (; times > 0; --times)
        all += text;
    return all;
}

} // namespace sonoloom::test
