"""How a list's columns and audio are found, and when a table is refused as unclear."""

import json
import shutil
import sys

import pytest
import sonoloom
from layouts import (
    RATE,
    lines_of,
    write,
    write_speech,
)
from list_jobs import GAIN, parts_read, run
from support import chain_of, cli


@pytest.mark.parametrize(
    ("text", "columns", "part"),
    [
        ("path,onset,duration\na.wav,3,1", None, (3, 1)),
        ("path,start_ms,end_ms\na.wav,3000,4000", None, (3, 1)),
        ("path,offset_ms,duration_ms\na.wav,3000,1000", None, (3, 1)),
        ("path,StartSample,EndSample\na.wav,48000,64000", None, (3, 1)),
        ("File;Begin Time (s);End Time (s)\na.wav;3,0;4,0", None, (3, 1)),
        ("path,t_start,t_end\na.wav,3,4", None, (3, 1)),
        ("path,from_time,to_time\na.wav,0:03,0:04", None, (3, 1)),
        ("id,wav,start,stop\nu,a.wav,3,4", None, (3, 1)),
        ("path,start,end\na.wav,48000,96000", None, (3, 3)),
        ("path;From (s);Until (s)\na.wav;3;4", None, (3, 1)),
        ("path,onset,label\na.wav,3,dog", None, (0, 6)),
        ('path,start_times,end_times\na.wav,0.1 0.9,"0.5,1.2"', None, (0, 6)),
        ("ID,duration,wav,start,stop\nu,6,a.wav,0,0", None, (0, 6)),
        ("ID,duration,wav,start,stop,said\nu,6,a.wav,48000,64000,hi", "text=said", (3, 1)),
        ("path,start,length\na.wav,3,1", None, (3, 1)),
        ("path,start,end,duration\na.wav,3000,4000,1", None, (3, 1)),
        ("path,start,end,duration\na.wav,48000,64000,1", None, (3, 1)),
        ("ID,duration,wav,start,stop\nu,6,a.wav,48000,64000", None, (3, 1)),
        ("ID,duration,wav,start,stop\nu,1,a.wav,3,4", None, (3, 1)),
        ("path,start,end\na.wav,2,8", None, (0, 6)),
        ("path,begin_time,end_time\na.wav,100,106", None, (0, 6)),
        ("path,from,to\na.wav,Paris,Rome", None, (0, 6)),
        ("path,speech_start,speech_end\na.wav,0.5,5.5", None, (0, 6)),
        ("path,duration\na.wav,6000", None, (0, 6)),
        ("path,duration\na.wav,2", None, (0, 2)),
        ("clip,a,b\na.wav,3,4", "path=clip,start=a,end=b", (3, 1)),
        ("clip,a,b\na.wav,3000,1000", {"path": "clip", "start": "a", "duration": "b", "unit": "ms"}, (3, 1)),
        ("dog\t3\t4\ta.wav", {"path": 4, "start": 2, "end": 3}, (3, 1)),
        ("filename,onset,offset\na.wav,3,4", "start=onset,end=offset", (3, 1)),
        ("path,start,end,duration\na.wav,3,4,6", "end=end", (3, 1)),
        ("path,start,end\na.wav,3,4", "times=none", (0, 6)),
        ("path,start_frame,end_frame\na.wav,48000,64000", "unit=samples", (3, 1)),
    ],
)
def test_the_right_part_is_read(folder, text, columns, part):
    done = run(folder, "list.csv", text, columns=columns)
    assert parts_read(done) == [part] and not done.warnings


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("noisy,clean\na.wav,b.wav", 'no column is named "path"'),
        ("a.wav,3,4", 'no column is named "path"'),
        ("b.wav\na.wav\t3\t4", "it has no header"),
        ("wav,audio\na.wav,b.wav", 'both "wav" and "audio"'),
        ("path,start_time,onset\na.wav,1,2", 'both "start_time" and "onset"'),
        ("path,start,offset\na.wav,1,2", 'both "start" and "offset"'),
        ("path,call_start,duration\na.wav,3,1", '"call_start" could be'),
        ("path,t0,t1\na.wav,1,2\na.wav,3,4", '"t0" could be'),
        ("path,start_frame,end_frame\na.wav,30,40", "counts frames"),
        ("path,start,end,duration\na.wav,3,4,6", "does not agree"),
        ("path,start_ms,end\na.wav,3000,4000", "states its unit"),
        ("path,from,to\na.wav,1,2", '"from" could be'),
        ("path,start,end\na.wav,0,48000", "far past the end"),
        ("path,onset,offset\na.wav,16000,32000", "not seconds"),
        ("path,offset,duration,onset\na.wav,1,3,0.2", 'both "offset" and "onset"'),
    ],
)
def test_a_table_with_two_readings_or_none_is_refused_with_the_remedy(folder, text, cause):
    with pytest.raises(sonoloom.Error, match="columns=") as raised:
        run(folder, "list.csv", text)
    assert cause in str(raised.value) and raised.value.code == "unclear_columns" and not (folder / "out").exists()


