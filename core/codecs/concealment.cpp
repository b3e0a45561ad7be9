// The last pitch period is repeated, after 10 ms the last two, and after 20 ms the last three. From 10 ms on the level
// falls, and reaches silence at 60 ms. Every joint is a crossfade. The standard's lengths are scaled to the rate.
#include "core/codecs/concealment.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <tuple>
#include <utility>

namespace sonoloom::codecs {
namespace {

// Fades `from` out and `to` in, and leaves the result in `to`.
void crossfade(const float* from, float* to, int count) {
    for (int index = 0; index < count; ++index)
        to[index] = std::lerp(from[index], to[index], float(index + 1) / float(count));
}

class ConcealingCoder final : public Coder {
public:
    ConcealingCoder(std::unique_ptr<Coder> coder, int rate)
        : m_coder(std::move(coder)), m_scale(rate / 8000), m_history(std::size_t(3 * longestPeriod() + heldFrames())) {}

    Frames delayFrames() const override { return m_coder->delayFrames() + heldFrames(); }

    void code(std::span<const float> block, bool lost, std::vector<float>& decoded) override {
        m_coder->code(block, lost, decoded);
        for (std::size_t rest = block.size(); rest > 0; rest -= std::size_t(stepFrames())) {
            float* step = std::span(decoded).last(rest).data();
            if (lost)
                conceal(step);
            else if (m_lostSteps > 0)
                resume(step);
            std::shift_left(m_history.begin(), m_history.end(), stepFrames());
            std::copy_n(step, stepFrames(), m_history.end() - stepFrames());
            std::copy_n(m_history.end() - stepFrames() - heldFrames(), stepFrames(), step);
        }
    }

private:
    static constexpr int stepsToSilence = 6;
    static constexpr float fallPerStep = 0.2F;
    using Step = std::array<float, 160>;

    int stepFrames() const { return 80 * m_scale; }
    int shortestPeriod() const { return 40 * m_scale; }
    int longestPeriod() const { return 120 * m_scale; }

    // The output is this late, so that the quarter period before a loss can still be faded into the repeats.
    int heldFrames() const { return longestPeriod() / 4; }

    float gainAtStart() const { return 1 - float(m_lostSteps - 1) * fallPerStep; }

    // How much the last 20 ms are like those one period earlier, going by every `stride`th sample.
    double likenessAt(int period, int stride) const {
        constexpr double leastEnergy = 250.0 / (32768.0 * 32768.0);
        const float* recent = std::span(m_history).last(2 * std::size_t(stepFrames())).data();
        double product = 0;
        double energy = 0;
        for (int index = 0; index < 2 * stepFrames(); index += stride) {
            const double earlier = recent[index - period];
            product += earlier * recent[index];
            energy += earlier * earlier;
        }
        return product / std::sqrt(std::max(energy, leastEnergy));
    }

    // A coarse search, in which the shorter of two equals wins, and then a fine one, in which the longer does.
    int findPeriod() const {
        const int stride = 2 * m_scale;
        int coarse = 0;
        double best = std::numeric_limits<double>::lowest();
        for (int period = shortestPeriod(); period <= longestPeriod(); period += stride)
            if (const double likeness = likenessAt(period, stride); likeness > best)
                std::tie(best, coarse) = std::pair(likeness, period);
        int fine = 0;
        best = std::numeric_limits<double>::lowest();
        for (int period = std::min(coarse + stride - 1, longestPeriod());
             period >= std::max(coarse - stride + 1, shortestPeriod()); --period)
            if (const double likeness = likenessAt(period, 1); likeness > best)
                std::tie(best, fine) = std::pair(likeness, period);
        return fine;
    }

    // The loop is the end of what was heard. Its last quarter period fades into what came before its start.
    void loopPeriods(int periods) {
        const int quarter = m_period / 4;
        m_loop.assign(m_heard.end() - std::ptrdiff_t{periods} * m_period, m_heard.end());
        float* tail = std::span(m_loop).last(std::size_t(quarter)).data();
        std::copy_n(m_heard.end() - std::ssize(m_loop) - quarter, quarter, tail);
        crossfade(std::span(m_heard).last(std::size_t(quarter)).data(), tail, quarter);
    }

    // Returns the place in the loop that comes next.
    int readLoop(float* samples, int count) const {
        int place = m_place;
        for (int index = 0; index < count; ++index) {
            samples[index] = m_loop[std::size_t(place)];
            place = place + 1 < std::ssize(m_loop) ? place + 1 : 0;
        }
        return place;
    }

    void conceal(float* step) {
        if (m_lostSteps == stepsToSilence) {
            std::fill_n(step, stepFrames(), 0.0F);
            return;
        }
        if (m_lostSteps == 0) {
            m_heard = m_history;
            m_period = findPeriod();
            m_place = 0;
            loopPeriods(1);
            std::copy(m_loop.end() - m_period / 4, m_loop.end(), m_history.end() - m_period / 4);
        }
        const bool grows = m_lostSteps == 1 || m_lostSteps == 2;
        Step shorter{};
        if (grows) {
            readLoop(shorter.data(), m_period / 4);
            while (m_place > m_period)
                m_place -= m_period;
            loopPeriods(m_lostSteps + 1);
        }
        m_place = readLoop(step, stepFrames());
        if (grows)
            crossfade(shorter.data(), step, m_period / 4);
        for (int index = 0; m_lostSteps > 0 && index < stepFrames(); ++index)
            step[index] *= gainAtStart() - fallPerStep * float(index) / float(stepFrames());
        ++m_lostSteps;
    }

    // The longer the loss was, the longer is the fade from the repeats back to what arrives.
    void resume(float* step) {
        const int count = std::min(m_period / 4 + (m_lostSteps - 1) * 32 * m_scale, stepFrames());
        Step repeats{};
        readLoop(repeats.data(), count);
        for (float& sample : repeats)
            sample *= gainAtStart();
        crossfade(repeats.data(), step, count);
        m_lostSteps = 0;
    }

    std::unique_ptr<Coder> m_coder;
    int m_scale;
    std::vector<float> m_history; // The latest output.
    std::vector<float> m_heard;   // The history as it was when this loss began.
    std::vector<float> m_loop;
    int m_period = 0;
    int m_place = 0;
    int m_lostSteps = 0; // Of 10 ms, in a row.
};

} // namespace

std::unique_ptr<Coder> withConcealment(std::unique_ptr<Coder> coder, const CodecSettings& settings) {
    if (settings.losses.rate() == 0)
        return coder;
    return std::make_unique<ConcealingCoder>(std::move(coder), settings.rate);
}

} // namespace sonoloom::codecs
