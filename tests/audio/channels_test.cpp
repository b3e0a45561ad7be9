// Each channel stays itself through every format, and counts as surround only where a file says so.
#include "core/audio/audio_writer.h"
#include "core/audio/excerpt.h"
#include "core/measure/levels.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/render.h"
#include "tests/support/signals.h"

#include <sndfile.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

constexpr std::uint32_t fivePointOne = 0x3f;
constexpr std::array tonesHz{300.0, 500.0, 700.0, 900.0, 1100.0, 1300.0, 1500.0, 1700.0};

Audio toneInEachRow(int rows, std::uint32_t mask, int rate = 48000) {
    Audio audio({rows, rate / 5, rate}, mask);
    for (int row = 0; row < rows; ++row)
        std::copy_n(sine({1, rate / 5, rate}, tonesHz[std::size_t(row)], 0.3).row(0), rate / 5, audio.row(row));
    return audio;
}

// Of the tone in that row, against the 0.3 that it was made with.
double toneDb(const Audio& audio, int row, double hertz) {
    Audio one({1, audio.shape().frames, audio.shape().rate});
    std::copy_n(audio.row(row), one.shape().frames, one.row(0));
    return decibels(amplitudeAt(one, hertz) / 0.3);
}

using Sndfile = std::unique_ptr<SNDFILE, int (*)(SNDFILE*)>;

// libsndfile gives the channels in the order in which they are stored.
Audio storedChannels(const std::filesystem::path& file) {
    SF_INFO info{};
    const Sndfile stream(sf_open(file.c_str(), SFM_READ, &info), sf_close);
    Audio audio({info.channels, info.frames, info.samplerate});
    std::vector<float> samples(std::size_t(info.channels));
    for (Frames frame = 0; frame < info.frames && sf_readf_float(stream.get(), samples.data(), 1) == 1; ++frame)
        for (int row = 0; row < info.channels; ++row)
            audio.row(row)[frame] = samples[std::size_t(row)];
    return audio;
}

void writeWithSndfile(const std::filesystem::path& file, int format, const Audio& audio, std::vector<int> map = {}) {
    SF_INFO info{.samplerate = audio.shape().rate, .channels = audio.shape().rows, .format = format};
    const Sndfile stream(sf_open(file.c_str(), SFM_WRITE, &info), sf_close);
    if (!map.empty())
        sf_command(stream.get(), SFC_SET_CHANNEL_MAP_INFO, map.data(), int(map.size() * sizeof(int)));
    std::vector<float> samples(std::size_t(info.channels));
    for (Frames frame = 0; frame < audio.shape().frames; ++frame) {
        for (int row = 0; row < info.channels; ++row)
            samples[std::size_t(row)] = audio.row(row)[frame];
        sf_writef_float(stream.get(), samples.data(), 1);
    }
}

} // namespace

class ChannelsTest : public QObject {
    Q_OBJECT

private slots:
    void channelsAndMaskSurviveEveryFormat() {
        for (const char* name : {"a.wav", "a.flac", "a.ogg", "a.opus"})
            for (const auto& [rows, mask] :
                 {std::pair{3, 0x7U}, {4, 0x107U}, {6, 0U}, {6, fivePointOne}, {6, 0x60fU}, {8, 0x63fU}}) {
                const Audio read = readAudio(m_box.write(name, toneInEachRow(rows, mask)));
                QCOMPARE(read.channelMask(), mask);
                for (int row = 0; row < rows; ++row) {
                    VERIFY_NEAR(toneDb(read, row, tonesHz[std::size_t(row)]), 0, 0.5);
                    VERIFY_AT_MOST(toneDb(read, row, tonesHz[std::size_t((row + 1) % rows)]), -30);
                }
            }
    }

    // Section 4.3.9 of the Vorbis specification lists the loudspeakers. Here they are as rows of a WAV file.
    void surroundIsStoredInVorbisOrder() {
        const std::vector<std::pair<std::uint32_t, std::vector<int>>> layouts{{0x7, {0, 2, 1}},
                                                                              {0x37, {0, 2, 1, 3, 4}},
                                                                              {0x3f, {0, 2, 1, 4, 5, 3}},
                                                                              {0x70f, {0, 2, 1, 5, 6, 4, 3}},
                                                                              {0x63f, {0, 2, 1, 6, 7, 4, 5, 3}}};
        for (const char* name : {"a.ogg", "a.opus"})
            for (const auto& [mask, rows] : layouts) {
                const Audio stored = storedChannels(m_box.write(name, toneInEachRow(int(rows.size()), mask, 16000)));
                for (std::size_t channel = 0; channel < rows.size(); ++channel)
                    VERIFY_NEAR(toneDb(stored, int(channel), tonesHz[std::size_t(rows[channel])]), 0, 1);
            }
    }

    void microphonesAreStoredInOpusAsTheyCome() {
        const auto file = m_box.write("a.opus", toneInEachRow(6, 0, 16000));
        const std::string bytes = bytesOf(file);
        QCOMPARE(bytes[bytes.find("OpusHead") + 18], '\xff'); // The mapping family that names no loudspeakers.
        VERIFY_AT_LEAST(agreementDb(storedChannels(file), readAudio(file)), 80);
    }

