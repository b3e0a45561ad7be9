// Reads a file at another speed, gain or rate, or within silence, without holding it.
#include "core/audio/excerpt.h"
#include "core/base/file_error.h"
#include "core/cpu/host_resampler.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace sonoloom {
namespace {

// The resampler asks for blocks that overlap. This keeps the recent frames, so that a decoder is still read in order.
class OverlapReader final : public SampleSource {
public:
    OverlapReader(std::shared_ptr<SampleSource> source, Frames historyFrames)
        : m_source(std::move(source)), m_historyFrames(historyFrames) {}

    Shape shape() const override { return m_source->shape(); }
    bool seeksExactly() const override { return true; }
    void forget() { m_range = {}; }

    void read(const View& target) override {
        const FrameRange wanted = target.range;
        if (m_range.empty() || wanted.begin < m_range.begin || wanted.begin > m_range.end)
            m_range = {wanted.begin, wanted.begin};
        if (wanted.end > m_range.end) {
            const FrameRange range{std::max(m_range.begin, wanted.begin - m_historyFrames), wanted.end};
            Audio grown({target.rows, range.size(), shape().rate});
            if (range.begin < m_range.end)
                copySamples(viewOf(m_kept, m_range), viewOf(grown, range).part({range.begin, m_range.end}));
            m_source->read(viewOf(grown, range).part({m_range.end, range.end}));
            m_kept = std::move(grown);
            m_range = range;
        }
        copySamples(viewOf(m_kept, m_range), target);
    }

private:
    static View viewOf(const Audio& audio, FrameRange range) {
        View view = audio.view();
        view.range = range;
        return view;
    }

    std::shared_ptr<SampleSource> m_source;
    Frames m_historyFrames;
    Audio m_kept;
    FrameRange m_range;
};

class ConvertedSource final : public SampleSource {
public:
    ConvertedSource(std::shared_ptr<SampleSource> source, const Conversion& conversion)
        : m_original(source), m_source(std::move(source)), m_gain(float(conversion.gain)), m_shape(m_source->shape()) {
        const int rate = conversion.rate > 0 ? conversion.rate : m_shape.rate;
        if (const double step = conversion.speed * m_shape.rate / rate; step != 1) {
            m_shape = {m_shape.rows, std::llround(double(m_shape.frames) / step), rate};
            m_overlap = std::make_shared<OverlapReader>(m_source, 2 * resamplingReach(step));
            m_source = resampled(m_overlap, step, m_shape);
        }
        m_shape.rate = rate;
        m_audible = m_shape.range();
        if (const std::optional<Conversion::Padding>& padding = conversion.padding) {
            const auto framesOf = [&](double seconds) { return Frames(std::llround(seconds * rate)); };
            const Frames start = framesOf(padding->startSeconds);
            const Frames offset = framesOf(padding->offsetSeconds);
            m_shift = start - offset;
            m_audible = {offset, offset + std::clamp<Frames>(m_shape.frames - start, 0, framesOf(padding->seconds))};
            m_shape.frames = framesOf(padding->totalSeconds);
        }
    }

    Shape shape() const override { return m_shape; }
    bool seeksExactly() const override { return m_original->seeksExactly(); }
    bool isSilent() const { return m_audible.empty(); }

    void forget() {
        if (m_overlap)
            m_overlap->forget();
    }

    void read(const View& target) override {
        for (int row = 0; row < target.rows; ++row)
            std::fill_n(target.row(row), target.range.size(), 0.0F);
        const FrameRange heard = target.range.within(m_audible);
        if (heard.empty())
            return;
        View part = target.part(heard);
        part.range = {heard.begin + m_shift, heard.end + m_shift};
        m_source->read(part);
        for (int row = 0; row < part.rows; ++row)
            for (float& sample : std::span(part.row(row), std::size_t(heard.size())))
                sample *= m_gain;
    }

private:
    std::shared_ptr<SampleSource> m_original;
    std::shared_ptr<SampleSource> m_source; // At the new speed and rate.
    std::shared_ptr<OverlapReader> m_overlap;
    float m_gain;
    Shape m_shape;
    FrameRange m_audible;
    Frames m_shift = 0; // From a frame of this to one of m_source.
};

class ConvertedFile final : public AudioFile {
public:
    ConvertedFile(std::shared_ptr<AudioFile> file, const Conversion& conversion)
        : m_file(std::move(file)), m_source(m_file, conversion) {}

    Shape shape() const override { return m_source.shape(); }
    void read(const View& target) override { m_source.read(target); }
    bool seeksExactly() const override { return m_source.seeksExactly(); }
    std::uint32_t channelMask() const override { return m_file->channelMask(); }
    Container container() const override { return m_file->container(); }
    Encoding encoding() const override { return m_file->encoding(); }
    std::vector<std::string> warnings() const override { return m_file->warnings(); }
    std::uint64_t fingerprint() const override { return m_file->fingerprint(); }
    FileStamp stamp() const override { return m_file->stamp(); }
    void setStop(const std::stop_token& stop) override { m_file->setStop(stop); }
    bool isSilent() const { return m_source.isSilent(); }

    void forgetPosition() override {
        m_source.forget();
        m_file->forgetPosition();
    }

private:
    std::shared_ptr<AudioFile> m_file;
    ConvertedSource m_source;
};

} // namespace

bool Conversion::isValid() const {
    const auto isTime = [](double seconds) { return seconds >= 0 && seconds <= 1e6; };
    return speed >= 0.1 && speed <= 10 && gain >= 0 && gain <= 1e6 &&
           (rate == 0 || (rate >= lowestFileRate && rate <= highestFileRate)) &&
           (!padding || (isTime(padding->startSeconds) && isTime(padding->seconds) && isTime(padding->offsetSeconds) &&
                         isTime(padding->totalSeconds)));
}

std::unique_ptr<AudioFile> openConverted(const std::filesystem::path& file, const Conversion& conversion,
                                         const std::stop_token& stop) {
    if (conversion.isNone())
        return openAudio(file, stop);
    if (!conversion.isValid())
        throw badFile(file, "the speed, gain, rate or padding that is asked for is out of range");
    auto opened = std::make_unique<ConvertedFile>(openAudio(file, stop), conversion);
    if (conversion.padding && opened->isSilent())
        throw badFile(file, "the part that is to be padded is empty, or starts after the file's end");
    return opened;
}

std::shared_ptr<SampleSource> converted(std::shared_ptr<SampleSource> source, const Conversion& conversion) {
    return conversion.isNone() ? source : std::make_shared<ConvertedSource>(std::move(source), conversion);
}

} // namespace sonoloom
