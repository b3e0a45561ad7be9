// The builder's handling of steps, sources and warnings. The rest is in builder_ops.cpp and builder_taps.cpp.
#include "core/engine/lower/builder.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/engine/lower/part_runner.h"

#include <fmt/core.h>

#include <utility>

namespace sonoloom {
namespace {

// Far beyond any use, and well within what the disk and 64-bit positions can take.
constexpr double greatestGrowth = 1000;
constexpr double secondsAlwaysAllowed = 24 * 3600;

void listSteps(std::span<const Step> siblings, int parentIndex, std::vector<const Step*>& steps,
               std::vector<StepRecord>& records) {
    for (const Step& step : siblings) {
        steps.push_back(&step);
        records.push_back({.id = step.id, .type = std::string(step.schema->type), .parent = parentIndex});
        listSteps(step.children, int(steps.size()) - 1, steps, records);
    }
}

} // namespace

Builder::Builder(const Inputs& inputs, Record& record) : m_inputs(inputs), m_record(record) {
    constexpr std::size_t usualNodes = 12;
    record.sources.clear();
    record.steps.clear();
    record.sounds.clear();
    record.warnings.clear();
    record.features.reset();
    record.listsSources = takesPartners(inputs.chain);
    record.isConversation = false;
    m_steps.reserve(inputs.chain.root.children.size() + 1);
    record.steps.reserve(m_steps.capacity());
    listSteps(inputs.chain.root.children, -1, m_steps, record.steps);
    if (inputs.chain.features)
        listSteps({&*inputs.chain.features, 1}, -1, m_steps, record.steps);
    m_program.nodes.reserve(usualNodes);
}

Signal Builder::addSource(std::shared_ptr<SampleSource> samples, SourceRecord::Role role) {
    if (m_program.sources.empty())
        m_channelMask = samples->channelMask();
    const Signal signal = load(std::move(samples));
    m_program.sources.push_back(signal.node);
    m_record.sources.push_back({role, signal.shape});
    if (role == SourceRecord::Role::Clip)
        m_clip = m_program.nodes.back().source;
    return signal;
}

Signal Builder::addPartner(SourceRecord source, std::shared_ptr<SampleSource> samples, double startSeconds) {
    const Signal signal = load(std::move(samples));
    const double seconds = signal.shape.seconds();
    addToTimeMap(signal, {{{startSeconds, startSeconds + seconds, 0, seconds, int(m_record.sources.size())}}});
    source.step = m_steps[m_step]->id;
    m_record.sources.push_back(std::move(source));
    return signal;
}

void Builder::addToTimeMap(const Signal& signal, TimeMap map) {
    m_program.nodes[signal.node].timeMap = std::make_shared<TimeMap>(std::move(map));
}

Signal Builder::apply(const Step& step, const Signal& input, const DrawContext& context) {
    const int index = indexOf(step);
    return lowerStep(index, input, Draw(context, step, index < 0 ? m_rootValues : m_record.steps[index].values));
}

Signal Builder::apply(const Step& child, const Signal& input, const Draw& parent) {
    const int index = indexOf(child);
    return lowerStep(index, input, parent.forChild(child, m_record.steps[index].values));
}

Signal Builder::applyToSound(const Step& child, const Signal& sound, const Draw& parent) {
    return applyToPart(child, {&sound, 1}, parent).front();
}

std::vector<Signal> Builder::applyToPart(const Step& child, std::span<const Signal> part, const Draw& parent) {
    std::vector<Tap> clipTaps = m_taps;
    m_taps.resize(part.size() - 1);
    // A rest is of the whole output.
    for (Tap& tap : m_taps)
        tap.rest.clear();
    const Signal input = replaceTaps(part);
    const bool wasOnSideSignal = std::exchange(m_onSideSignal, true);
    std::vector<Signal> output =
        withTaps(m_inputs.standIn ? m_inputs.standIn(*this, child, input) : apply(child, input, parent));
    m_onSideSignal = wasOnSideSignal;
    m_taps = std::move(clipTaps);
    return output;
}

Signal Builder::lowerStep(int index, const Signal& input, Draw draw) {
    const Step& step = draw.step();
    if (draw.search() != nullptr && step.p < 1)
        draw.search()->varies = true;
    if (!step.enabled || !(m_inputs.applyEveryStep || step.p >= 1 || draw.fraction("p") < step.p))
        return input;
    if (index >= 0)
        m_record.steps[index].applied = true;
    const int outer = std::exchange(m_step, index);
    Signal output = input;
    if (draw.search() != nullptr && step.schema->worstCase != nullptr)
        output = step.schema->worstCase(*this, input, draw, *draw.search());
    else if (step.schema->choose == nullptr)
        output = step.schema->lower(*this, input, draw);
    else
        for (const Step* child : step.schema->choose(draw))
            output = apply(*child, output, draw);
    if (index >= 0)
        m_record.steps[index].gaveItsInput = output.node == input.node;
    m_step = outer;
    return output;
}

int Builder::indexOf(const Step& step) const {
    if (&step == &m_inputs.chain.root)
        return -1;
    return int(std::find(m_steps.begin() + m_step + 1, m_steps.end(), &step) - m_steps.begin());
}

Signal Builder::applyFeatures(const Signal& audio, const DrawContext& context) {
    m_lastAudio = audio.node;
    return chain().features ? apply(*chain().features, audio, context) : audio;
}

// Shapes that do not fit an op are a bug in the transform. Unchecked, it would show as a bad read in a kernel.
void Builder::requireFit(const Node& node) {
    m_inputShapes.clear();
    for (const int input : node.inputs)
        m_inputShapes.push_back(m_program.nodes[input].shape);
    if (!fits(node.op, m_inputShapes, node.shape))
        throw std::logic_error(withStepId(fmt::format("the shapes do not fit its {}.", nameOf(node.op))));
}

Signal Builder::append(Node&& node) {
    if (!node.source && !node.host)
        requireFit(node);
    if (m_step >= 0 && !node.source) {
        const double clipSeconds = m_record.input().seconds();
        if (node.shape.seconds() > std::max(secondsAlwaysAllowed, clipSeconds * greatestGrowth))
            throw Error(
                diagnose(fmt::format("the clip would grow from {:.3g} s to {:.0f} hours; the limit is a day, or "
                                     "{} times its length.",
                                     clipSeconds, node.shape.seconds() / 3600, greatestGrowth)));
    }
    if (m_program.nodes.size() == mostOps)
        throw Error(diagnose(fmt::format("the chain needs more than {} operations for one clip, which is the limit. A "
                                         "nested step counts once for each noise or repeat that it is applied to.",
                                         mostOps)));
    node.step = m_step;
    const Signal signal{int(m_program.nodes.size()), node.shape};
    m_program.nodes.push_back(std::move(node));
    return signal;
}

std::optional<std::vector<double>> Builder::ask(std::span<const Question> questions) {
    if (m_inputs.answers.size() >= questions.size()) {
        const auto answers = m_inputs.answers.first(questions.size());
        m_inputs.answers = m_inputs.answers.subspan(questions.size());
        return std::vector(answers.begin(), answers.end());
    }
    if (runsParts() && !m_inputs.defersQuestions) {
        std::vector<int> measurements;
        for (const Question& question : questions)
            measurements.insert(measurements.end(), question.measurements.begin(), question.measurements.end());
        const Measurements& measured = runPart({}, {}, measurements);
        std::vector<double> answers;
        answers.reserve(questions.size());
        for (const Question& question : questions)
            answers.push_back(question.answer(measured));
        for (const int measurement : measurements)
            m_measured[measurement] = std::vector<double>();
        return answers;
    }
    if (m_program.questions.empty()) {
        m_program.questions.assign(questions.begin(), questions.end());
        m_nodesAtQuestion = m_program.nodes.size();
    }
    return std::nullopt;
}

const Measurements& Builder::runPart(std::span<const int> wanted, std::span<SampleSink* const> sinks,
                                     std::span<const int> measurements) {
    ProgramPart part = m_program.part(wanted, measurements);
    Measurements results = m_inputs.runner->run(std::move(part.program), sinks);
    m_program.finiteChecks.clear();
    // Lowering again would run this part again too.
    m_inputs.defersQuestions = false;
    m_measured.resize(std::max(m_measured.size(), m_program.nodes.size()));
    for (std::size_t index = 0; index < results.size(); ++index)
        m_measured[part.origins[index]] = std::move(results[index]);
    return m_measured;
}

std::string Builder::withStepId(std::string_view text) const {
    return m_step < 0 ? std::string(text) : printable(m_steps[m_step]->id).append(": ").append(text);
}

Diagnostic Builder::diagnose(std::string cause, std::string_view parameter) const {
    const std::string id = m_step < 0 ? "" : m_steps[m_step]->id;
    return {.place = printable(id), .step = id, .parameter = std::string(parameter), .message = std::move(cause)};
}

std::uint32_t Builder::channelMaskOf(const Signal& signal) const {
    if (m_onSideSignal || m_program.sources.empty())
        return 0;
    return m_record.input().rows == signal.shape.rows ? m_channelMask : 0;
}

void Builder::warn(std::string_view text) {
    m_record.warn(withStepId(text));
}

void Builder::warnIfZero(Scalar measure, std::string_view text) {
    m_program.checks.push_back({std::move(measure), [warning = withStepId(text)](double value) {
                                    return value == 0 ? warning : std::string();
                                }});
}

void Builder::rejectIf(Scalar measure, std::function<std::string(double)> reasonFor) {
    m_program.checks.push_back({std::move(measure), std::move(reasonFor), diagnose("")});
}

} // namespace sonoloom
