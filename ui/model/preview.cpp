#include "ui/model/preview.h"

#include "core/base/error.h"
#include "core/chain/chain_file.h"
#include "core/chain/step_walk.h"
#include "core/trace/scopes.h"

#include <QStringList>

#include <utility>

namespace sonoloom::ui {
namespace {

constexpr int idleMs = 120;
constexpr int quickRenderMs = 60;

Variation variationOf(const Chain& chain, const RenderedClip& output, int rate) {
    MemorySource source(output.audio);
    const PictureRequest wanted{source.shape().range(), 128, 48, {FrequencyAxis::Scale::Mel, rate / 2.0}};
    QStringList lines;
    for (const StepRecord& record : output.record.steps) {
        if (const Step* step = findStep(chain, record.id);
            record.applied && step != nullptr && step->schema->holds != Schema::Holds::Steps)
            lines << text(step->schema->label) + ": " + drawnText(*step, output.record);
    }
    return {pictureOf(source, nullptr, wanted), lines.join('\n'), output.record};
}

// In any draw. A bypassed step counts, so that switching it off and on keeps a lane's choice.
bool canMake(const Chain& chain, const SignalChoice& choice) {
    const bool isPartner = choice.kind == SignalChoice::Kind::Partner;
    if (!isPartner && (choice.kind != SignalChoice::Kind::Tap || choice.tap == pairTap))
        return true;
    bool found = false;
    forEachStep(chain.root, [&](const Step& step, int) {
        const auto has = [&](std::string_view name, const Literal& value) {
            return step.schema->find(name) != nullptr && std::ranges::count(step.setting(name).values, value) > 0;
        };
        found = found || (isPartner ? step.schema->clipsParameter() != nullptr
                                    : has("name", choice.tap) || has("rest", choice.tap) ||
                                          (choice.tap.starts_with("speaker") && has("speaker_tracks", true)));
    });
    return found;
}

void checkForFault(Engine& engine, const Chain& part, PreviewResult& result) {
    try {
        engine.check(part, result.input.audio->shape());
    } catch (const Error& error) {
        result.faults.emplace(error.diagnostic().step, error.diagnostic());
    }
}

// A check stops at the first fault, so each step under `parent` is checked in a chain of its own.
void findFaults(Engine& engine, const Step& parent, const Path& folder, PreviewResult& result) {
    for (const Step& step : parent.children) {
        Chain alone = aloneInChain(step, folder);
        alone.root.children.front().enabled = step.enabled;
        checkForFault(engine, alone, result);
        if (step.enabled)
            findFaults(engine, step, folder, result);
    }
}

// Traces `render`. Features take a second run of the engine, so the totals are corrected to count one clip.
Trace traceOfClip(const Shape& input, const std::function<void()>& render) {
    Trace trace;
    const auto tracer = std::make_shared<Tracer>("preview", [&trace](const Trace& part) { trace.append(part); });
    {
        const TraceWorker traced(tracer);
        render();
    }
    tracer->finish();
    trace.totals.clips = 1;
    trace.totals.tiledClips = std::min<std::int64_t>(trace.totals.tiledClips, 1);
    trace.totals.audioSeconds = input.seconds();
    // The time axis begins and ends with the work, however long the thread had to wait for a core.
    if (trace.spans.empty())
        return trace;
    const Nanoseconds begin = std::ranges::min(trace.spans, {}, &TraceSpan::begin).begin;
    trace.totals.elapsed = std::ranges::max(trace.spans, {}, &TraceSpan::end).end() - begin;
    for (TraceSpan& span : trace.spans)
        span.begin -= begin;
    for (std::vector<Amount>& amounts : trace.counters)
        for (Amount& amount : amounts)
            amount.time -= begin;
    return trace;
}

} // namespace

QString signalName(const SignalChoice& choice) {
    switch (choice.kind) {
    case SignalChoice::Kind::Original:
        return Preview::tr("Original");
    case SignalChoice::Kind::Augmented:
        return Preview::tr("Augmented");
    case SignalChoice::Kind::Added:
        return Preview::tr("What was added");
    case SignalChoice::Kind::Tap:
        return text(choice.tap);
    default:
        return Preview::tr("Partner %1").arg(choice.partner);
    }
}

struct Preview::Request {
    std::shared_ptr<Engine> engine;
    Chain written; // As the document has it.
    Chain heard;   // With the listening options applied.
    Focus focus;
    BothSides<SignalChoice> chosen;
    PreviewInput input;
    Shape file;
    ClipRef clip;
    ClipIdentity identity;
    std::int64_t revision = 0;
    bool rescan = false;
};

Preview::Preview(ChainDocument& document, OpenClip& clip, EngineHost& engines, QObject* parent)
    : QObject(parent), m_document(document), m_clip(clip), m_engines(engines) {
    connect(&document, &ChainDocument::changed, this, [this] {
        for (const Side side : bothSides)
            if (!canMake(m_document.chain(), m_signals[side]))
                m_signals[side] = usualSignal(side);
        const Step* focused = m_document.step(m_focus.stepId);
        if (m_focus.kind == Focus::Kind::HeldValue || m_focus.kind == Focus::Kind::OtherChain ||
            (!m_focus.stepId.empty() && focused == nullptr))
            setFocus({});
        else
            renderAgain();
    });
    connect(&clip, &OpenClip::opening, this, [this] {
        // A finding or a batch's row may have chosen a copy that has no button.
        if (m_copy >= variationCount)
            m_copy = 0;
        if (m_focus.kind == Focus::Kind::OtherChain)
            setFocus({});
    });
    connect(&clip, &OpenClip::excerptChanged, this, &Preview::renderAgain);
    connect(&engines, &EngineHost::changed, this, [this] {
        m_renderWorker.cancel();
        dropCache();
        renderAgain();
    });
    m_idleTimer.setSingleShot(true);
    connect(&m_idleTimer, &QTimer::timeout, this, [this] {
        m_forecastWorker.replace(
            [this, wanted = request()](const Worker::Context& context) { runForecastsAndVariations(wanted, context); });
    });
}

void Preview::setCopy(std::int64_t copy) {
    m_copy = copy;
    setFocus(m_focus);
}

void Preview::setEveryStep(bool everyStep) {
    m_everyStep = everyStep;
    setFocus(m_focus);
}

void Preview::setSignal(Side side, const SignalChoice& choice) {
    if (std::exchange(m_signals[side], choice) != choice)
        renderAgain();
}

void Preview::setFocus(const Focus& focus) {
    m_focus = focus;
    renderAgain();
    emit optionsChanged();
}

void Preview::rescan() {
    m_rescan = true;
    renderAgain();
}

const StepRecord* Preview::recordOf(const std::string& id) const {
    const std::vector<StepRecord>& steps = m_result.output.record.steps;
    const auto found = std::ranges::find(steps, id, &StepRecord::id);
    // Another chain that is being heard may use the id for a step of another type.
    const Step* own = m_document.step(id);
    return found != steps.end() && (own == nullptr || own->schema->type == found->type) ? &*found : nullptr;
}

const Diagnostic* Preview::faultOf(const std::string& id) const {
    const auto found = m_result.faults.find(id);
    return !id.empty() && found != m_result.faults.end() && !found->second.shortfall ? &found->second : nullptr;
}

QString Preview::problem() const {
    const Diagnostic& diagnostic = m_result.diagnostic;
    if (faultOf(diagnostic.step) != nullptr)
        return m_document.title(diagnostic.step) + ": " + causeText(diagnostic);
    return diagnostic == Diagnostic() ? QString() : diagnosticText(diagnostic);
}

Preview::Request Preview::request() const {
    const Chain& written = m_focus.kind == Focus::Kind::OtherChain ? m_focus.chain : m_document.chain();
    Chain heard = written;
    if (m_everyStep)
        fireEveryStep(heard);
    if (m_focus.kind == Focus::Kind::UpToStep)
        stopAfter(heard, m_focus.stepId, identity());
    if (m_focus.kind == Focus::Kind::HeldValue) {
        findStep(heard, m_focus.stepId)->setting(m_focus.parameter) = Setting::fixed(m_focus.value);
        forceStep(heard, m_focus.stepId);
    }
    return {.engine = m_engines.engine(),
            .written = written,
            .heard = heard,
            .focus = m_focus,
            .chosen = m_signals,
            .input = m_clip.excerpt(),
            .file = m_clip.shape(),
            .clip = m_clip.ref(),
            .identity = identity(),
            .revision = m_revision,
            .rescan = m_rescan};
}

void Preview::renderAgain() {
    ++m_revision;
    m_idleTimer.stop();
    m_forecastWorker.cancel();
    if (!m_clip.excerpt().audio || !m_engines.engine()) {
        m_renderWorker.cancel();
        m_result = {.chosen = m_signals};
        for (const Side side : bothSides)
            m_result.lanes.shown[side].choice = usualSignal(side);
        m_shownRevision = m_revision;
        emit outdated();
        emit rendered();
        return;
    }
    // Cancelling every quick render in a drag would leave nothing to hear until the drag ends.
    if (!m_quick || m_result.input.audio != m_clip.excerpt().audio || m_sinceStart.elapsed() > 2 * quickRenderMs) {
        m_renderWorker.cancel();
        m_sinceStart.start();
    }
    m_renderWorker.replacePending(
        [this, wanted = request()](const Worker::Context& context) { runRender(wanted, context); });
    emit outdated();
}

void Preview::runRender(const Request& request, const Worker::Context& context) {
    QElapsedTimer timer;
    timer.start();
    Engine& engine = *request.engine;
    if (request.rescan) {
        engine.rescanSounds();
        m_cache.clear();
    }
    PreviewResult result{.input = request.input, .focus = request.focus, .chosen = request.chosen};
    const RunControl control{.stop = context.stop, .mapsTime = true};
    Diagnostic tapsFailure;
    const auto findLanes = [&] {
        const PreviewInput& input = request.input;
        return laneSignalsOf(
            engine,
            {result.chain, input.audio, input.levels, input.pair != nullptr, result.output, result.levels, tapsFailure},
            request.chosen, control);
    };
    auto trace = std::make_shared<Trace>();
    bool whole = false;
    const auto render = [&](const WantedTaps& taps) {
        if (request.focus.kind == Focus::Kind::Added) {
            result.output = renderDifference(engine, result.chain, request.focus.stepId, request.input.audio,
                                             request.identity, control, taps);
            return;
        }
        *trace = traceOfClip(request.input.audio->shape(), [&] {
            PreviewCache::Result cached =
                m_cache.render(engine, result.chain, request.input.audio, request.identity, control, taps);
            result.output = std::move(cached.output);
            addFeatures(engine, result.chain, result.output, control);
            whole = cached.skippedSteps == 0;
        });
    };
    try {
        engine.check(request.written, request.input.audio->shape(), context.stop);
        result.chain = withInputOf(request.clip, request.heard, engine);
        const WantedTaps taps = tapsFor(result.chain, request.chosen, request.input.pair);
        try {
            render(taps);
        } catch (const BudgetError& error) {
            // The output may still fit without the lanes' taps.
            if (taps.names.empty())
                throw;
            tapsFailure = error.diagnostic();
            result.output = {};
            render(tapsFor(result.chain, {}, request.input.pair));
        }
        result.levels = measureLevels(*result.output.audio);
        result.lanes = findLanes();
    } catch (const Cancelled&) {
        throw;
    } catch (const std::exception& error) {
        result.diagnostic = diagnosticOf(error);
        result.output = {};
        result.lanes = findLanes();
        whole = false;
        if (!result.diagnostic.shortfall) {
            result.faults.emplace(result.diagnostic.step, result.diagnostic);
            findFaults(engine, request.written.root, request.written.folder, result);
            Chain filterbank;
            filterbank.features = request.written.features;
            checkForFault(engine, filterbank, result);
        }
    }
    context.post(
        [=, this, revision = request.revision, rescanned = request.rescan, quick = timer.elapsed() < quickRenderMs] {
            m_result = result;
            m_shownRevision = revision;
            m_rescan = m_rescan && !rescanned;
            m_quick = quick;
            m_sinceStart.start();
            if (upToDate())
                m_idleTimer.start(idleMs);
            emit rendered();
            if (whole)
                emit measured(m_result.output, *trace, revision, false);
        });
}

void Preview::runForecastsAndVariations(const Request& request, const Worker::Context& context) {
    Engine& engine = *request.engine;
    const Shape& shape = request.input.audio->shape();
    // Errors are dropped here, because runRender() has already reported what is wrong with the chain.
    const auto attempt = [](const auto& work) -> std::optional<decltype(work())> {
        try {
            return work();
        } catch (const Error&) {
            return std::nullopt;
        }
    };
    const auto plan = [&](const Shape& input, DeviceKind kind) {
        return attempt([&] { return engine.plan(request.written, input, kind, context.stop); });
    };
    const auto run = [&](const Chain& chain, std::int64_t copy) {
        return attempt([&] {
            validateChain(request.written);
            const RunControl control{.stop = context.stop};
            RenderedClip output = renderClip(engine, withInputOf(request.clip, chain, engine), request.input.audio,
                                             request.clip.identity(request.identity.seed, copy), control,
                                             tapsFor(chain, {}, request.input.pair));
            addFeatures(engine, chain, output, control);
            return output;
        });
    };

    std::optional<RenderedClip> shown;
    const auto measure = [&] { return traceOfClip(shape, [&] { shown = run(request.heard, request.identity.copy); }); };
    if (Trace trace = measure(); shown)
        context.post([this, output = *shown, trace = std::move(trace), revision = request.revision] {
            emit measured(output, trace, revision, true);
        });

    const DeviceKind kind = engine.device().kind;
    const Forecasts forecasts{plan(shape, kind).value_or(Forecast()),
                              kind == DeviceKind::Cpu ? plan(shape, DeviceKind::Cuda) : std::nullopt,
                              request.file != shape ? plan(request.file, kind) : std::nullopt};
    context.post([this, forecasts] { emit forecastsReady(forecasts); });
    const Variation failure{.caption = tr("This copy failed. Choose it to see why."), .failed = true};
    for (int copy = 0; copy < variationCount; ++copy) {
        const auto output = run(request.written, copy);
        context.post([this, copy, variation = output ? variationOf(request.written, *output, shape.rate) : failure] {
            emit variationRendered(copy, variation);
        });
    }
}

} // namespace sonoloom::ui
