// Cuts quiet ends, judged as librosa does: on frames of 2048 samples, every 512, at any rate.
#include "core/engine/lower/transform.h"

namespace sonoloom::trim {

constexpr Parameter topDb{.name = "top_db",
                          .label = "Quiet is",
                          .help = "How far under the loudest moment an end must be to be cut.",
                          .unit = Unit::Decibel,
                          .limits = {0.1, 200},
                          .usual = {10, 80},
                          .initial = {30, 30}};

constexpr Frames hop = 512;
constexpr Frames hopsPerFrame = 4;
constexpr double powerFloor = 1e-10;

FrameRange loudPart(std::span<const double> energies, const Shape& shape, double quietShare) {
    const Frames hops = ceilDivide(shape.frames, hop);
    const auto powerAt = [&](Frames centre) {
        const FrameRange span = FrameRange{centre - hopsPerFrame / 2, centre + hopsPerFrame / 2}.within({0, hops});
        double loudest = powerFloor;
        for (int row = 0; row < shape.rows; ++row) {
            double power = 0;
            for (Frames index = span.begin; index < span.end; ++index)
                power += energies[std::size_t(row * hops + index)] / (hop * hopsPerFrame);
            loudest = std::max(loudest, power);
        }
        return loudest;
    };
    FrameRange centres{0, shape.frames / hop + 1};
    double gate = 0;
    for (Frames centre = 0; centre < centres.end; ++centre)
        gate = std::max(gate, quietShare * powerAt(centre));
    while (centres.size() > 1 && powerAt(centres.begin) <= gate)
        ++centres.begin;
    while (centres.size() > 1 && powerAt(centres.end - 1) <= gate)
        --centres.end;
    return shape.range().within({centres.begin * hop, centres.end * hop});
}

Signal lower(Builder& build, Signal input, Draw& draw) {
    const int energies = build.measureWindows(input, hop);
    const auto edge = [&, quietShare = fromDecibels(-2 * draw[topDb])](Frames FrameRange::*end) {
        return Question{{energies}, [=, shape = input.shape](const Measurements& known) {
                            return double(loudPart(known[energies], shape, quietShare).*end);
                        }};
    };
    const auto answers = build.ask(std::array{edge(&FrameRange::begin), edge(&FrameRange::end)});
    const FrameRange kept =
        answers ? FrameRange{Frames(answers->front()), Frames(answers->back())} : input.shape.range();
    return build.retime(input, [&](const Signal& signal) {
        return build.splice(signal, kept.size(), {{.place = {0, kept.size()}, .source = kept.begin}});
    });
}

extern const Schema schema{.type = "Trim",
                           .label = "Trim silence",
                           .category = Category::Time,
                           .summary = "Cuts silence from the start and the end.",
                           .phrase = "Cuts ends {top_db} below the loudest part",
                           .keywords = "strip silence, VAD, crop, endpointing",
                           .parameters = parameterList<topDb>,
                           .lower = lower};

} // namespace sonoloom::trim
