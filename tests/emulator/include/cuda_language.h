// The part of CUDA's language that kernels use, for a host compiler: qualifiers, vector types and intrinsics.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <math.h> // NOLINT: kernels call sqrtf() and its kin without std::.
#include <type_traits>

#define __global__
#define __device__
#define __shared__ // So only `extern __shared__` works.
#define __grid_constant__
#define __launch_bounds__(...)
#define __forceinline__ inline
#define __noinline__ // Empty, since the standard library uses this word inside __attribute__.
#define __restrict__ // Or the host's compiler could move an access across a barrier.
#define __align__(bytes) alignas(bytes)
#define __syncthreads() static_cast<void>(::emulator::barrier(__LINE__, false))
#define __syncthreads_count(predicate) ::emulator::barrier(__LINE__, (predicate) != 0)
#define __syncthreads_or(predicate) int(::emulator::barrier(__LINE__, (predicate) != 0) > 0)
#define atomicAdd(address, value) __atomic_fetch_add(address, value, __ATOMIC_RELAXED)
#define atomicOr(address, value) __atomic_fetch_or(address, value, __ATOMIC_RELAXED)

// Macros, because the C library declares these names for its own use, or does so in later versions.
#define cospif ::emulator::cosPi
#define sinpif ::emulator::sinPi
#define sincospif ::emulator::sinCosPi
#define rsqrtf ::emulator::reciprocalRoot
#define __sincosf ::sincosf
#define __sinf ::sinf
#define __cosf ::cosf
#define __logf ::logf
#define __log2f ::log2f
#define __log10f ::log10f
#define __expf ::expf
#define __exp10f ::exp10f
#define __powf ::powf

#define SONOLOOM_EMULATED_VECTORS(Value, name)                                                                         \
    struct alignas(2 * sizeof(Value)) name##2 {                                                                        \
        Value x, y;                                                                                                    \
    };                                                                                                                 \
    struct alignas(16) name##4 {                                                                                       \
        Value x, y, z, w;                                                                                              \
    };                                                                                                                 \
    inline name##2 make_##name##2(Value x, Value y) {                                                                  \
        return {x, y};                                                                                                 \
    }                                                                                                                  \
    inline name##4 make_##name##4(Value x, Value y, Value z, Value w) {                                                \
        return {x, y, z, w};                                                                                           \
    }
SONOLOOM_EMULATED_VECTORS(float, float)
SONOLOOM_EMULATED_VECTORS(double, double)
SONOLOOM_EMULATED_VECTORS(int, int)
SONOLOOM_EMULATED_VECTORS(unsigned, uint)
#undef SONOLOOM_EMULATED_VECTORS

struct dim3 {
    unsigned x;
    constexpr dim3(unsigned width = 1) : x(width) {}
};

extern dim3 threadIdx, blockIdx, blockDim, gridDim;
inline constexpr int warpSize = 32;

namespace emulator {

// Returns how many threads of the block voted.
int barrier(int line, bool vote);

// Each waits for the lanes in the mask. A lane outside the mask, or one that has ended, gives garbage and no vote.
std::uint64_t exchange(unsigned mask, std::uint64_t bits, int sourceLane);
unsigned ballot(unsigned mask, bool vote);
void warpBarrier(unsigned mask);

inline int lane() {
    return int(threadIdx.x) % warpSize;
}

template <class Value>
Value shuffle(unsigned mask, Value value, int sourceLane) {
    static_assert(std::is_arithmetic_v<Value>, "A shuffle moves one number.");
    std::uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof value);
    bits = exchange(mask, bits, sourceLane);
    std::memcpy(&value, &bits, sizeof value);
    return value;
}

template <class Value, class Choose>
Value replaceAtomically(Value* address, Choose choose) {
    Value old = __atomic_load_n(address, __ATOMIC_RELAXED);
    __atomic_store_n(address, choose(old), __ATOMIC_RELAXED); // No other thread runs in between.
    return old;
}

inline float cosPi(float halfTurns) {
    return float(std::cos(M_PI * halfTurns));
}

inline float sinPi(float halfTurns) {
    return float(std::sin(M_PI * halfTurns));
}

inline void sinCosPi(float halfTurns, float* sine, float* cosine) {
    *sine = sinPi(halfTurns);
    *cosine = cosPi(halfTurns);
}

