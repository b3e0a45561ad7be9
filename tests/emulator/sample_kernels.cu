#include "tests/emulator/sample_kernels.h"

extern __shared__ double blockSharedMemory[];

namespace sample {
namespace {

__device__ const short primes[] = {2, -3, 5, -7, 11, -13, 17, -19};

__device__ int itemIndex() {
    return int(blockIdx.x * blockDim.x + threadIdx.x);
}

__global__ void gatherKernel(const float* input, float* output, int stride) {
    output[itemIndex()] = input[itemIndex() * stride];
}

template <class Value>
__global__ void rotateKernel(Value* items, int stride) {
    auto* tile = reinterpret_cast<Value*>(blockSharedMemory);
    tile[threadIdx.x * stride] = items[itemIndex()];
    __syncthreads();
    items[itemIndex()] = tile[(threadIdx.x + 1) % blockDim.x * stride];
}

__global__ void iterateKernel(double* items) {
    double value = items[itemIndex()];
    for (unsigned step = 0; step < threadIdx.x; ++step)
        value = fma(value, 0.5, 1.0);
    items[itemIndex()] = value;
}

__global__ void warpKernel(WarpResults* results, unsigned long long* extremes) {
    const int thread = int(threadIdx.x);
    WarpResults& own = results[itemIndex()];
    own.broadcast = __shfl_sync(~0U, thread, 3, 8);
    own.fromBelow = __shfl_up_sync(~0U, thread, 2, 16);
    own.fromAbove = __shfl_down_sync(~0U, thread / 2.0, 5);
    own.mirrored = __shfl_xor_sync(~0U, static_cast<long long>(thread) << 33, 31);
    own.evenNeighbour = thread % 2 == 0 ? __shfl_xor_sync(0x55555555U, thread, 2) : -1;
    own.thirds = __ballot_sync(~0U, thread % 3 == 0);
    own.anyIsForty = __any_sync(~0U, thread == 40);
    own.fifthsInBlock = __syncthreads_count(thread % 5 == 0);
    own.anyIsFortyInBlock = __syncthreads_or(thread == 40);
    const unsigned long long value = thread ^ 21;
    atomicMin(extremes, value);
    atomicMax(extremes + 1, value);
    atomicOr(extremes + 2, value);
}

// A call that stays, with a pointer that may be to any space.
__device__ __noinline__ std::uint64_t choose(const std::uint64_t* value, unsigned way) {
    switch (way % 6) {
    case 0:
        return *value + 1;
    case 1:
        return *value * 3;
    case 2:
        return *value >> 7;
    case 3:
        return ~*value;
    case 4:
        return *value / 1000;
    default:
        return way;
    }
}

__global__ void integerKernel(const std::uint64_t* input, std::uint64_t* output) {
    const std::uint64_t left = __ldg(input + itemIndex());
    const std::uint64_t right = input[itemIndex() + 1];
    const auto low = unsigned(left);
    const auto high = unsigned(right >> 32);
    auto* tile = reinterpret_cast<std::uint64_t*>(blockSharedMemory);
    tile[threadIdx.x] = right;
    const auto wide = (static_cast<unsigned __int128>(left) << 64 | right) * right + left;
    std::uint64_t* next = output + itemIndex() * integerOperations;
    const auto put = [&](auto value) { *next++ = std::uint64_t(value); };
    put(left * right - low);
    put(left / (right >> 40 | 1));
    put(std::int64_t(left) % (int(high) | 1));
    put(int(low) / (short(high) | 3));
    put(int(low) / 7);
    put(std::int64_t(left) / 1000);
    put(__umulhi(low, high));
    put(__umul64hi(left, right));
    put(std::int64_t(int(low)) * int(high));
    put(wide >> 64);
    put(left << high % 64);
    put(std::int64_t(left) >> high % 64);
    put(low << high % 32 | low >> (32 - high % 32) % 32);
    put(low >> 9 & 0x7FF);
    put(int(low << 5) >> 20);
    put(__brev(low));
    put(__clz(low >> high % 32));
    put(__ffs(low & high));
    put(__popc(low));
    put(min(int(low), int(high)));
    put(max(left, right));
    put(abs(int(low) / 2));
    put(static_cast<signed char>(low) * short(high));
    put(static_cast<unsigned short>(low) / 10);
    put(low << 24 | (low & 0xFF00) << 8 | (low >> 8 & 0xFF00) | low >> 24);
    put(int(low) < int(high) && left > right);
    put(primes[low % 8]);
    put(+reinterpret_cast<const signed char*>(input)[itemIndex()]);
    put(choose(low % 2 == 0 ? input + itemIndex() : tile + threadIdx.x, high));
    put(__float2int_rn(float(int(low)) / 1024));
    put(__float_as_uint(float(left)));
    put(static_cast<long long>(double(std::int64_t(left)) / 3));
}

__global__ void realKernel(const float* input, double* output) {
    const float left = input[itemIndex()];
    const float right = input[itemIndex() + 1];
    double* next = output + itemIndex() * realOperations;
    const auto put = [&](double value) { *next++ = value; };
    put(left / right);
    put(fminf(left, right));
    put(floorf(left) + 2 * ceilf(right) + 4 * truncf(left) + 8 * rintf(right));
    put(copysignf(sqrtf(fabsf(left)), right));
    put(expf(left));
    put(logf(fabsf(left)));
    put(powf(fabsf(left), right));
    put(tanhf(left));
    put(sinf(left * 1e6F));
    put(cospif(left));
    put(atan2f(left, right));
    put(rsqrtf(fabsf(left)));
    put(cos(double(left) * 1e12));
    put(pow(fabs(double(left)), double(right)));
    put(fmod(double(left), double(right)));
    put(log10(fabs(double(left))));
}

__global__ void sineKernel(float* items) {
    items[itemIndex()] = __sinf(items[itemIndex()]);
}

} // namespace

void gather(const cudaLaunchConfig_t& config, const float* input, float* output, int stride) {
    cudaLaunchKernelEx(&config, gatherKernel, input, output, stride);
}

void rotate(const cudaLaunchConfig_t& config, float* items, int stride) {
    cudaLaunchKernelEx(&config, rotateKernel<float>, items, stride);
}

void rotate(const cudaLaunchConfig_t& config, float4* items, int stride) {
    cudaLaunchKernelEx(&config, rotateKernel<float4>, items, stride);
}

void iterate(const cudaLaunchConfig_t& config, double* items) {
    cudaLaunchKernelEx(&config, iterateKernel, items);
}

void callWarp(const cudaLaunchConfig_t& config, WarpResults* results, unsigned long long* extremes) {
    cudaLaunchKernelEx(&config, warpKernel, results, extremes);
}

void mixIntegers(const cudaLaunchConfig_t& config, const std::uint64_t* input, std::uint64_t* output) {
    cudaLaunchKernelEx(&config, integerKernel, input, output);
}

void mixReals(const cudaLaunchConfig_t& config, const float* input, double* output) {
    cudaLaunchKernelEx(&config, realKernel, input, output);
}

void fastSine(const cudaLaunchConfig_t& config, float* items) {
    cudaLaunchKernelEx(&config, sineKernel, items);
}

} // namespace sample
