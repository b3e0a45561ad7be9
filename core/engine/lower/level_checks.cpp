#include "core/engine/lower/level_checks.h"

#include "core/base/file_stamp.h"

#include <algorithm>
#include <array>
#include <functional>
#include <limits>
#include <numeric>
#include <optional>
#include <vector>

namespace sonoloom {
namespace {

using ReadSamples = std::function<void(const View&)>;

// Of a signal's power. It is over 1, and so never reached, in less than 0.1 s.
double mostOffsetShare(const Shape& shape) {
    return 0.1 / std::clamp(shape.seconds(), 0.01, 1.0);
}

// The offset's share of the power from frame `from` on. Reading ends once that share is far too small to matter.
double offsetShare(const Shape& shape, Frames from, const ReadSamples& read) {
    constexpr Frames pieceFrames = 2048;
    constexpr Frames mostPieces = 128;
    constexpr double negligibleShare = 0.01;
    constexpr std::size_t lanes = 16; // Sums side by side, which the compiler keeps in vectors.
    const Frames end = std::min(shape.frames, from + mostPieces * pieceFrames);
    std::vector<float> samples;
    double sum = 0;
    double energy = 0;
    double share = 1;
    for (Frames begin = from; begin < end && share >= negligibleShare; begin += pieceFrames) {
        const FrameRange range{begin, std::min(end, begin + pieceFrames)};
        samples.assign(std::size_t(shape.rows * pieceFrames), 0);
        read({samples.data(), pieceFrames, shape.rows, range});
        std::array<float, lanes> sums{};
        std::array<float, lanes> energies{};
        for (std::size_t first = 0; first < samples.size(); first += lanes) {
#pragma GCC unroll 16
            for (std::size_t lane = 0; lane < lanes; ++lane) {
                sums[lane] += samples[first + lane];
                energies[lane] += samples[first + lane] * samples[first + lane];
            }
        }
        for (std::size_t lane = 0; lane < lanes; ++lane) {
            sum += sums[lane];
            energy += energies[lane];
        }
        if (energy > 0)
            share = sum * sum / (energy * double(shape.rows * (range.end - from)));
    }
    return energy > 0 ? share : 0;
}

// The mean of the rows' energies in `range`.
double energyIn(const Shape& shape, FrameRange range, const ReadSamples& read) {
    range = range.within(shape.range());
    std::vector<float> samples(std::size_t(shape.rows * range.size()));
    if (!range.empty())
        read({samples.data(), range.size(), shape.rows, range});
    return double(std::transform_reduce(samples.begin(), samples.end(), samples.begin(), 0.0F)) / shape.rows;
}

// What `suspects` says of the clip. Reading a file here would move its decoder, which costs more than a
// check does, so a file is always suspect. So is its decoded copy, which must get the same warnings.
bool isSuspect(SampleSource* clip, const std::function<bool(const Shape&, const ReadSamples&)>& suspects) {
    if (clip == nullptr || clip->viewIn(MemorySpace::Card))
        return false;
    const std::optional<View> view = clip->viewIn(MemorySpace::Host);
    if (clip->stamp() != FileStamp::Unknown || (!view && dynamic_cast<MemorySource*>(clip) == nullptr))
        return true;
    return suspects(clip->shape(), [&](const View& piece) { view ? copySamples(*view, piece) : clip->read(piece); });
}

} // namespace

// In these formulas the operand that may be deepest comes first, which keeps the stack shallow.

void warnIfBelow(Builder& build, const Scalar& level, const Scalar& least, std::string_view text) {
    build.warnIfZero(ifPositive(-1, least + level * -1) + 1, text);
}

Scalar gainUnlessFaint(Builder& build, const Scalar& wanted, const Scalar& measured, const Scalar& least,
                       std::string_view warning) {
    if (!warning.empty())
        warnIfBelow(build, measured, least, warning);
    const Scalar mostGain = atLeast(ifPositive(std::numeric_limits<double>::max(), least * -1 + measured), 1);
    return atMost(mostGain, gainTo(wanted, measured, 1));
}

Signal mixToMono(Builder& build, const Signal& input) {
    if (input.shape.rows == 1)
        return input;
    const Scalar least = build.rms(input) * cancelledShare;
    const Signal mono = build.add(Remix{}, {input}, {1, input.shape.frames, input.shape.rate});
    warnIfBelow(build, build.rms(mono), least, "the channels cancel, so their mix is over 20 dB quieter than they are");
    return mono;
}

void warnIfOffset(Builder& build, const Signal& signal, const Scalar& level, std::string_view text, double gain) {
    const Scalar offset = build.mean(signal);
    const double share = mostOffsetShare(signal.shape);
    warnIfBelow(build, level * level * share, offset * offset * (share < 1 ? gain * gain : 0), text);
}

bool hasOffset(SampleSource& sound) {
    const Shape shape = sound.shape();
    const double share = mostOffsetShare(shape);
    return share < 1 && offsetShare(shape, 0, [&](const View& piece) { sound.read(piece); }) > share;
}

bool mayBeDither(SampleSource& sound, Frames frames) {
    constexpr double margin = 4; // For a fade over the frames that are read.
    return energyIn(sound.shape(), {0, 1024}, [&](const View& piece) { sound.read(piece); }) <
           margin * ditherRms * ditherRms * double(frames);
}

bool clipMayHaveOffset(const Builder& build) {
    return isSuspect(build.clip(), [](const Shape& shape, const ReadSamples& read) {
        return offsetShare(shape, shape.frames / 2, read) > mostOffsetShare(shape) / 2;
    });
}

bool clipMayBeDither(const Builder& build) {
    return isSuspect(build.clip(), [](const Shape& shape, const ReadSamples& read) {
        constexpr Frames places = 8;
        constexpr Frames frames = 256;
        constexpr double plainlyLouder = 10 * ditherPeak;
        for (Frames place = 0; place < places; ++place) {
            const Frames first = place * shape.frames / places;
            if (energyIn(shape, {first, first + frames}, read) > plainlyLouder * plainlyLouder * frames)
                return false;
        }
        return true;
    });
}

} // namespace sonoloom
