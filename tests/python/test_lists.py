"""Lists as people have them: how their columns are found, when that is refused, and what the new list leaves out."""

import json
import subprocess
import wave

import numpy as np
import pytest
import sonoloom
from layouts import (
    RATE,
    TEXT,
    Kaldi,
    lhotse_cut,
    lines_of,
    read_wav,
    rows_of,
    table_of,
    words_heard,
    write,
    write_lines,
    write_speech,
)
from support import ROOT, chain_of, cli, contents_of

SPEED = {"type": "Speed", "factor": 1.25}
GAIN = {"type": "Gain", "gain_db": -1}
CROP = {"type": "AdjustDuration", "duration_seconds": 2}
RESAMPLE = {"type": "Resample", "sample_rate": 8000}


@pytest.fixture
def folder(tmp_path):
    write_speech(tmp_path / "a.wav")
    write_speech(tmp_path / "b.wav")
    return tmp_path


def run(folder, name, text, *steps, **options):
    return sonoloom.batch(chain_of(*steps), write(folder / name, text), folder / "out", **options)


def parts_read(done):
    return [(row.get("source_offset", 0), row["frames"] / RATE) for row in done.rows()]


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


def test_a_dry_run_names_what_would_fail(folder):
    chain_of().save(folder / "chain.json")
    for name, text, said in (
        ("list.csv", "path,start\na.wav,soon\nb.wav,1\n", 'list.csv:2: its start is "soon"'),
        ("metadata.csv", "LJ1|Good day|Good day\n", "--audio-root"),
    ):
        assert said in cli("batch", folder / "chain.json", write(folder / name, text), folder / "out", "--dry-run")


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


@pytest.mark.parametrize(
    ("step", "left_out"),
    [
        (GAIN, {"snr_db", "codes_path"}),
        ({"type": "PitchShift", "semitones": 2}, {"snr_db", "codes_path", "f0_mean", "target_filepath"}),
        (
            {"type": "TimeStretch", "rate": 1.2},
            {"snr_db", "codes_path", "target_filepath", "spans", "speech_start", "bpm"},
        ),
    ],
)
def test_a_field_stays_while_it_is_true_and_is_named_when_left_out(folder, step, left_out):
    entry = {"audio_filepath": "a.wav", "text": TEXT, "speaker": "ann", "date": "2020-01-02", "orig_sr": 44100}
    entry |= {"snr_db": 30, "codes_path": "codes/a.npy", "f0_mean": 120, "target_filepath": str(folder / "b.wav")}
    entry |= {"spans": [{"start": 0.5, "end": 1}], "speech_start": 0.5, "bpm": 90, "start_time_utc": 1.6e9}

    done = run(folder, "m.json", json.dumps(entry), step)

    (written,) = lines_of(done.data_set)
    kept = {key: value for key, value in entry.items() if key not in left_out}
    assert written == kept | {"audio_filepath": str(folder / "out/a.aug0.wav"), "duration": written["duration"]}
    assert set(done.notes[0].split('"')[1::2]) == left_out


@pytest.mark.parametrize(
    ("step", "fields", "left_out"),
    [
        (SPEED, {"time": "08:00", "subtype": "police", "source_file": "a.wav", "labels": "3 17 40 2"}, set()),
        (SPEED, {"source_1_path": "b.wav", "timestamps": "0.1-3.8", "alignment": "0.49,1.2", "label": "0 0 1 1"}, None),
        (
            SPEED,
            {"words": [["a", 0.1, 0.5]], "word_ts": "[0.1]", "text": "<|0.00|> hi <|3.80|>", "phn_ends": "900 4000"},
            None,
        ),
        (RESAMPLE, {"words": [{"start": 0.5}], "tempo": 90, "phn_ends": "900 4000"}, {"phn_ends"}),
        (CROP, {"text_source": "wiki", "sentence_no": 4, "char_name": "Ann", "utterance": "u7"}, set()),
        (CROP, {"Utterance": "Oh no", "answer": "Oh no", "Text1": "Oh", "phonetic": "ow n ow"}, None),
    ],
)
def test_fields_are_judged_by_name_and_by_value(folder, step, fields, left_out):
    (written,) = lines_of(run(folder, "m.json", json.dumps({"audio_filepath": "a.wav", **fields}), step).data_set)
    changed = {name for name, value in fields.items() if written.get(name) != value}
    assert changed == (set(fields) if left_out is None else left_out) and not any(map(written.get, changed))