@pytest.mark.parametrize(
    ("columns", "cause"),
    [("start=nope", 'no column "nope", only "path" and "x"'), ("begin=x", "ROLE=NAME"), ("unit=days", "ROLE=NAME")],
)
def test_wrong_columns_are_named(folder, columns, cause):
    with pytest.raises(sonoloom.Error, match=cause):
        run(folder, "list.csv", "path,x\na.wav,1", columns=columns)


@pytest.mark.parametrize(("cell", "cause"), [('"1,000"', "thousands or decimals"), ("1000 ms", "not a number")])
def test_a_time_that_may_be_misread_fails_its_row(folder, cell, cause):
    (row,) = run(folder, "list.csv", f"path,start_ms,end_ms\na.wav,{cell},2500").rows()
    assert "list.csv:2: its start" in row["error"] and cause in row["error"]


@pytest.mark.parametrize(
    "text",
    [
        "a.wav\tmusic\nb.wav\taudio\n",
        "a.wav,file\nb.wav,saw\n",
        "a|good day to you\nb|choose a name, path, and size\n",
        "\tpath\n0\ta.wav\n1\tb.wav\n",
    ],
)
def test_only_a_real_header_is_taken_for_one(folder, text):
    done = run(folder, "list.txt", text, GAIN)
    assert (done.written, done.failed) == (2, 0)


@pytest.mark.parametrize("fields", [{"recording": "r1"}, {"sources": ["radio", "tv"]}])
def test_json_lines_are_not_taken_for_lhotses_by_the_name_of_a_key(folder, fields):
    done = run(folder, "list.jsonl", json.dumps({"path": "a.wav", **fields}), GAIN)
    assert lines_of(done.data_set) == [{"path": str(folder / "out/a.aug0.wav"), **fields}]


def test_the_keys_of_json_lines_can_be_named(folder):
    entry = {"clip": "a.wav", "a": 3, "b": 4, "said": "hi there", "score": float("nan")}
    done = run(folder, "list.jsonl", json.dumps(entry), columns="path=clip,start=a,end=b,text=said", segment=0.5)
    assert parts_read(done) == [(3, 0.5), (3.5, 0.5)]
    assert lines_of(done.data_set)[0] | {"clip": ""} == {"clip": "", "a": 0, "b": 0.5, "said": "", "score": None}


def test_the_batch_and_its_dry_run_say_how_a_list_was_read(folder, capfd):
    chain_of().save(folder / "chain.json")
    write(folder / "list.csv", "wav,start_ms,end_ms,sentence\na.wav,0,900,hi")
    said = 'a table: path from "wav"; times from "start_ms" and "end_ms", in milliseconds; text from "sentence".'
    for flags in (["--dry-run"], []):
        output = cli("batch", folder / "chain.json", folder / "list.csv", folder / "out", *flags)
        assert said in output + capfd.readouterr().err


def test_a_dry_run_counts_only_the_inputs_that_open(folder):
    chain_of().save(folder / "chain.json")
    listed = write(folder / "list.csv", "path\na.wav\ngone.wav\nb.wav\n")
    said = cli("batch", folder / "chain.json", listed, folder / "out", "--dry-run", "--copies", "2")
    assert "Outputs: 4," in said and "gone.wav" in said and "cannot be opened: 1 of the 3" in said


