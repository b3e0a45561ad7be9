// Compressed files have their true lengths, give the same audio in parts as whole, and are indexed once.
#include "core/audio/audio_file.h"
#include "core/audio/codecs/index_cache.h"
#include "core/base/error.h"
#include "core/sounds/sound_library.h"
#include "tests/audio/samples.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/render.h"
#include "tests/support/signals.h"

#include <QtEndian>

#include <atomic>
#include <fstream>
#include <latch>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

using namespace sonoloom;
using namespace sonoloom::test;

#ifdef SONOLOOM_HAS_FFMPEG
#define NEEDS_FFMPEG()
#else
#define NEEDS_FFMPEG() QSKIP("This build has no FFmpeg.")
#endif

namespace {

std::filesystem::path dataFile(const char* name) {
    return std::filesystem::path(SONOLOOM_SOURCE_DIR "/tests/audio/data") / name;
}

// The worst agreement with the whole of parts that are each read from a newly opened file.
double worstPartDb(const std::filesystem::path& file) {
    const Audio whole = readAudio(file);
    double worst = qInf();
    for (const double share : {0.01, 0.3, 0.52, 0.66, 0.8, 0.97}) {
        const auto first = Frames(share * double(whole.shape().frames));
        const FrameRange range = whole.shape().range().within({first, first + whole.shape().rate / 4});
        worst = std::min(worst, agreementDb(slice(whole, range), readPart(*openAudio(file), range)));
    }
    return worst;
}

// Moves the granule positions of an Ogg file's pages from that offset on.
std::string withGranulesMoved(std::string bytes, std::size_t offset, std::int64_t step) {
    for (std::size_t page = bytes.find("OggS", offset); page != std::string::npos; page = bytes.find("OggS", page + 1))
        qToLittleEndian(qFromLittleEndian<qint64>(&bytes[page + 6]) + step, &bytes[page + 6]);
    return withOggChecksums(bytes);
}

// What the kernel has counted for this process.
std::int64_t bytesRead() {
    std::string name;
    std::int64_t count = -1;
    std::ifstream("/proc/self/io") >> name >> count;
    return count;
}

// An index is kept only once the file's stamp can be trusted.
std::filesystem::path settled(const std::filesystem::path& file) {
    while (!InputFile(file).isSettled())
        std::this_thread::sleep_for(std::chrono::milliseconds(3));
    return file;
}

struct SizedIndex final : FileIndex {
    explicit SizedIndex(std::size_t claimed) : size(claimed) {}
    std::size_t bytes() const override { return size; }
    std::size_t size;
};

// Whether the index had to be built. `work` runs while it is.
bool builds(
    const std::filesystem::path& file, std::size_t bytes, const std::stop_token& stop = {},
    const std::function<void()>& work = [] {}) {
    bool built = false;
    indexOnce<SizedIndex>(InputFile(file, stop), [&] {
        built = true;
        work();
        return std::make_shared<SizedIndex>(bytes);
    });
    return built;
}

} // namespace

class CompressedTest : public QObject {
    Q_OBJECT

private slots:
    void strayOggTimeStampsChangeNothing() {
        for (const char* name : {"a.ogg", "a.opus"}) {
            const auto file = m_box.write(name, whiteNoise({1, 100001, 16000}, 1));
            const Audio truth = readAudio(file);
            for (const std::int64_t step : {384, -384, 96000}) {
                const auto moved = m_box.write("moved", withGranulesMoved(bytesOf(file), file_size(file) / 2, step));
                QVERIFY2(readAudio(moved) == truth, name);
                QVERIFY(readPart(*openAudio(moved), {80000, 81000}) == readPart(*openAudio(file), {80000, 81000}));
                QCOMPARE(openAudio(moved)->warnings().size(), step == 96000 ? 1U : 0U);
            }
        }
    }

    void vorbisThatWasCutWithoutDecodingStartsAtTheCut() {
        const auto file = m_box.write("a.ogg", whiteNoise({1, 50001, 16000}, 1));
        const std::string bytes = bytesOf(file);
        const std::size_t firstAudioPage = bytes.find("OggS", bytes.find("\5vorbis"));
        const Audio truth = slice(readAudio(file), {5000, 50001});
        const auto cut = m_box.write("cut.ogg", withGranulesMoved(bytes, firstAudioPage, -5000));
        QVERIFY(readAudio(cut) == truth);
        QCOMPARE(worstPartDb(cut), qInf());
    }

    void aPauseInAmrIsSilenceOfItsLength() {
        NEEDS_FFMPEG();
        const std::string speech = repeated('\x3c' + std::string(31, 'U'), 5);
        const std::string pause = '\x44' + std::string(5, 'U') + std::string(7, '\x7c');
        const Audio audio = readAudio(m_box.write("a.amr", "#!AMR\n" + pause + speech + pause + speech));
        QCOMPARE(audio.shape().frames, 26 * 160);
        QCOMPARE(peak(slice(audio, {13 * 160, 21 * 160})), 0.0);
        QVERIFY(peak(slice(audio, {21 * 160, 26 * 160})) > 0);
    }

