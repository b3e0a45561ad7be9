"""Which fields of a new list get a new value, stay, or are left out and named."""

import json
import wave

import numpy as np
import pytest
import sonoloom
from layouts import (
    RATE,
    TEXT,
    lines_of,
    read_wav,
    rows_of,
    table_of,
    write,
    write_lines,
    write_speech,
)
from list_jobs import CROP, GAIN, RESAMPLE, SPEED, run
from support import chain_of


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
        (SPEED, {"key": "C major", "note": "F#4", "chord": "Bb:min7", "chords": "Am F C G", "notes": ["E2"]}, None),
        (SPEED, {"key": "A0042", "note": "A dog barks", "notes": "Bad take"}, set()),
        (GAIN, {"key": "C major", "note": "F#4"}, set()),
        (CROP, {"text_source": "wiki", "sentence_no": 4, "char_name": "Ann", "utterance": "u7"}, set()),
        (CROP, {"Utterance": "Oh no", "answer": "Oh no", "Text1": "Oh", "phonetic": "ow n ow"}, None),
    ],
)
def test_fields_are_judged_by_name_and_by_value(folder, step, fields, left_out):
    (written,) = lines_of(run(folder, "m.json", json.dumps({"audio_filepath": "a.wav", **fields}), step).data_set)
    changed = {name for name, value in fields.items() if written.get(name) != value}
    assert changed == (set(fields) if left_out is None else left_out) and not any(map(written.get, changed))


@pytest.mark.parametrize(
    "text", ["[laughter] i started late", "(laughs) we start at 5.", "(( yes )) in 1990", "1 0 0 1"]
)
def test_a_transcript_with_brackets_or_digits_is_not_taken_for_times(folder, text):
    write(folder / "text", f"a {text}\n")
    run(folder, "wav.scp", "a a.wav\n", SPEED)
    assert table_of(folder / "out/text") == {"aug0-a": text}


@pytest.mark.parametrize(
    "text",
    ["[{'word': 'hi', 'start_time': 1}]", "[Word(start=1)]", "[start 0.5] hi", "((0, 1), (2, 3))", "0 1 " * 20 + "0"],
)
def test_times_in_a_transcripts_field_are_left_out(folder, text):
    (written,) = lines_of(run(folder, "m.json", json.dumps({"audio_filepath": "a.wav", "text": text}), SPEED).data_set)
    assert "text" not in written


def test_an_inner_object_gets_the_outputs_length_and_rate_only_if_it_had_the_clips(folder):
    seconds = len(read_wav(folder / "a.wav")[0]) / RATE
    noise = {"duration_s": 30, "sample_rate": 48000}
    entry = json.dumps(
        {"audio_filepath": "a.wav", "noise": noise, "info": {"duration_s": seconds, "sample_rate": RATE}}
    )
    assert lines_of(run(folder, "m.json", entry, GAIN).data_set)[0]["noise"] == noise
    (written,) = lines_of(run(folder, "m.json", entry, SPEED, RESAMPLE, overwrite=True).data_set)
    assert not written["noise"]
    assert written["info"] == {"duration_s": pytest.approx(seconds / 1.25, abs=1e-3), "sample_rate": 8000}


def test_an_unknown_sentence_is_named_and_the_user_has_the_last_word(folder):
    text = f"path,said,text,snr\na.wav,{TEXT},{TEXT},30\n"
    assert '"said" is copied' in run(folder, "list.csv", text, CROP).notes[0]
    (row,) = rows_of(run(folder, "list.csv", text, CROP, columns="text=said,keep=text,keep=snr").data_set)
    assert (row["said"], row["text"], row["snr"]) == ("", TEXT, "30")


def test_a_sentence_without_spaces_is_named_too(folder):
    assert '"said" is copied' in run(folder, "list.csv", "path,said\na.wav,今日はとても良い天気ですね\n", CROP).notes[0]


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


@pytest.mark.parametrize("copies", [1, 21])
@pytest.mark.parametrize(("shift", "text"), [(0.3, TEXT), (0.8, "")])
def test_short_and_long_clips_keep_their_text_only_if_silence_is_cut(folder, copies, shift, text):
    samples = (np.tile(read_wav(folder / "a.wav")[0], copies) * 32768).astype("<i2")
    with wave.open(str(folder / "a.wav"), "wb") as audio:
        audio.setparams((1, 2, RATE, 0, "NONE", ""))
        audio.writeframes(samples.tobytes())
    step = {"type": "Shift", "shift": shift, "shift_unit": "seconds", "rollover": False}
    assert rows_of(run(folder, "list.csv", f"path,text\na.wav,{TEXT}\n", step).data_set)[0]["text"] == text
