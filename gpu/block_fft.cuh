// A complex FFT that the threads of one block do together, in registers and shared memory.
//
// It is Stockham's form, which needs no reordering. Each pass multiplies by twiddles and does small DFTs in registers,
// and between passes the threads exchange their values through shared memory. 4096 points take three passes of 16.
#pragma once

#include "gpu/kernel_tools.cuh"

#include <numbers>

namespace sonoloom::gpu {

__device__ inline float2 plus(float2 left, float2 right) {
    return {left.x + right.x, left.y + right.y};
}

__device__ inline float2 minus(float2 left, float2 right) {
    return {left.x - right.x, left.y - right.y};
}

__device__ inline float2 scaled(float2 value, float factor) {
    return {value.x * factor, value.y * factor};
}

__device__ inline float2 conjugate(float2 value) {
    return {value.x, -value.y};
}

// exp(-2 pi i power / order).
__device__ inline float2 rootOfUnity(int power, int order) {
    float2 root;
    sincospif(float(-2 * power) / float(order), &root.y, &root.x);
    return root;
}

// The same for every power, worked out by the compiler. Index it only in unrolled loops.
template <int order>
struct RootsOfUnity {
    float2 powers[order]{};

    SONOLOOM_SHARED constexpr RootsOfUnity() {
        for (int power = 0; power < order; ++power) {
            const double angle = -2 * std::numbers::pi * power / order;
            double series[4]{}; // The terms of exp(i angle) that go with 1, i, -1 and -i.
            double term = 1;
            for (int degree = 0; degree < 40; term *= angle / ++degree)
                series[degree % 4] += term;
            powers[power] = {float(series[0] - series[2]), float(series[1] - series[3])};
        }
    }

    // Quarter turns cost no arithmetic.
    __device__ float2 turn(float2 value, int power) const {
        if (4 * power % order != 0)
            return times(value, powers[power]);
        const float2 turned = 4 * power / order % 2 == 0 ? value : float2{value.y, -value.x};
        return 2 * power < order ? turned : float2{-turned.x, -turned.y};
    }
};

// The forward DFT of one thread's values. The size's prime factors may be 2, 3 and 5.
template <int size>
__device__ __forceinline__ void threadDft(float2 (&values)[size]) {
    constexpr RootsOfUnity<size> roots;
    if constexpr (size == 2) {
        const float2 first = values[0];
        values[0] = plus(first, values[1]);
        values[1] = minus(first, values[1]);
    } else if constexpr (size == 3 || size == 5) {
        // Values n and size - n meet conjugate roots, so their sum takes the cosine and their difference the sine.
        const float2 first = values[0];
        float2 sums[size / 2];
        float2 differences[size / 2];
        SONOLOOM_UNROLL
        for (int pair = 0; pair < size / 2; ++pair) {
            sums[pair] = plus(values[pair + 1], values[size - 1 - pair]);
            differences[pair] = minus(values[pair + 1], values[size - 1 - pair]);
            values[0] = plus(values[0], sums[pair]);
        }
        SONOLOOM_UNROLL
        for (int bin = 1; bin <= size / 2; ++bin) {
            float2 even = plus(first, scaled(sums[0], roots.powers[bin].x));
            float2 odd = scaled(differences[0], roots.powers[bin].y);
            if constexpr (size == 5) {
                even = plus(even, scaled(sums[1], roots.powers[2 * bin].x));
                odd = plus(odd, scaled(differences[1], roots.powers[2 * bin].y));
            }
            values[bin] = {even.x - odd.y, even.y + odd.x};
            values[size - bin] = {even.x + odd.y, even.y - odd.x};
        }
    } else {
        static_assert(size % 2 == 0);
        constexpr int width = size > 4 && size % 4 == 0 ? 4 : 2;
        constexpr int height = size / width;
        float2 columns[width][height];
        SONOLOOM_UNROLL
        for (int column = 0; column < width; ++column) {
            SONOLOOM_UNROLL
            for (int row = 0; row < height; ++row)
                columns[column][row] = values[row * width + column];
            threadDft(columns[column]);
        }
        SONOLOOM_UNROLL
        for (int row = 0; row < height; ++row) {
            float2 across[width];
            SONOLOOM_UNROLL
            for (int column = 0; column < width; ++column)
                across[column] = roots.turn(columns[column][row], row * column);
            threadDft(across);
            SONOLOOM_UNROLL
            for (int column = 0; column < width; ++column)
                values[column * height + row] = across[column];
        }
    }
}

// `threads` threads share one FFT. Before it and after it, values[i] of thread t is element t + i * threads, so loads
// and stores are coalesced. A block may run several FFTs side by side, each with its own buffer and all with one table.
//
// Every thread of the block must make each call, since they hold barriers. Each begins with one, so the buffer is free
// for other uses in between; but a call ends by reading it, so put a barrier before writing to it yourself.
//
// Fewer values for each thread (8 or 12) take fewer registers and more passes.
template <int points, int valuesPerThread = points % 3 == 0   ? 24
                                            : points % 5 == 0 ? 20
                                                              : 16>
class BlockFft {
    // A pass joins transforms of `span` points into ones `radix` times as long. The last pass has the full radix, so
    // every span divides the thread count, and a thread's DFTs in one pass all have the same twiddles.
    SONOLOOM_SHARED static constexpr int radixAt(int span) {
        int radix = valuesPerThread;
        while (span < threads && (valuesPerThread % radix != 0 || threads / span % radix != 0))
            --radix;
        return radix;
    }