    void surroundFromFfmpegArrivesInWavOrder() {
        for (const std::string name : {"surround.opus", "surround.ogg", "surround.flac", "surround.m4a"}) {
#ifndef SONOLOOM_HAS_FFMPEG
            if (name.ends_with("m4a"))
                QSKIP("This build has no FFmpeg, so M4A is left out.");
#endif
            const Audio read = readAudio(SONOLOOM_SOURCE_DIR "/tests/audio/data/" + name);
            QCOMPARE(read.channelMask(), fivePointOne);
            for (int row = 0; row < 6; ++row)
                VERIFY_NEAR(toneDb(read, row, row == 3 ? 60 : tonesHz[std::size_t(row)]), 0, 1);
        }
    }

    void microphonesFromSndfileAreNotTakenForSurround() {
        for (const int format : {int{SF_FORMAT_OGG} | SF_FORMAT_VORBIS, int{SF_FORMAT_OGG} | SF_FORMAT_OPUS,
                                 int{SF_FORMAT_FLAC} | SF_FORMAT_PCM_16, int{SF_FORMAT_WAV} | SF_FORMAT_PCM_16}) {
            writeWithSndfile(m_box / "a", format, toneInEachRow(5, 0, 16000));
            const Audio read = readAudio(m_box / "a");
            QCOMPARE(read.channelMask(), 0U);
            for (int row = 0; row < 5; ++row)
                VERIFY_NEAR(toneDb(read, row, tonesHz[std::size_t(row)]), 0, 1);
        }
    }

    void wavMasksAgreeWithSndfile() {
        const std::vector<int> speakers{SF_CHANNEL_MAP_LEFT, SF_CHANNEL_MAP_RIGHT, SF_CHANNEL_MAP_REAR_LEFT,
                                        SF_CHANNEL_MAP_REAR_RIGHT};
        const Audio audio = toneInEachRow(4, 0x33, 8000);
        for (const Encoding encoding : {Encoding::Pcm16, Encoding::Pcm24, Encoding::Float}) {
            const auto file = m_box.write("a.wav", audio, encoding);
            SF_INFO info{};
            const Sndfile stream(sf_open(file.c_str(), SFM_READ, &info), sf_close);
            std::vector<int> map(4);
            sf_command(stream.get(), SFC_GET_CHANNEL_MAP_INFO, map.data(), 4 * sizeof(int));
            QCOMPARE(map, speakers);
            VERIFY_AT_LEAST(agreementDb(audio, storedChannels(file)), 80);
        }
        for (const int type : {SF_FORMAT_WAVEX, SF_FORMAT_CAF}) {
            writeWithSndfile(m_box / "a", type | SF_FORMAT_PCM_16, audio, speakers);
            QCOMPARE(openAudio(m_box / "a")->channelMask(), 0x33U);
        }
    }

    void aMaskIsWrittenOnlyWhereItFitsAndIsNeeded() {
        constexpr std::size_t plainHeaderBytes = 44;
        for (const auto& [rows, mask] : {std::pair{2, fivePointOne}, {2, 0x3U}, {1, 0x4U}})
            QCOMPARE(bytesOf(m_box.write("a.wav", Audio({rows, 0, 8000}, mask))).size(), plainHeaderBytes);
    }

    void anExcerptKeepsTheLoudspeakersOfItsChannels() {
        const std::shared_ptr<AudioFile> file = openAudio(m_box.write("a.wav", toneInEachRow(6, 0x60f, 8000)));
        const auto maskOf = [&](std::vector<int> channels) {
            return excerptOf(file, {10, 20}, std::move(channels))->channelMask();
        };
        QCOMPARE(maskOf({}), 0x60fU);
        QCOMPARE(maskOf({0, 1, 4, 5}), 0x603U);
        QCOMPARE(maskOf({1, 0}), 0U);
        QCOMPARE(maskOf({3}), 0U);
    }

    // ITU-R BS.1770: a full-scale 997 Hz tone in one front channel is -3.01 LUFS, and 1.5 dB more in a surround one.
    void loudnessHasSurroundWeightsOnlyWithAMask() {
        const Audio tone = sine({1, 24000, 48000}, 997, 0.1);
        for (const auto& [rows, mask, row, weightDb] : {std::tuple{6, 0U, 3, 0.0},
                                                        {6, 0U, 5, 0.0},
                                                        {5, 0U, 4, 0.0},
                                                        {6, fivePointOne, 2, 0.0},
                                                        {6, fivePointOne, 5, 1.49},
                                                        {6, 0x60fU, 4, 1.49},
                                                        {8, 0x63fU, 4, 0.0},
                                                        {8, 0x63fU, 7, 1.49}}) {
            Audio audio({rows, 24000, 48000}, mask);
            std::copy_n(tone.row(0), 24000, audio.row(row));
            // The subwoofer must not count.
            if (mask != 0)
                std::copy_n(tone.row(0), 24000, audio.row(3));
            const Audio read = readAudio(m_box.write("a.wav", audio, Encoding::Float));
            VERIFY_NEAR(measureLevels(read).loudnessLufs, -23.01 + weightDb, 0.05);
            VERIFY_NEAR(decibels(peak(render("{'type': 'LoudnessNormalization', 'lufs': -33}", read).audio)),
                        -29.99 - weightDb, 0.05);
        }
    }

private:
    Sandbox m_box;
};

QTEST_APPLESS_MAIN(ChannelsTest)
#include "channels_test.moc"
