// Reading and writing audio files, whole and damaged.
#include "core/audio/audio_writer.h"
#include "core/base/text_file.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/render.h"
#include "tests/support/signals.h"

#include <QRandomGenerator>
#include <QtEndian>
#include <hwy/targets.h>
#include <sndfile.h>

#include <cmath>
#include <cstring>
#include <fcntl.h>
#include <fstream>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

// A signal whose pitch changes with time, so that audio that is late or early does not match it.
Audio sweep(const Shape& shape) {
    Audio audio(shape);
    for (int row = 0; row < shape.rows; ++row)
        for (Frames frame = 0; frame < shape.frames; ++frame) {
            const double time = double(frame) / shape.rate;
            audio.row(row)[frame] = float(0.4 / (row + 1) * std::sin(2 * M_PI * (200 * time + 20 * time * time)));
        }
    return audio;
}

Audio readWithSndfile(const std::filesystem::path& file) {
    SF_INFO info{};
    const std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> stream(sf_open(file.c_str(), SFM_READ, &info), sf_close);
    std::vector<float> samples(std::size_t(info.frames * info.channels));
    Audio audio({info.channels, sf_readf_float(stream.get(), samples.data(), info.frames), info.samplerate});
    for (Frames index = 0; index < audio.shape().frames * info.channels; ++index)
        audio.row(int(index % info.channels))[index / info.channels] = samples[std::size_t(index)];
    return audio;
}

std::string failureOf(const std::filesystem::path& file) {
    return errorOf([&] { readAudio(file); });
}

std::string warningsOf(const std::filesystem::path& file) {
    std::string text;
    for (const std::string& warning : openAudio(file)->warnings())
        text += warning;
    return text;
}

// The movie, with its data reference changed to a QuickTime alias of another file in its folder.
std::string referenceMovie(std::string movie, std::string path) {
    const auto word = [](std::size_t number) {
        return std::string{char(number >> 24), char(number >> 16), char(number >> 8), char(number)};
    };
    path.resize(path.size() + path.size() % 2);
    std::string alias = "alis" + std::string(134, '\0') + word(0x10001) + std::string(16, '\0') +
                        word(0x20000 + path.size()) + path + word(0xffff0000);
    alias = word(4 + alias.size()) + alias;
    const std::size_t entry = movie.rfind("url ") - 4;
    movie.replace(entry, 12, alias);
    for (const char* box : {"moov", "trak", "mdia", "minf", "dinf", "dref"}) {
        const std::size_t size = movie.rfind(box, entry) - 4;
        movie.replace(size, 4, word(qFromBigEndian<quint32>(&movie[size]) + alias.size() - 12));
    }
    return movie;
}

} // namespace