    void anM4aEndsWhereItsTablesSay() {
        NEEDS_FFMPEG();
        for (const auto& [name, frames] :
             {std::pair{"noise.m4a", 290001}, {"video.mp4", 48000}, {"surround.m4a", 14400}})
            QCOMPARE(readAudio(dataFile(name)).shape().frames, frames);
        // The edit list counts in milliseconds, and now ends 20 ms before the packets do.
        std::string bytes = bytesOf(dataFile("noise.m4a"));
        qToBigEndian<quint32>(6022, &bytes[bytes.rfind("elst") + 12]);
        QCOMPARE(readAudio(m_box.write("a.m4a", bytes)).shape().frames, 6022 * 48);
    }

    void anM4aEndsWhereApplesTagSays() {
        NEEDS_FFMPEG();
        const auto box = [](const std::string& type, const std::string& body) {
            std::string size(4, '\0');
            qToBigEndian(quint32(8 + body.size()), size.data());
            return size + type + body;
        };
        const std::string flags(4, '\0');
        const std::string tag =
            box("----", box("mean", flags + "com.apple.iTunes") + box("name", flags + "iTunSMPB") +
                            box("data", flags + flags + " 00000000 00000400 00000718 00000000000468E8"));
        // Each of these boxes ends with the file.
        std::string bytes = bytesOf(dataFile("noise.m4a"));
        for (const char* type : {"moov", "udta", "meta", "ilst"}) {
            char* size = &bytes[bytes.rfind(type) - 4];
            qToBigEndian(quint32(qFromBigEndian<quint32>(size) + tag.size()), size);
        }
        QCOMPARE(readAudio(m_box.write("a.m4a", bytes + tag)).shape().frames, 0x468e8);
    }

    void aPartOfAacIsThatPartOfTheWhole() {
        NEEDS_FFMPEG();
        QCOMPARE(worstPartDb(dataFile("noise.m4a")), qInf());
        QCOMPARE(worstPartDb(dataFile("noise.aac")), qInf());
        VERIFY_AT_LEAST(worstPartDb(dataFile("sweep.webm")), 50);
        // The M4A's packets are counted and read directly. Those of ADTS are decoded and demuxed, with their delay.
        const Audio counted = readAudio(dataFile("noise.m4a"));
        VERIFY_AT_LEAST(agreementDb(slice(counted, {0, 90000}), slice(readAudio(dataFile("noise.aac")), {1024, 91024})),
                        100);
    }

    void aPartOfALowRateMp3IsThatPartOfTheWhole() { VERIFY_AT_LEAST(worstPartDb(dataFile("noise.mp3")), 130); }

    void damageInALongM4aIsNamedWhenItIsRead() {
        NEEDS_FFMPEG();
        std::string bytes = bytesOf(dataFile("sweep.m4a"));
        const std::size_t packetsEnd = bytes.rfind("moov") - 4;
        const auto holed = m_box.write("a.m4a", std::string(bytes).replace(packetsEnd - 2000, 500, 500, '\0'));
        VERIFY_CONTAINS(errorOf([&] { readAudio(holed); }), "a packet cannot be decoded at 11.");
        const auto unfinished = m_box.write("b.m4a", bytes.replace(packetsEnd - 2000, 2000, 2000, '\0'));
        VERIFY_BETWEEN(readAudio(unfinished).shape().seconds(), 11, 11.8);
        QCOMPARE(openAudio(unfinished)->warnings().size(), 1U);
    }

    void aHoleInWebmIsNotTakenForAMissingEnd() {
        NEEDS_FFMPEG();
        const std::string bytes = bytesOf(dataFile("sweep.webm"));
        const auto warningOf = [&](const std::string& damaged) {
            return openAudio(m_box.write("a.webm", damaged))->warnings().at(0);
        };
        VERIFY_CONTAINS(warningOf(std::string(bytes).replace(bytes.size() / 4, 2000, 2000, '\0')), "has gaps of");
        VERIFY_CONTAINS(warningOf(bytes.substr(0, bytes.size() / 2)), "cut short");
    }

    void shortenedMuLawIsNamedWithItsConverter() {
        std::string header = "NIST_1A\n   1024\nchannel_count -i 2\nsample_count -i 8000\nsample_rate -i 8000\n"
                             "sample_n_bytes -i 1\nsample_coding -s27 ulaw,embedded-shorten-v2.00\nend_head\n";
        header.resize(1024, ' ');
        const std::string failure = errorOf([&] { openAudio(m_box.write("call.sph", header + "ajkg\2")); });
        VERIFY_CONTAINS(failure, "call.sph: it is SPHERE in shortened mu-law (\"ulaw,embedded-shorten-v2.00\")");
        VERIFY_CONTAINS(failure, "sph2pipe -f wav");
    }

