// sonoloom-cli: reads the command line and runs one command.
#include "app/cli/commands.h"
#include "app/cli/interrupt.h"
#include "app/cli/terminal.h"
#include "core/audio/audio_file.h"
#include "core/base/error.h"
#include "core/base/places.h"

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include <charconv>
#include <cstdio>

namespace sonoloom::cli {
namespace {

using CommandFunction = ExitStatus (*)(const Options&);

// Declares one command's arguments. Numbers are parsed here, since CLI11 reads 010 as eight and -1 as a huge seed.
class Command {
public:
    Command(CLI::App& app, const char* name, const char* summary, CommandFunction run, CommandFunction& chosen)
        : m_app(*app.add_subcommand(name, summary)) {
        m_app.callback([&chosen, run] { chosen = run; });
    }

    CLI::Option* option(const std::string& name, const char* value, const char* help,
                        const std::function<void(const std::string&)>& store) {
        const auto storeAll = [name, store](const CLI::results_t& texts) {
            try {
                std::ranges::for_each(texts, store);
            } catch (const UsageError& error) {
                throw UsageError(Diagnostic{.place = name, .message = error.diagnostic().message});
            }
            return true;
        };
        return m_app.add_option(name, storeAll, help)->type_name(value);
    }

    CLI::Option* text(const std::string& name, const char* value, const char* help, auto& target) {
        return option(name, value, help, [&target](const std::string& given) {
            if (given.empty())
                throw UsageError("it cannot be empty.");
            target = given;
        });
    }

    // It may be given several times.
    void texts(const std::string& name, const char* value, const char* help, std::vector<std::string>& target) {
        option(name, value, help, [&target](const std::string& given) { target.push_back(given); })->take_all();
    }

    template <class Number>
    static Number parse(const std::string& given, Number least, Number greatest) {
        Number value{};
        const auto [end, problem] = std::from_chars(given.data(), given.data() + given.size(), value);
        if (problem != std::errc() || end != given.data() + given.size() || !(value >= least && value <= greatest))
            throw UsageError(fmt::format("\"{}\" is not a {}number from {} to {}.", printable(given),
                                         std::is_integral_v<Number> ? "whole " : "", least, greatest));
        return value;
    }

    template <class Number, class Target>
    CLI::Option* number(const char* name, const char* value, const char* help, Target& target, Number least,
                        Number greatest) {
        return option(name, value, help,
                      [=, &target](const std::string& given) { target = parse(given, least, greatest); });
    }

