"""The native API on NumPy arrays and files."""

import collections
import json
import os
import pickle
import re
import shutil

import numpy as np
import pytest
import sonoloom
from numpy.testing import assert_allclose, assert_array_equal
from support import NOISY, RATE, chain_of, cli, contents_of, noise, read_float_wav

CLIP = sonoloom.demo_path("speech/ferry.flac")


def test_equals_the_command_line(tmp_path):
    chain = chain_of(*NOISY)
    chain.save(tmp_path / "chain.json")
    options = ["--seed", 7, "--copy", 2, "--device", "cpu", "--encoding", "float", "--report", tmp_path / "row.json"]
    cli("apply", tmp_path / "chain.json", CLIP, tmp_path / "out.wav", *options)
    expected, row = read_float_wav(tmp_path / "out.wav"), json.loads((tmp_path / "row.json").read_text())

    out = sonoloom.Chain.load(tmp_path / "chain.json")(CLIP, seed=7, copy=2)
    assert_array_equal(out.samples, expected)
    assert [step["values"] for step in out.record["steps"]] == [step["values"] for step in row["steps"]]
    assert 0 < out.report["peak_bytes"] <= out.report["forecast_bytes"]
    decoded = chain_of()(CLIP)
    assert_array_equal(chain(decoded.samples, decoded.sample_rate, seed=7, key=CLIP.name, copy=2).samples, expected)


def test_plans_as_the_command_line(tmp_path):
    chain = chain_of(*NOISY)
    chain.save(tmp_path / "chain.json")
    for device in ("cpu", "cuda"):
        options = ["--seconds", 3, "--rate", RATE, "--device", device, "--threads", 1, "--json"]
        assert chain.using(device=device).plan(3, RATE) == json.loads(cli("plan", tmp_path / "chain.json", *options))


