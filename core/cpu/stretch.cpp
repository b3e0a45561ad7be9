// Stretch. The onsets are found first. Each slice is then analysed, rotated and overlapped in turn.
#include "core/cpu/kernel_arrays.h"
#include "core/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/cpu/stretch.cpp"
#include <hwy/foreach_target.h>

#include "core/cpu/vectors_inl.h"

HWY_BEFORE_NAMESPACE();
namespace sonoloom::cpu::HWY_NAMESPACE {
namespace {

// Gives each slice's centre in the input, for slices in rising order.
class CentreFinder {
public:
    CentreFinder(const Stretch& op, const Task& task, const KernelArrays<Stretch>& arrays)
        : m_op(op), m_attacks{arrays.attacks, op.attackCells(task.output.range).begin},
          m_unseen(op.onsetCells(task.output.range)) {
        const FrameRange cells = op.energyCells(task.output.range);
        for (Frames cell = cells.begin; cell < cells.end; ++cell)
            arrays.energies[cell - cells.begin] = energyOf(task.inputs[0], cell, arrays.samples);
        for (Frames cell = m_attacks.first; cell < cells.end; ++cell)
            arrays.attacks[cell - m_attacks.first] = Stretch::attackOf({arrays.energies, cells.begin}, cell);
        m_after = nextOnset();
    }

    Stretch::Centre centreOf(Frames slice) {
        const Frames cell = m_op.cellOf(slice);
        while (m_after != Stretch::noOnset && m_after <= cell) {
            m_before = m_after;
            m_after = nextOnset();
        }
        const auto ifNear = [&](Frames onset) {
            return onset != Stretch::noOnset && std::abs(onset - cell) <= m_op.searchCells() ? onset : Stretch::noOnset;
        };
        return m_op.centreOf(slice, ifNear(m_before), ifNear(m_after));
    }

private:
    float energyOf(const View& input, Frames cell, float* spare) const {
        const int frames = m_op.cell();
        FloatVector sum = hn::Zero(floats);
        for (int row = 0; row < input.rows; ++row) {
            const float* samples = paddedRow(input, row, {cell * frames - 1, (cell + 1) * frames}, spare);
            for (int index = 0; index < frames; index += lanes) {
                const FloatVector slope =
                    loadFirst(samples + index + 1, frames - index) - loadFirst(samples + index, frames - index);
                sum = hn::MulAdd(slope, slope, sum);
            }
        }
        return sumOf(sum);
    }

    Frames nextOnset() {
        while (!m_unseen.empty())
            if (m_op.isOnset(m_attacks, m_unseen.begin++))
                return m_unseen.begin - 1;
        return Stretch::noOnset;
    }

    const Stretch& m_op;
    CellValues m_attacks;
    FrameRange m_unseen;
    Frames m_before = Stretch::noOnset;
    Frames m_after = Stretch::noOnset;
};

// `value` scaled to length 1, or 1 itself where `fallback` is set or the value is too far from 1 to square.
HWY_INLINE ComplexVector unit(const ComplexVector& value, hn::Mask<Floats> fallback) {
    const FloatVector square = power(value);
    const auto defined = hn::AndNot(fallback, hn::And(square > splat(1e-36F), square < splat(1e36F)));
    // Intel's and AMD's estimates of an inverse root differ, and a replay on the other one checks every bit.
    const FloatVector inverse = splat(1) / hn::Sqrt(square);
    return {hn::IfThenElse(defined, value.real * inverse, splat(1)),
            hn::IfThenElseZero(defined, value.imaginary * inverse)};
}

HWY_INLINE ComplexVector select(hn::Mask<Floats> mask, const Spectrum& spectrum, int bin,
                                const ComplexVector& otherwise) {
    return {hn::IfThenElse(mask, splat(spectrum.real[bin]), otherwise.real),
            hn::IfThenElse(mask, splat(spectrum.imaginary[bin]), otherwise.imaginary)};
}

class Vocoder {
public:
    Vocoder(const Stretch& op, const Task& task, const KernelArrays<Stretch>& arrays)
        : m_op(op), m_input(task.inputs[0]), m_output(task.output), m_arrays(arrays), m_fft(RealFft::ofSize(op.window)),
          m_bins(op.bins()), m_power(arrays.guardedPower + widestVector),
          m_spare(Spectrum::in(arrays.spare, op.window)), m_advance(Spectrum::in(arrays.advance, op.window)),
          m_rotation(Spectrum::in(arrays.rotation, op.window)) {
        const Frames padded = Spectrum::paddedBins(op.window);
        std::fill_n(m_rotation.real, padded, 1.0F);
        std::fill_n(m_rotation.imaginary, padded, 0.0F);
        std::fill_n(arrays.guardedPower, padded + 2 * widestVector, -1.0F);
        std::fill_n(arrays.overlaps, m_output.rows * op.window, 0.0F);
    }

