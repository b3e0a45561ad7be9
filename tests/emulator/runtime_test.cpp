// The emulated runtime's streams, events and settings, where a wrong answer would not end the process.
#include "core/base/error.h"
#include "tests/emulator/device_array.h"
#include "tests/emulator/emulator_control.h"
#include "tests/emulator/sample_kernels.h"

#include <cufft.h>
#include <nvtx3/nvToolsExt.h>

#include <QTest>

class RuntimeTest : public QObject {
    Q_OBJECT

    const emulator::Control& m_control = *sonoloomEmulatorControl();
    cudaStream_t m_stream = sonoloomEmulatorMakeStream();

    static cudaEvent_t recordOn(cudaStream_t stream) {
        cudaEvent_t event = nullptr;
        cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
        cudaEventRecord(event, stream);
        return event;
    }

    static void queueMark(cudaStream_t stream, bool& mark) {
        static constexpr bool set = true;
        sonoloomEmulatorCopyOn(stream, &mark, &set, sizeof set);
    }

    // The first of two slots, where the second holds one value throughout.
    std::vector<float> spectrumBeside(float neighbour) const {
        int size = 64;
        int floats = size + 2;
        int bins = floats / 2;
        std::vector<float> samples(2 * floats, neighbour);
        for (int index = 0; index < size; ++index)
            samples[index] = std::sin(float(index));
        const DeviceArray batch(samples);
        cufftHandle plan = 0;
        std::size_t workBytes = 0;
        cufftCreate(&plan);
        cufftSetAutoAllocation(plan, 0);
        cufftMakePlanMany(plan, 1, &size, &floats, 1, floats, &bins, 1, bins, CUFFT_R2C, 2, &workBytes);
        const DeviceArray<char> workArea(workBytes);
        cufftSetWorkArea(plan, workArea.data());
        cufftSetStream(plan, m_stream);
        cufftExecR2C(plan, batch.data(), reinterpret_cast<float2*>(batch.data()));
        cudaStreamSynchronize(m_stream);
        cufftDestroy(plan);
        samples = batch.values();
        samples.resize(floats);
        return samples;
    }

private slots:
    void init() {
        cudaSetDevice(0);
        qunsetenv("SONOLOOM_EMULATED_KERNELS");
        m_control.configure({});
    }

    void aStreamRunsWhatItWaitsForAndNoMore() {
        bool first = false;
        bool second = false;
        bool later = false;
        cudaStream_t middle = sonoloomEmulatorMakeStream();
        queueMark(cudaStreamLegacy, first);
        cudaEvent_t event = recordOn(cudaStreamLegacy);
        queueMark(cudaStreamLegacy, later);
        cudaStreamWaitEvent(middle, event);
        queueMark(middle, second);
        cudaEventRecord(event, middle);
        cudaStreamWaitEvent(m_stream, event);
        cudaEventDestroy(event);
        QVERIFY(!first && !second);
        cudaStreamSynchronize(m_stream);
        QVERIFY(first && second && !later);
        sonoloomEmulatorWait(reinterpret_cast<cudaStream_t>(1));
        QVERIFY(later);
        QCOMPARE(m_control.counters().synchronises, 1);
        QCOMPARE(m_control.moreCounters().streamWaits, 2);
        sonoloomEmulatorDestroyStream(middle);
    }

    void aRecordingOutlivesItsStream() {
        bool done = false;
        cudaStream_t brief = sonoloomEmulatorMakeStream();
        queueMark(brief, done);
        cudaEvent_t event = recordOn(brief);
        cudaStreamWaitEvent(cudaStreamLegacy, event);
        sonoloomEmulatorDestroyStream(brief);
        sonoloomEmulatorWait(cudaStreamLegacy);
        QVERIFY(done);
        QCOMPARE(cudaEventQuery(event), cudaSuccess);
        cudaEventDestroy(event);
    }

