// A sandbox with a job that reads "in" and writes "out", and what the jobs' tests share.
#pragma once

#include "core/batch/batch.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/render.h"
#include "tests/support/signals.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace sonoloom::test {

inline const Audio halfSecond = sine({1, 4000, 8000}, 440);
inline const Audio twoSeconds = sine({1, 16000, 8000}, 440);
inline const std::string faster = "{'type': 'Speed', 'factor': 1.25}";

inline Chain noiseFrom(const std::filesystem::path& sounds) {
    return chainOf(fmt::format("{{'type': 'AddBackgroundNoise', 'sounds_path': '{}'}}", sounds.string()));
}

inline std::string doubleQuoted(std::string text) {
    std::ranges::replace(text, '\'', '"');
    return text;
}

struct BatchRig : Sandbox {
    explicit BatchRig(const std::string& steps = "{'type': 'AddGaussianNoise'}")
        : job{.chain = chainOf(steps), .input = *this / "in", .outputFolder = *this / "out"} {}

    void addClips(int count, const char* extension = "wav") const {
        for (int index = 0; index < count; ++index)
            write(fmt::format("in/{:03}.{}", index, extension),
                  whiteNoise({1, 2000 + 37 * index, 8000}, unsigned(index)));
    }

    BatchProgress run(const BatchObserver& observer = {}, const std::stop_token& stop = {}) const {
        Engine engine({.device = "cpu", .threads = threads});
        return runBatch(engine, job, observer, stop);
    }

    std::string failure() const {
        return errorOf([this] { run(); });
    }

    std::vector<Json> rows() const { return rowsOf(job.outputFolder / "manifest.jsonl"); }

    BatchJob job;
    int threads = 2;
};

} // namespace sonoloom::test