def test_an_unknown_sentence_is_named_and_the_user_has_the_last_word(folder):
    text = f"path,said,text,snr\na.wav,{TEXT},{TEXT},30\n"
    assert '"said" is copied' in run(folder, "list.csv", text, CROP).notes[0]
    (row,) = rows_of(run(folder, "list.csv", text, CROP, columns="text=said,keep=text,keep=snr").data_set)
    assert (row["said"], row["text"], row["snr"]) == ("", TEXT, "30")


def test_a_sentence_without_spaces_is_named_too(folder):
    assert '"said" is copied' in run(folder, "list.csv", "path,said\na.wav,今日はとても良い天気ですね\n", CROP).notes[0]


def test_a_table_of_weak_labels_finds_dcases_audio(folder):
    write_speech(folder / "audio/train/weak/c.wav")
    assert run(folder, "metadata/train/weak.tsv", "filename\tevent_labels\nc.wav\tDog,Cat\n").written == 1


def test_times_that_only_a_late_entry_has_are_read(folder):
    entries = [{"wav": "missing.wav"}] * 600 + [{"wav": "a.wav", "start": 3, "end": 4}]
    last = list(run(folder, "list.jsonl", "\n".join(map(json.dumps, entries))).rows())[-1]
    assert (last["source_offset"], last["frames"]) == (3, RATE)


def test_metadata_that_is_added_to_a_folder_later_is_judged_as_in_a_fresh_run(tmp_path):
    write_speech(tmp_path / "in/a.wav")
    sonoloom.batch(chain_of(CROP), tmp_path / "in", tmp_path / "out")
    write(tmp_path / "in/metadata.csv", f"file_name,text\na.wav,{TEXT}\n")
    assert rows_of(sonoloom.batch(chain_of(CROP), tmp_path / "in", tmp_path / "out").data_set)[0]["text"] == ""


@pytest.mark.parametrize(("step", "kept", "text"), [(SPEED, 1, TEXT), (CROP, 0, "")])
def test_a_row_of_the_first_release_is_made_again_only_if_its_speech_may_be_cut(folder, step, kept, text):
    done = run(folder, "list.csv", f"path,text\na.wav,{TEXT}\n", step)
    later_keys = ("source_shape", "changed", "job_input", "inputs_stamp", "inputs_hash")
    write_lines(done.manifest, *({key: row[key] for key in row if key not in later_keys} for row in list(done.rows())))
    again = sonoloom.batch(chain_of(step), folder / "list.csv", folder / "out")
    assert (again.kept, rows_of(again.data_set)[0]["text"]) == (kept, text)


def test_a_lhotse_speaker_is_not_said_to_be_in_a_channel_that_was_shuffled(folder):
    with wave.open(str(folder / "a.wav"), "wb") as audio:
        audio.setparams((2, 2, RATE, 0, "NONE", ""))
        audio.writeframes(np.tile(np.array([9000, 0], "<i2"), 6 * RATE).tobytes())
    cut = lhotse_cut(folder / "a.wav") | {"channel": [0, 1], "type": "MultiCut"}
    cut["recording"]["sources"][0]["channels"] = [0, 1]
    done = sonoloom.batch(
        chain_of({"type": "ShuffleChannels"}), write_lines(folder / "c.jsonl", cut), folder / "out", copies=8
    )
    heard_in = set()
    for made in lines_of(done.data_set):
        channel = int(read_wav(made["recording"]["sources"][0]["source"])[0][1] > 0)
        heard_in.add(channel)
        assert channel in np.ravel(made["supervisions"][0]["channel"])
    assert heard_in == {0, 1}


