#include "core/transforms/room_model.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>
#include <utility>
#include <vector>

namespace sonoloom {
namespace room_model {

constexpr double pi = std::numbers::pi;
constexpr double metresPerSecond = 343;
constexpr double sixtyDecibels = 6 * std::numbers::ln10; // As the natural logarithm of an energy ratio.
constexpr double nearestMetres = 0.01;
constexpr Frames sincHalfWidth = Room::leadFrames;

double volumeOf(const Room::Metres& size) {
    return size[0] * size[1] * size[2];
}

// The mean time between two reflections.
double meanFreeSecondsOf(const Room::Metres& size) {
    return 2 * volumeOf(size) / (size[0] * size[1] + size[1] * size[2] + size[2] * size[0]) / metresPerSecond;
}

double farthestImageMetres(const Room& room, int order) {
    return order * std::ranges::max(room.size) + std::hypot(room.size[0], room.size[1], room.size[2]);
}

Frames arrivalAt(double distanceMetres, int rate) {
    return Room::leadFrames + std::llround(distanceMetres / metresPerSecond * rate);
}

// A Hann-windowed sinc centred on `place`. The window's cosine is stepped by recurrence.
void addImpulse(std::span<double> response, double place, double gain) {
    const auto centre = Frames(std::llround(place));
    const double offset = place - double(centre);
    const double sine = gain * std::sin(pi * offset) / pi;
    const double windowStep = pi / (sincHalfWidth + 0.5);
    const double twiceCosine = 2 * std::cos(windowStep);
    double cosine = std::cos(windowStep * (-sincHalfWidth - offset));
    double previous = std::cos(windowStep * (-sincHalfWidth - 1 - offset));
    for (Frames frame = -sincHalfWidth; frame <= sincHalfWidth; ++frame) {
        const double away = double(frame) - offset;
        const double sinc = std::abs(away) < 1e-9 ? gain : (frame % 2 == 0 ? -sine : sine) / away;
        if (centre + frame >= 0 && centre + frame < std::ssize(response))
            response[std::size_t(centre + frame)] += sinc * (0.5 + 0.5 * cosine);
        previous = std::exchange(cosine, twiceCosine * cosine - previous);
    }
}

class Simulation {
public:
    Simulation(const Room& room, int rate)
        : m_room(room), m_rate(rate), m_meanFreeSeconds(meanFreeSecondsOf(room.size)),
          m_distanceMetres(distanceTo(0, 0, 0)), m_arrival(arrivalAt(m_distanceMetres, rate)),
          m_audio({1, responseFrames(room, m_distanceMetres, rate), rate}), m_order(room.order) {
        // Images alone decay unevenly, so the tail takes over early in the decay.
        if (room.hasTail)
            m_order = std::min(m_order, int(std::clamp(room.decaySeconds / 8 / m_meanFreeSeconds, 1.0, 12.0)));
    }

    RoomResponse run(const RandomKey& tailKey) && {
        addImages();
        if (m_room.hasTail && m_room.decaySeconds > 0)
            writeTail(tailKey);
        const double tailGain = m_room.hasTail && m_room.decayIsTarget ? leastTailGain() : 1;
        const std::span<float> samples(m_audio.row(0), std::size_t(m_audio.shape().frames));
        double sum = 0;
        double energy = 0;
        for (std::size_t frame = 0; frame < samples.size(); ++frame) {
            const double sample =
                m_tailLevel * tailGain * samples[frame] + (frame < m_images.size() ? m_images[frame] : 0);
            samples[frame] = float(sample);
            sum += sample;
            energy += sample * sample;
        }
        return {std::move(m_audio), m_arrival, 20 * std::log10(tailGain), std::sqrt(energy), std::abs(sum)};
    }

private:
    // One point of the decay curve: the energy from there to the end, of the images, of the tail, and their cross term.
    struct EnergyToEnd {
        double images = 0;
        double both = 0;
        double tail = 0;
        double with(double tailGain) const { return images + tailGain * (2 * both + tailGain * tail); }
    };

    // Image i along an axis has been reflected |i| times.
    double distanceTo(int x, int y, int z) const {
        const auto along = [&](std::size_t axis, int index) {
            const double inside = index % 2 == 0 ? m_room.source[axis] : m_room.size[axis] - m_room.source[axis];
            const double away = index * m_room.size[axis] + inside - m_room.microphone[axis];
            return away * away;
        };
        return std::sqrt(along(0, x) + along(1, y) + along(2, z));
    }

    void addImages() {
        const Frames reach = arrivalAt(farthestImageMetres(m_room, m_order), m_rate) + sincHalfWidth + 2;
        m_images.resize(std::size_t(std::min(reach, m_audio.shape().frames)));
        const double reflected = std::sqrt(1 - absorptionOf(m_room.size, m_room.decaySeconds));
        for (int x = -m_order; x <= m_order; ++x) {
            for (int y = std::abs(x) - m_order; y <= m_order - std::abs(x); ++y) {
                const int used = std::abs(x) + std::abs(y);
                for (int z = used - m_order; z <= m_order - used; ++z) {
                    const double metres = distanceTo(x, y, z);
                    const double place = double(m_arrival) + (metres - m_distanceMetres) / metresPerSecond * m_rate;
                    if (place < double(m_images.size()))
                        addImpulse(m_images, place,
                                   std::pow(reflected, used + std::abs(z)) / std::max(metres, nearestMetres));
                }
            }
        }
    }

