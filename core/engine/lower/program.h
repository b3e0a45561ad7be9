// One draw of a chain for one clip, as ops in an order in which they can run.
#pragma once

#include "core/base/diagnostic.h"
#include "core/engine/lower/scalar.h"
#include "core/ops/host_stream.h"
#include "core/ops/op.h"
#include "core/ops/samples.h"
#include "core/time/time_map.h"

#include <functional>
#include <optional>
#include <span>
#include <string>

namespace sonoloom {

// A node loads `source` if it has one. Otherwise it applies `host`, or else `op`, to earlier nodes.
struct Node {
    std::shared_ptr<SampleSource> source;
    std::shared_ptr<const TimeMap> timeMap; // What is heard in it, besides what its inputs bring.
    std::shared_ptr<const HostOp> host;
    Op op;
    std::vector<int> inputs;
    std::array<Scalar, 2> scalars;
    Shape shape;      // For a Reduce, the shape that it measures.
    int step = -1;    // An index into the record's steps; -1 for the clip itself.
    bool live = true; // False if nothing that is wanted depends on it.

    bool measures() const { return !source && std::holds_alternative<Reduce>(op); }
};

// A value that a step needs before it can say how long its output is. The host works it out.
struct Question {
    std::vector<int> measurements; // The Reduce nodes that `answer` reads.
    std::function<double(const Measurements&)> answer;
};

// A copy of the scalar in which `change` has seen each term that has a measurement.
template <class Change>
Scalar withTerms(const Scalar& scalar, const Change& change) {
    if (scalar.terms().empty())
        return scalar;
    std::vector<Term> terms(scalar.terms().begin(), scalar.terms().end());
    for (Term& term : terms)
        if (term.measurement >= 0)
            change(term);
    return Scalar(std::move(terms));
}

struct ProgramPart;

struct Program {
    struct Output {
        std::string tap; // Empty for the main output, which comes first.
        int node = 0;
    };

    // A warning or a rejection that depends on the samples.
    struct Check {
        Scalar measure;
        std::function<std::string(double)> messageFor; // Empty text if the measured value is fine.
        std::optional<Diagnostic> rejection;           // All of it but the message. Nothing for a warning.

        // Throws Rejected.
        void enforce(const Measurements& measured) const;
    };

    std::vector<Node> nodes;
    std::vector<int> sources; // The nodes of the clip and of its pair.
    std::vector<Output> outputs;
    std::vector<Check> checks;
    int lastAudio = 0; // The main output's node, or the one that its features are made from.

    std::vector<int> finiteChecks;   // Reduce nodes that look for NaN in samples which the host never sees.
    std::vector<Question> questions; // If there are any, another program follows this one and makes the output.

    // Only in a forecast. See Sections::allowFor().
    double unlistedOps = 0;
    std::size_t trackBytes = 0;

    int clipNode() const { return sources.front(); }

    // The Reduce nodes whose results the host reads. Some may come twice.
    template <class Action>
    void forEachMeasurementForHost(const Action& action) const {
        std::ranges::for_each(finiteChecks, action);
        for (const Check& check : checks)
            check.measure.forEachMeasurement(action);
        for (const Question& question : questions)
            std::ranges::for_each(question.measurements, action);
    }

    // Marks the nodes that the outputs, the checks or the questions depend on, and only those, as live.
    void prune();

    // What the wanted signals, which become its outputs, and these Reduce nodes depend on. It has the finite checks
    // too.
    ProgramPart part(std::span<const int> wanted, std::span<const int> measurements) const;

    // Replaces each term that sums up this measurement's windows with its value. False if a question still needs them.
    bool foldWindows(int measurement, const Measurements& measured);

    // Throws UsageError.
    void requireFinite(const Measurements& measured) const;

    // Throws that, or Rejected.
    void enforceChecks(const Measurements& measured) const;

    TimeMap timeMapOf(int node) const;
};

struct ProgramPart {
    Program program;
    std::vector<int> origins; // For each of its nodes, the one that it is a copy of.
};

// Throws the UsageError that names a sample which is NaN or infinite.
[[noreturn]] void refuseNonFinite(int row, Frames frame);

} // namespace sonoloom
