// Each device runs a filter in float where its poles and gains allow. This holds those rules against a reference in
// long double, over random settings of the filters that transforms make.
#include "core/cpu/cpu_device.h"
#include "core/cpu/run_weights.h"
#include "core/engine/device/cuda_loader.h"
#include "core/ops/state_space.h"
#include "core/sounds/sound_library.h"
#include "core/transforms/butterworth.h"
#include "core/transforms/equaliser.h"
#include "core/transforms/loudness.h"
#include "tests/ops/op_runner.h"
#include "tests/ops/reference.h"
#include "tests/support/checks.h"
#include "tests/support/signals.h"

#include <hwy/targets.h>

#include <list>
#include <random>

using namespace sonoloom;
using namespace sonoloom::test;
using butterworth::Pass;
using equaliser::Band;

namespace {

// The promise between devices is 90 dB.
constexpr double leastDb = 105;
constexpr int cudaTrials = 16;
constexpr int cpuTrials = 100;

// Past two grains, so that a state is carried over one whole grain.
constexpr Frames frames = 2 * Biquads::grain + 2000;

Biquads cascadeOf(std::span<const Biquad> sections) {
    Biquads cascade{.count = int(sections.size())};
    std::ranges::copy(sections, cascade.sections);
    return cascade;
}

class RandomFilters {
public:
    int rate = 0;
    double hertz = 0; // Where the filter rings or turns.

    explicit RandomFilters(unsigned seed) : m_random(seed) {}

    // A longer filter runs as several cascades, and this is one of them.
    Biquads next(const QString& family) {
        constexpr std::array rates{8000, 16000, 22050, 44100, 48000, 96000};
        rate = rates[m_random() % rates.size()];
        // A third lie as close to half the rate as the others do to 0.
        const double fromEnd = logUniform(5, rate / 2.1);
        hertz = m_random() % 3 == 0 ? rate / 2.0 - fromEnd : fromEnd;
        const std::vector<Biquad> sections = design(family);
        const std::size_t first = m_random() % sections.size() / Biquads::maxSections * Biquads::maxSections;
        return cascadeOf(
            std::span(sections).subspan(first, std::min<std::size_t>(Biquads::maxSections, sections.size() - first)));
    }

private:
    double uniform(double low, double high) { return std::lerp(low, high, double(m_random()) / 0x1p32); }
    double logUniform(double low, double high) { return low * std::pow(high / low, uniform(0, 1)); }

    Biquad band(Band kind, double centreHz, double mostDb) {
        const double q = kind == Band::Peak ? logUniform(0.1, 30) : logUniform(0.05, 1);
        return equaliser::design(m_builder, kind, {centreHz, uniform(-mostDb, mostDb), q}, rate);
    }

    std::vector<Biquad> design(const QString& family) {
        const int order = 1 + int(m_random() % (m_random() % 2 == 0 ? 4 : 16));
        if (family == "low-pass" || family == "high-pass")
            return butterworth::design(family == "low-pass" ? Pass::Low : Pass::High, order, hertz, 0, rate);
        if (family == "band-pass" || family == "band-stop") {
            const double halfWidth = m_random() % 2 == 0 ? logUniform(0.001, 0.5) : 1 - logUniform(0.001, 0.8);
            return butterworth::design(family == "band-pass" ? Pass::Band : Pass::AllButBand, order,
                                       hertz * (1 - halfWidth), std::min(hertz * (1 + halfWidth), 0.49995 * rate),
                                       rate);
        }
        if (family == "shelf")
            return {band(m_random() % 2 == 0 ? Band::LowShelf : Band::HighShelf, hertz, 40)};
        if (family == "peak")
            return {band(Band::Peak, hertz, 40)};
        if (family == "bands in series")
            return {band(Band::LowShelf, hertz / 5, 15), band(Band::Peak, hertz / 2.5, 15), band(Band::Peak, hertz, 15),
                    band(Band::HighShelf, std::min(2.5 * hertz, 0.49 * rate), 15)};
        if (family == "K-weighting") {
            hertz = 38;
            return loudness::kWeighting(rate);
        }
        const double left = std::exp(-1 / (rate * logUniform(1e-4, 2)));
        return {{.b0 = 1 - left, .a1 = -left}};
    }

    std::mt19937 m_random;
    const Chain m_chain;
    SoundLibrary m_sounds{0};
    Record m_record;
    Builder m_builder{{m_chain, m_sounds}, m_record};
};

// Noise, a step from one constant to another, and a tone where the filter rings.
std::vector<Audio> probes(int rate, double hertz, unsigned seed) {
    const Shape shape{1, frames, rate};
    Audio step(shape);
    std::fill_n(step.row(0), frames, 0.83F);
    std::fill_n(step.row(0), 100, -0.2F);
    return {whiteNoise(shape, seed), step, sine(shape, hertz)};
}

} // namespace

class FilterPrecisionTest : public QObject {
    Q_OBJECT

    std::shared_ptr<Device> m_cpu = makeCpuDevice();
    std::shared_ptr<Device> m_cuda;