inline float reciprocalRoot(float value) {
    return float(1 / std::sqrt(double(value)));
}

inline int saturatedInt(float whole) {
    return std::isnan(whole) ? 0 : int(std::fmin(std::fmax(double(whole), INT32_MIN), INT32_MAX));
}

} // namespace emulator

// clang-format off
inline void __syncwarp(unsigned mask = ~0U) { emulator::warpBarrier(mask); }
inline unsigned __ballot_sync(unsigned mask, int predicate) { return emulator::ballot(mask, predicate != 0); }
inline int __any_sync(unsigned mask, int predicate) { return int(emulator::ballot(mask, predicate != 0) != 0); }

inline unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }
inline int __float2int_rn(float value) { return emulator::saturatedInt(std::nearbyint(value)); }

inline float __fdividef(float left, float right) { return left / right; }
inline float __frcp_rn(float value) { return 1 / value; }
inline float __fmul_rn(float left, float right) { return left * right; }

inline int __clz(unsigned bits) { return std::countl_zero(bits); }
inline int __ffs(unsigned bits) { return __builtin_ffs(int(bits)); }
inline int __popc(unsigned bits) { return std::popcount(bits); }
inline unsigned __umulhi(unsigned left, unsigned right) { return unsigned(std::uint64_t(left) * right >> 32); }
// clang-format on

inline unsigned long long __umul64hi(unsigned long long left, unsigned long long right) {
    return static_cast<unsigned long long>(static_cast<unsigned __int128>(left) * right >> 64);
}

inline unsigned __brev(unsigned bits) {
    bits = (bits & 0x55555555U) << 1 | (bits >> 1 & 0x55555555U);
    bits = (bits & 0x33333333U) << 2 | (bits >> 2 & 0x33333333U);
    return __builtin_bswap32((bits & 0x0F0F0F0FU) << 4 | (bits >> 4 & 0x0F0F0F0FU));
}

template <class Value>
Value __ldg(const Value* address) {
    return *address;
}

template <class Left, class Right>
requires std::is_arithmetic_v<Left> && std::is_arithmetic_v<Right>
auto min(Left left, Right right) {
    using Common = decltype(left + right);
    if constexpr (std::is_floating_point_v<Common>)
        return std::fmin(Common(left), Common(right));
    else
        return Common(left) < Common(right) ? Common(left) : Common(right);
}

template <class Left, class Right>
requires std::is_arithmetic_v<Left> && std::is_arithmetic_v<Right>
auto max(Left left, Right right) {
    using Common = decltype(left + right);
    if constexpr (std::is_floating_point_v<Common>)
        return std::fmax(Common(left), Common(right));
    else
        return Common(left) > Common(right) ? Common(left) : Common(right);
}

template <class Value>
Value atomicMin(Value* address, std::type_identity_t<Value> value) {
    return emulator::replaceAtomically(address, [=](Value old) { return min(old, value); });
}

template <class Value>
Value atomicMax(Value* address, std::type_identity_t<Value> value) {
    return emulator::replaceAtomically(address, [=](Value old) { return max(old, value); });
}

template <class Value>
Value __shfl_sync(unsigned mask, Value value, int source, int width = warpSize) {
    return emulator::shuffle(mask, value, (emulator::lane() & -width) | (source & (width - 1)));
}

template <class Value>
Value __shfl_up_sync(unsigned mask, Value value, unsigned delta, int width = warpSize) {
    const int lane = emulator::lane();
    return emulator::shuffle(mask, value, (lane & (width - 1)) >= int(delta) ? lane - int(delta) : lane);
}

template <class Value>
Value __shfl_down_sync(unsigned mask, Value value, unsigned delta, int width = warpSize) {
    const int lane = emulator::lane();
    return emulator::shuffle(mask, value, (lane & (width - 1)) + int(delta) < width ? lane + int(delta) : lane);
}

template <class Value>
Value __shfl_xor_sync(unsigned mask, Value value, int laneMask, int width = warpSize) {
    const int lane = emulator::lane();
    return emulator::shuffle(mask, value, (lane ^ laneMask) <= (lane | (width - 1)) ? lane ^ laneMask : lane);
}
