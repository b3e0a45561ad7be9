// The FFT inside kernels, on the emulator, against the definition of the DFT in double precision.
#undef slots // Qt's macro, from the precompiled header, is an ordinary word in gpu/.
#include "gpu/block_fft.cuh"

#include <QTest>

#include <complex>
#include <random>

using namespace sonoloom::gpu;

namespace {

using Complex = std::complex<double>;
using Signal = std::vector<Complex>;

constexpr double tolerance = 3e-7; // Of the RMS.

enum class Job { Forward, Inverse, SplitPair, UnpackReal, UnpackAndPackReal };

template <class Fft>
__global__ void transform(float2* data, Job job) {
    const int which = int(threadIdx.x) / Fft::threads;
    auto* table = shared<float4>();
    const Fft fft(table, reinterpret_cast<float2*>(table + Fft::tableSize()) + which * Fft::bufferSize(),
                  int(threadIdx.x) % Fft::threads);
    Fft::fillTable(table);
    typename Fft::Values values;
    for (int index = 0; index < Fft::perThread; ++index)
        values[index] = data[which * Fft::size + fft.elementOf(index)];
    if (job == Job::Inverse)
        fft.inverse(values);
    else
        fft.forward(values);
    fft.publish(values);
    for (int index = 0; index < Fft::perThread; ++index) {
        const MirroredBins elements{values[index], fft.mirrorOf(index)};
        const float2 root = rootOfUnity(fft.elementOf(index), 2 * Fft::size);
        const BinPair pair = BinPair::split(elements.value, elements.mirror);
        float2& result = data[which * Fft::size + fft.elementOf(index)];
        if (job == Job::SplitPair)
            result = which == 0 ? pair.first : pair.second;
        else if (job == Job::UnpackReal)
            result = which == 0 ? unpackRealBins(elements, root).value : unpackRealBins(elements, root).mirror;
        else if (job == Job::UnpackAndPackReal)
            result = which == 0 ? packRealBins(unpackRealBins(elements, root), root).value
                                : packRealBins(unpackRealBins(elements, root), root).mirror;
        else
            result = values[index];
    }
}

// The inputs run side by side in one block.
template <class Fft>
std::vector<Signal> onCard(Job job, const std::vector<Signal>& inputs) {
    const int sideBySide = int(inputs.size());
    const std::size_t bytes = sideBySide * Fft::size * sizeof(float2);
    cudaStream_t stream = nullptr;
    float2* host = nullptr;
    float2* data = nullptr;
    cudaSetDevice(0);
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaHostAlloc(reinterpret_cast<void**>(&host), bytes, cudaHostAllocDefault);
    cudaMalloc(reinterpret_cast<void**>(&data), bytes);
    float2* next = host;
    for (const Signal& input : inputs)
        for (const Complex value : input)
            *next++ = {float(value.real()), float(value.imag())};
    cudaLaunchConfig_t config{};
    config.gridDim = dim3(1);
    config.blockDim = dim3(sideBySide * Fft::threads);
    config.dynamicSmemBytes = Fft::tableSize() * sizeof(float4) + sideBySide * Fft::bufferSize() * sizeof(float2);
    config.stream = stream;
    cudaMemcpyAsync(data, host, bytes, cudaMemcpyHostToDevice, stream);
    cudaLaunchKernelEx(&config, transform<Fft>, data, job);
    cudaMemcpyAsync(host, data, bytes, cudaMemcpyDeviceToHost, stream);
    cudaStreamSynchronize(stream);
    std::vector<Signal> outputs(inputs.size());
    for (int index = 0; index < sideBySide * Fft::size; ++index)
        outputs[index / Fft::size].emplace_back(host[index].x, host[index].y);
    cudaFree(data);
    cudaFreeHost(host);
    cudaStreamDestroy(stream);
    return outputs;
}

Signal noise(int size, unsigned seed) {
    std::mt19937 random(seed);
    std::normal_distribution<float> normal;
    Signal signal(size);
    for (Complex& value : signal)
        value = {normal(random), normal(random)};
    return signal;
}

Signal dft(const Signal& signal) {
    const std::size_t size = signal.size();
    Signal roots(size);
    for (std::size_t power = 0; power < size; ++power)
        roots[power] = std::polar(1.0, -2 * std::numbers::pi * double(power) / double(size));
    Signal spectrum(size);
    for (std::size_t bin = 0; bin < size; ++bin)
        for (std::size_t index = 0; index < size; ++index)
            spectrum[bin] += signal[index] * roots[bin * index % size];
    return spectrum;
}

Signal mirrored(const Signal& spectrum, std::size_t around) {
    Signal result;
    for (std::size_t bin = 0; bin < around; ++bin)
        result.push_back(spectrum[(around - bin) % spectrum.size()]);
    return result;
}

void compare(const Signal& actual, const Signal& expected) {
    double error = 0;
    double energy = 0;
    for (std::size_t index = 0; index < actual.size(); ++index) {
        error += std::norm(actual[index] - expected[index]);
        energy += std::norm(expected[index]);
    }
    QVERIFY2(std::sqrt(error / energy) < tolerance,
             qPrintable(QString("%1 points: %2").arg(actual.size()).arg(std::sqrt(error / energy))));
}

// The inverse DFT is the forward one read backwards, which saves working out another.
template <class Fft>
void checkBothDirections() {
    const Signal signal = noise(Fft::size, 1);
    const Signal spectrum = dft(signal);
    compare(onCard<Fft>(Job::Forward, {signal})[0], spectrum);
    compare(onCard<Fft>(Job::Inverse, {signal})[0], mirrored(spectrum, Fft::size));
}

} // namespace

class BlockFftTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void matchesTheDft() {
        checkBothDirections<BlockFft<128>>();
        checkBothDirections<BlockFft<256>>();
        checkBothDirections<BlockFft<512>>();
        checkBothDirections<BlockFft<1024>>();
        checkBothDirections<BlockFft<2048>>();
        checkBothDirections<BlockFft<4096>>();
        checkBothDirections<BlockFft<192>>();
        checkBothDirections<BlockFft<384>>();
        checkBothDirections<BlockFft<768>>();
        checkBothDirections<BlockFft<1536>>();
        checkBothDirections<BlockFft<3072>>();
        checkBothDirections<BlockFft<200>>();
    }

    void matchesTheDftWithFewerValuesForEachThread() {
        checkBothDirections<BlockFft<128, 8>>();
        checkBothDirections<BlockFft<1024, 8>>();
        checkBothDirections<BlockFft<1536, 12>>();
        checkBothDirections<BlockFft<256, 4>>();
    }

    void splitsTwoRealSignals() {
        const Signal both = noise(256, 2);
        std::array<Signal, 2> parts;
        for (const Complex value : both) {
            parts[0].emplace_back(value.real());
            parts[1].emplace_back(value.imag());
        }
        const auto spectra = onCard<BlockFft<256>>(Job::SplitPair, {both, both});
        compare(spectra[0], dft(parts[0]));
        compare(spectra[1], dft(parts[1]));
    }

    void transformsARealSignalAtHalfItsSize() {
        const Signal packed = noise(256, 3);
        Signal real;
        for (const Complex value : packed)
            real.insert(real.end(), {value.real(), value.imag()});
        const auto bins = onCard<BlockFft<256>>(Job::UnpackReal, {packed, packed});
        compare(bins[0], dft(real));
        compare(bins[1], mirrored(dft(real), 256));
        const auto elements = onCard<BlockFft<256>>(Job::UnpackAndPackReal, {packed, packed});
        compare(elements[0], dft(packed));
        compare(elements[1], mirrored(dft(packed), 256));
    }
};

QTEST_GUILESS_MAIN(BlockFftTest)
#include "block_fft_test.moc"
