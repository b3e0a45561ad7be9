// Folders, lists of clips, and the banks of noises that are made from them.
#include "core/audio/audio_folder.h"
#include "core/base/json_text.h"
#include "core/base/text_file.h"
#include "core/datasets/list_readers.h"
#include "core/sounds/sound_library.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/render.h"
#include "tests/support/signals.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <thread>

using namespace sonoloom;
using namespace sonoloom::test;
using Channels = SoundLibrary::Channels;

namespace {

// "id file start+seconds channels weight;" for each entry, or its failure.
std::string entriesOf(const std::filesystem::path& list) {
    std::string text;
    const ListInput input(list);
    listLayoutOf(input)->read(input, [&](const ListedClip& clip) {
        text += clip.failure
                    ? describe(*clip.failure)
                    : fmt::format("{} {} {}+{} [{}] {};", clip.id, std::filesystem::path(clip.file).filename().string(),
                                  clip.excerpt.startSeconds, clip.excerpt.seconds.value_or(-1),
                                  fmt::join(clip.excerpt.channels, ","), clip.weight);
    });
    return text;
}

std::string refusalOf(std::string_view command) {
    try {
        return "understood " + understandCommand(command).path;
    } catch (const BadEntry& cause) {
        return cause.what();
    }
}

} // namespace

class SoundsTest : public QObject {
    Q_OBJECT

private slots:
    void foldersListTheirAudioFiles() {
        const Sandbox box;
        const std::string wav = bytesOf(box.write("elsewhere/far.wav", sine({1, 10, 8000}, 100)));
        for (const char* name : {"a/z.WAV", "a-b.wav", "a.flac", "caf\xe9.wav", "no extension", "語 音.mp3", "._a.flac",
                                 ".git/objects/x.wav", "old/b.aug0.wav", "old/source.wav"})
            box.write(std::string("in/") + name, wav);
        for (const char* name : {"a.txt", "cover.jpeg", "README", "old/chain.json", "old/manifest.jsonl"})
            box.write(std::string("in/") + name, "words");
        std::filesystem::create_directory_symlink("..", box / "in/a/loop");
        std::filesystem::create_directory_symlink("..", box / "in/above");
        std::filesystem::create_directory_symlink("a", box / "in/0 alias");
        std::filesystem::create_directory_symlink("../elsewhere", box / "in/link");
        std::filesystem::create_directory_symlink("../elsewhere", box / "in/link again");
        const FolderListing listing = scanFolder(box / "in", false);
        QCOMPARE(fmt::format("{}", fmt::join(listing.files, "|")),
                 "a-b.wav|a.flac|a/z.WAV|caf\xe9.wav|link again/far.wav|no extension|old/source.wav|語 音.mp3");
        QCOMPARE(listing.skipped, 7);
    }

    void samplesDoNotDependOnTheCacheOrTheOrder() {
        const Audio noise = whiteNoise({2, 31 * 8000, 8000}, 1);
        for (const char* name : {"n.wav", "n.flac", "n.ogg", "n.opus", "n.mp3"})
            for (const int rate : {8000, 11025}) {
                const auto file = rate == 8000 ? m_box.write(name, noise) : m_box / name;
                SoundLibrary roomy(64 * mebibyte);
                const auto once = roomy.open(file, rate, Channels::Keep);
                const Audio whole = readPart(*once, once->shape().range());
                if (rate == 8000)
                    VERIFY_AT_LEAST(agreementDb(readAudio(file), whole), 50);
                SoundLibrary tight(200 * kibibyte);
                for (const Frames first : {200000, 65000, 131072, 3, 70000, 66000, 240000}) {
                    const FrameRange range{first, first + 7000};
                    QVERIFY2(readPart(*tight.open(file, rate, Channels::Keep), range) == slice(whole, range), name);
                    VERIFY_BETWEEN(double(tight.cachedBytes()), 1, 200 * kibibyte);
                }
            }
    }

    void sixteenBitSoundsTakeHalfTheMemory() {
        const Audio noise = whiteNoise({2, 40001, 8000}, 4);
        for (const auto& [encoding, bytes] : {std::pair{Encoding::Pcm16, 2}, {Encoding::Pcm24, 4}}) {
            const auto file = m_box.write(fmt::format("{}.wav", nameOf(encoding)), noise, encoding);
            SoundLibrary library(mebibyte);
            const auto sound = library.open(file, 8000, Channels::Keep);
            QVERIFY(readPart(*sound, noise.shape().range()) == readAudio(file));
            QVERIFY(readPart(*sound, {8191, 16501}) == slice(readAudio(file), {8191, 16501}));
            VERIFY_BETWEEN(double(library.cachedBytes()) / (2 * 40001), bytes, bytes + 0.1);
        }
    }

    void soundsArriveAtTheRateAsked() {
        Audio stereo = sine({2, 44100, 44100}, 1000);
        std::fill(stereo.row(1), stereo.row(2), 0.0F);
        SoundLibrary library(mebibyte);
        const auto sound = library.open(m_box.write("tone.wav", stereo, Encoding::Float), 16000, Channels::Mono);
        QVERIFY(sound->shape() == Shape({1, 16000, 16000}));
        VERIFY_AT_LEAST(
            agreementDb(slice(sine(sound->shape(), 1000, 0.25), {2000, 14000}), readPart(*sound, {2000, 14000})), 90);
    }

