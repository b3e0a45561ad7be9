#include "core/preview/picture.h"

#include "core/base/error.h"
#include "core/measure/spectrum.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>

namespace sonoloom {
namespace {

constexpr double lowestLogHz = 30;
constexpr Frames mostBuckets = 1 << 17;
constexpr Frames widestReadColumn = 8192;

// For -1, all of them.
View channelOf(View view, int channel) {
    if (channel >= 0) {
        view.data = view.row(channel);
        view.rows = 1;
    }
    return view;
}

// Scaled so that a full-scale sine has the power 1.
std::vector<float> hannWindow(int size) {
    std::vector<float> window(std::size_t(size), 0);
    for (int index = 0; index < size; ++index)
        window[std::size_t(index)] = float((1 - std::cos(2 * std::numbers::pi * index / size)) * 2 / size);
    return window;
}

// Adds the powers of the window that begins at `start`. They are averaged over the rows, since a mix of the rows would
// hide what they hold in opposite phase.
void addPowers(PowerSpectrum& spectrum, std::span<const float> window, const View& held, Frames start,
               std::span<float> powers) {
    const FrameRange present = FrameRange{start, start + std::ssize(window)}.within(held.range);
    for (int row = 0; row < held.rows; ++row) {
        const std::span<float> input = spectrum.input();
        std::ranges::fill(input, 0.0F);
        for (Frames frame = present.begin; frame < present.end; ++frame)
            input[std::size_t(frame - start)] = *held.at(row, frame) * window[std::size_t(frame - start)];
        spectrum.addTo(powers, 1 / float(held.rows));
    }
}

Extent extentOf(const View& view) {
    if (view.range.empty())
        return {};
    Extent extent{*view.data, *view.data, 0};
    for (int row = 0; row < view.rows; ++row) {
        for (const float sample : std::span(view.row(row), std::size_t(view.range.size()))) {
            extent.low = std::min(extent.low, sample);
            extent.high = std::max(extent.high, sample);
            extent.rms += sample * sample;
        }
    }
    extent.rms = std::sqrt(extent.rms / float(view.rows * view.range.size()));
    return extent;
}

// Reads ranges that move forwards and overlap. It keeps the overlap, because seeking back in a compressed file is slow.
class SlidingReader {
public:
    SlidingReader(SampleSource& source, Frames mostFrames)
        : m_source(source), m_buffer({source.shape().rows, mostFrames, source.shape().rate}), m_held(m_buffer.view()) {
        m_held.range = {};
    }

