#include "core/transforms/joined_noises.h"

#include "core/engine/lower/level_checks.h"
#include "core/engine/lower/sound_choice.h"

#include <algorithm>
#include <numeric>

namespace sonoloom {
namespace {

constexpr int mostJoinedNoises = 1000;

double rmsOfNoise(SampleSource& sound) {
    double energy = 0;
    scan(sound, [&](const View& piece) {
        energy += std::transform_reduce(piece.row(0), piece.row(0) + piece.range.size(), piece.row(0), 0.0);
        return true;
    });
    return std::sqrt(energy / double(sound.shape().frames));
}

class JoinedNoises final : public SampleSource {
public:
    void append(std::shared_ptr<SampleSource> sound, double gain) {
        const FrameRange place{m_shape.frames, m_shape.frames + sound->shape().frames};
        m_shape = {1, place.end, sound->shape().rate};
        m_parts.push_back({std::move(sound), place, float(gain)});
    }

    Shape shape() const override { return m_shape; }

    bool seeksExactly() const override {
        return std::ranges::all_of(m_parts, [](const Part& part) { return part.sound->seeksExactly(); });
    }

    void read(const View& target) override {
        for (const auto& [sound, place, gain] : m_parts) {
            const FrameRange shared = place.within(target.range);
            if (shared.empty())
                continue;
            float* samples = target.at(0, shared.begin);
            sound->read({samples, target.stride, 1, {shared.begin - place.begin, shared.end - place.begin}});
            for (float& sample : std::span(samples, std::size_t(shared.size())))
                sample *= gain;
        }
    }

private:
    struct Part {
        std::shared_ptr<SampleSource> sound;
        FrameRange place;
        float gain = 1;
    };
    std::vector<Part> m_parts;
    Shape m_shape{1, 0, 0};
};

} // namespace

std::shared_ptr<SampleSource> joinedNoises(std::shared_ptr<SampleSource> first, Frames frames,
                                           const std::function<std::shared_ptr<SampleSource>(int, Frames)>& next) {
    if (first->shape().frames >= frames)
        return first;
    const double level = rmsOfNoise(*first);
    auto joined = std::make_shared<JoinedNoises>();
    joined->append(std::move(first), 1);
    for (int count = 1; count < mostJoinedNoises && joined->shape().frames < frames; ++count) {
        const std::shared_ptr<SampleSource> sound = next(count, frames - joined->shape().frames);
        if (!sound)
            break;
        // Dither is never amplified.
        const double own = rmsOfNoise(*sound);
        joined->append(sound, own < ditherRms ? 1 : level / own);
    }
    return joined;
}

} // namespace sonoloom
