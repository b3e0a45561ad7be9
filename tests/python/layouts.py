"""A small data set in each layout, and a reader of each that shares no code with Sonoloom's.

The speech is tone bursts, one frequency for each word, so that an output's own audio tells which words it holds and when.
"""

import csv
import json
import tarfile
import wave
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

RATE = 16000
SECONDS = 6.0
WORDS = {
    "alpha": (500, 0.5, 1.0),
    "bravo": (800, 1.4, 1.9),
    "charlie": (1200, 2.6, 3.2),
    "delta": (1700, 3.9, 4.3),
    "echo": (2300, 5.1, 5.5),
}
TEXT = " ".join(WORDS)
# The part that the layouts with times name.
START, END = 1.2, 4.6
PART_TEXT = "bravo charlie delta"


def write_speech(file):
    time = np.arange(round(SECONDS * RATE)) / RATE
    samples = sum(np.sin(2 * np.pi * hz * time) * ((time >= on) & (time < off)) for hz, on, off in WORDS.values())
    file.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(file), "wb") as audio:
        audio.setparams((1, 2, RATE, 0, "NONE", ""))
        audio.writeframes((samples * 16000).astype("<i2").tobytes())
    return file


def read_wav(file):
    with wave.open(str(file)) as audio:
        assert audio.getsampwidth() == 2
        return np.frombuffer(audio.readframes(audio.getnframes()), "<i2") / 32768, audio.getframerate()


