// A plain polyphase filter, for a measure whose definition fixes its resampler. Audio goes through host_resampler.h.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace sonoloom::cpu {

struct PolyphaseFilter {
    // Output n lies at n * down / up in the input.
    std::size_t up = 1;
    std::size_t down = 1;

    // A row of `length` taps for each fraction of a frame, where `length` is a multiple of widestVector. With fewer
    // phases than `up`, an output takes the one just before it.
    std::size_t phases = 1;
    std::size_t length = 0;
    std::vector<float> taps;
};

// Each output is the product of its row and the `length` inputs that start at its own whole frame.
void applyPolyphase(const PolyphaseFilter& filter, const float* input, std::span<float> output);

} // namespace sonoloom::cpu
