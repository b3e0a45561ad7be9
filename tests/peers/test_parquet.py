"""Parquet files that `datasets` and pyarrow wrote go through a batch, and those two read the outputs."""

import datetime
import decimal
import json
import subprocess

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sonoloom
from hub_chains import ANY_GAIN, FASTER, HALF, MIX, chain_of
from hub_data import FILE, FRAMES, RATE, ROOT, decoded, file_of, samples_of, speech_set, stored_rows
from sonoloom.datasets import augment

pytestmark = pytest.mark.filterwarnings("ignore::sonoloom.ClipWarning")
SHARDS = {"train-00000-of-00002": range(4), "train-00001-of-00002": range(4, 7), "test-00000-of-00001": range(7, 9)}


@pytest.fixture
def hub(tmp_path):
    (tmp_path / "in/data").mkdir(parents=True)
    (tmp_path / "in/README.md").write_text("A data set.")
    for name, numbers in SHARDS.items():
        speech_set(numbers).to_parquet(tmp_path / f"in/data/{name}.parquet")
    return tmp_path / "in"


def load(folder):
    return datasets.load_dataset(str(folder), cache_dir=folder.parent / "cache")


def files_in(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def tables_in(folder):
    return {name: content for name, content in files_in(folder).items() if name.endswith(".parquet")}


def audio_column(numbers):
    return pa.array([{"bytes": file_of(number), "path": None} for number in numbers], FILE)


def through(folder, table, *steps, **options):
    pq.write_table(table, folder / "in.parquet")
    done = sonoloom.batch(chain_of(*steps), folder / "in.parquet", folder / "out", **options)
    return done, pq.read_table(folder / "out/in.parquet")


def test_datasets_reads_every_split_with_its_types(hub, tmp_path):
    before = files_in(hub)
    done = sonoloom.batch(
        chain_of({"type": "Tap", "name": "clean", "follow_level": False}, HALF), hub, tmp_path / "out"
    )
    assert (done.written, done.failed, done.notes) == (9, 0, ())
    assert files_in(hub) == before
    assert set(files_in(tmp_path / "out")) == {"chain.json", "manifest.jsonl", *tables_in(hub)}
    old, new = load(hub), load(tmp_path / "out")
    assert set(new) == {"train", "test"}
    for split in old:
        assert new[split].features == {**old[split].features, "clean": old[split].features["audio"]}
        for row, source in zip(stored_rows(new[split]), stored_rows(old[split]), strict=True):
            name = f"clip{row['number']}_aug0.wav"
            assert np.array_equal(decoded(row.pop("clean")), samples_of(row["number"]))
            assert np.array_equal(decoded(row["audio"]), samples_of(row["number"]) // 2)
            assert row == source | {"file": name, "audio": row["audio"] | {"path": name}}
    first = next(done.rows())
    assert first["source"] == str(hub / "data/test-00000-of-00001.parquet/clip7.wav")
    assert (first["shard"], first["member"]) == ("data/test-00000-of-00001.parquet", "clip7_aug0.wav")
    assert "unpacked" not in done.manifest.read_text()


def test_any_type_of_column_is_intact(tmp_path):
    columns = {
        "big": pa.array([2**64 - 1, 0], pa.uint64()),
        "score": pa.array([float("inf"), 0.1], pa.float32()),
        "recorded": pa.array([1, 2**62 + 1], pa.timestamp("ns", "UTC")),
        "day": pa.array([datetime.date(2020, 1, 2), None]),
        "price": pa.array([decimal.Decimal("1.10"), None]),
        "blob": pa.array([b"\xff\x00", b""], pa.large_binary()),
        "accent": pa.array(["é", "é"]).dictionary_encode(),
        "nested": pa.array([{"a": [{"b": 1}], "c": None}, None]),
        "pairs": pa.array([[("k", 1)], []], pa.map_(pa.string(), pa.int8())),
        "corner": pa.array([[1, 2], [3, 4]], pa.list_(pa.int16(), 2)),
        "nothing": pa.nulls(2),
        "picture": pa.array([{"bytes": b"\x89PNG....", "path": "a.png"}, None], FILE),
    }
    table = pa.table({"audio": audio_column(range(2)), **columns}, metadata={"licence": "CC0"})
    _, new = through(tmp_path, table, FASTER, copies=2, columns={"path": "audio"})
    old = pq.read_table(tmp_path / "in.parquet")
    assert new.schema.equals(old.schema)
    assert new.schema.metadata[b"licence"] == b"CC0"
    assert new.drop_columns("audio").equals(old.drop_columns("audio").take([0, 0, 1, 1]))
    assert len({audio["path"] for audio in new["audio"].to_pylist()}) == 4


def test_columns_that_describe_the_audio_follow_it(hub, tmp_path):
    steps = FASTER, {"type": "Resample", "sample_rate": 16000}
    done = sonoloom.batch(chain_of(*steps), hub, tmp_path / "out", copies=2, format="flac")
    train = load(tmp_path / "out")["train"]
    assert train.features["audio"].sampling_rate == 16000
    assert list(train["id"]) == [f"aug{copy}-u{number}" for number in range(7) for copy in (0, 1)]
    for row in stored_rows(train):
        assert row["audio"]["bytes"].startswith(b"fLaC")
        assert (row["num_samples"], row["sampling_rate"]) == (len(decoded(row["audio"])), 16000)
        assert (row["duration"], row["begin_time"], row["text"]) == (0.25, None, f"word{row['number']} and more")
    assert '"begin_time"' in done.notes[0]


def test_what_cannot_stay_true_is_null(tmp_path):
    columns = {
        "audio": audio_column([1]),
        "clean": audio_column([2]),
        "snr": [20.0],
        "input_values": [[0.5] * FRAMES],
        "sr": pa.array([RATE], pa.int16()),
        "facts": [{"duration": 0.5, "lufs": -20.0, "who": "ann"}],
        "sentence": ["good day to you"],
    }
    table = pa.table(columns)
    table = table.cast(table.schema.set(2, table.schema.field("snr").with_nullable(False)))
    steps = {"type": "Resample", "sample_rate": 48000}
    done, new = through(tmp_path, table, steps, segment=0.25, columns={"path": "audio"})
    left = {"facts": {"duration": 0.25, "lufs": None, "who": "ann"}, "sentence": ""}
    assert new.drop_columns("audio").to_pylist() == 2 * [dict.fromkeys(["clean", "snr", "input_values", "sr"]) | left]
    assert all(f'"{name}"' in " ".join(done.notes) for name in ("clean", "snr", "input_values", "sr", "lufs"))


def odd_values():
    """Python can hold those of the first row, and not those of the others."""
    day = pa.array([1, 2**30, 2**30 + 1], pa.date32())
    name = pa.array([b"ann", b"ren\xe9", b"andr\xe9"]).view(pa.string())
    keys = pa.array(3 * ["who"])
    return {
        "day": day,
        "days": pa.ListArray.from_arrays(range(4), day),
        "name": name,
        "kind": pa.DictionaryArray.from_arrays(pa.array(range(3), pa.int32()), name),
        "pairs": pa.MapArray.from_arrays(range(4), keys, name),
    }


def test_a_value_that_python_cannot_hold_is_kept_and_leaves_no_other_stale(tmp_path):
    odd = odd_values()
    facts = pa.StructArray.from_arrays([3 * [0.5], *odd.values()], ["duration", *odd])
    sentence = pa.array([b"good day to you", b"caf\xe9 au lait", b"so long"]).view(pa.string())
    table = pa.table({"audio": audio_column(range(3)), "facts": facts, "sentence": sentence})
    _, new = through(tmp_path, table, FASTER, segment=0.25)
    assert new["sentence"].to_pylist() == 6 * [""]
    new, old = new.flatten(), pq.read_table(tmp_path / "in.parquet").flatten()
    assert new["facts.duration"].to_pylist() == 6 * [0.125]
    for name in odd:
        plain = pa.string() if name == "kind" else old[f"facts.{name}"].type
        assert new[f"facts.{name}"].cast(plain).equals(old[f"facts.{name}"].cast(plain).take([0, 0, 1, 1, 2, 2])), name


def test_such_a_value_goes_if_a_partner_has_another(tmp_path):
    table = pa.table({"audio": audio_column(range(3)), **odd_values()})
    _, new = through(tmp_path, table, {"type": "Mix", "clips_path": "input:"})
    assert {name: new[name].null_count for name in odd_values()} == dict.fromkeys(odd_values(), 3)


def test_the_entries_of_a_map_follow_the_audio(tmp_path):
    def map_of(entries, kind):
        return pa.array([entries, [], None], pa.map_(pa.string(), kind))

    required = pa.struct([pa.field(name, pa.float64(), nullable=False) for name in ("snr", "age")])
    columns = {
        "numbers": map_of([("duration", 0.5), ("snr", 20), ("age", 30)], pa.field("value", pa.float64(), False)),
        "texts": map_of([("num_samples", "4000"), ("bytes", None), ("path", "home")], pa.string()),
        "inner": map_of([("ann", {"snr": 20, "age": 30})], required),
        "stale": map_of([("snr", 20)], pa.float64()),
        "twice": map_of([("duration", 0.5), ("duration", 0.5)], pa.float64()),
        "turns": map_of([("ann", [0.1, 0.4])], pa.list_(pa.float64())),
        "pets": map_of([("ann", ["cat"]), ("ann", ["owl"])], pa.list_(pa.string())),
    }
    _, new = through(tmp_path, pa.table({"audio": audio_column(range(3)), **columns}), FASTER)
    first = {
        "numbers": [("duration", 0.25), ("age", 30)],
        "texts": [("num_samples", "2000"), ("bytes", None), ("path", "home")],
        "inner": [("ann", {"snr": None, "age": 30})],
        "stale": None,
        "twice": None,
        "turns": None,
        "pets": [("ann", ["cat"]), ("ann", ["owl"])],
    }
    assert new.drop_columns("audio").to_pydict() == {name: [cell, [], None] for name, cell in first.items()}


def test_a_struct_loses_only_the_required_part_that_cannot_stay_true(tmp_path):
    kind = pa.struct([pa.field(name, pa.float64(), nullable=False) for name in ("snr", "age")])
    table = pa.table({"audio": audio_column([1]), "facts": pa.array([{"snr": 20, "age": 30}], kind)})
    assert through(tmp_path, table, HALF)[1]["facts"].to_pylist() == [{"snr": None, "age": 30}]


def test_an_infinite_measure_does_not_stay(tmp_path):
    table = pa.table({"audio": audio_column([1]), "snr": [np.inf], "score": [-np.inf]})
    new = through(tmp_path, table, {"type": "AddGaussianNoise"})[1]
    assert new.drop_columns("audio").to_pylist() == [{"snr": None, "score": -np.inf}]


def test_partners_come_from_all_shards_and_unite_their_columns(hub, tmp_path):
    done = sonoloom.batch(chain_of(MIX), hub, tmp_path / "out", copies=2)
    new = load(tmp_path / "out")
    assert new["train"].features["label"].feature.names == ["cat", "dog", "owl"]
    rows = stored_rows(new["test"]) + stored_rows(new["train"])
    shards_crossed = 0
    for row, record in zip(rows, done.rows(), strict=True):
        (own, shard), (other, other_shard) = ((int(one["key"][-5]), one["key"][:-10]) for one in record["sources"])
        shards_crossed += shard != other_shard
        assert own != other and row["id"] == f"aug{record['copy']}-u{own}"
        assert row["label"] == list(dict.fromkeys([own % 3, other % 3]))
        assert sum(row["label_weights"]) == pytest.approx(1)
        assert row["speaker_id"] == (own % 2 if own % 2 == other % 2 else None)
        assert set(row["text"].split()) == {f"word{own}", f"word{other}", "and", "more"}
        assert abs(np.corrcoef(decoded(row["audio"]), samples_of(other))[0, 1]) > 0.2
    assert shards_crossed
    assert sonoloom.batch(chain_of(MIX), hub, tmp_path / "out", copies=2).kept == 18


def test_splits_that_meet_are_named_and_a_pattern_keeps_them_apart(hub, tmp_path):
    assert any("each split" in note for note in sonoloom.batch(chain_of(MIX), hub, tmp_path / "all").notes)
    for _ in range(2):
        done = sonoloom.batch(chain_of(MIX), hub / "data/train-*.parquet", tmp_path / "out", copies=3)
        assert done.written + done.kept == 21 and not any("each split" in note for note in done.notes)
    assert done.kept == 21 and list(load(tmp_path / "out")) == ["train"]
    assert all(source["key"].startswith("train") for row in done.rows() for source in row["sources"])
    with pytest.raises(sonoloom.UsageError, match="no file matches"):
        sonoloom.batch(chain_of(MIX), hub / "data/dev-*.parquet", tmp_path / "none")


@pytest.mark.parametrize(
    ("step", "are_kept"), [(FASTER, True), (MIX, False), ({"type": "AdjustDuration", "duration_seconds": 0.1}, False)]
)
def test_a_tokenised_transcript_stays_only_with_all_its_words(tmp_path, step, are_kept):
    tokens = [[50258, 7, 7, 9], [50258, 3, 4, 3]]
    data = speech_set(range(2)).add_column("labels", tokens).add_column("input_ids", tokens)
    data.to_parquet(tmp_path / "train.parquet")
    sonoloom.batch(chain_of(step), tmp_path / "train.parquet", tmp_path / "out")
    for rows in pq.read_table(tmp_path / "out/train.parquet").to_pylist(), stored_rows(augment(data, chain_of(step))):
        assert "labels_weights" not in rows[0]
        assert (
            [row["labels"] for row in rows]
            == [row["input_ids"] for row in rows]
            == (tokens if are_kept else [None] * 2)
        )


@pytest.mark.parametrize("step", [ANY_GAIN, MIX])
def test_the_files_do_not_depend_on_threads_or_parts(hub, tmp_path, step):
    sonoloom.batch(chain_of(step), hub, tmp_path / "whole", threads=1, seed=3)
    parts = [sonoloom.batch(chain_of(step), hub, tmp_path / "parts", shard=f"{n}/4", seed=3) for n in (1, 2, 3, 4)]
    assert sum(part.written for part in parts) == 9
    assert tables_in(tmp_path / "parts") == tables_in(tmp_path / "whole")
    sonoloom.batch(chain_of(step), hub, tmp_path / "other", seed=4)
    assert tables_in(tmp_path / "other") != tables_in(tmp_path / "whole")


def test_a_rerun_makes_only_what_is_out_of_date(hub, tmp_path):
    out, chain = tmp_path / "out", chain_of({"type": "Tap"}, ANY_GAIN)
    sonoloom.batch(chain, hub, out)
    test_file = out / "data/test-00000-of-00001.parquet"
    inode = test_file.stat().st_ino
    (out / ".sonoloom-unpacked.1-of-1/data").mkdir(parents=True)  # As a killed job leaves it.
    (out / "data/train-00001-of-00002.parquet").write_bytes(b"PAR1 cut short")
    speech_set([3, 2, 0, 9]).to_parquet(hub / "data/train-00000-of-00002.parquet")
    done = sonoloom.batch(chain, hub, out)
    assert (done.written, done.kept, done.removed) == (4, 5, 1)
    assert test_file.stat().st_ino == inode
    assert not list(out.glob(".*"))
    assert sonoloom.batch(chain, hub, out, copies=2).written == 9
    (hub / "data/test-00000-of-00001.parquet").unlink()
    assert sonoloom.batch(chain, hub, out, copies=2).removed == 4
    sonoloom.batch(chain, hub, tmp_path / "fresh", copies=2)
    assert tables_in(out) == tables_in(tmp_path / "fresh")
    with pytest.raises(sonoloom.Error, match="another chain"):
        sonoloom.batch(chain_of(HALF), hub, out)
    assert sonoloom.batch(chain_of(HALF), hub, out, overwrite=True).written == 7


@pytest.mark.parametrize("nest", [lambda numbers: numbers, lambda numbers: [numbers[:1000], numbers[1000:]]])
def test_a_rerun_sees_a_change_at_the_end_of_a_kept_array(tmp_path, nest):
    for last in (1.0, 2.0):
        cells = [nest([0.5] * 1200 + [last])]
        table = pa.table({"audio": audio_column([1]), "vector": cells})
        assert through(tmp_path, table, HALF, columns={"keep": "vector"})[1]["vector"].to_pylist() == cells


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        (pa.float64(), [np.nan, np.inf, -np.inf, None, np.nan]),
        (pa.list_(pa.float32()), [[np.nan, None], [None, np.nan], [None, np.inf]]),
        (pa.decimal128(30), [decimal.Decimal(10**25), decimal.Decimal(10**25 + 1)]),
    ],
)
def test_a_rerun_sees_a_change_that_json_cannot_hold(tmp_path, kind, values):
    for value in values:
        table = pa.table({"audio": audio_column([1]), "score": pa.array([value], kind)})
        assert repr(through(tmp_path, table, HALF)[1]["score"].to_pylist()) == repr([value])
    inode = (tmp_path / "out/in.parquet").stat().st_ino
    assert through(tmp_path, table, HALF)[0].kept == 1 and (tmp_path / "out/in.parquet").stat().st_ino == inode


