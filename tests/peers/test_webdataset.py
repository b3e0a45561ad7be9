"""Shards as Python's tarfile, GNU tar and `webdataset` write them go in; `webdataset` and `datasets` read the outputs."""

import io
import json
import os
import subprocess
import tarfile
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile
import webdataset

CLI = Path(__file__).resolve().parents[2] / "build/bin/sonoloom-cli"
HALF = {"type": "Gain", "gain_db": 20 * np.log10(0.5)}


def samples_of(seed):
    return 2 * np.random.default_rng(seed).integers(-4000, 4000, 4000, dtype=np.int16)


def flac_of(seed):
    stream = io.BytesIO()
    soundfile.write(stream, samples_of(seed), 8000, format="FLAC")
    return stream.getvalue()


def decoded(content):
    return soundfile.read(io.BytesIO(content), dtype="int16")[0]


def command_for(folder, steps, source, output="out", *options):
    (folder / "chain.json").write_text(json.dumps({"sonoloom": 1, "transforms": steps}))
    return [CLI, "batch", folder / "chain.json", folder / source, folder / output, "--device", "cpu", *options]


def examples_in(shard):
    return list(webdataset.WebDataset(str(shard), shardshuffle=False))


def write_shards(folder, shards, examples):
    folder.mkdir(parents=True)
    with webdataset.ShardWriter(str(folder / "shard-%06d.tar"), maxcount=examples, verbose=0) as sink:
        for number in range(shards * examples):
            facts = {"speaker": f"s{number}", "duration": 0.5, "sample_rate": 8000}
            sink.write({"__key__": f"a/{number}", "flac": flac_of(number), "json": facts, "txt": "a b", "cls": number})