def test_reads_a_span_of_a_file():
    whole = chain_of()(CLIP)
    rate = whole.sample_rate
    assert_array_equal(chain_of()(CLIP, offset=0.5, duration=1).samples, whole.samples[rate // 2 : rate * 3 // 2])


def unaligned(samples):
    return np.frombuffer(b"x" + samples.tobytes(), np.float32, offset=1)


@pytest.mark.parametrize(
    "samples",
    [
        noise(900),
        noise(1, 900),
        noise(2, 2),
        noise(0),
        noise(2, 0),
        noise(900)[::-3],
        noise(900, 2).T,
        noise(4, 900)[::-2, 5:700:2],
        np.broadcast_to(noise(900), (3, 900)),
        unaligned(noise(900)),
        noise(2, 900).astype(np.float64)[:, ::2],
        (noise(900, 2) * 65535).astype(np.int16).T,
    ],
)
def test_reads_any_layout_and_leaves_it_alone(samples):
    chain, before = chain_of({"type": "PolarityInversion"}), samples.copy()
    for _ in range(2):
        out = chain(samples, RATE).samples
        assert out.dtype == np.float32 and out.shape == samples.shape and out.flags.writeable
        assert_array_equal(out, -(before / (32768 if samples.dtype == np.int16 else 1)))
    assert_array_equal(samples, before)


@pytest.mark.parametrize(
    ("audio", "arguments", "kind", "words"),
    [
        (noise(900, 2), {}, ValueError, r"\(channels, frames\)"),
        (noise(1, 1, 1, 9), {}, ValueError, "4 dimensions"),
        (noise(9).astype(np.int32), {}, TypeError, "int32"),
        (noise(9).astype(np.float16), {}, TypeError, "float16"),
        (noise(9).astype(">f4"), {}, TypeError, ">f4"),
        (np.array([0, np.nan], np.float32), {}, ValueError, "Sample 1 of channel 0"),
        (np.array([[0, 0], [1e300, 0]]), {}, ValueError, "Sample 0 of channel 1"),
        ([0.1, 0.2], {}, TypeError, "float"),
        (7, {}, TypeError, "int"),
        (b"RIFF", {"sample_rate": None}, sonoloom.Error, "<bytes>"),
        (noise(9), {"sample_rate": None}, ValueError, "sample_rate"),
        (noise(9), {"sample_rate": 16000.5}, TypeError, "sample_rate"),
        (noise(9), {"seed": -1}, ValueError, "seed"),
        (noise(9), {"copy": -1}, ValueError, "copy"),
        (noise(9), {"offset": 1}, ValueError, "for files"),
        ([noise(9)], {"keys": ["a", "b"]}, ValueError, "one key"),
        (noise(2, 9), {"lengths": [9, 10]}, ValueError, "lengths"),
        (noise(2, 9), {"lengths": [1.0, 0.5]}, ValueError, "whole numbers"),
        (CLIP, {}, ValueError, "own sample rate"),
        (CLIP, {"sample_rate": None, "offset": 1000}, sonoloom.Error, "ferry"),
        (CLIP, {"sample_rate": None, "duration": float("nan")}, ValueError, "duration"),
        ("missing.wav", {"sample_rate": None}, sonoloom.Error, "missing.wav"),
    ],
)
def test_refuses_by_name(audio, arguments, kind, words):
    chain = chain_of({"type": "Gain"})
    for _ in range(2):
        with pytest.raises(kind, match=words):
            chain(audio, **{"sample_rate": RATE, **arguments})
        chain(noise(9), RATE)


def test_names_what_is_wrong_with_a_chain():
    with pytest.raises(sonoloom.UsageError, match="Gain"):
        chain_of({"type": "Gian"})
    with pytest.raises(sonoloom.UsageError, match="nowhere"):
        chain_of({"type": "AddBackgroundNoise", "sounds_path": "nowhere", "p": 0.01})(noise(9), RATE, seed=0)
    with pytest.raises(sonoloom.BudgetError, match='memory="'):
        chain_of({"type": "PitchShift"}).using(memory="16KiB")(noise(RATE), RATE)


def details_of(error):
    return type(error), error.code, error.step, error.parameter, error.file


def test_takes_any_sequence_and_names_what_json_cannot_hold():
    steps = collections.UserList([{"type": "Gain", "gain_db": collections.UserList([-3, 6])}])
    assert sonoloom.Chain.from_dict({"transforms": steps}).to_dict()["transforms"][0]["gain_db"] == [-3, 6]
    with pytest.raises(TypeError, match="not a bytes"):
        chain_of({"type": "Gain", "id": b"gain"})


def test_an_error_says_what_is_at_fault(tmp_path):
    with pytest.raises(sonoloom.UsageError) as bad_chain:
        chain_of({"type": "Gain", "id": "louder", "gain_db": 1000})
    assert details_of(bad_chain.value)[1:4] == ("bad_chain", "louder", "gain_db")

    missing = str(tmp_path / os.fsdecode(b"caf\xe9 --memory 1MiB.wav"))
    with pytest.raises(sonoloom.Error, match=r"^Clip 1 .* --memory 1MiB\.wav: ") as bad_file:
        chain_of()([CLIP, missing])
    assert details_of(bad_file.value) == (sonoloom.Error, "bad_file", None, None, missing)

    with pytest.raises(sonoloom.UsageError) as bad_argument:
        chain_of()(CLIP, seed=-1)
    assert details_of(bad_argument.value) == (sonoloom.UsageError, "bad_request", None, None, None)

    for error in (bad_chain.value, bad_file.value, bad_argument.value):
        copied = pickle.loads(pickle.dumps(error))
        assert (details_of(copied), str(copied)) == (details_of(error), str(error))


def test_the_ceiling_that_an_error_offers_works():
    chain = chain_of({"type": "PitchShift"})
    with pytest.raises(sonoloom.BudgetError) as caught:
        chain.using(memory="16KiB")(noise(RATE), RATE)
    assert caught.value.code == "ceiling_too_low"
    chain.using(memory=re.search(r' memory="(\w+)"', str(caught.value))[1])(noise(RATE), RATE)


def test_a_clip_is_the_same_alone_in_a_list_and_in_a_padded_batch():
    chain, lengths, keys = chain_of({"type": "Tap"}, *NOISY, {"type": "TimeMask"}), [1600, 16000, 0], ["a", "b", "c"]
    padded = noise(3, 2, 16000)
    clips = [padded[index, :, :length] for index, length in enumerate(lengths)]
    listed = chain(clips, RATE, seed=1, keys=keys)
    batch = chain(padded, RATE, seed=1, keys=keys, lengths=np.array(lengths))
    for index, clip in enumerate(clips):
        alone, length = chain(clip, RATE, seed=1, key=keys[index]), batch.lengths[index]
        assert_array_equal(listed[index].samples, alone.samples)
        assert_array_equal(batch.samples[index, :, :length], alone.samples)
        assert_array_equal(batch.taps["clean"][index, :, :length], alone.taps["clean"])
        assert not batch.samples[index, :, length:].any()
        assert batch.records[index] == alone.record
    twins = chain([clips[0], clips[0]], RATE, seed=1)
    assert twins[0].record["steps"] != twins[1].record["steps"]


def test_a_clip_of_a_list_fails_alone():
    chain, clips = chain_of({"type": "Require", "duration": [0.5, None]}), [noise(RATE), noise(9), "missing.wav"]
    outputs = chain(clips, RATE, errors="return")
    assert [type(out) for out in outputs] == [sonoloom.Result, sonoloom.Rejected, sonoloom.Error]
    with pytest.raises(sonoloom.Rejected, match="Clip 1"):
        chain(clips, RATE)


def test_a_pair_follows_the_timing():
    clean = noise(900)
    out = chain_of({"type": "Reverse"}, {"type": "AddGaussianNoise"})(clean + 0.1, RATE, pair=clean)
    assert_array_equal(out.taps["pair"], clean[::-1])


def test_moves_labels():
    moved = chain_of({"type": "TimeStretch", "rate": 1.25})(noise(2 * RATE), RATE).time_map
    assert_allclose(moved.move(1, 1.5), [(0.8, 1.2)])
    assert_allclose([moved.to_output(1), moved.to_input(1.2)], [0.8, 1.5])
    rolled = chain_of({"type": "Shift", "shift": 0.25}, {"type": "Reverse"})(noise(2 * RATE), RATE).time_map
    assert_allclose(rolled.move(1.25, 1.75), [(0, 0.25), (1.75, 2)], atol=1e-3)
    cut = chain_of({"type": "AdjustDuration", "duration_seconds": 1, "crop": "end"})(noise(2 * RATE), RATE).time_map
    assert cut.to_output(1.5) is None and cut.move(1.2, 1.5) == []


def test_a_time_map_is_a_plain_value():
    twice = sonoloom.TimeMap([(0, 2, 0, 2), (0, 2, 2, 4)])
    assert twice == pickle.loads(pickle.dumps(twice)) != sonoloom.TimeMap([])
    assert repr(twice) == "TimeMap(segments=[(0, 2, 0, 2), (0, 2, 2, 4)])"
    assert (twice.to_output(np.float32(0.5)), twice.to_input(2.5), twice.to_input(5)) == (0.5, 0.5, None)
    assert twice.move(0, 2) == [(0, 2), (2, 4)]
    assert twice.move(1, 1) == [(1, 1), (3, 3)]
    spliced = sonoloom.TimeMap([(0, 1, 0, 1), (2, 4, 1, 2)])
    assert spliced.move(0.5, 3) == [(0.5, 1.5)]
    assert spliced.move(1.5, 1.5) == []


def test_moves_labels_as_a_batch_does(tmp_path):
    repeat = {"type": "RepeatPart", "part_duration": 1, "repeats": 2, "crossfade_duration": 0}
    chain = chain_of(repeat, {"type": "SpliceOut"}, {"type": "Speed"}, {"type": "Reverse", "p": 0.5})
    labels = [(begin / 4, begin / 4 + length) for begin in range(8) for length in (0, 0.1, 1)]
    (tmp_path / "in").mkdir()
    clip = shutil.copy(CLIP, tmp_path / "in")
    lines = (f"{begin}\t{end}\t{index}\n" for index, (begin, end) in enumerate(labels))
    (tmp_path / "in/ferry.txt").write_text("".join(lines))
    rows = list(sonoloom.batch(chain, tmp_path / "in", tmp_path / "out", copies=6, labels=True).rows())
    assert len(rows) == 6 and sum(row["labels"]["split"] for row in rows) > 20
    for row in rows:
        time_map = chain(clip, seed=0, copy=row["copy"]).time_map
        moved = [(index, *span) for index, label in enumerate(labels) for span in time_map.move(*label)]
        written = np.loadtxt(tmp_path / "out" / row["label_files"][0])[:, [2, 0, 1]]
        assert_allclose(sorted(written.tolist()), moved, rtol=0, atol=1e-6)


def test_an_unseeded_call_draws_afresh_and_records_its_seed():
    chain, samples = chain_of(*NOISY), noise(900)
    first, second = chain(samples, RATE), chain(samples, RATE)
    assert first.record["steps"] != second.record["steps"]
    assert_array_equal(chain(samples, RATE, seed=first.record["seed"]).samples, first.samples)


def test_copies_keep_their_paths(tmp_path, monkeypatch):
    folder = tmp_path / os.fsdecode(b"caf\xe9")
    shutil.copytree(sonoloom.demo_path("rooms"), folder / "rooms")
    monkeypatch.chdir(folder)
    (folder / "a.json").write_text(
        '{"sonoloom": 1, "transforms": [{"type": "ApplyImpulseResponse", "ir_path": "rooms"}]}'
    )
    chain = sonoloom.Chain.load("a.json")
    out = chain(noise(900), RATE, seed=0, key=folder.name)
    monkeypatch.chdir(tmp_path)
    assert_array_equal(
        pickle.loads(pickle.dumps(chain))(noise(900), RATE, seed=0, key=folder.name).samples, out.samples
    )
    assert chain.to_dict()["transforms"][0]["ir_path"] == str(folder / "rooms")
    copied = pickle.loads(pickle.dumps(out))
    assert (copied.record, copied.time_map, copied.record["input"]) == (out.record, out.time_map, folder.name)


@pytest.mark.parametrize("bands", [1, 40])
def test_features_equal_the_command_lines(bands, tmp_path):
    block = {"type": "LibrosaMel", "n_mels": bands, "transforms": [{"type": "SpecTimeMask"}]}
    chain = pickle.loads(pickle.dumps(sonoloom.Chain.from_dict({"transforms": [{"type": "Tap"}], "features": block})))
    chain.save(tmp_path / "chain.json")
    cli("apply", tmp_path / "chain.json", CLIP, tmp_path / "out.npy", "--device", "cpu")
    out = chain(CLIP, seed=0)
    assert out.features.shape == (bands, out.record["features"]["frames"])
    assert_array_equal(out.features, np.load(tmp_path / "out.npy"))

    clean = out.taps["clean"]
    keys, lengths = [CLIP.name, "short"], [len(clean), 4000]
    batch = chain(np.stack([clean, clean]), out.sample_rate, seed=0, keys=keys, lengths=lengths)
    assert_array_equal(batch.features[0], out.features)
    assert list(batch.lengths) == [1 + length // 512 for length in lengths]
    with pytest.raises(sonoloom.UsageError, match="no features"):
        print(chain_of()(CLIP).features)


def test_a_small_ceiling_changes_no_sample():
    chain, samples = chain_of(*NOISY), noise(3_000_000)
    tight = chain.using(memory="8MiB")(samples, RATE, seed=0)
    assert tight.report["peak_bytes"] <= 8 << 20
    assert_array_equal(tight.samples, chain(samples, RATE, seed=0).samples)


def test_batch_equals_the_command_line(tmp_path):
    chain, clips = chain_of(*NOISY), sonoloom.demo_path("events")
    chain.save(tmp_path / "chain.json")
    cli("batch", tmp_path / "chain.json", clips, tmp_path / "cli", "--seed", 3, "--copies", 2, "--device", "cpu")
    done = sonoloom.batch(chain, clips, tmp_path / "python", seed=3, copies=2)
    assert contents_of(tmp_path / "python") == contents_of(tmp_path / "cli")
    assert done.written == len(list(done.rows())) == 2 * len(list(clips.iterdir()))
    assert sonoloom.batch(chain, clips, tmp_path / "python", seed=3, copies=2).kept == done.written
    with pytest.raises(sonoloom.Error, match="overwrite=True"):
        sonoloom.batch(chain, clips, tmp_path / "python", seed=4)


def test_batch_notes_outputs_of_several_rates(tmp_path):
    (tmp_path / "in").mkdir()
    shutil.copy(CLIP, tmp_path / "in")
    chain = chain_of({"type": "Resample", "sample_rate": {"each": [8000, 16000]}})
    assert not sonoloom.batch(chain, tmp_path / "in", tmp_path / "one").notes
    with pytest.warns(sonoloom.ClipWarning, match="2 sample rates"):
        done = sonoloom.batch(chain, tmp_path / "in", tmp_path / "two", copies=2)
    assert "1 at 8 kHz and 1 at 16 kHz" in done.notes[0]


@pytest.mark.parametrize("name", sonoloom.presets())
def test_presets_run(name):
    assert sonoloom.Chain.preset(name)(CLIP, seed=0).samples.any()
