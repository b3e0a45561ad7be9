// Both ways of running kernels give the known results, and the PTX interpreter gives the known counts.
#include "tests/emulator/device_array.h"
#include "tests/emulator/emulator_control.h"
#include "tests/emulator/sample_kernels.h"

#include <QTest>

#include <numeric>
#include <random>

using emulator::KernelCounts;
using emulator::Kernels;

#define USE_KERNELS(kind)                                                                                              \
    if ((kind) == Kernels::Ptx && !m_control.runsPtx())                                                                \
        QSKIP("PTX cannot run here: it needs a build that found nvcc, and AVX2.");                                     \
    m_control.configure({.kernels = (kind)})

class KernelsTest : public QObject {
    Q_OBJECT

    const emulator::Control& m_control = *sonoloomEmulatorControl();
    cudaStream_t m_stream = sonoloomEmulatorMakeStream();

    cudaLaunchConfig_t grid(unsigned blocks, unsigned threads, std::size_t sharedBytes = 0) const {
        return {.gridDim = blocks, .blockDim = threads, .dynamicSmemBytes = sharedBytes, .stream = m_stream};
    }

    KernelCounts finish() const {
        sonoloomEmulatorWait(m_stream);
        return totalOf(m_control.kernelCounts());
    }

    static std::vector<float> ramp(std::size_t size) {
        std::vector<float> values(size);
        std::iota(values.begin(), values.end(), 0.0F);
        return values;
    }

private slots:
    void initTestCase() { cudaSetDevice(0); }

    void warpCallsReachTheRightLanes_data() {
        QTest::addColumn<Kernels>("kernels");
        QTest::newRow("host") << Kernels::Host;
        QTest::newRow("ptx") << Kernels::Ptx;
    }
    void warpCallsReachTheRightLanes() {
        QFETCH(Kernels, kernels);
        USE_KERNELS(kernels);
        const DeviceArray<sample::WarpResults> results(3 * 96);
        const DeviceArray<unsigned long long> extremes({1000, 0, 0});
        sample::callWarp(grid(3, 96), results.data(), extremes.data());
        finish();
        for (int index = 0; const sample::WarpResults& own : results.values()) {
            const int thread = index++ % 96;
            QCOMPARE(own.broadcast, thread / 8 * 8 + 3);
            QCOMPARE(own.fromBelow, thread % 16 < 2 ? thread : thread - 2);
            QCOMPARE(own.fromAbove, (thread % 32 > 26 ? thread : thread + 5) / 2.0);
            QCOMPARE(own.mirrored, (thread / 32 * 64LL + 31 - thread) << 33);
            QCOMPARE(own.thirds, 0x49249249U << thread / 32);
            QCOMPARE(own.evenNeighbour, thread % 2 == 1 ? -1 : thread % 4 == 0 ? thread + 2 : thread - 2);
            QCOMPARE(own.anyIsForty != 0, thread / 32 == 1);
            QCOMPARE(own.fifthsInBlock, 20);
            QVERIFY(own.anyIsFortyInBlock != 0);
        }
        QCOMPARE(extremes.values(), (std::vector<unsigned long long>{0, 95, 127}));
    }

    void ptxIntegersEqualTheHostCompilers() {
        std::vector<std::uint64_t> numbers(1001);
        std::ranges::generate(numbers, std::mt19937_64(1));
        const DeviceArray input(numbers);
        std::vector<std::vector<std::uint64_t>> results;
        for (const Kernels kernels : {Kernels::Host, Kernels::Ptx}) {
            USE_KERNELS(kernels);
            const DeviceArray<std::uint64_t> output(1000 * sample::integerOperations);
            sample::mixIntegers(grid(10, 100, 800), input.data(), output.data());
            finish();
            results.push_back(output.values());
        }
        for (std::size_t index = 0; index < results[0].size(); ++index)
            QVERIFY2(results[0][index] == results[1][index], QByteArray::number(index % sample::integerOperations));
    }

    void ptxMathsAgreesWithTheHostsLibrary() {
        std::vector<float> numbers(1001);
        std::ranges::generate(numbers, [random = std::mt19937(2)]() mutable { return float(random()) * 0x1p-29F - 4; });
        const DeviceArray input(numbers);
        std::vector<std::vector<double>> results;
        for (const Kernels kernels : {Kernels::Host, Kernels::Ptx}) {
            USE_KERNELS(kernels);
            const DeviceArray<double> output(1000 * sample::realOperations);
            sample::mixReals(grid(10, 100), input.data(), output.data());
            finish();
            results.push_back(output.values());
        }
        for (std::size_t index = 0; index < results[0].size(); ++index) {
            // The first four are exact, and the last four are in double.
            const std::size_t operation = index % sample::realOperations;
            const double tolerance = operation < 4 ? 0 : operation < 12 ? 1e-6 : 1e-15;
            QVERIFY2(std::abs(results[0][index] - results[1][index]) <= tolerance * std::abs(results[0][index]),
                     QByteArray::number(operation));
        }
    }

