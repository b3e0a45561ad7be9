// Lists of clips and a batch's own manifest. One that names a few files of the sandbox also runs as a job.
#include "core/base/text.h"
#include "core/batch/manifest.h"
#include "core/batch/work_item.h"
#include "core/chain/chain_file.h"
#include "tests/fuzz/target.h"
#include "tests/support/files.h"

#include <nlohmann/json.hpp>

#include <set>

namespace sonoloom::fuzz {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 7> names{"list.csv", "list.json", "wav.scp",     "manifest.jsonl",
                                                "list.scp", "rir_list",  "metadata.csv"};
constexpr std::size_t mostRunItems = 4;

struct Fixture {
    Fixture() {
        box.write("a.wav", Audio({2, 400, 1000}));
        box.write("=b, \"c\".wav", Audio({1, 100, 1000}));
        saveChain(Chain(), box / "chain.json");
    }

    // No other file of the machine is ever opened.
    bool holds(const std::string& file) const { return file.empty() || fs::path(file).parent_path() / "" == box / ""; }

    fs::path emptyOutput() const {
        fs::remove_all(box / "out");
        return box / "out";
    }

    test::Sandbox box;
    Engine engine{{.device = "cpu", .threads = 1}};
};

Fixture& fixture() {
    static Fixture made;
    return made;
}

// Form feeds separate the files of a Kaldi folder, and $DIR stands for the sandbox.
fs::path writeInput(std::string_view name, std::string text) {
    const test::Sandbox& box = fixture().box;
    for (std::size_t place = text.find("$DIR/"); place != std::string::npos; place = text.find("$DIR/", place))
        text.replace(place, 5, (box / "").native());
    for (const char* table : {"segments", "utt2spk", "text"}) {
        fs::remove(box / table);
        if (const std::size_t start = text.rfind('\f'); name == "wav.scp" && start != std::string::npos) {
            box.write(table, text.substr(start + 1));
            text.resize(start);
        }
    }
    fs::remove(box / name);
    return box.write(name, text);
}

void checkItems(const WorkList& work) {
    std::set<std::string> stems;
    for (const WorkItem& item : work.items) {
        const fs::path stem = item.stem;
        require(stem.is_relative() && std::ranges::count(stem, "..") == 0 && stems.insert(item.stem).second,
                "each output has a name of its own in the output folder", item.stem);
        const std::string failure = item.failure ? describe(*item.failure) : "";
        require(printable(failure) == failure, "a failure is plain text", failure);
        const Excerpt& part = item.excerpt;
        require(item.failure || (part.startSeconds >= 0 && part.seconds.value_or(0) >= 0 &&
                                 std::isfinite(part.startSeconds) && std::isfinite(part.seconds.value_or(0))),
                "an excerpt's times are finite and not negative");
    }
}

bool runList(const fs::path& list) {
    BatchJob job{.input = list};
    WorkList work;
    const std::string folder = list.parent_path().native();
    if (!accepts(folder, [&] { work = listWork(job, {}); }))
        return false;
    checkItems(work);
    const auto isLong = [](const WorkItem& item) {
        const Conversion& conversion = item.excerpt.conversion;
        return conversion.rate > 48000 || conversion.padding.value_or(Conversion::Padding()).totalSeconds > 10;
    };
    if (work.items.size() > mostRunItems || std::ranges::any_of(work.items, isLong) ||
        !std::ranges::all_of(
            work.items,
            [](const WorkItem& item) { return fixture().holds(item.file) && fixture().holds(item.pairFile); }) ||
        std::ranges::none_of(work.items, [](const WorkItem& item) { return item.file.ends_with("/a.wav"); }))
        return true;
    job.outputFolder = fixture().emptyOutput();
    BatchProgress done;
    // The other tables of a data set are read only now.
    if (!accepts(folder, [&] { done = runBatch(fixture().engine, job); }))
        return false;
    require(done.done() == std::ssize(work.items), "every entry has a row");
    std::int64_t listed = 0;
    if (const ListInput written(done.list); done.written > 0)
        listLayoutOf(written)->read(written, [&](ListedClip&& clip) {
            require(!clip.failure && exists(fs::path(clip.file)), "the new list names the outputs",
                    clip.failure ? describe(*clip.failure) : clip.file);
            ++listed;
        });
    require(listed == done.written, "the new list has an entry for each output");
    return true;
}

bool runManifest(const fs::path& manifest) {
    std::size_t rows = 0;
    bool confined = true;
    return accepts(manifest.parent_path().native(), [&] {
        forEachManifestRow(manifest, [&](const ManifestRow& row) {
            const std::string line = writeRowLine(row);
            require(writeRowLine(readRow(fromJsonText(line))) == line, "a row reads back as it is written", line);
            for (const SourceFile& source : row.sources)
                confined = confined && fixture().holds(source.file);
            return ++rows <= mostRunItems;
        });
        if (confined && rows <= mostRunItems)
            replayBatch(fixture().engine, {manifest, fixture().emptyOutput()});
    });
}

bool run(std::string_view bytes) {
    const std::string_view name = takeName(bytes, names);
    const fs::path file = writeInput(name, std::string(bytes));
    return name == "manifest.jsonl" ? runManifest(file) : runList(file);
}

std::vector<std::string> seeds() {
    const std::string table =
        "id,path,start,end,channel,weight,text\r\nu1,a.wav,0.1,0:00.3,1,2,\"say \"\"so\"\"\n\"\r\n"
        ",\"=b, \"\"c\"\".wav\",,,,,\r\n";
    const std::string recording = R"({"id": "r", "channel_ids": [0, 1],
        "sources": [{"type": "file", "channels": [0, 1], "source": "a.wav"}]})";
    return {
        "list.csv\n" + table,
        "list.csv\n" + asUtf16(table),
        "list.csv\n# a comment\nwav;duration;start;stop\n$DIR/a.wav;0,2;100;300\n",
        "metadata.csv\na|a sentence|a sentence\n",
        "metadata.csv\nfile_name,text,clean_file_name,num_samples,snr\na.wav,a b,a.wav,400,3\n",
        "list.csv\nclient_id\tpath\tsentence\nc\ta.wav\t\"one\ntwo\"\nd\ta.wav\t\"open\n",
        "list.csv\nfilename\tonset\toffset\tevent_label\na.wav\t0.1\t0.2\tDog\nb.wav\t\t\t\na.wav\t0.3\t9\tCat\n",
        "list.csv\na.wav\tstreet\t0.1\t0.2\tcar\n",
        "list.csv\nID,duration,wav,start,stop\nu,0.4,$data_root/a.wav,100,300\n",
        "list.csv\nfilename,fold,target,category,start_ms,end_ms\na.wav,1,0,dog,100,300\n",
        "list.csv\nslice_file_name,fsID,start,end,fold\na.wav,1,0.5,0.9,1\n",
        "list.scp\nr a.wav\ns flac -cd a.wav |\n",
        "rir_list\n--rir-id r --room-id=s --probability 0.5 a.wav\n--noise-id n --rt60 1 \"sox a.wav -t wav - |\"\n",
        R"(list.json
{"u": {"wav": {"file": "{data_root}/a.wav", "start": 100, "stop": 300}, "length": 0.2, "words": "a b"},
 "v": {"wav": "a.wav", "x": [{"start": NaN}]}})",
        R"(list.json
{"wav": "a.wav", "start": 0.1, "end": 0.3, "info": {"sr": 1000, "format": "wav", "file": "a.wav"}})",
        R"(list.json