    // Where an element lies in the buffer after a pass. Half a warp reaches all 16 pairs of banks only if short spans
    // are spread out.
    template <int span>
    SONOLOOM_SHARED static constexpr unsigned padded(unsigned element) {
        constexpr unsigned joined = span * radixAt(span);
        return span >= 16 ? element : element + element / (16 % joined == 0 ? 16 : joined) * span;
    }

    template <int span = 1>
    SONOLOOM_SHARED static constexpr int largestPadded() {
        if constexpr (span < threads) {
            constexpr int later = largestPadded<span * radixAt(span)>();
            return int(padded<span>(points)) > later ? int(padded<span>(points)) : later;
        } else {
            return points;
        }
    }

    // Each pass but the first has `span` entries in the table.
    SONOLOOM_SHARED static constexpr int entriesBefore(int span) {
        int entries = 0;
        for (int earlier = radixAt(1); earlier < span; earlier *= radixAt(earlier))
            entries += earlier;
        return entries;
    }

public:
    static constexpr int size = points;
    static constexpr int perThread = valuesPerThread;
    static constexpr int threads = size / perThread;
    static_assert(threads * perThread == size && threads > 1);

    using Values = float2[perThread];

    // In shared memory: float4 entries of the table, and float2 values of one buffer.
    SONOLOOM_SHARED static constexpr int tableSize() { return entriesBefore(threads) + threads; }
    SONOLOOM_SHARED static constexpr int bufferSize() { return largestPadded(); }

    // The whole block calls this once. An entry holds a twiddle and its fourth power: multiplying out the other powers
    // costs less than loading them would.
    template <int span = radixAt(1)>
    __device__ static void fillTable(float4* table) {
        SONOLOOM_NO_UNROLL
        for (int index = int(threadIdx.x); index < span; index += int(blockDim.x)) {
            const float2 first = rootOfUnity(index, span * radixAt(span));
            const float2 fourth = radixAt(span) > 4 ? rootOfUnity(4 * index, span * radixAt(span)) : float2{};
            table[entriesBefore(span) + index] = {first.x, first.y, fourth.x, fourth.y};
        }
        if constexpr (span < threads)
            fillTable<span * radixAt(span)>(table);
    }

    // `thread` counts from 0 among those that share the buffer.
    __device__ BlockFft(const float4* table, float2* buffer, int thread)
        : m_table(table), m_buffer(buffer), m_thread(unsigned(thread)) {}

    __device__ int elementOf(int index) const { return int(m_thread) + index * threads; }

    // Neither direction scales.
    __device__ __forceinline__ void forward(Values& values) const { passesFrom<1>(values); }

    __device__ __forceinline__ void inverse(Values& values) const {
        swapParts(values);
        forward(values);
        swapParts(values);
    }

    // On both sides of forward(), this makes it the inverse, so that a loop can do both with one copy of the code.
    __device__ static void swapParts(Values& values) {
        SONOLOOM_UNROLL
        for (float2& value : values)
            value = {value.y, value.x};
    }

    // Leaves the elements in order in the buffer, for any thread to read.
    __device__ void publish(const Values& values) const {
        __syncthreads();
        SONOLOOM_UNROLL
        for (int index = 0; index < perThread; ++index)
            m_buffer[elementOf(index)] = values[index];
        __syncthreads();
    }

