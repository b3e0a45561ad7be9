#include "core/audio/excerpt.h"

#include "core/base/file_error.h"
#include "core/base/hash.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>

namespace sonoloom {
namespace {

class ExcerptSource final : public SampleSource {
public:
    ExcerptSource(std::shared_ptr<SampleSource> source, FrameRange frames, std::vector<int> channels, AudioFile* file)
        : m_source(std::move(source)), m_frames(frames), m_channels(std::move(channels)), m_file(file) {}

    FileStamp stamp() const override { return m_source->stamp(); }

    Shape shape() const override {
        const Shape whole = m_source->shape();
        return {m_channels.empty() ? whole.rows : int(m_channels.size()), m_frames.size(), whole.rate};
    }

    bool seeksExactly() const override { return m_source->seeksExactly(); }

    // A mask lists its loudspeakers in a fixed order, so it cannot describe channels that are swapped or repeated.
    std::uint32_t channelMask() const override {
        std::uint32_t rest = m_source->channelMask();
        if (m_channels.empty())
            return rest;
        if (std::ranges::adjacent_find(m_channels, std::greater_equal()) != m_channels.end())
            return 0;
        std::uint32_t chosen = 0;
        for (int channel = 0; rest != 0; ++channel, rest &= rest - 1)
            if (std::ranges::binary_search(m_channels, channel))
                chosen |= 1U << std::countr_zero(rest);
        // One channel alone is plain mono. The subwoofer's would otherwise have no loudness.
        return m_channels.size() > 1 ? chosen : 0;
    }

    void read(const View& target) override {
        if (m_file != nullptr && target.range.begin == 0 && !seeksExactly())
            m_file->forgetPosition();
        View moved = target;
        moved.range = {target.range.begin + m_frames.begin, target.range.end + m_frames.begin};
        if (m_channels.empty())
            return m_source->read(moved);
        constexpr Frames longest = 4096;
        const int rows = m_source->shape().rows;
        m_allChannels.resize(std::size_t(rows * longest));
        for (Frames first = moved.range.begin; first < moved.range.end; first += longest) {
            const View piece{m_allChannels.data(), longest, rows, {first, std::min(first + longest, moved.range.end)}};
            m_source->read(piece);
            for (int row = 0; row < moved.rows; ++row)
                std::copy_n(piece.row(m_channels[std::size_t(row)]), piece.range.size(), moved.at(row, first));
        }
    }

private:
    std::shared_ptr<SampleSource> m_source;
    FrameRange m_frames;
    std::vector<int> m_channels;
    AudioFile* m_file;
    std::vector<float> m_allChannels;
};

} // namespace

FrameRange Excerpt::framesIn(const Shape& shape, const std::filesystem::path& file) const {
    if (channels.size() > mostFileChannels)
        throw badFile(file, fmt::format("more than {} channels are asked for", mostFileChannels));
    for (const int channel : channels)
        if (channel < 0 || channel >= shape.rows)
            throw badFile(file, fmt::format("it has no channel {}; its {} are counted from 0", channel, shape.rows));
    const int rows = channels.empty() ? shape.rows : int(channels.size());
    if ((expectedRate > 0 && expectedRate != shape.rate) || (expectedChannels > 0 && expectedChannels != rows))
        throw badFile(file,
                      fmt::format("the list's command would change its rate ({} Hz) or its channels ({}), and commands "
                                  "are never run; list the plain file",
                                  shape.rate, rows));
    if (startSeconds > 0 && startSeconds >= shape.seconds())
        throw badFile(file, fmt::format("the part that is asked for starts at {:.3f} s, after its end at {:.3f} s",
                                        startSeconds, shape.seconds()));
    const Frames first = std::llround(startSeconds * shape.rate);
    const Frames count = std::llround(std::min(seconds.value_or(shape.seconds()), shape.seconds()) * shape.rate);
    return FrameRange{first, first + count}.within(shape.range());
}

std::uint64_t hashOf(const Excerpt& excerpt, std::uint64_t seed) {
    if (const Conversion& conversion = excerpt.conversion; !conversion.isNone()) {
        const auto [start, seconds, offset, total] = conversion.padding.value_or(Conversion::Padding());
        seed = hashOfValues({conversion.speed, conversion.gain, double(conversion.rate), start, seconds, offset, total},
                            seed);
    }
    return hashOfValues({excerpt.startSeconds, excerpt.seconds.value_or(-1), double(excerpt.expectedRate),
                         double(excerpt.expectedChannels)},
                        hashOfValues(std::span(excerpt.channels), seed));
}

std::shared_ptr<SampleSource> excerptOf(std::shared_ptr<SampleSource> source, FrameRange frames,
                                        std::vector<int> channels, AudioFile* file) {
    return std::make_shared<ExcerptSource>(std::move(source), frames, std::move(channels), file);
}

} // namespace sonoloom