    void aFastSineIsAsWrongAsItMayBe() {
        USE_KERNELS(Kernels::Ptx);
        std::vector<float> angles = ramp(256);
        for (float& angle : angles)
            angle = (angle + 1) / 100;
        const DeviceArray items(angles);
        sample::fastSine(grid(1, 256), items.data());
        finish();
        const double bound = std::exp2(-20.5);
        for (std::size_t index = 0; const float sine : items.values()) {
            const double error = std::abs(sine - std::sin(double(angles[index++])));
            QVERIFY(error > 0.8 * bound && error <= bound);
        }
    }

    void countsSectors_data() {
        QTest::addColumn<int>("stride");
        QTest::addColumn<int>("eachWarp");
        QTest::addColumn<int>("distinct");
        QTest::newRow("one address") << 0 << 1 << 1;
        QTest::newRow("coalesced") << 1 << 4 << 32;
        QTest::newRow("every other") << 2 << 8 << 64;
        QTest::newRow("scattered") << 11 << 32 << 256;
    }
    void countsSectors() {
        QFETCH(int, stride);
        QFETCH(int, eachWarp);
        QFETCH(int, distinct);
        USE_KERNELS(Kernels::Ptx);
        constexpr int launches = 2;
        constexpr int warps = 8;
        const DeviceArray input(ramp(256 * 11));
        const DeviceArray<float> output(256);
        for (int launch = 0; launch < launches; ++launch)
            sample::gather(grid(4, 64), input.data(), output.data(), stride);
        const KernelCounts counts = finish();
        QCOMPARE(output.values()[255], 255.0F * float(stride));
        QCOMPARE(counts.launches, launches);
        QCOMPARE(counts.globalLoads, launches * warps);
        QCOMPARE(counts.globalStores, launches * warps);
        QCOMPARE(counts.loadSectors, launches * warps * eachWarp);
        QCOMPARE(counts.storeSectors, launches * warps * 4);
        QCOMPARE(counts.distinctReadSectors, launches * distinct);
        QCOMPARE(counts.distinctWrittenSectors, launches * 32);
        QCOMPARE(counts.threadInstructions, 32 * counts.warpInstructions);
        QCOMPARE(counts.doubleOperations + counts.sharedAccesses, 0);
    }

    void countsBankConflicts_data() {
        QTest::addColumn<int>("stride");
        QTest::addColumn<int>("ofFloats");
        QTest::addColumn<int>("ofVectors"); // Each quarter of a warp has its own.
        QTest::newRow("packed") << 1 << 0 << 0;
        QTest::newRow("two-way") << 2 << 1 << 4 * 1;
        QTest::newRow("32-way") << 32 << 31 << 4 * 7;
        QTest::newRow("padded") << 33 << 0 << 0;
    }
    void countsBankConflicts() {
        QFETCH(int, stride);
        QFETCH(int, ofFloats);
        QFETCH(int, ofVectors);
        USE_KERNELS(Kernels::Ptx);
        const DeviceArray floats(ramp(64));
        const DeviceArray<float4> vectors(64);
        sample::rotate(grid(1, 64, 64 * 33 * sizeof(float)), floats.data(), stride);
        sample::rotate(grid(1, 64, 64 * 33 * sizeof(float4)), vectors.data(), stride);
        QCOMPARE(finish().sharedAccesses, 8);
        QCOMPARE(floats.values()[31], 32.0F);
        std::map<std::string, std::int64_t> conflicts;
        for (const KernelCounts& kernel : m_control.kernelCounts())
            conflicts[kernel.file + " " + kernel.name] = kernel.bankConflicts;
        QCOMPARE(conflicts.at("sample_kernels.cu rotateKernel<float>"), 4 * ofFloats);
        QCOMPARE(conflicts.at("sample_kernels.cu rotateKernel<float4>"), 4 * ofVectors);
    }

    void countsDoublesInALoopThatLanesLeaveInTurn() {
        USE_KERNELS(Kernels::Ptx);
        const DeviceArray<double> items(80);
        sample::iterate(grid(2, 40), items.data());
        const KernelCounts counts = finish();
        QCOMPARE(items.values()[43], 1.75);
        QCOMPARE(counts.doubleOperations, 2 * (39 * 40 / 2));
        // The lanes meet again after the loop, and store together.
        QCOMPARE(counts.globalStores, 4);
        QVERIFY(counts.threadInstructions > counts.doubleOperations);
        QVERIFY(counts.threadInstructions < 20 * counts.warpInstructions);
    }
};

QTEST_GUILESS_MAIN(KernelsTest)
#include "kernels_test.moc"
