// One side's waveform and spectrogram. They are drawn in the background; until then, the last images are stretched.
#pragma once

#include "core/chain/schema.h"
#include "core/preview/picture.h"
#include "ui/model/open_clip.h"

#include <QColor>
#include <QImage>
#include <QObject>
#include <QRect>

class QPainter;

namespace sonoloom::ui {

QImage spectrogramImage(const Picture& picture);

// One of `count` equal parts of a box, from the top.
QRect bandOf(const QRect& box, int band, int count);

class Lane : public QObject {
    Q_OBJECT
public:
    // Either audio in memory, or a long file with its peaks.
    struct Content {
        SharedAudio audio;
        double offsetSeconds = 0;
        ClipRef clip;
        std::shared_ptr<const Peaks> peaks;
        double scannedShare = 0;
        bool operator==(const Content&) const = default;
    };

    struct Options {
        double beginSeconds = 0;
        double endSeconds = 0;
        int columns = 0; // These three are device pixels.
        int waveformRows = 0;
        int spectrogramRows = 0;
        FrequencyAxis::Scale scale = FrequencyAxis::Scale::Mel;
        double topHz = 0;
        float fullScale = 1;
        int fftSize = 0;
        double floorDb = spectrogramFloorDb;
        int bands = 1; // Above 1, each channel has a band of each box.
        QColor colour;
        QColor clipColour;
        bool operator==(const Options&) const = default;
    };

    void show(const Content& content, const Options& options);
    void clear();

    // Both boxes span the seconds that show() was last given.
    void paint(QPainter& painter, const QRect& waveform, const QRect& spectrogram) const;

    // What the pictures show at that time in that band. `share` runs up the spectrogram from 0 to 1.
    std::optional<double> levelDbAt(double seconds, int band, double share) const;
    std::optional<double> peakDbAt(double seconds, int band) const;

    bool hasPicture() const { return !m_images.bands.empty(); }

    // Whether the picture is of that audio.
    bool shows(const SharedAudio& audio) const { return m_drawn.lock() == audio; }

signals:
    void drawn();

private:
    struct Band {
        Picture picture;
        QImage waveform;
        QImage spectrogram;
    };
    struct Images {
        std::vector<Band> bands;
        Interval seconds;
        double floorDb = 0;
    };

    std::optional<std::size_t> columnAt(double seconds, int band) const;
    void draw(const Content& content, const Options& options, const Worker::Context& context);

    Content m_content;
    Options m_options;
    Images m_images;
    std::weak_ptr<const Audio> m_drawn;
    // These two are used only on the worker's thread.
    std::shared_ptr<SampleSource> m_file;
    std::weak_ptr<const Peaks> m_fileOf;
    Worker m_worker{this};
};

} // namespace sonoloom::ui
