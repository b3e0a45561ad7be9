"""lhotse and Hugging Face's datasets read what a batch writes, and a batch reads lhotse's cuts as lhotse does."""

import json
import os
import subprocess
from pathlib import Path

os.environ["HF_HUB_OFFLINE"] = "1"

import datasets
import lhotse
import numpy as np
import pytest
import soundfile
from lhotse.kaldi import load_kaldi_data_dir
from lhotse.supervision import AlignmentItem

ROOT = Path(__file__).resolve().parents[2]
RATE = 16000
STEPS = [{"type": "Tap"}, {"type": "Speed", "factor": 1.25}, {"type": "Resample", "sample_rate": 8000}]


def batch(source, out, steps, *flags, **chain):
    file = out.with_suffix(".json")
    file.write_text(json.dumps({"sonoloom": 1, "transforms": steps, **chain}))
    subprocess.run([ROOT / "build/bin/sonoloom-cli", "batch", file, source, out, *flags], check=True)
    return out


def write_sweep(file):
    time = np.arange(5 * RATE) / RATE
    file.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(file, 0.5 * np.sin(2 * np.pi * (200 + 100 * time) * time), RATE)
    return file


@pytest.fixture
def cut(tmp_path):
    recording = lhotse.Recording.from_file(write_sweep(tmp_path / "a.wav"))
    words = {"word": [AlignmentItem("one", 1.5, 0.8), AlignmentItem("two", 2.7, 0.8)]}
    supervision = lhotse.SupervisionSegment("s", "a", 0.5, 2, text="one two", speaker="ann", alignment=words)
    return lhotse.MonoCut("c", 1, 3, 0, recording=recording, supervisions=[supervision])


def through(cut, folder, steps, *flags, **chain):
    lhotse.CutSet([cut]).to_file(folder / "cuts.jsonl.gz")
    return lhotse.load_manifest(
        batch(folder / "cuts.jsonl.gz", folder / "out", steps, *flags, **chain) / "cuts.jsonl.gz"
    )


@pytest.mark.parametrize(
    "change",
    [
        lambda cut: cut.perturb_speed(1.1),
        lambda cut: cut.perturb_speed(0.9).perturb_volume(0.5).resample(8000),
        lambda cut: cut.pad(5, direction="both"),
        lambda cut: cut.perturb_speed(1.1).pad(4).pad(6, direction="left"),
    ],
)
def test_a_changed_cut_sounds_as_in_lhotse(cut, tmp_path, change):
    cut = change(cut)

    (made,) = through(cut, tmp_path, [])

    lhotse.validate(made, read_data=True)
    expected, audio = cut.load_audio()[0], made.load_audio()[0]
    assert (len(audio), made.sampling_rate) == (len(expected), cut.sampling_rate)
    # lhotse resamples from the nearest whole sample before the cut, so it may be half a sample off: 0.2 at 1 kHz.
    assert np.sqrt(np.mean((audio - expected) ** 2)) < 0.25 * np.sqrt(np.mean(expected**2))
    (ours,), (theirs,) = made.supervisions, cut.supervisions
    assert (ours.start, ours.duration, ours.text) == pytest.approx((theirs.start, theirs.duration, "one two"), abs=2e-4)


def test_lhotse_validates_segments_with_their_words_and_their_target(cut, tmp_path):
    cut.target_recording = lhotse.Recording.from_file(write_sweep(tmp_path / "clean.wav"))

    cuts = through(cut, tmp_path, STEPS, "--segment", "1.5")

    lhotse.validate(cuts, read_data=True)
    assert [one.supervisions[0].text for one in cuts] == ["one", "two"]
    for one in cuts:
        assert one.load_audio().shape == (1, 9600) and (one.load_target_recording() == one.load_audio()).all()


def test_lhotse_loads_the_features(cut, tmp_path):
    (made,) = through(cut, tmp_path, [], features={"type": "KaldiFbank"})
    assert (made.load_feats() == np.load(tmp_path / "out/c.aug0.npy")).all() and made.supervisions[0].text == "one two"