    void aSecondQueryFindsTheWorkDone() {
        bool done = false;
        queueMark(m_stream, done);
        cudaEvent_t event = recordOn(m_stream);
        QCOMPARE(cudaEventQuery(event), cudaErrorNotReady);
        QVERIFY(!done);
        QCOMPARE(cudaEventQuery(event), cudaSuccess);
        QVERIFY(done);
        QCOMPARE(m_control.counters().synchronises, 0);
        QCOMPARE(m_control.moreCounters().eventQueries, 2);
        cudaEventDestroy(event);
    }

    void aFreeCanFail() {
        void* memory = nullptr;
        cudaMalloc(&memory, 100);
        m_control.configure({.failsFrees = true});
        QCOMPARE(cudaFree(memory), cudaErrorInvalidValue);
    }

    void keepsTheNamesOfRanges() {
        QCOMPARE(nvtxRangePushA("outer"), 0);
        QCOMPARE(nvtxRangePushA("inner"), 1);
        QCOMPARE(nvtxRangePop(), 1);
        QCOMPARE(nvtxRangePop(), 0);
        QCOMPARE(m_control.rangeNames(), (std::vector<std::string>{"outer", "inner"}));
    }

    void skippedKernelsAreCountedAndGiveZeros() {
        QVERIFY(!emulator::skipsKernels());
        qputenv("SONOLOOM_EMULATED_KERNELS", "none");
        QVERIFY(emulator::skipsKernels());
        constexpr int floats = 5000;
        const DeviceArray input(std::vector<float>(floats, 1));
        const DeviceArray<float> output(floats);
        void* pinned = nullptr;
        cudaHostAlloc(&pinned, input.bytes(), cudaHostAllocDefault);
        const std::span staging(static_cast<float*>(pinned), floats);
        std::ranges::fill(staging, 2.0F);
        cudaMemcpyAsync(output.data(), pinned, input.bytes(), cudaMemcpyHostToDevice, m_stream);
        sample::gather({.gridDim = 1, .blockDim = 1, .stream = m_stream}, input.data(), output.data(), 1);
        cudaMemcpyAsync(pinned, input.data(), input.bytes() - sizeof(float), cudaMemcpyDeviceToHost, m_stream);
        cudaStreamSynchronize(m_stream);
        QCOMPARE(output.values()[0], 0.0F);
        QCOMPARE(std::ranges::count(staging, 0.0F), floats - 1);
        QCOMPARE(m_control.counters().launches, 1);
        QCOMPARE(m_control.counters().uploadedBytes, input.bytes());
        cudaFreeHost(pinned);
    }

    void refusesAWayOfRunningKernelsThatItLacks() {
        const auto problemWith = [](const char* value) {
            qputenv("SONOLOOM_EMULATED_KERNELS", value);
            try {
                cudaDeviceProp properties{};
                cudaGetDeviceProperties(&properties, 0);
                return QString();
            } catch (const sonoloom::DeviceError& failure) {
                return QString(failure.what());
            }
        };
        QCOMPARE(problemWith("host"), "");
        QCOMPARE(problemWith("sass"), R"(SONOLOOM_EMULATED_KERNELS: "sass" is not host, ptx or none.)");
        QCOMPARE(problemWith("ptx").startsWith("SONOLOOM_EMULATED_KERNELS: ptx needs"), !m_control.runsPtx());
    }

    void pairedSlotsShareTheirLastBits() {
        const std::vector<float> apart = spectrumBeside(0.5F);
        QCOMPARE(spectrumBeside(0.25F), apart);
        m_control.configure({.pairsFftSlots = true});
        const std::vector<float> paired = spectrumBeside(0.5F);
        QVERIFY(spectrumBeside(0.25F) != paired);
        QCOMPARE(spectrumBeside(0.5F), paired);
        for (std::size_t index = 0; index < apart.size(); ++index)
            QVERIFY(std::abs(paired[index] - apart[index]) < 1e-5F);
    }
};

QTEST_GUILESS_MAIN(RuntimeTest)
#include "runtime_test.moc"
