#include "core/cpu/polyphase.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/cpu/polyphase.cpp"
#include <hwy/foreach_target.h>

#include "core/cpu/vectors_inl.h"

HWY_BEFORE_NAMESPACE();
namespace sonoloom::cpu::HWY_NAMESPACE {

// Outputs that lie `up` apart have one row of taps, so four of them share its loads.
void filterByPhase(const PolyphaseFilter& filter, const float* input, std::span<float> output) {
    const std::size_t up = filter.up;
    for (std::size_t block = 0; block < output.size(); block += 4 * up) {
        for (std::size_t first = block; first < std::min(block + up, output.size()); ++first) {
            const std::size_t place = first * filter.down;
            const float* taps = &filter.taps[place % up * filter.phases / up * filter.length];
            const float* samples = input + place / up;
            // One that lies past the end works on the first one's samples, and is not stored.
            const std::size_t count = std::min<std::size_t>((output.size() - first + up - 1) / up, 4);
            const float* second = samples + (count > 1 ? filter.down : 0);
            const float* third = samples + (count > 2 ? 2 * filter.down : 0);
            const float* fourth = samples + (count > 3 ? 3 * filter.down : 0);
            FloatVector a = splat(0);
            FloatVector b = a;
            FloatVector c = a;
            FloatVector d = a;
            for (std::size_t index = 0; index < filter.length; index += lanes) {
                const FloatVector weights = load(taps + index);
                a = hn::MulAdd(weights, load(samples + index), a);
                b = hn::MulAdd(weights, load(second + index), b);
                c = hn::MulAdd(weights, load(third + index), c);
                d = hn::MulAdd(weights, load(fourth + index), d);
            }
            const float sums[] = {sumOf(a), sumOf(b), sumOf(c), sumOf(d)};
            for (std::size_t index = 0; index < count; ++index)
                output[first + index * up] = sums[index];
        }
    }
}

} // namespace sonoloom::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sonoloom::cpu {

HWY_EXPORT(filterByPhase);

void applyPolyphase(const PolyphaseFilter& filter, const float* input, std::span<float> output) {
    HWY_DYNAMIC_DISPATCH(filterByPhase)(filter, input, output);
}

} // namespace sonoloom::cpu
#endif
