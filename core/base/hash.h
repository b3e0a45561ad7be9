// A hash whose values may be stored, since they are the same on every machine and in every release.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>

namespace sonoloom {

// It is not cryptographic. Pass one result as the next `seed` to hash several pieces.
constexpr std::uint64_t stableHash(std::string_view bytes, std::uint64_t seed = 0) {
    const auto mix = [](std::uint64_t value) {
        value = (value ^ (value >> 31)) * 0x9e3779b97f4a7c15U;
        return value ^ (value >> 29);
    };
    std::uint64_t hash = mix(seed + bytes.size() + 1);
    for (; !bytes.empty(); bytes.remove_prefix(bytes.size() < 8 ? bytes.size() : 8)) {
        std::uint64_t word = 0;
        for (std::size_t index = 0; index < 8 && index < bytes.size(); ++index)
            word |= std::uint64_t(static_cast<unsigned char>(bytes[index])) << (8 * index);
        hash = mix(hash ^ word);
    }
    return mix(hash);
}

// The same for numbers, as they lie in memory.
template <class Number>
std::uint64_t hashOfValues(std::span<const Number> numbers, std::uint64_t seed = 0) {
    return stableHash({reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes()}, seed);
}

template <class Number>
std::uint64_t hashOfValues(std::initializer_list<Number> numbers, std::uint64_t seed = 0) {
    return hashOfValues(std::span<const Number>(numbers), seed);
}

} // namespace sonoloom