    // After publish(): the element at the negative of values[index]'s frequency.
    __device__ float2 mirrorOf(int index) const {
        return m_buffer[index == 0 && m_thread == 0 ? 0 : size - elementOf(index)];
    }

private:
    template <int span>
    __device__ __forceinline__ void passesFrom(Values& values) const {
        constexpr int radix = radixAt(span);
        constexpr int dfts = perThread / radix;
        static_assert(radix > 1, "The thread count has a prime factor that the values for each thread lack.");
        if constexpr (span > 1)
            applyTwiddles<radix>(values, m_table[entriesBefore(span) + m_thread % span]);
        SONOLOOM_UNROLL
        for (int dft = 0; dft < dfts; ++dft) {
            float2 part[radix];
            SONOLOOM_UNROLL
            for (int index = 0; index < radix; ++index)
                part[index] = values[dft + index * dfts];
            threadDft(part);
            SONOLOOM_UNROLL
            for (int index = 0; index < radix; ++index)
                values[dft + index * dfts] = part[index];
        }
        if constexpr (span < threads) {
            // Padding each term apart leaves one address to work out, and constant offsets from it.
            float2* target = m_buffer + padded<span>(m_thread / span * span * radix + m_thread % span);
            const float2* source = m_buffer + padded<span>(m_thread);
            __syncthreads();
            SONOLOOM_UNROLL
            for (int index = 0; index < perThread; ++index)
                target[padded<span>(index % dfts * threads * radix) + index / dfts * span] = values[index];
            __syncthreads();
            SONOLOOM_UNROLL
            for (int index = 0; index < perThread; ++index)
                values[index] = source[padded<span>(index * threads)];
            passesFrom<span * radix>(values);
        }
    }

    template <int radix>
    __device__ static void applyTwiddles(Values& values, float4 entry) {
        constexpr int dfts = perThread / radix;
        float2 powers[radix];
        SONOLOOM_UNROLL
        for (int power = 1; power < radix; ++power) {
            const int step = power < 4 ? 1 : power % 4 == 0 ? 4 : power % 4;
            powers[power] = power == 1   ? float2{entry.x, entry.y}
                            : power == 4 ? float2{entry.z, entry.w}
                                         : times(powers[power - step], powers[step]);
            SONOLOOM_UNROLL
            for (int dft = 0; dft < dfts; ++dft)
                values[dft + power * dfts] = times(values[dft + power * dfts], powers[power]);
        }
    }

    const float4* m_table;
    float2* m_buffer;
    unsigned m_thread;
};

// One bin of each of two real signals that share a complex FFT, as its real and its imaginary part.
struct BinPair {
    float2 first, second;

    // From the complex FFT's values at a frequency and at its negative.
    __device__ static BinPair split(float2 value, float2 mirror) {
        return {{0.5F * (value.x + mirror.x), 0.5F * (value.y - mirror.y)},
                {0.5F * (value.y + mirror.y), 0.5F * (mirror.x - value.x)}};
    }

    // And back.
    __device__ float2 value() const { return {first.x - second.y, first.y + second.x}; }
    __device__ float2 mirror() const { return {first.x + second.y, second.x - first.y}; }
};

// A real signal of 2N samples goes through an FFT of N points with its even samples as the real part and its odd ones
// as the imaginary part. Elements k and N - k of that FFT then give bins k and N - k of the signal's; element 0 is its
// own mirror, and gives bins 0 and N. `root` is rootOfUnity(k, 2N).
struct MirroredBins {
    float2 value, mirror;
};

__device__ inline MirroredBins unpackRealBins(MirroredBins elements, float2 root) {
    const BinPair halves = BinPair::split(elements.value, elements.mirror);
    const float2 odd = times(halves.second, root);
    return {plus(halves.first, odd), conjugate(minus(halves.first, odd))};
}

// Undoes unpackRealBins(), so the inverse FFT gives the samples times N.
__device__ inline MirroredBins packRealBins(MirroredBins bins, float2 root) {
    const float2 mirror = conjugate(bins.mirror);
    const BinPair halves{scaled(plus(bins.value, mirror), 0.5F),
                         times(scaled(minus(bins.value, mirror), 0.5F), conjugate(root))};
    return {halves.value(), halves.mirror()};
}

} // namespace sonoloom::gpu