    void onlyTheSpanOfAnHourIsDecoded() {
        writeSparseWav(m_box / "hour.wav", {2, Frames{3600} * 48000, 48000});
        SoundLibrary library(gibibyte);
        readPart(*library.open(m_box / "hour.wav", 16000, Channels::Mono), {30000000, 30016000});
        VERIFY_BETWEEN(double(library.cachedBytes()), 64000, 140000);
    }

    void threadsShareASmallCache() {
        const Audio noise = whiteNoise({1, 300000, 16000}, 2);
        const auto file = m_box.write("shared.wav", noise, Encoding::Float);
        SoundLibrary library(400 * kibibyte);
        std::atomic<int> wrong = 0;
        std::vector<std::jthread> threads(4);
        for (Frames start = 0; std::jthread & thread : threads)
            thread = std::jthread([&, first = start++]() mutable {
                for (int round = 0; round < 200; ++round) {
                    first = (first * 7 + 99991) % 290000;
                    const FrameRange range{first, first + 9000};
                    wrong += readPart(*library.open(file, 16000, Channels::Mono), range) == slice(noise, range) ? 0 : 1;
                }
            });
        threads.clear();
        QCOMPARE(wrong.load(), 0);
        VERIFY_AT_MOST(double(library.cachedBytes()), 400 * kibibyte);
    }

    void aListGivesSpansChannelsAndWeights() {
        const Audio noise = whiteNoise({3, 16000, 8000}, 3);
        m_box.write("bank/n.wav", noise, Encoding::Float);
        m_box.write("bank/rare.wav", noise);
        m_box.write("bank/silent.wav", Audio(noise.shape()));
        const auto list = m_box.write("bank/list.csv", "path,start,duration,channel,weight\nsilent.wav,,,,9\n"
                                                       "n.wav,1,0.5,2,3\nrare.wav,,,,1\nnever.wav,,,,0\n");
        SoundLibrary library(mebibyte);
        const Audio part = readPart(*library.open(*library.bank({&list, 1}), 1, 8000, Channels::Keep), {0, 4000});
        QVERIFY(part.shape().rows == 1 && std::equal(part.row(0), part.row(1), noise.row(2) + 8000));

        int common = 0;
        for (int copy = 0; copy < 400; ++copy) {
            const Rendered mixed =
                render(fmt::format("{{'type': 'AddBackgroundNoise', 'sounds_path': '{}'}}", list.string()),
                       sine({1, 800, 8000}, 100), {0, "clip", copy});
            if (std::get<std::string>(mixed.drawn("addbackgroundnoise", "noise_file_path")).ends_with("/n.wav")) {
                ++common;
                VERIFY_BETWEEN(mixed.number("addbackgroundnoise", "offset"), 1, 1.4);
            }
        }
        VERIFY_BETWEEN(common, 270, 330);
    }

    void severalChannelsOfAFileAreKeptOrAveraged() {
        const Audio noise = whiteNoise({3, 9000, 8000}, 4);
        const SoundBank bank{{m_box.write("three.wav", noise, Encoding::Float)}, {{.channels = {2, 0}}}};
        SoundLibrary library(mebibyte);
        const Audio kept = readPart(*library.open(bank, 0, 8000, Channels::Keep), {0, 9000});
        QVERIFY(std::equal(kept.row(0), kept.row(1), noise.row(2)) &&
                std::equal(kept.row(1), kept.row(2), noise.row(0)));
        QCOMPARE(readPart(*library.open(bank, 0, 8000, Channels::Mono), {0, 9000}).row(0)[8999],
                 (noise.row(2)[8999] + noise.row(0)[8999]) / 2);
    }

    void csvIsReadAsPeopleSaveIt() {
        const std::string expected = "a b.wav@1.5 a b.wav 1.5+2 [] 1;c.wav c.wav 0+-1 [] 1;";
        m_box.write("a b.wav", Audio({1, 64000, 16000}));
        std::string utf16 = "\xff\xfe";
        for (const char letter : std::string_view("path\tstart\tduration\r\na b.wav\t1.5\t2\r\nc.wav\r\n"))
            utf16 += {letter, '\0'};
        for (const std::string& text :
             {std::string("path,start,duration\na b.wav,1.5,2\nc.wav,,"), utf16,
              std::string("\xef\xbb\xbfPath;Start (s);Duration\r\n\r\n\"a b.wav\";1,5;2,0\r\n;;\r\nc.wav;;\r\n"),
              std::string("My clips\n\nnote, file, end, start\n\"two\nlines, \"\"quoted\"\"\", a b.wav, 0:03.5, "
                          "\"1,5\"\n,c.wav\n"),
              std::string("sep=|\rwav|duration|start|stop\ra b.wav|2|24000|56000\rc.wav\r")})
            QCOMPARE(entriesOf(m_box.write("list.csv", text)), expected);
        QCOMPARE(entriesOf(m_box.write("list.txt", "a.wav\n\nb, c.wav\n")),
                 "a.wav a.wav 0+-1 [] 1;b, c.wav b, c.wav 0+-1 [] 1;");
    }