    const View& cover(FrameRange range) {
        range = range.within(m_source.shape().range());
        if (range.empty() || m_held.range.holds(range))
            return m_held;
        Frames keptEnd = range.begin;
        if (m_held.range.holds(range.begin)) {
            keptEnd = m_held.range.end;
            for (int row = 0; row < m_held.rows; ++row)
                std::memmove(m_held.row(row), m_held.at(row, range.begin),
                             std::size_t(keptEnd - range.begin) * sizeof(float));
        }
        m_held.range = range;
        m_source.read(m_held.part({keptEnd, range.end}));
        return m_held;
    }

private:
    SampleSource& m_source;
    Audio m_buffer;
    View m_held;
};

// The strongest bin from `low` to `high`, or a value between two bins where rows are finer than they are.
float powerBetween(std::span<const float> powers, float low, float high) {
    const auto last = float(powers.size() - 1);
    const float middle = (low + high) / 2;
    if (middle >= last)
        return 0;
    if (high - low > 1)
        return *std::max_element(&powers[std::size_t(std::ceil(low))], &powers[std::size_t(std::min(high, last))] + 1);
    const auto bin = std::size_t(middle);
    return powers[bin] + (powers[bin + 1] - powers[bin]) * (middle - float(bin));
}

} // namespace

double FrequencyAxis::shareOf(double frequencyHz) const {
    if (scale == Scale::Log)
        return std::log(frequencyHz / lowestLogHz) / std::log(topHz / lowestLogHz);
    return scale == Scale::Mel ? std::log1p(frequencyHz / 700) / std::log1p(topHz / 700) : frequencyHz / topHz;
}

double FrequencyAxis::frequencyAt(double share) const {
    if (scale == Scale::Log)
        return lowestLogHz * std::pow(topHz / lowestLogHz, share);
    return scale == Scale::Mel ? 700 * std::expm1(share * std::log1p(topHz / 700)) : share * topHz;
}

Peaks::Peaks(const Shape& shape)
    : m_bucketFrames(std::max<Frames>(1024, ceilDivide(shape.frames, mostBuckets))),
      m_channels(shape.rows <= mostChannelsApart ? shape.rows : 1),
      m_buckets(std::size_t(ceilDivide(shape.frames, m_bucketFrames) * m_channels)) {}

void Peaks::scan(SampleSource& source, const std::stop_token& stop, const std::function<void(double)>& progressed) {
    SlidingReader reader(source, m_bucketFrames);
    const auto count = Frames(m_buckets.size()) / m_channels;
    for (Frames bucket = 0; bucket < count; ++bucket) {
        if (stop.stop_requested())
            throw Cancelled();
        const View& held = reader.cover({bucket * m_bucketFrames, (bucket + 1) * m_bucketFrames});
        for (int channel = 0; channel < m_channels; ++channel)
            m_buckets[std::size_t(bucket * m_channels + channel)] =
                extentOf(channelOf(held, m_channels > 1 ? channel : -1));
        m_scannedBuckets = bucket + 1;
        if ((bucket + 1) % 8192 == 0 || bucket + 1 == count)
            progressed(double(bucket + 1) / double(count));
    }
}

std::optional<Extent> Peaks::over(FrameRange range, int channel) const {
    const Frames first = range.begin / m_bucketFrames;
    const Frames end = ceilDivide(range.end, m_bucketFrames);
    if (end <= first || end > m_scannedBuckets)
        return std::nullopt;
    const Frames stride = channel < 0 ? 1 : m_channels;
    const Frames begin = first * m_channels + std::clamp(channel, 0, m_channels - 1);
    Extent all = m_buckets[std::size_t(begin)];
    all.rms = 0;
    for (Frames index = begin; index < end * m_channels; index += stride) {
        const Extent& bucket = m_buckets[std::size_t(index)];
        all = {std::min(all.low, bucket.low), std::max(all.high, bucket.high), all.rms + bucket.rms * bucket.rms};
    }
    all.rms = std::sqrt(all.rms * float(stride) / float((end - first) * m_channels));
    return all;
}

int usualFftSize(int rate) {
    return std::clamp(int(std::bit_ceil(unsigned(rate / 44))), 128, 8192);
}

Picture pictureOf(SampleSource& source, const Peaks* peaks, const PictureRequest& request,
                  const std::stop_token& stop) {
    const Shape shape = source.shape();
    const auto columns = std::size_t(request.columns);
    const auto rows = std::size_t(request.rows);
    Picture picture{std::vector<Extent>(columns), std::vector<std::uint8_t>(columns * rows)};
    if (columns == 0 || request.range.within(shape.range()).empty())
        return picture;

    const int size = request.fftSize > 0 ? request.fftSize : usualFftSize(shape.rate);
    PowerSpectrum spectrum(size);
    const std::vector<float> window = hannWindow(size);
    std::vector<float> edges(rows + 1);
    for (std::size_t edge = 0; edge <= rows && rows > 0; ++edge)
        edges[edge] = float(request.axis.frequencyAt(double(edge) / double(rows)) * size / shape.rate);

    const Frames columnFrames = ceilDivide(request.range.size(), request.columns) + 1;
    const bool readsAll = peaks == nullptr || columnFrames <= widestReadColumn;
    SlidingReader reader(source, size + (readsAll ? columnFrames : 0));
    std::vector<float> powers(std::size_t(size / 2 + 1), 0);
    for (std::size_t column = 0; column < columns; ++column) {
        if (stop.stop_requested())
            throw Cancelled();
        const auto edgeOf = [&](std::size_t index) {
            return request.range.begin + request.range.size() * Frames(index) / request.columns;
        };
        // One frame more, so that neighbouring columns join.
        const FrameRange span = FrameRange{edgeOf(column), edgeOf(column + 1) + 1}.within(shape.range());
        const Frames start = (span.begin + span.end - size) / 2;
        const View held =
            channelOf(reader.cover(readsAll ? FrameRange{std::min(span.begin, start), std::max(span.end, start + size)}
                                            : FrameRange{start, start + size}),
                      request.channel);
        const std::optional<Extent> scanned = readsAll ? std::nullopt : peaks->over(span, request.channel);
        picture.waveform[column] = scanned ? *scanned : extentOf(held.part(span.within(held.range)));
        if (rows == 0)
            continue;

        std::ranges::fill(powers, 0.0F);
        addPowers(spectrum, window, held, start, powers);
        for (std::size_t row = 0; row < rows; ++row) {
            const float levelDb = 10 * std::log10(powerBetween(powers, edges[row], edges[row + 1]) + 1e-20F);
            const float level = 255.5F - 255 * levelDb / float(request.floorDb);
            picture.levels[(rows - 1 - row) * columns + column] = level > 0 ? std::uint8_t(std::min(level, 255.0F)) : 0;
        }
    }
    return picture;
}

std::vector<float> meanSpectrumDb(const Audio& audio, FrameRange range, int fftSize) {
    range = range.within(audio.shape().range());
    PowerSpectrum spectrum(fftSize);
    const std::vector<float> window = hannWindow(fftSize);
    std::vector<float> powers(std::size_t(fftSize / 2 + 1), 0);
    // The windows overlap by half or more, and reach from one end to the other. A shorter range lies in the middle of
    // one.
    const Frames room = range.size() - fftSize;
    const Frames count = room > 0 ? ceilDivide(room, fftSize / 2) + 1 : 1;
    for (Frames index = 0; index < count; ++index)
        addPowers(spectrum, window, audio.view().part(range),
                  range.begin + (count > 1 ? room * index / (count - 1) : room / 2), powers);
    for (float& power : powers)
        power = 10 * std::log10(power / float(count) + 1e-20F);
    return powers;
}

} // namespace sonoloom
