// The command "doctor": the devices and codecs here, and whether each works.
#include "app/cli/commands.h"
#include "app/cli/terminal.h"
#include "core/audio/audio_writer.h"
#include "core/base/atomic_file.h"
#include "core/base/error.h"
#include "core/base/places.h"
#include "core/chain/chain_file.h"
#include "core/check/full_check.h"
#include "core/engine/device/cuda_loader.h"
#include "core/transforms/catalogue.h"
#include "core/transforms/codec.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <numbers>
#include <unistd.h>

namespace sonoloom::cli {
namespace {

Audio testTone() {
    Audio tone({1, 8000, 16000});
    for (Frames frame = 0; frame < tone.shape().frames; ++frame)
        tone.row(0)[frame] = float(0.5 * std::sin(2 * std::numbers::pi * 440 * double(frame) / tone.shape().rate));
    return tone;
}

// Throws Error unless `actual` is `truth` times `gain`, with an error that is at least `leastDb` below it.
void requireMatch(const Audio& truth, double gain, const Audio& actual, double leastDb) {
    if (actual.shape() != truth.shape())
        throw Error("a test tone came back with another length or rate.");
    double signal = 0;
    double error = 0;
    for (Frames frame = 0; frame < truth.shape().frames; ++frame) {
        signal += std::pow(truth.row(0)[frame] * gain, 2);
        error += std::pow(truth.row(0)[frame] * gain - actual.row(0)[frame], 2);
    }
    if (!(error <= signal * std::pow(10, -leastDb / 10)))
        throw Error("a test tone came back changed.");
}

bool check(std::string_view what, const std::function<void()>& test) {
    try {
        test();
        fmt::print("  {}: passed\n", what);
        return true;
    } catch (const Error& error) {
        fmt::print("  {}: FAILED: {}\n", what, printable(describeWithFlags(error.diagnostic())));
        return false;
    }
}

// Runs a tone through Gain. An engine on a GPU has also compared that GPU with the CPU as it started.
void checkDevice(EngineOptions options, const std::string& device) {
    options.device = device;
    Engine engine(options);
    const auto tone = std::make_shared<const Audio>(testTone());
    MemorySink sink;
    if (!engine.device().runsKernels)
        throw Error(std::string(skippedSamplesWarning));
    engine.run(parseChain(catalogue(), R"({"sonoloom": 1, "transforms": [{"type": "Gain", "gain_db": -20}]})"),
               {{}, {{std::make_shared<MemorySource>(tone)}}, &sink});
    requireMatch(*tone, 0.1, sink.audio, 90);
}

// A missing cuFFT is only reported and fails no check, since most chains do without it.
std::string describeCufft() {
    try {
        return "cuFFT: " + findCufft();
    } catch (const DeviceError& error) {
        return fmt::format("No cuFFT: {}", describeWithFlags(error.diagnostic()));
    }
}

void checkCodec(Container container) {
    const std::filesystem::path file = cacheFolder() / fmt::format("doctor-{}.{}", getpid(), nameOf(container));
    const Audio tone = testTone();
    writeAudio(file, tone);
    const std::unique_ptr<AudioFile> source = openAudio(file);
    std::filesystem::remove(file);
    Audio read(source->shape());
    source->read(read.view());
    requireMatch(tone, 1, read, 15);
}

// What --full adds. Returns whether all of it passed.
bool checkFully(const Options& options, bool passedSoFar) {
    Json report;
    // The report is saved before each line is printed. A check that is killed then leaves all that it showed, and a bad
    // path fails at once.
    const auto say = [&](const std::string& line) {
        report["passed"] = report["passed"] == true && passedSoFar;
        if (!options.report.empty())
            writeWholeFile(options.report, toJsonText(report, 1) + '\n');
        fmt::print("{}\n", printable(line));
        std::fflush(stdout);
        if (options.stop.stop_requested())
            throw Cancelled();
    };
    fmt::print("\n");
    return runFullCheck(options.engine, report, say) && passedSoFar;
}

} // namespace

ExitStatus doctor(const Options& options) {
    if (!options.report.empty() && !options.full)
        throw UsageError("--report needs --full.");
    fmt::print("Sonoloom {}\n\nDevices\n", version());
    EngineOptions onCpu = options.engine;
    onCpu.device = "cpu";
    fmt::print("  cpu: {}, {}\n", Engine(onCpu).device().name, counted(usableCores(), "usable core"));
    const CudaSurvey survey = surveyCuda();
    for (const DeviceInfo& device : survey.devices)
        fmt::print("  {}: {}, {}\n", device.emulated ? "cuda" : device.id, device.name, formatSize(device.totalBytes));
    if (survey.devices.empty())
        fmt::print("  No GPU: {}\n", printable(survey.problem));
    else
        fmt::print("  {}\n", printable(describeCufft()));

    // Listing the codecs loads the system's FFmpeg, and --full must run where only the program's own libraries are.
    if (!options.full) {
        fmt::print("\nCodecs\n");
        for (const std::string& line : describeCodecs())
            fmt::print("  {}\n", line);
        for (const std::string& line : codec::describeLibraries())
            fmt::print("  {}\n", line);
    }
    fmt::print("\nFolders\n  Scratch files: {}\n  Demo audio: {}\n", printable(cacheFolder().string()),
               printable((resourceFolder() / "demo").string()));

    fmt::print("\nSelf-check\n");
    bool passed = check("CPU", [&] { checkDevice(options.engine, "cpu"); });
    for (const DeviceInfo& device : survey.devices)
        passed &= check(device.name, [&] { checkDevice(options.engine, device.emulated ? "cuda" : device.id); });
    if (survey.devices.empty() && options.engine.device.starts_with("cuda"))
        passed &= check(options.engine.device, [&] { checkDevice(options.engine, options.engine.device); });
    passed &= check("Writing and reading WAV, FLAC, Vorbis, Opus, MP3 and AIFF", [] {
        for (const Container container :
             {Container::Wav, Container::Flac, Container::Ogg, Container::Opus, Container::Mp3, Container::Aiff})
            checkCodec(container);
    });
    if (options.full)
        passed = checkFully(options, passed);
    return passed ? done : failed;
}

} // namespace sonoloom::cli