[{"id": "m", "type": "MixedCut", "tracks": [{"type": "PaddingCut", "offset": 0, "cut": {"duration": 0.1}},
  {"offset": 0.1, "cut": {"start": 0.1, "duration": 0.2, "channel": 0, "custom": {"k": {"array": {}}},
   "supervisions": [{"start": 0, "duration": 0.3, "text": "x y", "alignment": {"word": [["x", 0.1, 0.05]]}}],
   "recording": {"sources": [{"type": "file", "channels": [0, 1], "source": "a.wav"}],
                 "transforms": [{"name": "Speed", "kwargs": {"factor": 1.1}}]}}}]}])",
        "list.csv\na.wav\n~/b.wav\nc\\d.wav\n",
        R"(list.json
{"audio_filepath": "a.wav", "offset": 0.1, "duration": 0.2, "channel_selector": [1, 0], "text": "\udce9\ud83d\ude00"}
{"audio_filename": "a.wav", "id": 7, "weight": "2"}
)",
        "list.json\n[" + recording + R"(, {"id": "s", "sources": [{"type": "command", "source": "flac -cd a.wav"}]}])",
        R"(list.json
[{"id": "c", "type": "MultiCut", "start": 0.1, "duration": 0.2, "channel": [0, 1], "supervisions": [
  {"id": "s", "start": 0, "duration": 0.1, "channel": 1,
   "alignment": {"word": [["x", 0.1, 0.05, 1], {"symbol": "y", "start": 0.15, "duration": 0.05}]}}],
  "recording": )" +
            recording + "}]",
        "wav.scp\nr a.wav\ns sox 'a.wav' -r 1000 -t wav - remix 1 |\nt ffmpeg -i \"a.wav\" -ac 2 -f wav - |\n",
        "wav.scp\nr a.wav\n\fu1 one\nu2 two\n\fu1 ann\nu2 bo\n\fu1 r 0 0.2\nu2 r 0.1 -1 1\n",
        (R"(manifest.jsonl
{"sonoloom":1,"input":"a.wav","output":"x/a.aug0.wav","status":"ok","seed":3,"copy":0,"device":"cpu",)"
         R"("checksum":"0","source":"$DIR/a.wav","source_hash":"0","source_offset":0.1,"source_duration":0.2,)"
         R"("source_channels":[1],"pair_source":"$DIR/a.wav","options":{"format":"wav","encoding":"float"}}
{"sonoloom":1,"input":"b\udcff","status":"failed","error":"","seed":3,"copy":1}
)")};
}

} // namespace

const Target manifestTarget{run, seeds};

} // namespace sonoloom::fuzz