def test_nemos_rttm_is_moved_with_labels_and_left_out_without(folder):
    rttm = write(folder / "who/talk.rttm", "SPEAKER talk 1 1.0 2.0 <NA> <NA> s1 <NA> <NA>\n")
    entry = json.dumps({"audio_filepath": "a.wav", "text": "-", "rttm_filepath": str(rttm)})
    without = run(folder, "m.json", entry, SPEED)
    assert "rttm_filepath" not in lines_of(without.data_set)[0] and "rttm_filepath" in without.notes[0]
    moved = lines_of(run(folder, "m.json", entry, SPEED, labels=True, overwrite=True).data_set)[0]
    assert moved["rttm_filepath"] == str(folder / "out/a.aug0.rttm")
    assert (folder / "out/a.aug0.rttm").read_text().split()[3:5] == ["0.8000", "1.6000"]


def test_a_transcript_beside_the_audio_is_not_copied_when_words_are_cut(tmp_path):
    write(write_speech(tmp_path / "in/a.wav").with_suffix(".txt"), TEXT)
    for step, is_copied in (({"type": "Trim"}, True), ({"type": "AdjustDuration", "duration_seconds": 2}, False)):
        done = sonoloom.batch(chain_of(step), tmp_path / "in", tmp_path / "out", labels=True, overwrite=True)
        assert (tmp_path / "out/a.aug0.txt").exists() == is_copied == (not done.warnings)


@pytest.mark.parametrize(
    ("options", "starts"),
    [
        ({"segment": 4, "segment_hop": 1.5}, [(0, 4), (1.5, 4), (3, 3)]),
        ({"segment": 4, "segment_hop": 1.5, "segment_min": 3.5}, [(0, 4), (1.5, 4)]),
        ({"segment": 2, "segment_hop": 1, "segment_min": 2}, [(start, 2) for start in range(5)]),
        ({"segment": 1, "segment_hop": 4}, [(0, 1), (4, 1)]),
        ({"segment": 5, "segment_min": 2}, [(0, 5)]),
    ],
)
def test_segments_overlap_and_a_short_last_one_is_dropped(folder, options, starts):
    whole, _ = read_wav(folder / "a.wav")
    done = sonoloom.batch(chain_of(), folder / "a.wav", folder / "out", **options)
    assert parts_read(done) == starts
    for index, (start, seconds) in enumerate(starts):
        assert (
            read_wav(folder / f"out/a.seg{index:04}.aug0.wav")[0] == whole[int(start * RATE) :][: seconds * RATE]
        ).all()
    assert sonoloom.batch(chain_of(), folder / "a.wav", folder / "out", **options).kept == len(starts)
    with pytest.raises(sonoloom.Error, match="other options"):
        sonoloom.batch(chain_of(), folder / "a.wav", folder / "out", segment=options["segment"])


def kaldi_folder(folder, speakers):
    write(folder / "in/wav.scp", "".join(f"{name} {folder}/a.wav\n" for name in speakers))
    write(folder / "in/utt2spk", "".join(f"{name} {speaker}\n" for name, speaker in speakers.items()))
    return folder / "in"


@pytest.mark.parametrize("keep", [False, True])
@pytest.mark.parametrize("speakers", [{"s1": "s1", "s1-b": "s1-b"}, {"s1-1": "s1", "s1-10": "s1", "s2-1": "s2"}])
def test_kaldis_tables_sort_as_its_validator_needs(folder, speakers, keep):
    done = sonoloom.batch(
        chain_of(GAIN), kaldi_folder(folder, speakers), folder / "out", copies=11, segment=4, keep_speakers=keep
    )
    lines = (folder / "out/utt2spk").read_text().splitlines()
    assert len(lines) == 22 * len(speakers) and lines == sorted(lines) == sorted(
        lines, key=lambda line: line.split()[::-1]
    )
    written = set(table_of(folder / "out/spk2utt"))
    assert written == (
        set(speakers.values()) if keep else {f"aug{n}-{s}" for n in range(11) for s in speakers.values()}
    )
    assert any("keep_speakers=True" in note for note in done.notes) == (not keep and "s2-1" in speakers)


def test_a_chain_that_changes_the_voice_gets_no_notice_about_speakers(folder):
    assert not sonoloom.batch(chain_of(SPEED), kaldi_folder(folder, {"s1-1": "s1"}), folder / "out").notes