    void aBadRowIsNamedAndOthersStillRead() {
        const std::string entries =
            entriesOf(m_box.write("list.csv", "path,start\na.wav,soon\na.wav,1,5\nhttp://x/a.wav\nb.wav\n"));
        VERIFY_CONTAINS(entries, "list.csv:2: its start is \"soon\"");
        VERIFY_CONTAINS(entries, "list.csv:3: it has 3 cells");
        VERIFY_CONTAINS(entries, "list.csv:4: \"http://x/a.wav\" is an address");
        VERIFY_CONTAINS(entries, "b.wav b.wav 0+-1");
        VERIFY_CONTAINS(errorOf([&] { entriesOf(m_box.write("list.csv", "name,size\nx,1\n")); }),
                        "no column is named \"path\"");
        VERIFY_CONTAINS(errorOf([&] { entriesOf(m_box.write("list.csv", "path\n\"a.wav\nb.wav\n")); }),
                        ":2: a quote is never closed");
        const std::string json = entriesOf(
            m_box.write("list.json", "{\"audio_filepath\": \"a.wav\n\n{\"audio_filepath\": \"b.wav\", \"offset\": 2}"));
        VERIFY_CONTAINS(json,
                        "list.json:1: it is not a JSON object, or is nested more than 64 deep.b.wav@2.0 b.wav 2+-1");
    }

    void kaldiCommandsAreUnderstoodOrRefused() {
        for (const char* command :
             {"flac -c -d -s 'a b.x' |", "/opt/sph2pipe -f wav -p -c 2 a\\ b.x |", "sox \"a b.x\" -t wav -r 8000 - |",
              "ffmpeg -v 8 -i 'a b.x' -f wav -acodec pcm_s16le -|"})
            QCOMPARE(refusalOf(command), "understood a b.x");
        VERIFY_CONTAINS(refusalOf("sox -r 16000 --null -t wav - synth 100s sine 300 |"), "\"sox synth\"");
        VERIFY_CONTAINS(refusalOf("sox a.wav -t wav - speed 0.9 |"), "\"sox speed\"");
        VERIFY_CONTAINS(refusalOf("sox a.wav -t wav - remix 1,2 |"), "\"sox remix\"");
        VERIFY_CONTAINS(refusalOf("sox a.wav -t wav -e ima-adpcm - |"), "\"sox -e ima-adpcm\"");
        VERIFY_CONTAINS(refusalOf("sox a.wav -t wav -e gsm-full-rate - |"), "\"sox -e gsm-full-rate\"");
        VERIFY_CONTAINS(refusalOf("ffmpeg -i a.wav -f wav -acodec g722 - |"), "\"ffmpeg -acodec g722\"");
        VERIFY_CONTAINS(refusalOf("ffmpeg -i a.wav -f wav -c:a pcm_u8 - |"), "\"ffmpeg -c:a pcm_u8\"");
        VERIFY_CONTAINS(refusalOf("ffmpeg -ss 3 -i a.mp3 -f wav - |"), "\"ffmpeg -ss\"");
        VERIFY_CONTAINS(refusalOf("flac -cd a.flac | sox - -t wav - |"), "| sox");
        VERIFY_CONTAINS(refusalOf("cat a.wav |"), "\"cat\"");

        m_box.write("kaldi/wav.scp", "r1 sph2pipe -f wav -c 2 /a.sph |\r\nr2\t/b c.wav\r\n");
        m_box.write("kaldi/segments", "u1 r1 1 2.5\nu2 r2 3 -1\n");
        QCOMPARE(entriesOf(m_box / "kaldi"), "u1 a.sph 1+1.5 [1] 1;u2 b c.wav 3+-1 [] 1;");
        const Excerpt resampled = understandCommand("sox a.wav -r 8000 -t wav - |").excerpt;
        VERIFY_CONTAINS(errorOf([&] { resampled.framesIn({1, 10, 16000}, "a.wav"); }), "would change its rate");
    }

    void lhotseCutsFindTheirChannelsSource() {
        const auto list = m_box.write(
            "cuts.json",
            "[{\"id\": \"c\", \"start\": 1, \"duration\": 2, \"channel\": 3,\n"
            "\"recording\": {\"sources\": [{\"type\": \"file\", \"channels\": [0, 1], \"source\": \"a}.wav\"},\n"
            "{\"type\": \"file\", \"channels\": [2, 3], \"source\": \"b\\\"}.wav\"}]}},\n"
            "{\"id\": \"m\", \"tracks\": [], \"type\": \"MixedCut\"}]\n");
        VERIFY_CONTAINS(entriesOf(list), "c b\"}.wav 1+2 [1] 1;");
        VERIFY_CONTAINS(entriesOf(list), "cuts.json:4: it is a MixedCut");
    }

private:
    Sandbox m_box;
};

QTEST_APPLESS_MAIN(SoundsTest)
#include "sounds_test.moc"
