"""A data set of six short clips in each layout, and a reader of what a new list says of clips that are made of several.

Each clip is one word, which is a tone of its own frequency. So an output's audio tells which clips it holds, when and
how loud.
"""

import ast
import gzip
import json
import tarfile
import wave
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
from layouts import RATE, lines_of, read_wav, rows_of, table_of, write, write_lines

AMPLITUDE = 0.3
SECONDS = 1.0
ONSET, OFFSET = 0.1, 0.9


@dataclass
class Clip:
    word: str
    hz: int
    speaker: str
    sound: str
    number: int
    take: int

    @property
    def id(self):
        return f"{self.speaker}-{self.take}"

    @property
    def file(self):
        return f"{self.id}.wav"


# "ann" is the start of another's name, as Kaldi's order must allow for.
CLIPS = [
    Clip("alpha", 400, "ann", "dog", 3, 1),
    Clip("bravo", 900, "ann", "cat", 4, 2),
    Clip("charlie", 1400, "ann2", "dog", 3, 3),
    Clip("delta", 1900, "ann2", "owl", 5, 4),
    Clip("echo", 2400, "bob", "cat", 4, 5),
    Clip("foxtrot", 2900, "bob", "owl", 5, 6),
]
BY_WORD = {clip.word: clip for clip in CLIPS}


def write_tone(file, hz, seconds=SECONDS, onset=ONSET, offset=OFFSET):
    time = np.arange(round(seconds * RATE)) / RATE
    file.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(file), "wb") as audio:
        audio.setparams((1, 2, RATE, 0, "NONE", ""))
        samples = AMPLITUDE * np.sin(2 * np.pi * hz * time) * ((time >= onset) & (time < offset))
        audio.writeframes((samples * 32768).astype("<i2").tobytes())
    return file


def write_clips(folder):
    return [write_tone(folder / clip.file, clip.hz) for clip in CLIPS]