def test_webdataset_reads_the_outputs(tmp_path):
    write_shards(tmp_path / "in", 3, 4)
    steps = [{"type": "Tap", "name": "clean", "follow_level": False}, HALF]
    subprocess.run(command_for(tmp_path, steps, "in/shard-{000000..000001}.tar", "out", "--copies", "2"), check=True)
    examples = examples_in(tmp_path / "out/shard-{000000..000001}.tar")
    assert [example["__key__"] for example in examples] == [f"a/{n}_aug{copy}" for n in range(8) for copy in (0, 1)]
    for example in examples:
        number = int(example["cls"])
        assert np.array_equal(decoded(example["flac"]), samples_of(number) // 2)
        assert np.array_equal(decoded(example["clean.flac"]), samples_of(number))
        assert (json.loads(example["json"])["speaker"], example["txt"]) == (f"s{number}", b"a b")


@pytest.mark.parametrize("features", [False, True])
def test_datasets_reads_the_outputs(tmp_path, monkeypatch, features):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    import datasets

    write_shards(tmp_path / "in/train", 2, 6)
    write_shards(tmp_path / "in/test", 1, 2)
    steps = [{"type": "Resample", "sample_rate": 16000}, {"type": "Reverse", "p": 0.5}]
    command = command_for(tmp_path, steps, "in")
    if features:
        (tmp_path / "chain.json").write_text(
            json.dumps({"sonoloom": 1, "transforms": steps, "features": {"type": "KaldiFbank"}})
        )
    subprocess.run(command, check=True)
    where = {"data_dir": str(tmp_path / "out"), "cache_dir": str(tmp_path / "cache")}
    columns = datasets.load_dataset("webdataset", streaming=True, **where)["train"].features
    if not features:
        # To store a column of audio it needs torchcodec, so the bytes are taken as they are.
        assert isinstance(columns["flac"], datasets.Audio)
        columns["flac"] = datasets.Value("binary")
    splits = datasets.load_dataset("webdataset", features=columns, **where)
    assert {name: len(split) for name, split in splits.items()} == {"train": 12, "test": 2}
    lines = map(json.loads, (tmp_path / "out/manifest.jsonl").read_text().splitlines())
    rows = [row for row in lines if row["shard"].startswith("train/")]
    assert {row["steps"][1]["applied"] for row in rows} == {False, True}
    for example, row in zip(splits["train"].data.to_pylist(), rows, strict=True):
        assert example["txt"] == ("" if row["steps"][1]["applied"] else "a b")
        assert example["json"] == {"speaker": f"s{example['cls']}", "duration": 0.5, "sample_rate": 16000}
        if features:
            assert np.shape(example["npy"]) == (row["features"]["bands"], row["features"]["frames"])
        else:
            assert len(decoded(example["flac"])) == 8000


def test_both_read_mixed_examples(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    import datasets

    write_shards(tmp_path / "in", 2, 6)
    subprocess.run(command_for(tmp_path, [{"type": "Mix", "clips_path": "input:", "p": 0.6}], "in"), check=True)

    examples = list(
        webdataset.WebDataset(str(tmp_path / "out/shard-{000000..000001}.tar"), shardshuffle=False).decode()
    )
    assert {len(example["cls.json"]) for example in examples} == {1, 2}
    for example in examples:
        parts = list(zip(example["cls.json"], example["cls_weights.json"], strict=True))
        assert np.allclose(decoded(example["flac"]), sum(weight * samples_of(n) for n, weight in parts), atol=1)
        assert example["txt"] == " ".join(["a b"] * len(parts)) and ("speaker" in example["json"]) == (len(parts) == 1)
    where = {"data_files": {"train": str(tmp_path / "out/*.tar")}, "cache_dir": str(tmp_path / "cache")}
    columns = datasets.load_dataset("webdataset", streaming=True, **where)["train"].features
    columns["flac"] = datasets.Value("binary")
    rows = datasets.load_dataset("webdataset", features=columns, **where)["train"].data.to_pylist()
    assert [row["cls_weights.json"] for row in rows] == [example["cls_weights.json"] for example in examples]


@pytest.mark.parametrize("dialect", ["gnu", "oldgnu", "pax", "ustar", "v7"])
def test_gnu_tar_packs_a_folder(tmp_path, dialect):
    deep = "short" if dialect == "v7" else "é" * 30 + "/" + "d" * 70
    (tmp_path / "clips" / deep).mkdir(parents=True)
    (tmp_path / "clips" / deep / "long.flac").write_bytes(flac_of(1))
    (tmp_path / "clips/a.flac").write_bytes(flac_of(2))
    os.link(tmp_path / "clips/a.flac", tmp_path / "clips/hard.flac")
    (tmp_path / "clips" / deep / "soft.flac").symlink_to("long.flac")
    (tmp_path / "clips/dead.flac").symlink_to("../a.flac")
    subprocess.run(
        ["tar", f"--format={dialect}", "-cf", tmp_path / "in.tar", "-C", tmp_path / "clips", "."], check=True
    )
    done = subprocess.run(command_for(tmp_path, [], "in.tar"), capture_output=True, text=True, check=False)
    assert done.returncode == 1 and "dead.flac: it is a link to a file that the archive does not hold" in done.stderr
    found = {example["__key__"]: decoded(example["flac"]).tolist() for example in examples_in(tmp_path / "out/in.tar")}
    seeds = {f"{deep}/long": 1, f"{deep}/soft": 1, "a": 2, "hard": 2}
    assert found == {f"{key}_aug0": samples_of(seed).tolist() for key, seed in seeds.items()}


@pytest.mark.parametrize("dialect", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_audio_after_a_member_of_nine_gigabytes(tmp_path, dialect):
    """GNU's format gives such a size in base 256, and PAX in a record. The file is a hole, and takes no room."""
    large, clip = tarfile.TarInfo("large"), tarfile.TarInfo("b.flac")
    large.size, clip.size = 9 << 30, len(flac_of(1))
    with (tmp_path / "in.tar").open("wb") as file:
        file.write(large.tobuf(dialect))
        file.seek(large.size, os.SEEK_CUR)
        file.write(clip.tobuf(dialect) + flac_of(1) + bytes(-clip.size % 512 + 1024))
    subprocess.run(command_for(tmp_path, [], "in.tar"), check=True)
    [example] = examples_in(tmp_path / "out/in.tar")
    assert np.array_equal(decoded(example["flac"]), samples_of(1))


def test_joined_tars_are_read_up_to_a_hole(tmp_path):
    write_shards(tmp_path / "parts", 2, 2)
    joined = b"".join(part.read_bytes() for part in sorted((tmp_path / "parts").iterdir()))
    (tmp_path / "in.tar").write_bytes(joined)
    subprocess.run(command_for(tmp_path, [], "in.tar"), check=True)
    assert [example["cls"] for example in examples_in(tmp_path / "out/in.tar")] == [b"0", b"1", b"2", b"3"]

    # A download that reserved its whole size stopped within the last example's audio.
    (tmp_path / "in.tar").write_bytes(joined[: joined.rindex(b"fLaC") + 99].ljust(8 << 20, b"\0"))
    done = subprocess.run(command_for(tmp_path, [], "in.tar"), capture_output=True, text=True, check=False)
    assert done.returncode == 1 and "only zeros from byte" in done.stderr and '"a/3"' in done.stderr
    assert len(examples_in(tmp_path / "out/in.tar")) == 3


@pytest.mark.parametrize("dialect", ["gnu", "pax"])
def test_a_sparse_member_fails_alone(tmp_path, dialect):
    with (tmp_path / "a.wav").open("wb") as sparse:
        for piece in range(30):
            sparse.seek(piece << 16)
            sparse.write(b"RIFF")
    (tmp_path / "b.flac").write_bytes(flac_of(1))
    subprocess.run(["tar", f"--format={dialect}", "-Scf", "in.tar", "a.wav", "b.flac"], cwd=tmp_path, check=True)
    done = subprocess.run(command_for(tmp_path, [], "in.tar"), capture_output=True, text=True, check=False)
    assert "a.wav: it is stored as a sparse file" in done.stderr
    assert [example["__key__"] for example in examples_in(tmp_path / "out/in.tar")] == ["b_aug0"]


def test_a_killed_job_leaves_whole_shards_and_goes_on(tmp_path):
    write_shards(tmp_path / "in", 4, 10)
    options = ["--copies", "10", "--threads", "2"]
    subprocess.run(command_for(tmp_path, [{"type": "PitchShift"}], "in", "whole", *options), check=True)
    whole = {file.name: file.read_bytes() for file in (tmp_path / "whole").iterdir()}
    command = command_for(tmp_path, [{"type": "PitchShift"}], "in", "out", *options)
    with subprocess.Popen(command) as job:
        while not (tmp_path / "out/shard-000000.tar").exists() and job.poll() is None:
            time.sleep(0.001)
        job.kill()
    left = {file.name: file.read_bytes() for file in (tmp_path / "out").iterdir() if file.name != "manifest.jsonl"}
    assert "shard-000000.tar" in left and left.items() <= whole.items()
    subprocess.run(command, check=True)
    assert {file.name: file.read_bytes() for file in (tmp_path / "out").iterdir()} == whole