def test_lhotse_reads_a_kaldi_folder(tmp_path):
    tables = {"wav.scp": f"ann-1 {write_sweep(tmp_path / 'in/a.wav')}", "utt2spk": "ann-1 ann", "text": "ann-1 one two"}
    for name, line in tables.items():
        (tmp_path / "in" / name).write_text(line + "\n")

    out = batch(tmp_path / "in", tmp_path / "out", STEPS, "--copies", "2", "--keep-speakers")

    recordings, supervisions, _ = load_kaldi_data_dir(out, 8000)
    lhotse.validate_recordings_and_supervisions(recordings, supervisions, read_data=True)
    assert [(one.id, one.speaker, one.text, one.duration) for one in supervisions] == [
        (f"ann-1-aug{copy}", "ann", "one two", 4) for copy in (0, 1)
    ]


def test_datasets_loads_splits_of_which_only_one_is_cut(tmp_path):
    for split, seconds in (("train", 5), ("test", 1)):
        file = write_sweep(tmp_path / "in" / split / "a.wav")
        soundfile.write(file, soundfile.read(file, seconds * RATE)[0], RATE)
        (file.parent / "metadata.csv").write_text("file_name,text,onset_ms\na.wav,one two,300\n")

    out = batch(tmp_path / "in", tmp_path / "out", [], "--segment", "3")

    loaded = datasets.load_dataset("audiofolder", data_dir=out, cache_dir=tmp_path / "cache", streaming=True)
    assert [len(next(iter(loaded[split].with_format("arrow").iter(10)))) for split in ("train", "test")] == [2, 1]


@pytest.mark.parametrize("flags", [[[]], [["--shard", "1/2"], ["--shard", "2/2"]]])
@pytest.mark.parametrize("name", ["metadata.csv", "metadata.jsonl"])
def test_datasets_loads_an_audiofolder_with_its_splits_and_taps(tmp_path, name, flags):
    for split in ("train", "test"):
        rows = [{"file_name": f"clips/{index}.wav", "text": f"{split} {index}"} for index in range(3)]
        for row in rows:
            write_sweep(tmp_path / "in" / split / row["file_name"])
        lines = (
            map(json.dumps, rows)
            if name.endswith("l")
            else ["file_name,text", *(",".join(row.values()) for row in rows)]
        )
        (tmp_path / "in" / split / name).write_text("\n".join(lines))

    for shard in flags:
        out = batch(tmp_path / "in", tmp_path / "out", STEPS, *shard)

    loaded = datasets.load_dataset("audiofolder", data_dir=out, cache_dir=tmp_path / "cache", streaming=True)
    assert set(loaded) == {"train", "test"}
    for split, rows in loaded.items():
        # Any other format needs torchcodec, so the files are read here.
        rows = [row for table in rows.with_format("arrow").iter(10) for row in table.to_pylist()]
        assert sorted(row["text"] for row in rows) == [f"{split} {index}" for index in range(3)]
        for row in rows:
            assert row["audio"]["path"] == str(out / split / f"clips/{row['text'][-1]}.aug0.wav")
            assert soundfile.info(row["audio"]["path"]).frames == soundfile.info(row["clean"]["path"]).frames == 32000


MIX = {"type": "Mix", "clips_path": "input:", "p": 0.6}
TALK = {"type": "Conversation", "clips_path": "input:", "duration": 20, "speakers": 2}


@pytest.fixture
def voices(tmp_path):
    """Two files in a folder for each of two speakers."""
    return [write_sweep(tmp_path / "in" / name / f"{take}.wav") for name in ("ann", "bob") for take in (1, 2)]