def test_bytes_win_and_a_bad_row_or_file_fails_alone(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "loose.wav").write_bytes(file_of(1))
    loose = str(tmp_path / "loose.wav")
    cells = [(file_of(0), loose), (None, loose), (None, "gone.wav"), (None, None), (b"no audio", "x.wav"), (b"", "y")]
    cells += [(file_of(6, "FLAC"), "x.flac")]
    audio = pa.array([*(dict(zip(("bytes", "path"), cell, strict=True)) for cell in cells), None], FILE)
    pq.write_table(pa.table({"audio": audio, "number": range(8)}), tmp_path / "in/a.parquet")
    pq.write_table(pa.table({"number": [1]}), tmp_path / "in/b.parquet")
    (tmp_path / "in/c.parquet").write_text("PAR1")
    damaged = tmp_path / "in/d.parquet"
    pq.write_table(pa.table({"audio": audio_column(range(3)), "number": range(3)}), damaged, row_group_size=1)
    with damaged.open("r+b") as file:
        file.seek(pq.read_metadata(damaged).row_group(1).column(0).data_page_offset)
        file.write(b"\xff" * 16)

    done = sonoloom.batch(chain_of(HALF), tmp_path / "in", tmp_path / "out")
    assert (done.written, done.failed) == (5, 8)
    for name, numbers in {"a": [0, 1, 6], "d": [0, 2]}.items():
        rows = pq.read_table(tmp_path / f"out/{name}.parquet").to_pylist()
        assert [row["number"] for row in rows] == numbers
        assert all(np.array_equal(decoded(row["audio"]), samples_of(row["number"]) // 2) for row in rows)
    errors = {row["input"]: row["error"] for row in done.rows() if row["status"] == "failed"}
    assert all(error.startswith(str(tmp_path / "in")) for error in errors.values())
    assert "gone.wav cannot be read" in errors["a.parquet/gone.wav"]
    assert "neither bytes nor a path" in errors["a.parquet/a-3.wav"]
    assert "no column" in errors["b.parquet"] and "as Parquet" in errors["c.parquet"]
    assert "rows 1 to 1" in errors["d.parquet"]


def test_what_cannot_work_is_refused_and_leaves_nothing(hub, tmp_path):
    before = files_in(tmp_path)
    file = hub / "data/test-00000-of-00001.parquet"
    for source, output, options, reason in [
        (hub, hub, {}, "another output folder"),
        (file, file.parent, {"overwrite": True}, "another output folder"),
        (hub, tmp_path / "out", {"labels": True}, "labels"),
        (hub, tmp_path / "out", {"pair": hub}, "Tap"),
        (hub, tmp_path / "out", {"columns": {"start": "begin_time"}}, "roles"),
        (file, tmp_path / "out", {"columns": {"path": "text"}}, "holds audio"),
    ]:
        with pytest.raises(sonoloom.Error, match=reason):
            sonoloom.batch(chain_of(HALF), source, output, **options)
    assert files_in(tmp_path) == before and not (tmp_path / "out").exists()
    with pytest.raises(sonoloom.Error, match="several columns of audio"):
        through(tmp_path, pa.table({"a": audio_column([1]), "b": audio_column([2])}), HALF)


def test_a_file_of_the_users_is_not_replaced(hub, tmp_path):
    out = tmp_path / "out"
    sonoloom.batch(chain_of(HALF), hub / "data/test-00000-of-00001.parquet", out)
    speech_set([20]).to_parquet(out / "train-00000-of-00002.parquet")
    with pytest.raises(sonoloom.Error, match="would replace"):
        sonoloom.batch(chain_of(HALF), hub / "data/train-00000-of-00002.parquet", out)


def test_the_other_ways_in_name_the_route(hub, tmp_path):
    (tmp_path / "chain.json").write_text(json.dumps({"sonoloom": 1, "transforms": [HALF]}))
    done = sonoloom.batch(chain_of(HALF), hub, tmp_path / "out")
    file = hub / "data/test-00000-of-00001.parquet"
    for arguments in [
        ("batch", "chain.json", hub, "new"),
        ("batch", "chain.json", file, "new"),
        ("survey", "chain.json", file),
        ("apply", "chain.json", file, "new.wav"),
        ("replay", done.manifest, "new"),
    ]:
        ran = subprocess.run(
            [ROOT / "build/bin/sonoloom-cli", *arguments], cwd=tmp_path, capture_output=True, text=True, check=False
        )
        assert ran.returncode != 0 and "sonoloom.batch" in ran.stderr
    for call in [
        lambda: sonoloom.survey(chain_of(HALF), file),
        lambda: sonoloom.fit(chain_of(ANY_GAIN), hub, hub),
        lambda: sonoloom.evaluate(chain_of(HALF), hub, scorers={"mine": lambda *_: "a"}),
    ]:
        with pytest.raises(sonoloom.Error, match=r"sonoloom\.batch"):
            call()
    (hub / "sample.wav").write_bytes(file_of(0))
    assert "Parquet files" in sonoloom.batch(chain_of(HALF), hub, tmp_path / "sample").notes[0]