def test_kaldi_gets_16_bit_wav_unless_asked_also_in_a_replay(folder):
    def width(name):
        return (folder / name / "u.aug0.wav").stat().st_size // (6 * RATE)

    with wave.open(str(folder / "a.wav"), "wb") as audio:
        audio.setparams((1, 3, RATE, 0, "NONE", ""))
        audio.writeframes(bytes(3 * 6 * RATE))
    source = kaldi_folder(folder, {"u": "u"})
    sonoloom.batch(chain_of(), source, folder / "out")
    sonoloom.batch(chain_of(), source, folder / "asked", encoding="pcm24")
    cli("replay", folder / "out", folder / "again")
    assert (width("out"), width("again"), width("asked")) == (2, 2, 3)


def test_kaldi_tables_of_the_old_audio_are_named_and_not_copied(tmp_path):
    source = Kaldi().make(tmp_path / "in")
    for name, value in {"utt2snr": "20", "utt2lang": "en", "feats.scp": "f.ark:7", "utt2num_frames": "338"}.items():
        write(source / name, f"ann-1 {value}\n")
    done = sonoloom.batch(chain_of(SPEED), source, tmp_path / "out")
    assert done.notes[0].split('"')[1::2] == ["feats.scp", "utt2num_frames", "utt2snr"]
    assert table_of(tmp_path / "out/utt2lang") == {"aug0-ann-1": "en"} and not (tmp_path / "out/utt2snr").exists()


def test_features_of_a_kaldi_folder_are_listed(tmp_path):
    chain = sonoloom.Chain.from_dict({"transforms": [SPEED], "features": {"type": "KaldiFbank"}})
    sonoloom.batch(chain, Kaldi().make(tmp_path / "in"), tmp_path / "out")
    ((utterance, array),) = table_of(tmp_path / "out/feats.scp").items()
    assert table_of(tmp_path / "out/utt2num_frames") == {utterance: str(np.load(array).shape[1])}
    assert not (tmp_path / "out/wav.scp").exists() and utterance in table_of(tmp_path / "out/text")


@pytest.mark.parametrize("layout", ["table", "kaldi"])
def test_a_list_that_is_rewritten_meanwhile_comes_out_as_it_was_read(folder, layout):
    names = [f"u{index:03}" for index in range(100)]
    source = kaldi_folder(folder, {name: name for name in names})
    file = source / "utt2spk"
    if layout == "table":
        source = file = write(
            folder / "list.csv", "id,path,speaker\n" + "".join(f"{name},a.wav,{name}\n" for name in names)
        )
    chain_of({"type": "PitchShift"}).save(folder / "chain.json")
    command = [ROOT / "build/bin/sonoloom-cli", "batch", folder / "chain.json", source, folder / "out", "-q"]
    # The job reports each missing file, and waits when the pipe is full, so it cannot end before the list is rewritten.
    missing = "".join(
        f"v{n},{'x' * 200}{n}.wav,v\n" if layout == "table" else f"v{n} /{'x' * 200}{n}.wav\n" for n in range(600)
    )
    listing = source if layout == "table" else source / "wav.scp"
    listing.write_text(listing.read_text() + missing)
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as job:
        assert job.stderr.readline().startswith(b"Failed") and job.poll() is None
        file.write_text(file.read_text().replace(",u0", ",other").replace(" u0", " other"))
        job.communicate()
    if layout == "table":
        assert [row["speaker"] for row in rows_of(folder / "out/list.csv")] == names
    else:
        assert list(table_of(folder / "out/utt2spk").values()) == [f"aug0-{name}" for name in names]


def test_a_dcase_file_keeps_its_scattered_events_and_one_without_any_keeps_its_row(folder):
    rows = "a.wav\t3\t4.5\tSpeech\nb.wav\t\t\t\na.wav\t1\t2\tDog\nc.wav\t1\tsoon\tCat\n"
    done = run(folder, "strong.tsv", "filename\tonset\toffset\tevent_label\n" + rows, SPEED)
    assert done.data_set.read_text().splitlines()[1:] == [
        "a.aug0.wav\t0.8\t1.6\tDog",
        "a.aug0.wav\t2.4\t3.6\tSpeech",
        "b.aug0.wav\t\t\t",
    ]
    assert 'strong.tsv:5: its offset is "soon"' in list(done.rows())[2]["error"]