    void restoreRotations(const float* carry) const {
        std::copy_n(carry, m_bins, m_rotation.real);
        std::copy_n(carry + m_bins, m_bins, m_rotation.imaginary);
    }

    void saveRotations(float* carry) const {
        std::copy_n(m_rotation.real, m_bins, carry);
        std::copy_n(m_rotation.imaginary, m_bins, carry + m_bins);
    }

    void analyse(Frames centre) {
        std::swap(m_arrays.current, m_arrays.previous);
        for (int row = 0; row < m_output.rows; ++row)
            spectrumAt(row, centre, current(row));
    }

    void addSlice(Frames slice, Stretch::Centre centre, Frames previousCentre) {
        analyse(centre.frame);
        const Frames earlierCentre = centre.frame - m_op.hop();
        float totalPower = 0;
        for (int row = 0; row < m_output.rows; ++row) {
            const Spectrum previous = Spectrum::in(m_arrays.previous, m_op.window, row);
            if (earlierCentre != previousCentre)
                spectrumAt(row, earlierCentre, m_spare);
            const Spectrum& earlier = earlierCentre != previousCentre ? m_spare : previous;
            totalPower = row == 0 ? sumRow<false>(current(row), previous, earlier)
                                  : sumRow<true>(current(row), previous, earlier);
        }
        lockToPeaks(totalPower, centre.held);
        for (int row = 0; row < m_output.rows; ++row)
            synthesise(row, slice);
    }

private:
    Spectrum current(int row) const { return Spectrum::in(m_arrays.current, m_op.window, row); }

    void spectrumAt(int row, Frames centre, const Spectrum& spectrum) const {
        const int half = m_op.window / 2;
        transform(
            m_arrays.samples, m_op.window, [](FloatVector x, FloatVector weight) HWY_ATTR { return x * weight; },
            paddedRow(m_input, row, {centre - half, centre + half}, m_arrays.samples), m_fft.hann());
        m_fft.forward(m_arrays.samples, spectrum, m_arrays.work);
    }

    // Returns the total power so far.
    template <bool Adds>
    float sumRow(Spectrum now, Spectrum previous, Spectrum earlier) const {
        const auto accumulate = [](FloatVector value, float* sum) HWY_ATTR {
            if constexpr (Adds)
                value += load(sum);
            store(value, sum);
            return value;
        };
        const Spectrum advance = m_advance;
        float* powers = m_power;
        float* earlierPowers = m_arrays.earlierPower;
        FloatVector total = hn::Zero(floats);
        for (int bin = 0, bins = m_bins; bin < bins; bin += lanes) {
            const ComplexVector before = loadBins(earlier, bin);
            const ComplexVector turn = timesConjugate(loadBins(previous, bin), before);
            total += accumulate(power(loadBins(now, bin)), powers + bin);
            accumulate(power(before), earlierPowers + bin);
            accumulate(turn.real, advance.real + bin);
            accumulate(turn.imaginary, advance.imaginary + bin);
        }
        return sumOf(total);
    }