    void argument(const char* name, const char* help, std::string& target) { text(name, "", help, target)->required(); }
    void flag(const char* name, const char* help, bool& target) { m_app.add_flag(name, target, help); }

private:
    CLI::App& m_app;
};

constexpr double longestSeconds = 1e8;

void addEngine(Command& command, Options& options) {
    EngineOptions& engine = options.engine;
    command.text("--device", "auto|cpu|cuda[:N]", "Default auto: a GPU that passes its self-check, else the CPU",
                 engine.device);
    command.number("--threads", "N", "Default: the cores that the process may use", engine.threads, 1, 1024);
    command.option("--memory", "SIZE", "Ceiling on pools and caches, all workers together (default 1GiB)",
                   [&engine](const std::string& size) { engine.memoryBytes = parseSize(size); });
    command.option("--gpu-memory", "SIZE", "The same on the GPU (default 1GiB)",
                   [&engine](const std::string& size) { engine.gpuMemoryBytes = parseSize(size); });
    command.flag("-q,--quiet", "Print only problems", options.quiet);
}

void addTrace(Command& command, Options& options) {
    command.text("--trace", "FILE", "Write each step's time and memory as the job runs, for Perfetto or the window",
                 options.trace);
}

void addSeed(Command& command, Options& options) {
    command.number("--seed", "N", "Default 0", options.apply.settings.seed, std::uint64_t{0}, UINT64_MAX);
}

void addOutputs(Command& command, Options& options) {
    BatchJob& job = options.apply.settings;
    addSeed(command, options);
    command.text("--encoding", "pcm16|pcm24|float", "Default: the input's where the format has it, else pcm16",
                 options.encoding);
    command
        .option("--labels", "[FILE]", "Move time labels with the audio: those beside it, or in a file or folder",
                [&job](const std::string& path) {
                    job.labels = true;
                    job.labelPath = path;
                })
        ->type_size(0, 1);
    command.text("--pair", "PATH", "Keep the input's pair in PATH aligned with it, as the tap \"pair\"", job.pair);
}

void addListOptions(Command& command, Options& options) {
    ListOptions& list = options.apply.settings.list;
    command.text(
        "--columns", "ROLE=NAME,...",
        "Which column of a list is its path, id, start, end, duration, channel, weight, text, speaker or class",
        list.columns);
    command.text("--audio-root", "DIR", "Where a list's relative paths and $data_root start", list.audioRoot);
}

void addApply(Command command, Options& options) {
    Excerpt& excerpt = options.apply.excerpt;
    command.argument("CHAIN", "The chain file", options.chain);
    command.argument("IN", "An audio file", options.input);
    command.argument("OUT", "The output; its extension picks the format", options.output);
    addOutputs(command, options);
    command.option("--key", "TEXT", "The clip key (default: IN's name)",
                   [&options](const std::string& key) { options.apply.key = key; });
    command.number("--copy", "N", "The copy number (default 0)", options.apply.copy, std::int64_t{0}, INT64_MAX);
    command.number("--offset", "SECONDS", "Start there in IN", excerpt.startSeconds, 0.0, longestSeconds);
    command.number("--duration", "SECONDS", "Take that much of IN", excerpt.seconds, 0.0, longestSeconds);
    command.option(
        "--channel", "N", "Take only that channel of IN, counted from 0",
        [&excerpt](const std::string& given) { excerpt.channels = {Command::parse(given, 0, mostFileChannels - 1)}; });
    command.text("--report", "FILE", "Write the record as JSON, with time and memory for each step", options.report);
    addTrace(command, options);
    addEngine(command, options);
}

void addBatch(Command command, Options& options) {
    command.argument("CHAIN", "The chain file", options.chain);
    command.argument("IN", "A file, a folder, or a data set: a table, Kaldi, NeMo, lhotse, WebDataset and others",
                     options.input);
    command.argument("OUT_DIR", "The output folder; the same batch run again finishes what is missing", options.output);
    addOutputs(command, options);
    command.text("--format", "wav|flac|ogg|opus|mp3|aiff", "Default: FLAC for FLAC input, else WAV", options.format);
    command.number("--copies", "N", "Outputs for each input (default 1)", options.apply.settings.copies, 1, 1000000);
    command.number("--segment", "SECONDS", "Cut longer inputs into clips of at most that length",
                   options.apply.settings.segments.seconds, 0.01, longestSeconds);
    command.number("--segment-hop", "SECONDS",
                   "Start a segment that often, so that they overlap (default: their length)",
                   options.apply.settings.segments.hopSeconds, 0.01, longestSeconds);
    command.number("--segment-min", "SECONDS", "Drop a last segment that is shorter",
                   options.apply.settings.segments.leastSeconds, 0.0, longestSeconds);
    addListOptions(command, options);
    command.flag("--keep-speakers", "Kaldi: keep each speaker's id, and add the copy's number after the utterance's",
                 options.apply.settings.list.keepSpeakers);
    command.text("--shard", "I/N", "Do part I of N, counted from 1", options.shard);
    command.flag("--overwrite", "Start afresh, and remove the results that are there",
                 options.apply.settings.overwrite);
    command.flag("--dry-run", "Say how many files, hours and bytes, and write nothing", options.dryRun);
    addTrace(command, options);
    addEngine(command, options);
}

void addReplay(Command command, Options& options) {
    command.argument("MANIFEST", "A batch's manifest, with its chain.json beside it", options.input);
    command.argument("OUT_DIR", "Another output folder", options.output);
    command.flag("--overwrite", "Start afresh, and remove the results that are there",
                 options.apply.settings.overwrite);
    addTrace(command, options);
    addEngine(command, options);
}

void addSurveyOptions(Command& command, Options& options) {
    command.number("--draws", "N", "How many outputs to measure (default 200)", options.draws, 1, mostSurveyDraws);
    command.option("--speech", "yes|no", "Whether the clips hold speech (default: each is examined)",
                   [&options](const std::string& given) {
                       if (given != "yes" && given != "no")
                           throw UsageError("it is yes or no.");
                       options.isSpeech = given == "yes";
                   });
    command.flag("--json", "Print JSON", options.json);
    addSeed(command, options);
    addListOptions(command, options);
    command.text("--reference-columns", "COLUMNS", "As --columns, for the reference", options.referenceList.columns);
    command.text("--reference-audio-root", "DIR", "As --audio-root, for the reference",
                 options.referenceList.audioRoot);
    addEngine(command, options);
}

void addSurvey(Command command, Options& options) {
    command.argument("CHAIN", "The chain file", options.chain);
    command.argument("IN", "Anything that batch takes", options.input);
    command.text("--reference", "REF", "Real recordings to compare with, in any form that IN may have",
                 options.reference);
    addSurveyOptions(command, options);
}

void addFit(Command command, Options& options) {
    command.argument("CHAIN", "The chain file; its ranges and probabilities are tuned", options.chain);
    command.argument("IN", "Anything that batch takes", options.input);
    command.argument("REF", "Real recordings, in any form that IN may have", options.reference);
    command.argument("OUT_CHAIN", "The chain file to write", options.output);
    command.texts("--lock", "ID[.PARAMETER]", "Keep a step, or one range or p of it, as it is; may be repeated",
                  options.locks);
    addSurveyOptions(command, options);
}

void addEvaluate(Command command, Options& options) {
    command.argument("CHAIN", "The chain file, or suite:robustness for ready chains and sweeps", options.chain);
    command.argument("IN", "Anything that batch takes, with transcripts or classes if it has them", options.input);
    command.argument("OUT_DIR", "For the results; the same command run again finishes what is missing", options.output);
    command.texts("--sweep", "ID.PARAMETER=V1,V2,...", "Score each of these values; may be repeated", options.sweeps);
    command.texts("--scorer", "NAME=COMMAND", "A program that runs your model; may be repeated (default: ESTOI)",
                  options.scorers);
    command.number("--clips", "N", "Take only so many clips, spread evenly", options.mostClips, std::size_t{1},
                   std::size_t{1000000000});
    command.number("--timeout", "SECONDS", "For one answer (default: 60, plus twice the clip's length)",
                   options.timeoutSeconds, 0.01, longestSeconds);
    command.text("--encoding", "pcm16|pcm24|float", "Of the files that scorers read (default pcm16)", options.encoding);
    command.flag("--overwrite", "Score everything again, as after training the model anew",
                 options.apply.settings.overwrite);
    addSeed(command, options);
    addListOptions(command, options);
    addEngine(command, options);
}

void addPlan(Command command, Options& options) {
    command.argument("CHAIN", "The chain file", options.chain);
    command.number("--seconds", "S", "The clip's length", options.seconds, 0.0, longestSeconds)->required();
    command.number("--rate", "HZ", "Its sample rate", options.rate, lowestFileRate, highestFileRate)->required();
    command.number("--channels", "N", "Default 1", options.channelCount, 1, mostFileChannels);
    command.flag("--json", "Print JSON", options.json);
    addEngine(command, options);
}

void addSoak(Command command, Options& options) {
    command.argument("CHAIN", "The chain file", options.chain);
    command.argument("IN", "Anything that batch takes; the start of a few clips is used", options.input);
    command.number("--runs", "N", "Default 1000", options.runs, std::int64_t{1}, std::int64_t{1000000000});
    addListOptions(command, options);
    addSeed(command, options);
    command.text("--report", "FILE", "Write the samples and the verdict as JSON", options.report);
    addTrace(command, options);
    addEngine(command, options);
}

void addTransforms(Command command, Options& options) {
    command.text("NAME", "", "One transform, with its parameters", options.name);
    command.flag("--json", "Print JSON", options.json);
}

void addImport(Command command, Options& options) {
    command.argument("CONFIG", "Python, YAML or JSON with a chain of audiomentations or torch-audiomentations",
                     options.input);
    command.argument("CHAIN", "The chain file to write", options.chain);
    command.number("--line", "N", "Of several chains in Python, take the one that starts there", options.line, 1,
                   1000000000);
    command.flag("-q,--quiet", "Print only what is not carried over exactly", options.quiet);
}

void addDoctor(Command command, Options& options) {
    command.flag("--full", "Also check every transform against the CPU, soak, and measure speed", options.full);
    command.text("--report", "FILE", "With --full, write the findings as JSON", options.report);
    addEngine(command, options);
}

void refuseUnknownCommand(const CLI::App& app, std::string_view word) {
    std::vector<std::string_view> names;
    for (const CLI::App* command : app.get_subcommands(nullptr))
        names.emplace_back(command->get_name());
    if (!word.starts_with('-') && std::ranges::count(names, word) == 0)
        throw UsageError(
            fmt::format("There is no command \"{}\"; did you mean {}?", printable(word), nearestName(word, names)));
}

int run(int argumentCount, char** arguments, const std::stop_token& stop) {
    Options options{.stop = stop};
    CommandFunction chosen = nullptr;
    CLI::App app("Augments audio with a chain of random transforms, within a memory ceiling.", "sonoloom-cli");
    app.set_version_flag("--version", fmt::format("sonoloom-cli {}", version()));
    app.require_subcommand(0, 1);
    app.get_formatter()->column_width(36);
    addApply({app, "apply", "Run a chain on one file", apply, chosen}, options);
    addBatch({app, "batch", "Run a chain on a folder or a data set", batch, chosen}, options);
    addReplay({app, "replay", "Make a batch's outputs again", replay, chosen}, options);
    addSurvey({app, "survey", "Measure what a chain does to a data set, and find problems", survey, chosen}, options);
    addFit({app, "fit", "Tune a chain's ranges until its outputs sound like real recordings", fit, chosen}, options);
    addEvaluate({app, "evaluate", "Sweep a parameter, and score your model at each value", evaluate, chosen}, options);
    addPlan({app, "plan", "Forecast the memory of each step, without running", plan, chosen}, options);
    addSoak({app, "soak", "Repeat a chain with new draws and lengths, and say whether memory grows", soak, chosen},
            options);
    addTransforms({app, "transforms", "List the transforms, or describe one", transforms, chosen}, options);
    addImport({app, "import", "Turn another library's chain into a chain file", importConfig, chosen}, options);
    addDoctor({app, "doctor", "Show the devices and codecs, and check them", doctor, chosen}, options);
    if (argumentCount > 1)
        refuseUnknownCommand(app, arguments[1]);
    try {
        app.parse(argumentCount, arguments);
    } catch (const CLI::Success& request) {
        return app.exit(request);
    } catch (const CLI::ParseError& error) {
        const std::vector<CLI::App*> command = app.get_subcommands();
        throw UsageError(fmt::format("{}. See \"sonoloom-cli {}--help\".", error.what(),
                                     command.empty() ? "" : command[0]->get_name() + ' '));
    }
    if (chosen != nullptr)
        return chosen(options);
    std::fputs(app.help().c_str(), stderr);
    return wrongUsage;
}

} // namespace
} // namespace sonoloom::cli

int main(int argumentCount, char** arguments) {
    using namespace sonoloom;
    const std::stop_token stop = cli::listenForInterrupts();
    int status = cli::failed;
    try {
        status = cli::run(argumentCount, arguments, stop);
        if (std::fflush(stdout) != 0)
            throw StorageError("The standard output cannot be written.");
    } catch (const std::exception& error) {
        cli::Terminal(false).sayProblem("sonoloom-cli: " + cli::describeWithFlags(diagnosticOf(error)));
        status = dynamic_cast<const UsageError*>(&error) != nullptr ? cli::wrongUsage : cli::failed;
    }
    cli::reraiseInterrupt();
    return status;
}
