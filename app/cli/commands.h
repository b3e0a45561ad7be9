// The commands, and the options as the user gave them.
#pragma once

#include "core/batch/apply.h"
#include "core/measure/survey.h"

namespace sonoloom::cli {

enum ExitStatus { done = 0, failed = 1, wrongUsage = 2 };

struct Options {
    std::string chain;
    std::string input;
    std::string output;
    std::string name; // Of a transform.
    int line = 0;     // Of a chain in Python.

    EngineOptions engine;
    ApplyJob apply; // Its settings serve every command. The chain, the paths and the three below are not yet in it.
    std::string format;
    std::string encoding;
    std::string shard;
    bool dryRun = false;
    std::string report;
    std::string trace;

    std::string reference;
    ListOptions referenceList;
    int draws = usualSurveyDraws;
    std::optional<bool> isSpeech;
    std::vector<std::string> locks;
    std::vector<std::string> sweeps;
    std::vector<std::string> scorers;
    std::optional<double> timeoutSeconds;
    std::size_t mostClips = SIZE_MAX;

    double seconds = 0;
    int rate = 0;
    int channelCount = 1;
    std::int64_t runs = 1000;
    bool full = false;
    bool json = false;
    bool quiet = false;

    std::stop_token stop; // Ctrl+C.
};

// They throw Error or one of its kinds, and Cancelled.
ExitStatus apply(const Options& options);
ExitStatus batch(const Options& options);
ExitStatus replay(const Options& options);
ExitStatus survey(const Options& options);
ExitStatus fit(const Options& options);
ExitStatus evaluate(const Options& options);
ExitStatus plan(const Options& options);
ExitStatus soak(const Options& options);
ExitStatus transforms(const Options& options);
ExitStatus importConfig(const Options& options);
ExitStatus doctor(const Options& options);

} // namespace sonoloom::cli