    void aLaterClipReadsOnlyItsSpan() {
        const std::string mp3 = bytesOf(dataFile("noise.mp3"));
        std::vector files{m_box.write("long.mp3", repeated(mp3.substr(mp3.find("\xff\xf3", 1000)), 300))};
#ifdef SONOLOOM_HAS_FFMPEG
        files.push_back(m_box.write("long.aac", repeated(bytesOf(dataFile("noise.aac")), 40)));
#endif
        if (bytesRead() < 0)
            QSKIP("This kernel does not count the bytes that a process reads.");
        for (const std::filesystem::path& file : files) {
            const auto shareRead = [&] {
                const std::int64_t before = bytesRead();
                const auto source = openAudio(file);
                readPart(*source, {source->shape().frames - 9000, source->shape().frames});
                return double(bytesRead() - before) / double(file_size(file));
            };
            settled(file);
            VERIFY_AT_LEAST(shareRead(), 1);
            VERIFY_AT_MOST(shareRead(), 0.25);
        }
    }

    void aChangedFileIsIndexedAgain() {
        const auto file = settled(largeFile("changing"));
        QVERIFY(builds(file, 100) && !builds(file, 100));
        // The size and the bytes of the fingerprint stay the same.
        std::fstream(file).seekp(5000).put('y');
        QVERIFY(builds(settled(file), 100));
    }

    void theLeastRecentlyUsedIndexMakesRoom() {
        const std::array files{largeFile("a"), largeFile("b"), settled(largeFile("c"))};
        const std::size_t bytes = mostIndexBytes * 2 / 5;
        QVERIFY(builds(files[0], bytes) && builds(files[1], bytes) && !builds(files[0], bytes));
        QVERIFY(builds(files[2], bytes));
        // Two of them fit, and three do not.
        QVERIFY(!builds(files[0], bytes) && !builds(files[2], bytes) && builds(files[1], bytes));
    }

    void othersWaitForAnIndexButCanStopOrFork() {
        const auto file = settled(largeFile("shared"));
        std::latch started(1);
        std::latch release(1);
        std::jthread builder([&] {
            builds(file, 100, {}, [&] {
                started.count_down();
                release.wait();
            });
        });
        started.wait();
        const pid_t child = fork();
        if (child == 0) {
            alarm(20);
            _exit(builds(file, 100) ? 0 : 1);
        }
        std::atomic<int> rebuilt = 0;
        std::atomic<bool> cancelled = false;
        std::jthread waiter([&] { rebuilt += builds(file, 100) ? 1 : 0; });
        std::jthread quitter([&](const std::stop_token& stop) {
            try {
                builds(file, 100, stop);
            } catch (const Cancelled&) {
                cancelled = true;
            }
        });
        int status = -1;
        waitpid(child, &status, 0);
        quitter = {};
        release.count_down();
        waiter = {};
        QCOMPARE(status, 0);
        QVERIFY(cancelled);
        QCOMPARE(rebuilt.load(), 0);
    }

    void aStoppedPassLeavesNoIndex() {
        const auto file = settled(largeFile("stopped"));
        const std::stop_source stop;
        QVERIFY_THROWS_EXCEPTION(Cancelled, builds(file, 100, stop.get_token(), [&] { stop.request_stop(); }));
        QVERIFY(builds(file, 100));
    }

    void aStopEndsAReadOfAnyFormat() {
        for (const auto& [name, bytes] : audioSamples()) {
            const std::stop_source stop;
            const auto source = openAudio(m_box.write(name, bytes), stop.get_token());
            stop.request_stop();
            QVERIFY_THROWS_EXCEPTION(Cancelled, readPart(*source, source->shape().range()));
        }
    }

    void aSoundThatStaysOpenForgetsTheLastClipsStop() {
        const auto file = m_box.write("bank.wav", whiteNoise({1, 31000, 1000}, 2));
        SoundLibrary library(mebibyte);
        const std::stop_source stop;
        library.open(file, 1000, SoundLibrary::Channels::Keep, stop.get_token());
        stop.request_stop();
        QVERIFY(readPart(*library.open(file, 1000, SoundLibrary::Channels::Keep), {0, 31000}) == readAudio(file));
    }

private:
    std::filesystem::path largeFile(const char* name) const {
        return m_box.write(name, std::string(100000, 'x'));
    }

    Sandbox m_box;
};

QTEST_APPLESS_MAIN(CompressedTest)
#include "compressed_test.moc"
