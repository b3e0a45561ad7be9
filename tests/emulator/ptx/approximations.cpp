// The bounds are those of the PTX ISA manual's section on floating-point instructions.
#include "tests/emulator/ptx/approximations.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

namespace emulator::ptx::approximate {
namespace {

double lastPlace(double exact) {
    return 0x1p-23 * std::bit_cast<float>(std::bit_cast<std::uint32_t>(float(exact)) & 0x7F800000U);
}

// The float furthest from `exact` within the bound. A zero or a power of two stays, as NVIDIA's own library counts on.
float offBy(double exact, double bound, float input) {
    if (!std::isnormal(float(exact)) || std::bit_cast<std::uint64_t>(exact) << 12 == 0)
        return float(exact);
    const bool upwards = (std::bit_cast<std::uint32_t>(input) * 0x9E3779B1U) >> 31 != 0;
    const auto result = float(upwards ? exact + bound : exact - bound);
    return std::abs(result - exact) > bound ? std::nextafter(result, float(exact)) : result;
}

// 2^-20.5 up to a whole turn, and growing to 2^-14.7 at fifty.
double angleBound(float angle) {
    return 0x1p-21 * std::numbers::sqrt2 * std::max(1.0, std::abs(angle) / (2 * std::numbers::pi));
}

double upperHalf(double value) {
    return std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) >> 32 << 32);
}

} // namespace

float sine(float angle) {
    return offBy(std::sin(double(angle)), angleBound(angle), angle);
}

float cosine(float angle) {
    return offBy(std::cos(double(angle)), angleBound(angle), -angle);
}

float log2(float value) {
    const double exact = std::log2(double(value));
    return offBy(exact, 0x1p-22 * std::max(1.0, std::abs(exact)), value);
}

float exp2(float value) {
    const double exact = std::exp2(double(value));
    return offBy(exact, 2 * lastPlace(exact), value);
}

float tanh(float value) {
    const double exact = std::tanh(double(value));
    return offBy(exact, 0x1p-11 * std::abs(exact), value);
}

float root(float value) {
    const double exact = std::sqrt(double(value));
    return offBy(exact, 0x1p-23 * exact, value);
}

float quotient(float left, float right) {
    const double exact = double(left) / right;
    return offBy(exact, 2 * lastPlace(exact), left + right);
}

float reciprocal(float value) {
    const double exact = 1.0 / value;
    return offBy(exact, lastPlace(exact), value);
}

float reciprocalRoot(float value) {
    const double exact = 1 / std::sqrt(double(value));
    return offBy(exact, std::exp2(-22.9) * exact, value);
}

double reciprocal(double value) {
    return upperHalf(1 / upperHalf(value));
}

double reciprocalRoot(double value) {
    return upperHalf(1 / std::sqrt(upperHalf(value)));
}

} // namespace emulator::ptx::approximate
