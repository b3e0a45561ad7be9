#include "ui/audio/lane.h"

#include "ui/look/theme.h"

#include <QPainter>

#include <cmath>

namespace sonoloom::ui {
namespace {

QImage waveformImage(const Picture& picture, const Lane::Options& options) {
    const int rows = options.waveformRows;
    QImage image(int(picture.waveform.size()), rows, QImage::Format_ARGB32_Premultiplied);
    if (image.isNull())
        return image;
    image.fill(0);
    auto* pixels = reinterpret_cast<QRgb*>(image.bits());
    const auto rowOf = [&](float value) {
        const float share = std::isnan(value) ? 0 : std::clamp(value / options.fullScale, -1.0F, 1.0F);
        return int(std::lround((1 - share) / 2 * float(rows - 1)));
    };
    const auto stroke = [&, width = image.width()](int x, int top, int bottom, const QColor& colour) {
        const QRgb pixel = qPremultiply(colour.rgba());
        for (int y = top; y <= std::min(bottom, rows - 1); ++y)
            pixels[y * width + x] = pixel;
    };
    for (int x = 0; x < image.width(); ++x) {
        const Extent& extent = picture.waveform[std::size_t(x)];
        const bool clips = extent.high > 1 || extent.low < -1;
        stroke(x, rowOf(extent.high), rowOf(extent.low), faded(clips ? options.clipColour : options.colour, 0.65));
        stroke(x, rowOf(std::min(extent.rms, extent.high)), rowOf(std::max(-extent.rms, extent.low)),
               clips ? options.clipColour : options.colour);
        // A cap on the lane's edge, so that clipping does not show by colour alone.
        for (int near = std::max(x - 2, 0); clips && near <= std::min(x + 2, image.width() - 1); ++near)
            stroke(near, 0, 3, options.clipColour);
    }
    return image;
}

} // namespace

QImage spectrogramImage(const Picture& picture) {
    if (picture.levels.empty())
        return {};
    const int columns = int(picture.waveform.size());
    QImage image(columns, int(picture.levels.size()) / columns, QImage::Format_RGB32);
    const QRgb* colours = levelColours().constData();
    std::ranges::transform(picture.levels, reinterpret_cast<QRgb*>(image.bits()),
                           [colours](std::uint8_t level) { return colours[level]; });
    return image;
}

QRect bandOf(const QRect& box, int band, int count) {
    const int top = box.height() * band / count;
    const int gap = band + 1 < count && !box.isEmpty() ? 1 : 0;
    return {box.left(), box.top() + top, box.width(), box.height() * (band + 1) / count - top - gap};
}

void Lane::clear() {
    m_worker.cancel();
    m_content = {};
    m_images = {};
    m_drawn.reset();
}

void Lane::show(const Content& content, const Options& options) {
    if (content == m_content && options == m_options)
        return;
    if (!content.audio && (content.peaks != m_content.peaks || options != m_options))
        m_worker.cancel();
    m_content = content;
    m_options = options;
    m_worker.replacePending(
        [this, content, options](const Worker::Context& context) { draw(content, options, context); });
}

void Lane::draw(const Content& content, const Options& options, const Worker::Context& context) {
    const bool newFile = !content.audio && m_fileOf.lock() != content.peaks;
    if (newFile) {
        m_file = openClip(content.clip, context.stop).source;
        m_fileOf = content.peaks;
    }
    const std::shared_ptr<SampleSource> source = content.audio ? std::make_shared<MemorySource>(content.audio) : m_file;
    const Shape shape = source->shape();
    const FrameRange range = FrameRange{Frames(std::floor((options.beginSeconds - content.offsetSeconds) * shape.rate)),
                                        Frames(std::ceil((options.endSeconds - content.offsetSeconds) * shape.rate))}
                                 .within(shape.range());
    const Interval seconds{content.offsetSeconds + double(range.begin) / shape.rate,
                           content.offsetSeconds + double(range.end) / shape.rate};
    const int columns =
        int(std::lround(options.columns * (seconds.high - seconds.low) / (options.endSeconds - options.beginSeconds)));
    // Each column of a long file costs a seek, so a rough picture comes first.
    for (const int coarseness : newFile ? std::vector{12, 1} : std::vector{1}) {
        Images images{.seconds = seconds, .floorDb = options.floorDb};
        for (int band = 0; band < options.bands; ++band) {
            const PictureRequest request{.range = range,
                                         .columns = range.empty() ? 0 : std::max(columns / coarseness, 1),
                                         .rows = options.spectrogramRows,
                                         .axis = {options.scale, options.topHz},
                                         .fftSize = options.fftSize,
                                         .floorDb = options.floorDb,
                                         .channel = options.bands > 1 ? band : -1};
            const Picture picture = pictureOf(*source, content.peaks.get(), request, context.stop);
            if (request.columns > 0)
                images.bands.push_back({picture, waveformImage(picture, options), spectrogramImage(picture)});
        }
        context.post([this, audio = content.audio, images] {
            m_images = images;
            m_drawn = audio;
            emit drawn();
        });
    }
}

void Lane::paint(QPainter& painter, const QRect& waveform, const QRect& spectrogram) const {
    const double viewSeconds = m_options.endSeconds - m_options.beginSeconds;
    const double begin = std::max(m_images.seconds.low, m_options.beginSeconds);
    const double end = std::min(m_images.seconds.high, m_options.endSeconds);
    if (end <= begin)
        return;
    const auto place = [&](const QImage& image, const QRect& box) {
        const double perSecond = image.width() / (m_images.seconds.high - m_images.seconds.low);
        painter.drawImage(
            QRectF(box.left() + (begin - m_options.beginSeconds) / viewSeconds * box.width(), box.top(),
                   (end - begin) / viewSeconds * box.width(), box.height()),
            image, QRectF((begin - m_images.seconds.low) * perSecond, 0, (end - begin) * perSecond, image.height()));
    };
    const int count = int(m_images.bands.size());
    for (int index = 0; const Band& band : m_images.bands) {
        place(band.waveform, bandOf(waveform, index, count));
        place(band.spectrogram, bandOf(spectrogram, index++, count));
    }
}

std::optional<std::size_t> Lane::columnAt(double seconds, int band) const {
    if (band >= std::ssize(m_images.bands) || seconds < m_images.seconds.low || seconds >= m_images.seconds.high)
        return std::nullopt;
    const std::size_t columns = m_images.bands[std::size_t(band)].picture.waveform.size();
    const double share = (seconds - m_images.seconds.low) / (m_images.seconds.high - m_images.seconds.low);
    return std::min(std::size_t(share * double(columns)), columns - 1);
}

std::optional<double> Lane::levelDbAt(double seconds, int band, double share) const {
    const std::optional<std::size_t> column = columnAt(seconds, band);
    if (!column || m_images.bands[std::size_t(band)].picture.levels.empty())
        return std::nullopt;
    const Picture& picture = m_images.bands[std::size_t(band)].picture;
    const std::size_t rows = picture.levels.size() / picture.waveform.size();
    const auto row = std::size_t(std::clamp((1 - share) * double(rows), 0.0, double(rows - 1)));
    return m_images.floorDb * (1 - picture.levels[row * picture.waveform.size() + *column] / 255.0);
}

std::optional<double> Lane::peakDbAt(double seconds, int band) const {
    const std::optional<std::size_t> column = columnAt(seconds, band);
    if (!column)
        return std::nullopt;
    const Extent& extent = m_images.bands[std::size_t(band)].picture.waveform[*column];
    return 20 * std::log10(std::max({extent.high, -extent.low, 1e-10F}));
}

} // namespace sonoloom::ui