@pytest.mark.parametrize("step", [MIX, TALK, {"type": "Join", "clips_path": "input:", "duration": 10}])
def test_lhotse_validates_cuts_of_several_clips(cut, tmp_path, step):
    other = lhotse.fastcopy(cut, id="d", recording=lhotse.Recording.from_file(write_sweep(tmp_path / "b.wav")))
    other = other.map_supervisions(lambda one: lhotse.fastcopy(one, recording_id="b", speaker="bob"))
    lhotse.CutSet([cut, other.pad(4, direction="left")]).to_file(tmp_path / "cuts.jsonl")

    out = batch(tmp_path / "cuts.jsonl", tmp_path / "out", [step, *STEPS[1:]], "--copies", "3")

    cuts = lhotse.load_manifest(out / "cuts.jsonl")
    lhotse.validate(cuts, read_data=True)
    assert {"ann", "bob"} in [{one.speaker for one in made.supervisions} for made in cuts]
    for one in (one for made in cuts for one in made.supervisions if one.text == "one two"):
        assert [word.start - one.start for word in one.alignment["word"]] == pytest.approx([0, 1.2 / 1.25], abs=1e-3)


def test_lhotse_reads_conversations_made_of_a_folder(voices, tmp_path):
    out = batch(tmp_path / "in", tmp_path / "out", [TALK], "--labels")

    recordings, supervisions = (
        lhotse.load_manifest(out / f"{name}.jsonl.gz") for name in ("recordings", "supervisions")
    )
    lhotse.validate_recordings_and_supervisions(recordings, supervisions, read_data=True)
    cuts = lhotse.CutSet.from_manifests(recordings, supervisions)
    assert len(cuts) == len(voices)
    for made in cuts:
        turns = lhotse.SupervisionSet.from_rttm(Path(made.recording.sources[0].source).with_suffix(".rttm"))
        assert [(one.speaker, one.start, one.end) for one in made.supervisions] == [
            pytest.approx((one.speaker, one.start, one.end), abs=1e-3) for one in turns
        ]


def test_lhotse_reads_a_kaldi_folder_of_conversations(voices, tmp_path):
    for name, valueof in {"wav.scp": str, "utt2spk": lambda file: file.parent.name, "text": lambda _: "one"}.items():
        (tmp_path / "in" / name).write_text("".join(f"{f.parent.name}-{f.stem} {valueof(f)}\n" for f in voices))

    out = batch(tmp_path / "in", tmp_path / "out", [TALK], "--keep-speakers")

    recordings, supervisions, _ = load_kaldi_data_dir(out, RATE)
    lhotse.validate_recordings_and_supervisions(recordings, supervisions, read_data=True)
    assert len(recordings) == 4 and {(one.speaker, one.text) for one in supervisions} == {
        ("ann", "one"),
        ("bob", "one"),
    }
    assert len(lhotse.SupervisionSet.from_rttm(out / "rttm")) == len(supervisions) >= 8


@pytest.mark.parametrize("name", ["metadata.csv", "metadata.jsonl"])
def test_datasets_loads_splits_of_mixed_clips(tmp_path, name):
    for split, count in (("train", 6), ("test", 1)):
        rows = [{"file_name": f"{n}.wav", "text": "one", "label": n, "speaker": split + str(n)} for n in range(count)]
        for row in rows:
            write_sweep(tmp_path / "in" / split / row["file_name"])
        table = [",".join(rows[0]), *(",".join(map(str, row.values())) for row in rows)]
        (tmp_path / "in" / split / name).write_text("\n".join(map(json.dumps, rows) if name.endswith("l") else table))

    out = batch(tmp_path / "in", tmp_path / "out", [MIX | {"p": 0.3}])

    loaded = datasets.load_dataset("audiofolder", data_dir=out, cache_dir=tmp_path / "cache", streaming=True)
    rows = [
        row for split in loaded.values() for table in split.with_format("arrow").iter(9) for row in table.to_pylist()
    ]
    assert len(rows) == 7 and {row["text"] for row in rows} == {"one", "one one"}
    for row in rows:
        weights = json.loads(row["label_weights"]) if name.endswith("csv") else row["label_weights"]
        assert sum(weights) == pytest.approx(1, abs=1e-5) and not row.get("speaker")
