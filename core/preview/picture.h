// Summarises a stretch of sound as a waveform and a spectrogram, at a cost set by the pixels and not by its length.
#pragma once

#include "core/ops/samples.h"

#include <atomic>
#include <functional>
#include <optional>
#include <stop_token>

namespace sonoloom {

struct FrequencyAxis {
    enum class Scale { Linear, Log, Mel };
    Scale scale = Scale::Mel;
    double topHz = 8000;

    // A share runs from 0 at the bottom to 1 at the top.
    double shareOf(double frequencyHz) const;
    double frequencyAt(double share) const;
};

// The least, the greatest and the RMS of the samples in a range of frames, over all channels.
struct Extent {
    float low = 0;
    float high = 0;
    float rms = 0;
};

// More channels than this are drawn only together.
inline constexpr int mostChannelsApart = 8;

// A long file's waveform, summarised in a bounded number of buckets. One thread scans while others read.
class Peaks {
public:
    explicit Peaks(const Shape& shape);

    // Calls `progressed` with the share done, some tens of times. Throws Error and Cancelled.
    void scan(SampleSource& source, const std::stop_token& stop, const std::function<void(double)>& progressed);

    // Of one channel, or with -1 of all. Nothing until the scan has passed `range`.
    std::optional<Extent> over(FrameRange range, int channel = -1) const;

private:
    Frames m_bucketFrames;
    int m_channels; // That have buckets of their own, or 1 if all share them.
    std::vector<Extent> m_buckets;
    std::atomic<Frames> m_scannedBuckets = 0;
};

inline constexpr double spectrogramFloorDb = -90;

struct PictureRequest {
    FrameRange range;
    int columns = 0;
    int rows = 0;
    FrequencyAxis axis;
    int fftSize = 0; // 0 for usualFftSize().
    double floorDb = spectrogramFloorDb;
    int channel = -1; // -1 for all together.
};

struct Picture {
    std::vector<Extent> waveform;     // One for each column.
    std::vector<std::uint8_t> levels; // Rows from the top. 0 is the floor and 255 a full-scale sine.
};

// About 30 ms, which resolves both a voice's harmonics and its syllables.
int usualFftSize(int rate);

// With `peaks`, a column that spans many frames reads only one FFT window of them. Throws Error and Cancelled.
Picture pictureOf(SampleSource& source, const Peaks* peaks, const PictureRequest& request,
                  const std::stop_token& stop = {});

// The mean power in each of the fftSize / 2 + 1 bins over `range` and all channels, in the spectrogram's decibels.
std::vector<float> meanSpectrumDb(const Audio& audio, FrameRange range, int fftSize);

} // namespace sonoloom