    // How far the error lies under the louder of input and output, for the worst of the inputs.
    static double precisionDb(Device& device, const Biquads& cascade, const std::vector<Audio>& inputs) {
        std::list<OpCase> cases;
        std::vector<const OpCase*> launch;
        launch.reserve(inputs.size());
        for (const Audio& input : inputs)
            launch.push_back(&cases.emplace_back(OpCase{.op = cascade, .inputs = {input}, .shape = input.shape()}));
        const std::vector<OpResult> results = runCases(device, launch, RunMode::Aligned);
        double worstDb = qInf();
        for (std::size_t index = 0; index < inputs.size(); ++index) {
            const Audio expected = referenceFor(*launch[index]);
            const double inputOverOutputDb = decibels(rms(inputs[index]) / rms(expected));
            worstDb =
                std::min(worstDb, agreementDb(expected, results[index].output) + std::max(0.0, inputOverOutputDb));
        }
        return worstDb;
    }

private slots:
    void initTestCase() {
        if (surveyCuda().devices.empty()) {
            qInfo("No GPU here, so CUDA runs in the emulator.");
            qputenv("SONOLOOM_CUDA_PLUGIN", SONOLOOM_BUILD_DIR "/lib/libsonoloom_cuda_emulated.so");
        }
        m_cuda = openCudaDevice(0);
    }

    void everyFamilyKeepsAWideMargin_data() {
        QTest::addColumn<unsigned>("seed");
        QTest::addColumn<QString>("family");
        QTest::addColumn<bool>("onCpu");
        unsigned seed = 0;
        for (const char* family : {"low-pass", "high-pass", "band-pass", "band-stop", "shelf", "peak",
                                   "bands in series", "K-weighting", "smoothing"}) {
            ++seed;
            for (const bool onCpu : {true, false})
                QTest::addRow("%s on %s", family, onCpu ? "the CPU" : "CUDA") << seed << QString(family) << onCpu;
        }
    }

    void everyFamilyKeepsAWideMargin() {
        QFETCH(unsigned, seed);
        QFETCH(QString, family);
        QFETCH(bool, onCpu);
        const int trials = onCpu ? cpuTrials : cudaTrials;
        RandomFilters filters(seed);
        int inFloat = 0;
        std::array worstDb{qInf(), qInf()}; // In double, and in float.
        for (int trial = 0; trial < trials; ++trial) {
            const Biquads cascade = filters.next(family);
            const bool fitsFloat = onCpu ? cpu::runsFitFloat(cascade) : traitsOf(cascade).fitsFloat;
            inFloat += int(fitsFloat);
            const double db =
                precisionDb(onCpu ? *m_cpu : *m_cuda, cascade, probes(filters.rate, filters.hertz, unsigned(trial)));
            QVERIFY2(db >= leastDb, qPrintable(QString("%1 dB in trial %2").arg(db).arg(trial)));
            worstDb[int(fitsFloat)] = std::min(worstDb[int(fitsFloat)], db);
        }
        qInfo("%d of %d in float, %.1f dB at worst; %.1f dB in double", inFloat, trials, worstDb[1], worstDb[0]);
        QVERIFY(inFloat > 0);
    }

    void slowFiltersKeepTheMarginOnAConstantWithEveryVectorTarget() {
        const auto restore = qScopeGuard([] { hwy::SetSupportedTargetsForTest(0); });
        for (const std::int64_t vectors : hwy::SupportedAndGeneratedTargets()) {
            hwy::SetSupportedTargetsForTest(vectors);
            for (const auto& [pass, hertz, rate, level] :
                 {std::tuple{Pass::Low, 7, 96000, 0.9F}, std::tuple{Pass::High, 20, 48000, 0.51F}}) {
                Audio constant({1, frames, rate});
                std::fill_n(constant.row(0), frames, level);
                const Biquads cascade = cascadeOf(butterworth::design(pass, 4, hertz, 0, rate));
                VERIFY_AT_LEAST(precisionDb(*m_cpu, cascade, {constant}), leastDb);
            }
        }
    }

    // Equal poles take longest to forget, and a click just before the remembered frames leaves most behind.
    void aShortMemoryLosesNothingThatMatters() {
        for (const double pole : {0.0, 0.5, 0.9, -0.93}) {
            const double gain = std::pow(1 - std::abs(pole), 2);
            const Biquads cascade = cascadeOf(std::vector(4, Biquad{gain, 0, 0, -2 * pole, pole * pole}));
            const int memoryFrames = traitsOf(cascade).memoryFrames;
            QVERIFY(memoryFrames > 0);
            Audio click({1, frames, 16000});
            click.row(0)[Biquads::grain - memoryFrames - 1] = 1;
            VERIFY_AT_LEAST(precisionDb(*m_cuda, cascade, {click}), 120);
        }
    }

    void anOrdinaryLowPassRunsInFloatAndInOnePass() {
        for (int hertz = 4000; hertz <= 7500; hertz += 50) {
            const Biquads cascade = cascadeOf(butterworth::design(Pass::Low, 4, hertz, 0, 16000));
            const FilterTraits traits = traitsOf(cascade);
            QVERIFY(traits.fitsFloat && cpu::runsFitFloat(cascade));
            VERIFY_BETWEEN(traits.memoryFrames, 1, 300);
        }
    }
};

QTEST_GUILESS_MAIN(FilterPrecisionTest)
#include "filter_precision_test.moc"
