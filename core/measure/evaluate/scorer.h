// The user's model: it is given a clip as a line of JSON, and answers with one.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>

namespace sonoloom {

struct Scorer {
    std::string name;

    // For the shell. Beside `call` it is not run, and only tells this scorer's stored results from another's.
    std::string command;

    // A scorer within this process, from the request's line to the answer's. It may throw ScorerFailure.
    std::function<std::string(const std::string& request)> call;

    // Reads "NAME=COMMAND". Throws UsageError.
    static Scorer parse(std::string_view text);
};

// It fails one clip.
struct ScorerFailure : std::runtime_error {
    explicit ScorerFailure(const std::string& cause, std::string output = {})
        : runtime_error(cause), lastOutput(std::move(output)) {}

    std::string lastOutput; // As it was printed, so it may hold any bytes.
};

struct Answer {
    std::optional<std::string> text;
    std::optional<std::string> label;
    std::map<std::string, double> numbers;
    std::string error; // The scorer's own word that it cannot do this clip.
};

// Throws ScorerFailure for a line that is no answer to the request with that id.
Answer parseAnswer(std::string_view line, const std::string& id);

} // namespace sonoloom
