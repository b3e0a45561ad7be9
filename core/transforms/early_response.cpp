#include "core/transforms/early_response.h"

#include "core/engine/lower/sound_choice.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

namespace sonoloom {
namespace {

// Each row is 1 up to its own end, and then 0.
class RowGates final : public SampleSource {
public:
    RowGates(const Shape& shape, std::vector<Frames> ends) : m_shape(shape), m_ends(std::move(ends)) {}

    Shape shape() const override { return m_shape; }
    bool seeksExactly() const override { return true; }

    void read(const View& target) override {
        for (int row = 0; row < target.rows; ++row)
            for (Frames frame = target.range.begin; frame < target.range.end; ++frame)
                *target.at(row, frame) = frame < m_ends[row] ? 1 : 0;
    }

private:
    Shape m_shape;
    std::vector<Frames> m_ends;
};

} // namespace

std::vector<Frames> onsetsOf(SampleSource& response) {
    constexpr double leastShare = 0.1;
    const auto rows = std::size_t(response.shape().rows);
    std::vector<float> peaks(rows);
    scan(response, [&](const View& piece) {
        for (int row = 0; row < piece.rows; ++row)
            for (const float sample : std::span(piece.row(row), std::size_t(piece.range.size())))
                peaks[row] = std::max(peaks[row], std::abs(sample));
        return true;
    });
    constexpr Frames notFound = -1;
    std::vector<Frames> onsets(rows, notFound);
    scan(response, [&](const View& piece) {
        for (int row = 0; row < piece.rows; ++row)
            for (Frames frame = piece.range.begin; frame < piece.range.end && onsets[row] == notFound; ++frame)
                if (peaks[row] == 0 || std::abs(*piece.at(row, frame)) > leastShare * peaks[row])
                    onsets[row] = frame;
        return std::ranges::count(onsets, notFound) > 0;
    });
    return onsets;
}

std::vector<Frames> latestOnsets(const Shape& response) {
    std::vector<Frames> onsets(std::size_t(response.rows));
    onsets.front() = response.frames;
    return onsets;
}

Signal earlyPartOf(Builder& build, const Signal& response, std::span<const Frames> onsets, double milliseconds) {
    const Frames length = std::max<Frames>(1, Frames(milliseconds * response.shape.rate / 1000));
    std::vector<Frames> ends;
    for (const Frames onset : onsets)
        ends.push_back(std::min(onset + length, response.shape.frames));
    const Frames last = std::ranges::max(ends);
    // This copies even a whole response, so that in a forecast the longest one needs the most.
    const Signal part = build.splice(response, last, {{.place = {0, last}}});
    if (std::ranges::min(onsets) == std::ranges::max(onsets))
        return part;
    const Signal gates = build.load(std::make_shared<RowGates>(part.shape, std::move(ends)));
    return build.add(Map{Map::Formula::Multiply}, {part, gates}, part.shape);
}

} // namespace sonoloom
