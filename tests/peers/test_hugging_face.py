"""The transform in the map(), with_transform() and streams of `datasets`, with no torchcodec."""

import re
import runpy
import types

import datasets
import numpy as np
import pytest
import sonoloom
import torch
from hub_chains import ANY_GAIN, FASTER, HALF, MIX, chain_of
from hub_data import FRAMES, RATE, ROOT, decoded, file_of, samples_of, speech_set, stored_rows
from sonoloom.datasets import Transform, augment, on_the_fly

pytestmark = pytest.mark.filterwarnings("ignore::sonoloom.ClipWarning")


@pytest.fixture
def data(tmp_path):
    speech_set(range(6)).to_parquet(tmp_path / "train.parquet")
    return datasets.Dataset.from_parquet(str(tmp_path / "train.parquet"), cache_dir=tmp_path / "cache")


def stream_of(folder):
    return datasets.load_dataset("parquet", data_files=str(folder / "train.parquet"), streaming=True, split="train")


def gain_of(row):
    return round(float(np.std(np.asarray(row["audio"]["array"])) / np.std(samples_of(int(row["number"])) / 32768)), 5)


ROUTES = {
    "rows": lambda data, chain: data.map(Transform(chain, seed=1)),
    "batches": lambda data, chain: data.map(Transform(chain, seed=1), batched=True, batch_size=4),
    "augment": lambda data, chain: augment(data, chain),
}


@pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)
def test_map_keeps_the_types_and_the_columns_true(data, route):
    new = route(data, chain_of(HALF))
    assert new.features == data.features
    for row, old in zip(stored_rows(new), stored_rows(data), strict=True):
        name = f"clip{row['number']}_aug0.wav"
        assert np.array_equal(decoded(row["audio"]), samples_of(row["number"]) // 2)
        assert row == old | {"file": name, "audio": row["audio"] | {"path": name}}
    faster = route(data, chain_of(FASTER))
    assert faster.features == data.features
    for row in stored_rows(faster):
        assert (row["num_samples"], row["duration"], row["begin_time"]) == (len(decoded(row["audio"])), 0.25, None)
        assert row["text"] == f"word{row['number']} and more"
    assert set(route(data, chain_of({"type": "Reverse"}))["text"]) == {""}


def test_a_seed_fixes_the_result_however_map_divides_the_work(data):
    chain = chain_of(ANY_GAIN)
    rows = stored_rows(ROUTES["rows"](data, chain))
    assert stored_rows(data.map(Transform(chain, seed=1), batched=True, num_proc=2)) == rows
    assert stored_rows(data.map(Transform(chain, seed=2))) != rows
    twice = datasets.concatenate_datasets([data, data])
    rows = stored_rows(augment(twice, chain, num_proc=2))
    assert stored_rows(augment(twice, chain, batch_size=5)) == rows
    assert len({row["audio"]["bytes"] for row in rows}) == 12


def test_the_cache_serves_only_the_same_job(data, tmp_path, monkeypatch):
    def cache_of(seed, snr_db=10):
        chain = chain_of({"type": "AddBackgroundNoise", "sounds_path": str(tmp_path / "noise"), "snr_db": snr_db})
        return augment(data, chain, seed=seed).cache_files

    (tmp_path / "noise").mkdir()
    (tmp_path / "noise/a.wav").write_bytes(file_of(20))
    first = cache_of(1)
    monkeypatch.chdir(tmp_path)
    assert cache_of(1) == first
    assert cache_of(2) != first and cache_of(1, 20) != first and cache_of(None) != cache_of(None)
    (tmp_path / "noise/b.wav").write_bytes(file_of(21))
    assert cache_of(1) != first


@pytest.mark.parametrize("streams", [False, True])
def test_each_epoch_and_worker_draws_anew(data, tmp_path, streams):
    view = on_the_fly(stream_of(tmp_path) if streams else data, chain_of(ANY_GAIN))
    loader = torch.utils.data.DataLoader(view, batch_size=None, num_workers=1 if streams else 2)
    gains = [gain_of(row) for _ in range(2) for row in [*loader, *view]]
    assert len(gains) == 24 and len(set(gains)) >= 23
    assert 0.099 < min(gains) < max(gains) <= 1


def test_the_rate_that_the_feature_asks_for_is_given(data):
    row = on_the_fly(data.cast_column("audio", datasets.Audio(sampling_rate=16000)), chain_of(HALF))[0]
    assert (row["audio"]["sampling_rate"], row["audio"]["array"].shape) == (16000, (2 * FRAMES,))
    assert (row["sampling_rate"], row["num_samples"]) == (16000, 2 * FRAMES)
    slower = augment(data, chain_of({"type": "Resample", "sample_rate": 4000}))
    assert slower.features["audio"].sampling_rate is None


@pytest.mark.parametrize("root", [{"p": 0.5}, {"shuffle": True}])
def test_the_features_rate_comes_first_in_a_chain_that_is_skipped_or_shuffled(data, root):
    chain = chain_of({"type": "AdjustDuration", "duration_samples": 2 * FRAMES}, **root)
    view = on_the_fly(data.cast_column("audio", datasets.Audio(sampling_rate=2 * RATE)), chain)
    clips = [view[0]["audio"] for _ in range(30)]
    assert {(clip["sampling_rate"], len(clip["array"])) for clip in clips} == {(2 * RATE, 2 * FRAMES)}


def test_only_the_role_path_names_the_audio(data):
    renamed = data.rename_columns({"audio": "wav", "begin_time": "path"})
    assert set(augment(renamed, chain_of(FASTER), columns="keep=path")["path"]) == {0.125}


def test_a_stream_keeps_its_types(data, tmp_path):
    stream = augment(stream_of(tmp_path), chain_of(ANY_GAIN))
    assert stream.features == data.features
    rows = list(stream.cast_column("audio", datasets.Audio(decode=False)))
    assert rows == stored_rows(augment(data, chain_of(ANY_GAIN)))


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize(("format", "kind"), [(None, int), ("numpy", np.integer), ("torch", torch.Tensor)])
def test_augment_keeps_the_format(data, tmp_path, streams, format, kind):
    given = (stream_of(tmp_path) if streams else data).cast_column("audio", datasets.Audio(decode=False))
    assert isinstance(next(iter(augment(given.with_format(format), chain_of(HALF))))["number"], kind)


def test_augment_keeps_the_formats_columns_and_options(data):
    given = data.with_format("numpy", ["number"], dtype=np.float16)
    row = augment(given, chain_of(HALF, features={"type": "LibrosaMel"}))[0]
    assert {name: cell.dtype for name, cell in row.items()} == {"number": np.int64, "input_features": np.float16}
    assert augment(data.with_transform(lambda rows: {"text": rows["id"]}, ["id"]), chain_of(HALF))[0] == {"text": "u0"}


def test_decoded_audio_leaves_as_arrays():
    samples = (samples_of(0) / 32768).astype(np.float32)
    whole = types.SimpleNamespace(data=torch.from_numpy(samples)[None], sample_rate=RATE)
    decoder = types.SimpleNamespace(get_all_samples=lambda: whole)
    old_style = {"array": samples, "sampling_rate": RATE, "path": "a.wav"}
    stored = datasets.Dataset.from_list([{"audio": old_style}])
    rows = [Transform(chain_of(HALF))({"audio": audio}) for audio in (decoder, old_style)]
    for row in [*rows, stored.map(Transform(chain_of(HALF)))[0], augment(stored, chain_of(HALF))[0]]:
        assert row["audio"]["sampling_rate"] == RATE
        assert np.allclose(row["audio"]["array"], samples / 2, atol=1e-7)


@pytest.mark.parametrize("channels", [1, 2])
def test_decoded_channels_are_stored_as_they_came(channels):
    samples = np.stack([samples_of(number) / 32768 for number in range(channels)])
    stored = datasets.Dataset.from_list([{"audio": {"array": samples.tolist(), "sampling_rate": RATE}}])
    np.testing.assert_allclose(augment(stored, chain_of(HALF))[0]["audio"]["array"], samples / 2, atol=1e-7)


def test_a_bad_row_is_dropped_or_named():
    audio = [{"bytes": file_of(0), "path": "a.wav"}, {"bytes": b"no audio", "path": "b.wav"}, None]
    data = datasets.Dataset.from_dict({"audio": audio, "number": range(3)}).cast_column("audio", datasets.Audio())
    with pytest.warns(sonoloom.ClipWarning, match="b.wav"):
        new = augment(datasets.DatasetDict(train=data), chain_of(HALF), batch_size=1)
    assert list(new["train"]["number"]) == [0]
    with pytest.raises(sonoloom.Error, match="b.wav"):
        data.map(Transform(chain_of(HALF)))
    assert on_the_fly(data, chain_of(HALF), errors="null")[1] == {"audio": None, "number": 1}
    with pytest.raises(sonoloom.UsageError, match='no column "wav"'):
        augment(data, chain_of(HALF), "wav")


@pytest.mark.parametrize("route", [ROUTES["augment"], lambda data, chain: data.map(Transform(chain), batched=True)])
def test_partners_of_the_batch_unite_their_columns(data, route):
    for row in stored_rows(route(data, chain_of(MIX))):
        heard = [n for n in range(6) if abs(np.corrcoef(decoded(row["audio"]), samples_of(n))[0, 1]) > 0.1]
        assert len(heard) == 2 and int(row["id"][1]) in heard
        assert set(row["text"].split()) == {"and", "more", *(f"word{number}" for number in heard)}
        assert set(row["label"]) == {number % 3 for number in heard}
        assert sum(row["label_weights"]) == pytest.approx(1)


def test_taps_and_features_get_columns(data):
    chain = chain_of({"type": "Tap", "name": "clean", "follow_level": False}, HALF, features={"type": "LibrosaMel"})
    new = augment(data, chain)
    assert "audio" not in new.features and new.features["clean"] == data.features["audio"]
    row, expected = stored_rows(new)[2], chain(file_of(2)).features
    assert np.array_equal(decoded(row["clean"]), samples_of(2))
    assert np.array_equal(row["input_features"], expected)
    assert np.array_equal(on_the_fly(data, chain)[2]["input_features"], expected)


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    (tmp_path / "speech/data").mkdir(parents=True)
    speech_set(range(4)).to_parquet(tmp_path / "speech/data/train-00000-of-00001.parquet")
    chain_of(HALF).save(tmp_path / "chain.json")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    blocks = re.findall(r"^```py\n(.*?)^```", (ROOT / "docs/hugging-face.md").read_text(), re.MULTILINE | re.DOTALL)
    (tmp_path / "manual.py").write_text("\n".join(blocks))
    names = runpy.run_path("manual.py")
    assert len(names["augmented"]["train"]) == 8 and len(names["stored"]["train"]) == 4
    assert np.allclose(names["samples"], samples_of(0) / 65536)