def words_heard(samples, rate, pitch=1.0):
    """Each word with its start and end."""
    window = rate // 250
    loud = np.abs(samples[: len(samples) // window * window]).reshape(-1, window).max(axis=1) > 0.1
    heard = []
    for first, last in np.flatnonzero(np.diff(loud, prepend=False, append=False)).reshape(-1, 2) * window:
        hz = np.abs(np.fft.rfft(samples[first:last], rate)).argmax() / pitch
        heard.append((min(WORDS, key=lambda word: abs(WORDS[word][0] - hz)), first / rate, last / rate))
    return heard


@dataclass
class Claims:
    """What a list says of one output. None is for what the layout does not say."""

    path: Path
    text: str | None = None
    seconds: list = field(default_factory=list)
    frames: list = field(default_factory=list)
    rate: int | None = None
    events: list | None = None
    tap: Path | None = None


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return file


def write_lines(file, *entries):
    return write(file, "".join(json.dumps(entry) + "\n" for entry in entries))


def lines_of(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


def rows_of(file, delimiter=",", names=None):
    with file.open(newline="") as text:
        return list(csv.DictReader(text, names, delimiter=delimiter))


def table_of(file):
    return dict([*line.split(maxsplit=1), ""][:2] for line in file.read_text().splitlines())


class Layout:
    """`make` writes the data set and returns what a user gives. `read` gives the claims of an output folder."""

    words = TEXT
    pitch = 1.0
    lists_taps = False


class Table(Layout):
    words = PART_TEXT

    def make(self, folder):
        write_speech(folder / "a.wav")
        header = "path,start_ms,end_ms,sample_rate,num_samples,wav_filesize,text"
        return write(folder / "l.csv", f"{header}\na.wav,1200,4600,{RATE},54400,192044,{PART_TEXT}\n")

    def read(self, out):
        for row in rows_of(out / "l.csv"):
            assert int(row["wav_filesize"]) == (out / row["path"]).stat().st_size and row["start_ms"] == "0"
            seconds = int(row["end_ms"]) / 1000
            yield Claims(out / row["path"], row["text"], [seconds], [int(row["num_samples"])], int(row["sample_rate"]))


class JsonLines(Layout):
    words = PART_TEXT

    def make(self, folder):
        write_speech(folder / "a.wav")
        entry = {"wav": "a.wav", "start": START, "end": END, "txt": PART_TEXT, "info": {"sr": RATE}}
        return write_lines(folder / "data.jsonl", entry)

    def read(self, out):
        for entry in lines_of(out / "data.jsonl"):
            yield Claims(Path(entry["wav"]), entry["txt"], [entry["end"] - entry["start"]], rate=entry["info"]["sr"])


class CommonVoice(Layout):
    def make(self, folder):
        write_speech(folder / "clips/a.wav")
        return write(folder / "train.tsv", f"client_id\tpath\tsentence\tup_votes\nc1\ta.wav\t{TEXT}\t2\n")

    def read(self, out):
        return [Claims(out / row["path"], row["sentence"]) for row in rows_of(out / "train.tsv", "\t")]


class LjSpeech(Layout):
    def make(self, folder):
        write_speech(folder / "wavs/LJ1.wav")
        return write(folder / "metadata.csv", f"LJ1|{TEXT}|{TEXT}\n")

    def read(self, out):
        for row in rows_of(out / "metadata.csv", "|", ["path", "text", "normalised"]):
            assert row["text"] == row["normalised"]
            yield Claims(out / row["path"], row["text"])


class LjSpeechFolder(LjSpeech):
    def make(self, folder):
        return super().make(folder).parent


class Esc50(Layout):
    def make(self, folder):
        write_speech(folder / "audio/1-1-A-0.wav")
        rows = "filename,fold,target,category,esc10,src_file,take\n1-1-A-0.wav,1,0,dog,True,1,A\n"
        return write(folder / "meta/esc50.csv", rows)

    def read(self, out):
        for row in rows_of(out / "esc50.csv"):
            assert list(row.values())[1:] == ["1", "0", "dog", "True", "1", "A"]
            yield Claims(out / row["filename"])


class UrbanSound(Layout):
    def make(self, folder):
        write_speech(folder / "audio/fold3/1-3-0-1.wav")
        rows = "slice_file_name,fsID,start,end,salience,fold,classID,class\n1-3-0-1.wav,1,2.5,8.5,1,3,3,dog\n"
        return write(folder / "metadata/UrbanSound8K.csv", rows)

    def read(self, out):
        for row in rows_of(out / "UrbanSound8K.csv"):
            seconds = [float(row["end"]) - float(row["start"])] if row["end"] else []
            yield Claims(out / row["slice_file_name"], seconds=seconds)


class Dcase(Layout):
    def make(self, folder):
        write_speech(folder / "audio/validation/a.wav")
        rows = "".join(f"a.wav\t{on}\t{off}\t{word}\n" for word, (_, on, off) in WORDS.items())
        return write(folder / "metadata/validation/validation.tsv", "filename\tonset\toffset\tevent_label\n" + rows)

    def read(self, out):
        files = {}
        for row in rows_of(out / "validation.tsv", "\t"):
            events = files.setdefault(row["filename"], [])
            events += [(row["event_label"], float(row["onset"]), float(row["offset"]))] if row["onset"] else []
        return [Claims(out / name, events=events) for name, events in files.items()]


class SpeechBrainTable(Layout):
    words = PART_TEXT

    def make(self, folder):
        write_speech(folder / "set/a.wav")
        rows = f"ID,duration,wav,start,stop,wrd\nu,{SECONDS},$data_root/set/a.wav,19200,73600,{PART_TEXT}\n"
        return write(folder / "save/train.csv", rows)

    def read(self, out):
        for row in rows_of(out / "train.csv"):
            frames = int(row["stop"]) - int(row["start"])
            yield Claims(Path(row["wav"]), row["wrd"], [float(row["duration"])], [frames])


class SpeechBrainJson(Layout):
    words = PART_TEXT

    def make(self, folder):
        write_speech(folder / "a.wav")
        wav = {"file": "{data_root}/a.wav", "start": 19200, "stop": 73600}
        return write(
            folder / "train.json", json.dumps({"u": {"wav": wav, "length": 3.4, "words": PART_TEXT}}, indent=2)
        )

    def read(self, out):
        for entry in json.loads((out / "train.json").read_text()).values():
            wav = entry["wav"]
            yield Claims(Path(wav["file"]), entry["words"], [entry["length"]], [wav["stop"] - wav["start"]])


class AudioFolder(Layout):
    lists_taps = True

    def make(self, folder):
        write_speech(folder / "train/clips/a.wav")
        write(folder / "train/metadata.csv", f"file_name,transcription,duration\nclips/a.wav,{TEXT},{SECONDS}\n")
        return folder

    def entries(self, out):
        return rows_of(out / "train/metadata.csv")

    def read(self, out):
        for row in self.entries(out):
            tap = out / "train" / row["clean_file_name"] if "clean_file_name" in row else None
            yield Claims(out / "train" / row["file_name"], row["transcription"], [float(row["duration"])], tap=tap)


class AudioFolderOfJson(AudioFolder):
    def make(self, folder):
        write_speech(folder / "train/a.wav")
        write_lines(folder / "train/metadata.jsonl", {"file_name": "a.wav", "transcription": TEXT, "duration": SECONDS})
        return folder

    def entries(self, out):
        return lines_of(out / "train/metadata.jsonl")


class WebDataset(Layout):
    lists_taps = True

    def make(self, folder):
        write_speech(folder / "a.wav")
        write(folder / "a.txt", TEXT)
        write_lines(
            folder / "a.json", {"duration": SECONDS, "sample_rate": RATE, "num_samples": 96000, "wer": float("nan")}
        )
        with tarfile.open(folder / "000.tar", "w") as shard:
            for name in ("a.wav", "a.txt", "a.json"):
                shard.add(folder / name, name)
        return folder / "000.tar"

    def read(self, out):
        members = out.parent / "members"
        with tarfile.open(out / "000.tar") as shard:
            members.mkdir()
            for member in shard:
                (members / member.name).write_bytes(shard.extractfile(member).read())
        for file in members.glob("*.json"):
            facts, tap = json.loads(file.read_text()), file.with_suffix(".clean.wav")
            lengths = [facts["duration"]], [facts["num_samples"]]
            text = file.with_suffix(".txt").read_text()
            yield Claims(
                file.with_suffix(".wav"), text, *lengths, facts["sample_rate"], tap=tap if tap.exists() else None
            )


class Kaldi(Layout):
    words = PART_TEXT

    def make(self, folder):
        write(folder / "wav.scp", f"r {write_speech(folder / 'a.wav')}\n")
        write(folder / "segments", f"ann-1 r {START} {END}\n")
        write(folder / "utt2spk", "ann-1 ann\n")
        write(folder / "text", f"ann-1 {PART_TEXT}\n")
        return folder

    def read(self, out):
        paths, texts, lengths = (table_of(out / name) for name in ("wav.scp", "text", "utt2dur"))
        for utterance, segment in table_of(out / "segments").items():
            recording, start, end = segment.split()
            seconds = [
                float(end) - float(start),
                float(lengths[utterance]),
                float(table_of(out / "reco2dur")[recording]),
            ]
            yield Claims(Path(paths[recording]), texts[utterance], seconds)


class Script(Layout):
    def make(self, folder):
        return write(folder / "noise.scp", f"n1 {write_speech(folder / 'a.wav')}\n")

    def read(self, out):
        return [Claims(Path(path)) for path in table_of(out / "noise.scp").values()]


class RirList(Layout):
    def make(self, folder):
        write_speech(folder / "rirs/a.wav")
        return write(folder / "rirs/rir_list", "--rir-id r1 --room-id small --rt60 0.3 rirs/a.wav\n")

    def read(self, out):
        for line in (out / "rir_list").read_text().splitlines():
            assert "--room-id small" in line and "rt60" not in line
            yield Claims(Path(line.split()[-1]))


class Nemo(Layout):
    words = PART_TEXT

    def make(self, folder):
        path = str(write_speech(folder / "a.wav"))
        entry = {"audio_filepath": path, "offset": START, "duration": 3.4, "text": PART_TEXT, "sampling_rate": RATE}
        return write_lines(folder / "train.json", entry)

    def read(self, out):
        for entry in lines_of(out / "train.json"):
            seconds = entry["offset"] + entry["duration"]
            yield Claims(Path(entry["audio_filepath"]), entry["text"], [seconds], rate=entry["sampling_rate"])


def lhotse_cut(file, speed=1.0, aligned=True):
    """The part from START to END, as perturb_speed() would leave it."""
    source = {"type": "file", "channels": [0], "source": str(file)}
    frames = round(SECONDS * RATE / speed)
    recording = {"id": "r", "sources": [source], "sampling_rate": RATE, "num_samples": frames, "channel_ids": [0]}
    recording["duration"] = frames / RATE
    if speed != 1:
        recording["transforms"] = [{"name": "Speed", "kwargs": {"factor": speed}}]
    seconds = (END - START) / speed
    supervision = {"id": "s", "recording_id": "r", "start": 0, "duration": seconds, "channel": 0, "text": PART_TEXT}
    if aligned:
        times = ((word, *WORDS[word][1:]) for word in PART_TEXT.split())
        supervision["alignment"] = {"word": [[word, on / speed, (off - on) / speed, None] for word, on, off in times]}
    cut = {"id": "c", "start": START / speed, "duration": seconds, "channel": 0, "type": "MonoCut"}
    return cut | {"supervisions": [supervision], "recording": recording}


class Lhotse(Layout):
    words = PART_TEXT
    is_aligned = True

    def entry(self, file):
        return lhotse_cut(file, self.pitch)

    def make(self, folder):
        return write_lines(folder / "cuts.jsonl", self.entry(write_speech(folder / "a.wav")))

    def read(self, out):
        for cut in lines_of(out / "cuts.jsonl"):
            recording, parts = cut["recording"], cut["supervisions"]
            assert cut["start"] == 0 and "transforms" not in recording
            items = [item for part in parts for item in part.get("alignment", {}).get("word", [])]
            yield Claims(
                Path(recording["sources"][0]["source"]),
                " ".join(part.get("text", "") for part in parts).strip(),
                [cut["duration"], recording["duration"]],
                [recording["num_samples"]],
                recording["sampling_rate"],
                [(word, start, start + seconds) for word, start, seconds, _ in items] if self.is_aligned else None,
            )


class LhotseWithoutAlignments(Lhotse):
    is_aligned = False

    def entry(self, file):
        return lhotse_cut(file, aligned=False)


class LhotsePerturbed(Lhotse):
    pitch = 1.1


class LhotsePadded(Lhotse):
    pitch = 0.9

    def entry(self, file):
        cut = super().entry(file)
        silence = {"cut": {"id": "p", "duration": 0.3, "sampling_rate": RATE, "feat_value": -23}, "type": "PaddingCut"}
        tracks = [silence | {"offset": 0}, {"cut": cut, "type": "MonoCut", "offset": 0.3}]
        return {"id": "m", "tracks": [*tracks, silence | {"offset": 0.3 + cut["duration"]}], "type": "MixedCut"}


LAYOUTS = [
    *(Table, JsonLines, CommonVoice, LjSpeech, LjSpeechFolder, Esc50, UrbanSound, Dcase, SpeechBrainTable),
    *(SpeechBrainJson, AudioFolder, AudioFolderOfJson, WebDataset, Kaldi, Script, RirList, Nemo),
    *(Lhotse, LhotseWithoutAlignments, LhotsePerturbed, LhotsePadded),
]