    // The noise is random signs, whose power is constant, so the decay is exactly the envelope's. The samples start
    // near 1, and run() scales them by m_tailLevel.
    void writeTail(const RandomKey& key) {
        const double decay = m_room.decaySeconds;
        const double directSeconds = m_distanceMetres / metresPerSecond;
        // The tail fades in around the time when most paths have more reflections than the images cover.
        const double handOverSeconds = (m_order + 0.5) * m_meanFreeSeconds;
        const double waitSeconds = std::clamp(0.7 * handOverSeconds - directSeconds, 0.0, decay / 4);
        const double fadeFrames = std::max(1.0, std::min(0.6 * handOverSeconds, decay / 12) * m_rate);
        // The images between two spheres number 4 pi r^2 dr / V, and each brings 1 / r^2.
        m_tailLevel = std::sqrt(4 * pi * metresPerSecond / volumeOf(m_room.size) / m_rate) *
                      std::exp(-sixtyDecibels / 2 * (directSeconds + waitSeconds) / decay);

        constexpr Frames run = 64;
        const Frames first = m_arrival + 1 + Frames(waitSeconds * m_rate);
        const Frames frames = m_audio.shape().frames - first;
        const double shrink = std::exp(-sixtyDecibels / 2 / (decay * m_rate));
        double level = 1;
        double smoothed = 0;
        for (Frames begin = 0; begin < frames; begin += run) {
            const double pole =
                m_room.decayIsTarget ? 0 : airPole(directSeconds + waitSeconds + double(begin) / m_rate);
            std::uint64_t signs = key.with(std::uint64_t(begin / run)).bits();
            for (Frames frame = begin; frame < std::min(frames, begin + run); ++frame, signs >>= 1) {
                smoothed = pole * smoothed + (1 - pole) * (2 * double(signs & 1) - 1);
                const double fade = double(frame) < fadeFrames ? std::sqrt(double(frame + 1) / (fadeFrames + 1)) : 1;
                m_audio.row(0)[first + frame] = float(smoothed * level * fade);
                level = level > 1e-15 ? level * shrink : 0;
            }
        }
    }

    // Room air takes about 4e-10 f^2 of the energy a metre. A one-pole low-pass has the same curve near 0 Hz.
    double airPole(double seconds) const {
        const double curvature = 4e-10 * seconds * metresPerSecond * std::pow(m_rate / (2 * pi), 2);
        return 2 * curvature / (2 * curvature + 1 + std::sqrt(4 * curvature + 1));
    }

    // Close to the source, the direct sound and the first images may fill the part of the decay that T20 measures. This
    // raises the tail, a decibel at a time, until T20 is near the target.
    double leastTailGain() const {
        const Frames frames = m_audio.shape().frames - m_arrival;
        const Frames hop = std::max<Frames>(1, frames / 1000);
        std::vector<EnergyToEnd> curve(std::size_t(ceilDivide(frames, hop)));
        EnergyToEnd sum;
        for (Frames point = std::ssize(curve) - 1; point >= 0; --point) {
            const Frames begin = m_arrival + point * hop;
            for (Frames frame = begin; frame < std::min(begin + hop, m_audio.shape().frames); ++frame) {
                const double image = frame < std::ssize(m_images) ? m_images[std::size_t(frame)] : 0;
                const double tail = m_tailLevel * m_audio.row(0)[frame];
                sum = {sum.images + image * image, sum.both + image * tail, sum.tail + tail * tail};
            }
            curve[std::size_t(point)] = sum;
        }
        if (!(sum.tail > 0))
            return 1;
        constexpr double faintestTail = 0.01;
        constexpr double tolerance = 0.08;
        const double targetPoints = m_room.decaySeconds * m_rate / double(hop);
        double gain = std::max(1.0, std::sqrt(faintestTail * sum.images / sum.tail));
        for (int tries = 0; tries < 50 && !(std::abs(t20Points(curve, gain) / targetPoints - 1) < tolerance); ++tries)
            gain *= 1.122;
        return gain;
    }

    // The least-squares line through the decay curve from -5 to -25 dB, extended to 60 dB.
    static double t20Points(std::span<const EnergyToEnd> curve, double tailGain) {
        const double whole = curve.front().with(tailGain);
        double count = 0;
        double levels = 0;
        double moments = 0;
        for (const EnergyToEnd& remaining : curve) {
            const double share = remaining.with(tailGain) / whole;
            if (share > 0.31623)
                continue;
            if (share < 0.0031623)
                break;
            const double level = std::log(share);
            levels += level;
            moments += count++ * level;
        }
        const double slope = (moments - (count - 1) / 2 * levels) * 12 / (count * (count * count - 1));
        return -sixtyDecibels / slope;
    }

    const Room& m_room;
    int m_rate;
    double m_meanFreeSeconds;
    double m_distanceMetres;
    Frames m_arrival;
    Audio m_audio;
    int m_order;
    std::vector<double> m_images;
    double m_tailLevel = 0;
};

} // namespace room_model

double decaySecondsOf(const Room::Metres& size, double absorption) {
    return absorption < 1 ? room_model::sixtyDecibels * room_model::meanFreeSecondsOf(size) / -std::log1p(-absorption)
                          : 0;
}

double absorptionOf(const Room::Metres& size, double decaySeconds) {
    return decaySeconds > 0
               ? -std::expm1(-room_model::sixtyDecibels * room_model::meanFreeSecondsOf(size) / decaySeconds)
               : 1;
}

Frames responseFrames(const Room& room, double distanceMetres, int rate) {
    double seconds = std::min(room.decaySeconds, Room::longestDecaySeconds);
    if (!room.hasTail)
        seconds = std::min(seconds, room_model::farthestImageMetres(room, room.order) / room_model::metresPerSecond);
    return room_model::arrivalAt(distanceMetres, rate) + Frames(seconds * rate) + room_model::sincHalfWidth + 1;
}

RoomResponse simulateRoom(const Room& room, int rate, const RandomKey& tailKey) {
    return room_model::Simulation(room, rate).run(tailKey);
}

} // namespace sonoloom