class FilesTest : public QObject {
    Q_OBJECT

private slots:
    void losslessFormatsAgreeWithSndfileOnEveryVectorTarget() {
        for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
            hwy::SetSupportedTargetsForTest(target);
            for (const char* name : {"a.wav", "a.flac", "a.aiff"})
                for (const auto& [encoding, step] : {std::pair{Encoding::Pcm16, 0x1p-15}, {Encoding::Pcm24, 0x1p-23}})
                    for (const int rows : {1, 2, 3}) {
                        const Audio audio = whiteNoise({rows, 9001, 22050}, 1, 0.99);
                        const auto file = m_box.write(name, audio, encoding);
                        QVERIFY(readAudio(file) == readWithSndfile(file));
                        VERIFY_AT_MOST(peak(difference(readAudio(file), audio)), step / 2);
                        QCOMPARE(openAudio(file)->encoding(), encoding);
                        QCOMPARE(warningsOf(file), "");
                    }
        }
        hwy::SetSupportedTargetsForTest(0);
        const Audio loud = whiteNoise({2, 200001, 48000}, 2, 3);
        QVERIFY(readAudio(m_box.write("f.wav", loud, Encoding::Float)) == loud);
        QVERIFY(readWithSndfile(m_box / "f.wav") == loud);
    }

    void lossyFormatsKeepLengthAndTiming() {
        for (const char* name : {"a.ogg", "a.opus", "a.mp3"})
            for (const Shape& shape : {Shape{1, 40001, 16000}, Shape{2, 60003, 48000}, Shape{1, 9000, 8000}}) {
                const Audio audio = sweep(shape);
                const auto file = m_box.write(name, audio);
                VERIFY_AT_LEAST(agreementDb(audio, readAudio(file)), 15);
                VERIFY_AT_LEAST(agreementDb(readWithSndfile(file), readAudio(file)), 80);
                QCOMPARE(warningsOf(file), "");
            }
    }

    void surroundOpusAgreesWithSndfile() {
        const auto file = m_box.write("a.opus", sweep({6, 8000, 16000}));
        VERIFY_AT_LEAST(agreementDb(readWithSndfile(file), readAudio(file)), 80);
    }

    void aRateThatTheCodecLacksIsResampled() {
        for (const auto& [name, from, to] : {std::tuple{"a.opus", 22050, 24000}, {"a.mp3", 96000, 48000}}) {
            const Audio read = readAudio(m_box.write(name, sweep({1, Frames{7} * from, from})));
            VERIFY_AT_LEAST(agreementDb(sweep({1, Frames{7} * to, to}), read), 15);
        }
    }

    void veryShortClipsSurviveEveryFormat() {
        for (const std::string name : {"a.wav", "a.flac", "a.aiff", "a.ogg", "a.opus", "a.mp3"})
            for (const Frames frames : {0, 1, 10}) {
                const Audio audio = sweep({1, frames, 16000});
                if (frames == 0 && (name == "a.opus" || name == "a.mp3"))
                    VERIFY_CONTAINS(errorOf([&] { m_box.write(name, audio); }), "no samples");
                else
                    QVERIFY2(readAudio(m_box.write(name, audio)).shape() == audio.shape(), name.c_str());
            }
    }

    void anyRangeReadsAsInOnePass() {
        for (const char* name : {"a.wav", "a.flac", "a.aiff", "a.ogg", "a.opus", "a.mp3"}) {
            const auto file = m_box.write(name, sweep({2, 150000, 16000}));
            const Audio whole = readAudio(file);
            const auto source = openAudio(file);
            for (const Frames first : {140000, 17, 70001, 60000, 0, 149000}) {
                const FrameRange range{first, first + 1000};
                VERIFY_AT_LEAST(agreementDb(slice(whole, range), readPart(*source, range)),
                                source->seeksExactly() ? qInf() : 50);
            }
        }
    }

    void outputDoesNotDependOnHowItArrives() {
        const Audio audio = whiteNoise({2, 40000, 16000}, 3);
        for (const char* name : {"a.wav", "a.flac", "a.ogg", "a.opus", "a.mp3"}) {
            const auto write = [&](Frames piece) {
                AudioWriter writer(m_box / name, containerFor(name), Encoding::Pcm16);
                writer.begin({1, 5, 8000});
                writer.begin(audio.shape());
                for (Frames first = 0; first < audio.shape().frames; first += piece)
                    writer.write(audio.view().part(audio.shape().range().within({first, first + piece})));
                writer.commit();
                return std::pair(readAudio(m_box / name), writer.checksum());
            };
            QVERIFY2(write(777) == write(40000), name);
        }
    }

    void loudOutputSaturatesAndIsCounted() {
        const Audio audio = sine({1, 1000, 8000}, 100, 0.9 * 4);
        for (const char* name : {"a.wav", "a.flac", "a.aiff"}) {
            AudioWriter writer(m_box / name, containerFor(name), Encoding::Pcm16);
            writer.begin(audio.shape());
            writer.write(audio.view());
            writer.commit();
            QCOMPARE(writer.clippedSamples(),
                     std::count_if(audio.row(0), audio.row(1), [](float x) { return std::abs(x) > 1; }));
            const Audio read = readAudio(m_box / name);
            for (Frames frame = 0; frame < 1000; ++frame)
                VERIFY_NEAR(read.row(0)[frame], std::clamp(audio.row(0)[frame], -1.0F, 1.0F), 0x1p-15);
        }
    }

    void aFileAppearsOnlyWhenCommitted() {
        const Sandbox box;
        Audio audio = sweep({1, 100, 8000});
        {
            AudioWriter writer(box / "a.flac", Container::Flac, Encoding::Pcm16);
            writer.begin(audio.shape());
            writer.write(audio.view());
        }
        VERIFY_CONTAINS(errorOf([&] { box.write("b.mp3", sweep({3, 100, 8000})); }), "at most 2 channels");
        VERIFY_CONTAINS(errorOf([&] { box.write("b.flac", sweep({9, 100, 8000})); }), "at most 8 channels");
        audio.row(0)[40] = NAN;
        VERIFY_CONTAINS(errorOf([&] { box.write("c.wav", audio); }), "(frame 40, channel 0) is NaN");
        QCOMPARE(namesIn(box / ""), "");
    }

    void wavPastFourGibibytesIsRf64() {
        const Shape shape{1, (Frames{1} << 32) + 5000, 48000};
        writeSparseWav(m_box / "long.wav", shape);
        std::fstream(m_box / "long.wav").seekp(-2, std::ios::end).write("\x00\x40", 2);
        const auto source = openAudio(m_box / "long.wav");
        QVERIFY(source->shape() == shape);
        QCOMPARE(readPart(*source, {shape.frames - 2, shape.frames}).row(0)[1], 0.5F);
        SF_INFO info{};
        sf_close(sf_open((m_box / "long.wav").c_str(), SFM_READ, &info));
        QCOMPARE(info.format & SF_FORMAT_TYPEMASK, SF_FORMAT_RF64);
        QCOMPARE(info.frames, shape.frames);
        QVERIFY(bytesOf(m_box.write("short.wav", sweep({1, 10, 8000}))).starts_with("RIFF"));
    }

    void wrongWavSizesAreCorrected() {
        const std::string bytes = bytesOf(m_box.write("a.wav", sweep({1, 20000, 16000})));
        const Audio truth = readAudio(m_box / "a.wav");
        for (const std::uint32_t size : {0U, 2000U, 0x7fffffffU, 0xffffffffU}) {
            std::string wrong = bytes;
            std::memcpy(&wrong[40], &size, 4);
            QVERIFY(readAudio(m_box.write("b.wav", wrong)) == truth);
            VERIFY_CONTAINS(warningsOf(m_box / "b.wav"), "the 20000 that are there");
        }
        const std::string tagged = bytes + "LIST" + std::string("\x00\x20\x00\x00", 4) + std::string(0x2000, 'x');
        QVERIFY(readAudio(m_box.write("b.wav", tagged)) == truth);
    }

    void vbrMp3WithoutItsHeaderIsReadWhole() {
        // A loud start has a high bit rate, so a length that is guessed from it is far too short.
        Audio audio({1, 160000, 16000});
        copySamples(whiteNoise({1, 8000, 16000}, 4).view(), audio.view().part({0, 8000}));
        copySamples(sweep(audio.shape()).view(), audio.view().part({150000, 160000}));
        const std::string bytes = bytesOf(m_box.write("a.mp3", audio));
        const auto file = m_box.write("b.mp3", bytes.substr(bytes.find("\xff\xf3", bytes.find("LAME"))));
        constexpr Frames codecDelay = 1105;
        VERIFY_AT_LEAST(agreementDb(slice(audio, {151000, 159000}),
                                    slice(readAudio(file), {151000 + codecDelay, 159000 + codecDelay})),
                        15);
        VERIFY_CONTAINS(warningsOf(file), "true length");
    }

    void aCutOffFileGivesWhatIsThereAndAWarning() {
        for (const std::string name : {"a.wav", "a.flac", "a.aiff", "a.ogg", "a.opus", "a.mp3"}) {
            const std::string bytes = bytesOf(m_box.write(name, whiteNoise({1, 160000, 16000}, 5)));
            const auto cut = m_box.write("cut", bytes.substr(0, bytes.size() / 2));
            const Audio part = readAudio(cut);
            VERIFY_BETWEEN(double(part.shape().frames), 50000, 82000);
            VERIFY_AT_LEAST(agreementDb(slice(readAudio(m_box / name), part.shape().range()), part), 100);
            VERIFY_CONTAINS(warningsOf(cut), "cut short");
        }
    }

    void damageInTheMiddleIsNamed() {
        for (const std::string name : {"a.flac", "a.ogg", "a.opus"}) {
            std::string bytes = bytesOf(m_box.write(name, whiteNoise({1, 160000, 16000}, 5)));
            bytes.replace(bytes.size() / 2, 40, 40, 'x');
            VERIFY_CONTAINS(failureOf(m_box.write(name, bytes)), name + ": it is damaged");
        }
        std::string floats = bytesOf(m_box.write("a.wav", sweep({2, 16000, 16000}), Encoding::Float));
        const float infinity = INFINITY;
        std::memcpy(&floats[floats.size() - 4 - 8 * 7999], &infinity, 4);
        VERIFY_CONTAINS(failureOf(m_box.write("a.wav", floats)), "0.500 s (frame 8000, channel 1) is infinite");
    }

    void aHoleInAnMp3IsNotTakenForItsEnd() {
        std::string bytes = bytesOf(m_box.write("a.mp3", whiteNoise({1, 160000, 16000}, 5)));
        QCOMPARE(warningsOf(m_box.write("a.mp3", bytes + "TAG" + std::string(125, ' '))), "");
        bytes.insert(bytes.size() / 2, 3000, '\0');
        const std::string warnings =
            warningsOf(m_box.write("a.mp3", bytes.substr(bytes.find("\xff\xf3", bytes.find("LAME")))));
        VERIFY_CONTAINS(warnings, "bytes after that were not read");
        QVERIFY(warnings.find("all of it was read") == std::string::npos);
    }

    void longSilenceIsNotTakenForAFalseLength() {
        const Audio silence({1, 1000000, 48000});
        for (const char* name : {"a.flac", "a.ogg"}) {
            VERIFY_AT_MOST(file_size(m_box.write(name, silence)), 1000000 / 129.0);
            QVERIFY(readAudio(m_box / name) == silence);
        }
    }

    void aFailingDiskIsNotTakenForDamage() {
        for (const std::string name : {"a.wav", "a.flac", "a.aiff", "a.ogg", "a.opus", "a.mp3"}) {
            const auto file = m_box.write(name, whiteNoise({1, 160000, 16000}, 5));
            const auto source = openAudio(file);
            // The reader's descriptor becomes one that cannot be read.
            const int unreadable = open("/dev/null", O_WRONLY);
            for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd"))
                if (read_symlink(entry) == file)
                    dup2(unreadable, std::stoi(entry.path().filename()));
            close(unreadable);
            VERIFY_CONTAINS(errorOf([&] { readPart(*source, source->shape().range()); }), name + ": cannot be read: ");
        }
    }

    void aFileThatNamesAnotherNeverOpensIt() {
        const Sandbox box;
        const std::filesystem::path data = SONOLOOM_SOURCE_DIR "/tests/audio/data";
        const std::string other = box.write("other.m4a", bytesOf(data / "sweep.m4a"));
        const int opens = inotify_init1(IN_NONBLOCK);
        const auto release = qScopeGuard([&] { close(opens); });
        QVERIFY(inotify_add_watch(opens, other.c_str(), IN_OPEN) >= 0);
        const auto wasOpened = [&] {
            std::array<char, 4096> events{};
            return read(opens, events.data(), events.size()) > 0;
        };
        for (
            const std::string& script :
            {"#EXTM3U\n#EXT-X-TARGETDURATION:12\n#EXTINF:12,\n" + other + "\n#EXT-X-ENDLIST\n",
             "ffconcat version 1.0\nfile " + other + "\n",
             R"(<MPD profiles="urn:mpeg:dash:profile:isoff-on-demand:2011"><Period><AdaptationSet contentType="audio">)"
             "<Representation><BaseURL>" +
                 other + "</BaseURL></Representation></AdaptationSet></Period></MPD>"})
            // With a byte that is not text, it reaches FFmpeg.
            VERIFY_CONTAINS(failureOf(box.write("list.m3u8", script + "\n#\x01\n")), "list.m3u8: it is damaged");
        VERIFY_CONTAINS(failureOf(box.write("reference.mov", referenceMovie(bytesOf(data / "sweep.m4a"), other))),
                        "reference.mov: ");
        QVERIFY(!wasOpened());
        bytesOf(other);
        QVERIFY(wasOpened());
    }

    void whatIsNotAudioIsRefusedWithItsCause() {
        VERIFY_CONTAINS(failureOf(m_box.write("empty.mp3", "")), "empty.mp3: it is empty");
        VERIFY_CONTAINS(failureOf(m_box.write("page.mp3", "<html>Not found</html>\n")), "text, not audio");
        VERIFY_CONTAINS(failureOf(m_box / "missing.wav"), "No such file");
        QCOMPARE(mkfifo((m_box / "pipe.wav").c_str(), 0600), 0);
        VERIFY_CONTAINS(failureOf(m_box / "pipe.wav"), "not a regular file");
        std::string slow = bytesOf(m_box.write("a.wav", sweep({1, 10, 8000})));
        VERIFY_CONTAINS(failureOf(m_box.write("a.wav", slow.replace(24, 2, "\x05\x00", 2))), "sample rate is 5 Hz");
    }

    void contentDecidesTheFormat() {
        const auto flac = m_box.write("a.flac", sweep({1, 5000, 8000}));
        QCOMPARE(openAudio(m_box.write("a.mp3", bytesOf(flac)))->container(), Container::Flac);
        QVERIFY(readAudio(m_box / "a.mp3") == readAudio(flac));
    }

    // Under the sanitizers this also finds reads out of bounds.
    void corruptedFilesAreReadOrRefused() {
        QRandomGenerator random(7);
        int refused = 0;
        for (const char* name : {"a.wav", "a.flac", "a.aiff", "a.ogg", "a.opus", "a.mp3"}) {
            const std::string bytes = bytesOf(m_box.write(name, sweep({2, 6000, 8000})));
            for (int round = 0; round < 40; ++round) {
                std::string broken =
                    bytes.substr(0, round % 4 == 0 ? random.bounded(int(bytes.size())) + 1 : bytes.size());
                broken[random.bounded(std::min(int(broken.size()), round % 2 == 0 ? 64 : 9999))] =
                    char(random.bounded(256));
                const std::string failure = failureOf(m_box.write("broken", broken));
                refused += failure.empty() ? 0 : 1;
                QVERIFY2(failure.empty() || failure.find("broken: ") != std::string::npos, failure.c_str());
            }
        }
        VERIFY_AT_LEAST(refused, 40);
    }

    void ffmpegReadsAndSeeksTheOtherFormats() {
#ifndef SONOLOOM_HAS_FFMPEG
        QSKIP("This build has no FFmpeg.");
#endif
        const std::filesystem::path data = SONOLOOM_SOURCE_DIR "/tests/audio/data";
        for (const auto& [name, seconds] :
             {std::pair{"sweep.m4a", 12.0}, {"sweep.webm", 12.0}, {"sweep.oga", 0.25}, {"video.mp4", 1.0}}) {
            const auto source = openAudio(data / name);
            const Audio truth = sweep({1, Frames(seconds * 48000), 48000});
            QCOMPARE(source->shape().frames, truth.shape().frames);
            QCOMPARE(warningsOf(data / name), "");
            for (const double share : {0.8, 0.1, 0.5}) {
                const auto first = Frames(share * seconds * 48000);
                VERIFY_AT_LEAST(
                    agreementDb(slice(truth, {first, first + 2000}), readPart(*source, {first, first + 2000})), 15);
            }
        }
    }

    void publicTestFilesReadAsExpected() {
        const std::filesystem::path folder = sharedFolder() / "formats";
        if (sharedFolder().empty() || !exists(folder / "expected.tsv"))
            QSKIP("There is no folder of public test files.");
        const QStringList lines =
            QString::fromStdString(LineReader(folder / "expected.tsv").rest()).trimmed().split('\n');
        for (const QString& line : lines.mid(1)) {
            const QStringList cells = line.split('\t');
            const std::filesystem::path file = folder / cells[0].toStdString();
            const std::string failure = failureOf(file);
            QVERIFY2(cells[1] == "read or refuse" || failure.empty() == (cells[1] == "read"),
                     (file.string() + failure).c_str());
            if (!failure.empty() || cells[2] == "NA")
                continue;
            const Audio audio = readAudio(file);
            const bool lossy = openAudio(file)->encoding() == Encoding::Other;
            // The list's level of an M4A is spread over the silent padding too, which its decoder kept.
            const double share = file.extension() == ".m4a" ? double(audio.shape().frames) / cells[4].toInt() : 1;
            const double levelDb = std::max(decibels(rms(audio) * std::sqrt(share)), -200.0);
            QVERIFY2(audio.shape().rate == cells[2].toInt() && audio.shape().rows == cells[3].toInt() &&
                         std::abs(audio.shape().frames - cells[4].toInt()) <= (lossy ? 1152 : 0) &&
                         std::abs(levelDb - std::max(cells[5].toDouble(), -200.0)) < (lossy ? 0.05 : 0.002),
                     qPrintable(line));
        }
    }

private:
    Sandbox m_box;
};

QTEST_APPLESS_MAIN(FilesTest)
#include "files_test.moc"