@pytest.mark.parametrize("given", ["metadata.csv", "."])
def test_lj_speech_may_be_compressed(given, tmp_path):
    (tmp_path / "lj/wavs").mkdir(parents=True)
    shutil.copy(sonoloom.demo_path("speech/ferry.flac"), tmp_path / "lj/wavs/LJ1.flac")
    write(tmp_path / "lj/metadata.csv", "LJ1|Good day|Good day\n")
    chain_of().save(tmp_path / "chain.json")
    cli("batch", tmp_path / "chain.json", tmp_path / "lj" / given, tmp_path / "out")
    path, *texts = (tmp_path / "out/metadata.csv").read_text().strip().split("|")
    assert (tmp_path / "out" / path).is_file() and texts == ["Good day"] * 2


def test_a_dry_run_names_what_would_fail(folder):
    chain_of().save(folder / "chain.json")
    for name, text, said in (
        ("list.csv", "path,start\na.wav,soon\nb.wav,1\n", 'list.csv:2: its start is "soon"'),
        ("metadata.csv", "LJ1|Good day|Good day\n", "--audio-root"),
    ):
        assert said in cli("batch", folder / "chain.json", write(folder / name, text), folder / "out", "--dry-run")


@pytest.mark.parametrize(
    ("name", "text", "audio"),
    [
        ("train.tsv", "client_id\tpath\tsentence\nc\tgone.wav\tno\nc\tone.wav\tyes\n", "clips"),
        ("metadata.csv", "gone|No|No\none|Yes|Yes\n", "wavs"),
        ("data/train/wav.scp", "gone audio/gone.wav\none audio/one.wav\n", "audio"),
        ("lists/l.csv", "path\naudio/gone.wav\naudio/one.wav\n", "audio"),
    ],
)
def test_a_missing_file_is_named_where_the_others_are_and_renames_no_output(name, text, audio, tmp_path):
    write_speech(tmp_path / audio / "one.wav")
    gone, one = run(tmp_path, name, text).rows()
    assert str(tmp_path / audio / "gone.wav") in gone["error"]
    assert one["output"] == "one.aug0.wav"


def test_a_missing_file_is_not_placed_in_an_unrelated_folder_of_that_name(tmp_path):
    write_speech(tmp_path / "set/train/one.wav")
    (tmp_path / "test").mkdir()
    one, gone = run(tmp_path, "set/l.csv", "path\ntrain/one.wav\ntest/gone.wav\n").rows()
    assert str(tmp_path / "set/test/gone.wav") in gone["error"]
    assert one["output"] == "train/one.aug0.wav"


def test_an_audio_root_is_offered_and_is_the_only_place_looked_in(folder):
    write_speech(folder / "far/away/c.wav")
    lost = run(folder, "list.csv", "path\n$data_root/c.wav\n")
    assert lost.failed == 1 and "audio_root=DIR" in lost.notes[0]
    found = run(folder, "list.csv", "path\n$data_root/c.wav\na.wav\n", audio_root=folder / "far/away")
    assert [row["status"] for row in found.rows()][:2] == ["ok", "failed"] and not found.notes


def test_a_quoted_line_break_in_a_tsv_is_text_and_an_open_quote_is_not_one(folder):
    rows = 'a.wav\t"first\n\nsecond"\t1\nb.wav\t"Never closed\t2\na.wav\tso he said."\t3\n'
    done = run(folder, "list.tsv", "path\tsentence\tvotes\n" + rows)
    assert done.data_set.read_text() == "path\tsentence\tvotes\n" + rows.replace("a.wav\ts", "a~2.wav\ts").replace(
        ".wav", ".aug0.wav"
    )


def test_a_table_of_weak_labels_finds_dcases_audio(folder):
    write_speech(folder / "audio/train/weak/c.wav")
    assert run(folder, "metadata/train/weak.tsv", "filename\tevent_labels\nc.wav\tDog,Cat\n").written == 1


def test_times_that_only_a_late_entry_has_are_read(folder):
    entries = [{"wav": "missing.wav"}] * 600 + [{"wav": "a.wav", "start": 3, "end": 4}]
    last = list(run(folder, "list.jsonl", "\n".join(map(json.dumps, entries))).rows())[-1]
    assert (last["source_offset"], last["frames"]) == (3, RATE)


def test_a_parquet_file_needs_pyarrow(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(ImportError, match=r"pip install 'sonoloom\[parquet\]'"):
        run(folder, "train.parquet", "PAR1")