def tones_in(file, hz):
    """The start, end and gain of each stretch in which that frequency is heard."""
    samples, rate = read_wav(file)
    window, hop = np.hanning(rate // 50), rate // 500
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, len(window) // 2), len(window))[::hop]
    phase = 2 * np.pi * hz * np.arange(len(window)) / rate
    parts = (np.einsum("fn,n->f", frames, window * turn(phase)) for turn in (np.cos, np.sin))
    gains = np.hypot(*parts) * 2 / window.sum() / AMPLITUDE
    spans = np.flatnonzero(np.diff(gains > 0.06, prepend=False, append=False)).reshape(-1, 2)
    tones = [(first * hop / rate, last * hop / rate, np.median(gains[first:last])) for first, last in spans]
    return [tone for tone in tones if tone[1] - tone[0] > 0.025]


def clips_heard(file, pitch=1.0):
    """Each clip with the start and end of its word, and its gain, in order."""
    heard = [(clip, *tone) for clip in CLIPS for tone in tones_in(file, clip.hz * pitch)]
    return sorted(heard, key=lambda one: one[1])


@dataclass
class Said:
    """What a list says of one output. None is for what the layout does not say, and "" for what is left out."""

    path: Path
    text: str | None = None
    speaker: str | None = None
    classes: list | None = None  # Each with its weight.
    numbers: list | None = None
    take: str | None = None
    language: str | None = None
    turns: list = field(default_factory=list)  # Speaker, text, start and end.
    events: list | None = None


def items_of(value):
    if not isinstance(value, str):
        return value if isinstance(value, list) else [value]
    return ast.literal_eval(value) if value.startswith("[") else value.split(",") if value else []


def weighted(entry, name, kind=str):
    weights = map(float, items_of(entry.get(f"{name}_weights", [])))
    return list(zip(map(kind, items_of(entry.get(name, []))), weights, strict=True))


def write_table(file, header, row, delimiter=","):
    lines = [header, *(row.format(id=clip.id, file=clip.file, **asdict(clip)) for clip in CLIPS)]
    return write(file, "".join(line.replace(",", delimiter) + "\n" for line in lines if line))


def entry_of(clip):
    return {"text": clip.word, "speaker": clip.speaker, "label": clip.sound, "take": clip.take, "language": "en"}


def said_by(path, entry):
    """For an entry with the fields of entry_of()."""
    take, speaker = str(entry.get("take", "")), entry.get("speaker", "")
    return Said(path, entry["text"], speaker, weighted(entry, "label"), take=take, language=entry.get("language", ""))


HEADER, ROW = "text,speaker,label,take,language", "{word},{speaker},{sound},{take},en"


class Layout:
    """`make` writes the data set and returns what a user gives. `read` gives what an output folder says."""

    has_speakers = True
    has_text = True
    has_classes = True


class Table(Layout):
    def make(self, folder):
        write_clips(folder)
        return write_table(folder / "l.csv", f"path,{HEADER}", "{file}," + ROW)

    def read(self, out):
        return [said_by(out / row["path"], row) for row in rows_of(out / "l.csv")]


class JsonLines(Layout):
    def make(self, folder):
        write_clips(folder)
        return write_lines(folder / "l.jsonl", *({"wav": clip.file, **entry_of(clip)} for clip in CLIPS))

    def read(self, out):
        assert all(isinstance(entry.get("label", []), list) for entry in lines_of(out / "l.jsonl"))
        return [said_by(Path(entry["wav"]), entry) for entry in lines_of(out / "l.jsonl")]


class CommonVoice(Layout):
    has_classes = False

    def make(self, folder):
        write_clips(folder / "clips")
        return write_table(folder / "train.tsv", "client_id,path,sentence,locale", "{speaker},{file},{word},en", "\t")

    def read(self, out):
        rows = rows_of(out / "train.tsv", "\t")
        return [Said(out / row["path"], row["sentence"], row["client_id"], language=row["locale"]) for row in rows]


class LjSpeech(Layout):
    has_speakers = has_classes = False

    def make(self, folder):
        write_clips(folder / "wavs")
        return write_table(folder / "metadata.csv", "", "{id},{word},{word}", "|")

    def read(self, out):
        for row in rows_of(out / "metadata.csv", "|", ["path", "text", "normalised"]):
            assert row["text"] == row["normalised"] and len(row) == 3
            yield Said(out / row["path"], row["text"])


class Esc50(Layout):
    has_speakers = has_text = False

    def make(self, folder):
        write_clips(folder / "audio")
        return write_table(folder / "meta/esc50.csv", "filename,fold,target,category", "{file},{take},{number},{sound}")

    def read(self, out):
        for row in rows_of(out / "esc50.csv"):
            classes, numbers = weighted(row, "category"), weighted(row, "target", int)
            yield Said(out / row["filename"], classes=classes, numbers=numbers, take=row["fold"])


class UrbanSound(Esc50):
    def make(self, folder):
        write_clips(folder / "audio/fold1")
        header = "slice_file_name,fsID,fold,classID,class"
        return write_table(folder / "metadata/UrbanSound8K.csv", header, "{file},{take},1,{number},{sound}")

    def read(self, out):
        for row in rows_of(out / "UrbanSound8K.csv"):
            classes, numbers = weighted(row, "class"), weighted(row, "classID", int)
            yield Said(out / row["slice_file_name"], classes=classes, numbers=numbers, take=row["fsID"])


class BirdClef(Esc50):
    def make(self, folder):
        write_clips(folder)
        return write_table(folder / "train.csv", "primary_label,secondary_labels,filename", "{sound},[],{file}")

    def read(self, out):
        for row in rows_of(out / "train.csv"):
            own = next(clip for clip in CLIPS if row["filename"].startswith(clip.id))
            assert row["primary_label"] in {clip.sound for clip in CLIPS} and row["secondary_labels"][:1] in ("", "[")
            classes = weighted(row, "primary_label") + weighted(row, "secondary_labels")
            assert row["primary_label"] == own.sound
            yield Said(out / row["filename"], classes=classes if row["secondary_labels"] else [])


class Dcase(Esc50):
    def make(self, folder):
        write_clips(folder)
        row = f"{{file}},{ONSET},{OFFSET},{{sound}}"
        return write_table(folder / "events.tsv", "filename,onset,offset,event_label", row, "\t")

    def read(self, out):
        files = {}
        for row in rows_of(out / "events.tsv", "\t"):
            events = files.setdefault(row["filename"], [])
            events += [(row["event_label"], float(row["onset"]), float(row["offset"]))] if row["onset"] else []
        return [Said(out / name, events=events) for name, events in files.items()]


class SpeechBrainTable(Layout):
    has_classes = False

    def make(self, folder):
        write_clips(folder)
        return write_table(folder / "train.csv", "ID,duration,wav,spk_id,wrd", "{id},1.0,{file},{speaker},{word}")

    def read(self, out):
        return [Said(out / row["wav"], row["wrd"], row["spk_id"]) for row in rows_of(out / "train.csv")]


class SpeechBrainJson(Layout):
    def make(self, folder):
        write_clips(folder)
        return write(folder / "t.json", json.dumps({clip.id: {"wav": clip.file, **entry_of(clip)} for clip in CLIPS}))

    def read(self, out):
        return [said_by(Path(entry["wav"]), entry) for entry in json.loads((out / "t.json").read_text()).values()]


class AudioFolder(Layout):
    def make(self, folder):
        write_clips(folder / "train")
        write_table(folder / "train/metadata.csv", f"file_name,{HEADER}", "{file}," + ROW)
        return folder

    def read(self, out):
        return [said_by(out / "train" / row["file_name"], row) for row in rows_of(out / "train/metadata.csv")]


class WebDataset(Layout):
    def make(self, folder):
        files = folder.parent / f"{folder.name}-members"
        write_clips(files)
        folder.mkdir()
        for name, clips in (("0.tar", CLIPS[::2]), ("1.tar", CLIPS[1::2])):
            with tarfile.open(folder / name, "w") as shard:
                for clip in clips:
                    write_lines(files / f"{clip.id}.json", {k: v for k, v in entry_of(clip).items() if k != "text"})
                    write(files / f"{clip.id}.txt", clip.word)
                    write(files / f"{clip.id}.cls", str(clip.number))
                    for file in sorted(files.glob(f"{clip.id}.*")):
                        shard.add(file, file.name)
        return folder

    def read(self, out):
        members = out.parent / "members"
        for file in out.glob("*.tar"):
            with tarfile.open(file) as shard:
                for member in shard:
                    members.mkdir(exist_ok=True)
                    (members / member.name).write_bytes(shard.extractfile(member).read())
        for file in members.glob("*.wav"):
            entry = {name: json.loads(file.with_suffix(f".{name}.json").read_text()) for name in ("cls", "cls_weights")}
            facts = json.loads(file.with_suffix(".json").read_text()) | {"text": file.with_suffix(".txt").read_text()}
            said = said_by(file, facts)
            said.numbers = weighted(entry, "cls", int) if entry["cls"] else []
            yield said


class Kaldi(Layout):
    has_classes = False

    def make(self, folder):
        write_clips(folder / "audio")
        for name, row in {"wav.scp": "audio/{file}", "utt2spk": "{speaker}", "text": "{word}"}.items():
            write_table(folder / name, "", "{id} " + row)
        return folder

    def read(self, out):
        """It checks what utils/validate_data_dir.sh does."""
        names = ("wav.scp", "segments", "utt2spk", "spk2utt", "text", "utt2dur", "reco2dur", "reco2num_spk", "utt2uniq")
        tables = {name: table_of(out / name) for name in names}
        for name, table in tables.items():
            like = tables["spk2utt" if name == "spk2utt" else "wav.scp" if name.startswith("reco2") else "segments"]
            assert list(table) == sorted(table) and len(table) == len((out / name).read_text().splitlines())
            assert name == "wav.scp" or list(table) == list(like)
        speakers = tables["utt2spk"]
        assert [(one, name) for name, own in tables["spk2utt"].items() for one in own.split()] == list(speakers.items())
        rttm = [line.split() for line in (out / "rttm").read_text().splitlines()]
        for recording, path in tables["wav.scp"].items():
            said = Said(Path(path))
            for utterance, (own, start, end) in ((key, line.split()) for key, line in tables["segments"].items()):
                if own == recording:
                    assert abs(float(tables["utt2dur"][utterance]) - float(end) + float(start)) < 1e-5
                    said.turns.append((speakers[utterance], tables["text"][utterance], float(start), float(end)))
            spoken = [(line[7], float(line[3])) for line in rttm if line[1] == recording]
            assert sorted(spoken) == sorted((speaker, start) for speaker, _, start, _ in said.turns)
            assert int(tables["reco2num_spk"][recording]) == len({turn[0] for turn in said.turns})
            said.turns = [(speaker.removeprefix("aug0-"), *rest) for speaker, *rest in said.turns]
            yield said


class Nemo(Layout):
    def make(self, folder):
        write_clips(folder)
        return write_lines(folder / "t.json", *({"audio_filepath": clip.file, **entry_of(clip)} for clip in CLIPS))

    def read(self, out):
        return [said_by(Path(entry["audio_filepath"]), entry) for entry in lines_of(out / "t.json")]


def turns_of(supervisions):
    assert len({one["id"] for one in supervisions}) == len(supervisions)
    return [
        (one.get("speaker", ""), one.get("text", ""), one["start"], one["start"] + one["duration"])
        for one in supervisions
    ]


def gzipped_lines_of(file):
    return [json.loads(line) for line in gzip.decompress(file.read_bytes()).splitlines()]


class Lhotse(Layout):
    """Each cut starts half a second into its file."""

    has_classes = False

    def make(self, folder):
        cuts = []
        for clip in CLIPS:
            file = write_tone(folder / clip.file, clip.hz, 2, ONSET + 0.5, OFFSET + 0.5)
            recording = {"id": clip.id, "sources": [{"type": "file", "channels": [0], "source": str(file)}]}
            recording |= {"sampling_rate": RATE, "num_samples": 2 * RATE, "duration": 2, "channel_ids": [0]}
            turn = {"id": clip.id, "recording_id": clip.id, "start": 0.05, "duration": 0.9, "channel": 0}
            turn |= {"text": clip.word, "speaker": clip.speaker}
            turn["alignment"] = {"word": [[clip.word, ONSET + 0.5, OFFSET - ONSET, None]]}
            cut = {"id": clip.id, "start": 0.5, "duration": SECONDS, "channel": 0, "type": "MonoCut"}
            cuts.append(cut | {"supervisions": [turn], "recording": recording})
        return write_lines(folder / "cuts.jsonl", *cuts)

    def read(self, out):
        for cut in lines_of(out / "cuts.jsonl"):
            items = [item for one in cut["supervisions"] for item in one.get("alignment", {}).get("word", [])]
            events = [(BY_WORD[word].sound, start, start + seconds) for word, start, seconds, _ in items]
            said = Said(Path(cut["recording"]["sources"][0]["source"]), turns=turns_of(cut["supervisions"]))
            said.events = events if all("alignment" in one for one in cut["supervisions"]) else None
            yield said


LAYOUTS = [
    *(Table, JsonLines, CommonVoice, LjSpeech, Esc50, UrbanSound, BirdClef, Dcase, SpeechBrainTable, SpeechBrainJson),
    *(AudioFolder, WebDataset, Kaldi, Nemo, Lhotse),
]