    // Gives each bin the proposal of the peak that it climbs to. Within a vector, bins find it by pointer jumping. A
    // bin that climbs out of its vector takes the result of the nearest bin outside: from the left in a pass up the
    // spectrum, and from the right in a pass back down.
    void lockToPeaks(float totalPower, bool held) const {
        const auto follow = [](auto values, auto places) HWY_ATTR {
            return hn::TableLookupLanes(values, hn::IndicesFromVec(hn::DFromV<decltype(values)>(), places));
        };
        const FloatVector rise = splat(held ? Stretch::heldRise : Stretch::freeRise);
        const FloatVector floor = splat(totalPower * Stretch::noiseFloor);
        // An advance is a product of two spectra, so this brings it near 1 at any level of the sound.
        const FloatVector scale = splat(1 / std::max(totalPower, 1e-35F));
        const FloatVector zero = hn::Zero(floats);
        const Spectrum rotation = m_rotation;
        const Spectrum advance = m_advance;
        const float* powers = m_power;
        const float* earlierPowers = m_arrays.earlierPower;
        float* exits = m_arrays.exits;
        int bin = 0;
        for (const int bins = m_bins; bin < bins; bin += lanes) {
            const FloatVector here = load(powers + bin);
            const FloatVector left = load(powers + bin - 1);
            const FloatVector right = load(powers + bin + 1);
            const auto restarts = hn::Or(here > load(earlierPowers + bin) * rise, here <= floor);
            const ComplexVector turned = times(loadBins(rotation, bin), loadBins(advance, bin));
            const ComplexVector proposal = unit({turned.real * scale, turned.imaginary * scale}, restarts);

            const FloatVector direction = hn::IfThenElse(hn::And(right > here, right >= left), splat(1),
                                                         hn::IfThenElseZero(left >= here, splat(-1)));
            auto places = hn::NearestInt(hn::Clamp(laneNumbers(floats) + direction, zero, splat(lanes - 1)));
#pragma GCC unroll 4
            for (int reach = 1; reach < lanes; reach *= 2)
                places = follow(places, places);
            const FloatVector exit = follow(direction, places);
            const ComplexVector reached{follow(proposal.real, places), follow(proposal.imaginary, places)};
            storeBins(select(exit < zero, rotation, std::max(bin - 1, 0), reached), rotation, bin);
            store(exit, exits + bin);
        }
        for (bin -= 2 * lanes; bin >= 0; bin -= lanes)
            storeBins(select(load(exits + bin) > zero, rotation, bin + lanes, loadBins(rotation, bin)), rotation, bin);
    }

    void synthesise(int row, Frames slice) const {
        const Spectrum now = current(row);
        const Spectrum rotation = m_rotation;
        const Spectrum rotated = m_spare;
        for (int bin = 0, bins = m_bins; bin < bins; bin += lanes)
            storeBins(times(loadBins(now, bin), loadBins(rotation, bin)), rotated, bin);
        m_fft.inverse(rotated, m_arrays.samples, m_arrays.work);

        const int hop = m_op.hop();
        const FloatVector gain = splat(2.0F / (3.0F * float(m_op.window)));
        const auto start = [&](FloatVector x, FloatVector weight) HWY_ATTR { return x * weight; };
        const auto add = [&](FloatVector x, FloatVector weight, FloatVector sum)
                             HWY_ATTR { return hn::MulAdd(x, weight, sum); };
        const auto complete = [&](FloatVector x, FloatVector weight, FloatVector sum)
                                  HWY_ATTR { return hn::MulAdd(x, weight, sum) * gain; };
        for (int quarter = 0; quarter < Stretch::overlap; ++quarter) {
            const Frames block = slice - Stretch::overlap / 2 + quarter;
            const float* samples = m_arrays.samples + quarter * hop;
            const float* weights = m_fft.hann() + quarter * hop;
            float* sums = m_arrays.overlaps + row * m_op.window + (block & (Stretch::overlap - 1)) * hop;
            if (quarter == Stretch::overlap - 1)
                transform(sums, hop, start, samples, weights);
            else if (quarter > 0)
                transform(sums, hop, add, samples, weights, sums);
            else if (m_output.range.holds(block * hop))
                transform(m_output.at(row, block * hop), std::min<Frames>(hop, m_output.range.end - block * hop),
                          complete, samples, weights, sums);
        }
    }

    const Stretch& m_op;
    const View& m_input;
    const View& m_output;
    KernelArrays<Stretch> m_arrays;
    const RealFft m_fft;
    int m_bins;
    float* m_power;
    Spectrum m_spare;
    Spectrum m_advance;
    Spectrum m_rotation;
};

} // namespace

void runStretch(const Stretch& op, const Task& task, Scratch scratch) {
    const FrameRange range = task.output.range;
    const KernelArrays<Stretch> arrays(op, task, scratch);
    CentreFinder centres(op, task, arrays);
    Vocoder vocoder(op, task, arrays);
    auto* carry = static_cast<float*>(task.carry);
    if (range.begin > 0)
        vocoder.restoreRotations(carry);

    Frames previousCentre = centres.centreOf(op.firstSlice(range) - 1).frame;
    vocoder.analyse(previousCentre);
    for (Frames slice = op.firstSlice(range); slice < op.endSlice(range); ++slice) {
        if (slice == op.firstSlice({range.end, range.end}))
            vocoder.saveRotations(carry);
        const Stretch::Centre centre = centres.centreOf(slice);
        vocoder.addSlice(slice, centre, previousCentre);
        previousCentre = centre.frame;
    }
}

} // namespace sonoloom::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
SONOLOOM_DEFINE_RUN(void, Stretch, runStretch)
#endif