def test_a_tut_table_has_no_header(folder):
    done = run(
        folder, "meta.txt", "a.wav\tstreet\t1.0\t2.0\tcar\tmixture\na.wav\tstreet\t2.5\t2.9\tbus\tmixture\n", segment=3
    )
    assert done.data_set.read_text().splitlines()[1:] == [
        "a.seg0000.aug0.wav\tstreet\t2.5\t2.9\tbus\tmixture",
        "a.seg0001.aug0.wav\tstreet\t\t\t\t",
    ]


def test_an_audiofolder_draws_as_a_plain_folder_and_its_shards_make_one_table(folder):
    noisy = chain_of({"type": "AddGaussianNoise"})
    for name in "cdefg":
        write_speech(folder / f"in/{name}.wav")
    sonoloom.batch(noisy, folder / "in", folder / "plain")
    write(folder / "in/metadata.csv", "file_name,word\n" + "".join(f"{name}.wav,{name}\n" for name in "gfedz"))

    done = sonoloom.batch(noisy, folder / "in", folder / "out")
    for shard in ("1/2", "2/2"):
        sonoloom.batch(noisy, folder / "in", folder / "shards", shard=shard)

    def audio(name):
        return {file: data for file, data in contents_of(folder / name).items() if file.endswith(".wav")}

    assert audio("out") == audio("plain") and len(audio("out")) == 5
    rows = [{"file_name": f"{name}.aug0.wav", "word": name} for name in "gfed"]
    assert rows_of(done.data_set) == rows == sorted(rows_of(folder / "shards/metadata.csv"), key=str, reverse=True)
    assert '"z.wav" is not in the folder' in done.notes[0] and "no row for 1 " in done.notes[1]

    sonoloom.batch(noisy, folder / "in", folder / "shards", shard="1/2", format="flac", overwrite=True)
    rows = rows_of(folder / "shards/metadata.csv")
    assert rows and all((folder / "shards" / row["file_name"]).exists() for row in rows)


def test_a_lhotse_target_goes_along_as_the_pair_or_is_left_out(folder):
    cut = lhotse_cut(folder / "a.wav")
    target = lhotse_cut(folder / "b.wav")["recording"]
    cut["custom"] = {"target_recording": target, "enrolment": target | {"num_samples": 5}}
    done = sonoloom.batch(chain_of(SPEED), write_lines(folder / "cuts.jsonl", cut), folder / "out")
    custom = lines_of(done.data_set)[0]["custom"]
    assert list(custom) == ["target_recording"] and '"enrolment"' in done.notes[0]
    assert words_heard(*read_wav(custom["target_recording"]["sources"][0]["source"])) == words_heard(
        *read_wav(folder / "out/c.aug0.wav")
    )


@pytest.mark.parametrize("extension", ["wav", "opus"])
def test_a_perturbed_cut_is_the_same_under_any_ceiling_and_in_a_replay(folder, extension):
    file = folder / f"c.{extension}"
    chain_of().save(folder / "chain.json")
    cli("apply", folder / "chain.json", folder / "a.wav", file)
    cuts = write_lines(folder / "cuts.jsonl", lhotse_cut(file, 1.1))
    for name, memory in (("out", "1GiB"), ("tight", "256KiB")):
        cli("batch", folder / "chain.json", cuts, folder / name, "--memory", memory, "--threads", 1)
    cli("replay", folder / "out", folder / "again")
    assert len({(folder / name / "c.aug0.wav").read_bytes() for name in ("out", "tight", "again")}) == 1


def test_a_perturbed_cut_is_a_noise_at_its_own_pitch(folder):
    cuts = write_lines(folder / "cuts.jsonl", lhotse_cut(folder / "a.wav", 1.1))
    step = {"type": "AddBackgroundNoise", "sounds_path": str(cuts), "snr_db": -40}
    out = chain_of(step)(np.full(8 * RATE, 0.002, np.float32), RATE, seed=1).samples
    peaks = np.argsort(np.abs(np.fft.rfft(out - out.mean())))[-12:] / 8
    assert all(min(abs(peak - 1.1 * hz) for hz in (800, 1200, 1700)) < 3 for peak in peaks)


def test_a_parquet_file_is_told_the_way_in(folder):
    with pytest.raises(sonoloom.Error, match="audiofolder"):
        run(folder, "train.parquet", "PAR1")
