"""Mixes, joins and conversations in every layout. What the new list says is checked against the outputs' own audio."""

import csv
import shutil

import partner_layouts as layouts
import pytest
import sonoloom
from layouts import lines_of, rows_of, table_of, write, write_lines
from partner_layouts import CLIPS, LAYOUTS, clips_heard, gzipped_lines_of, tones_in, write_clips, write_tone
from support import chain_of

MIX = {"type": "Mix", "clips_path": "input:"}
JOIN = {"type": "Join", "clips_path": "input:", "duration": 3.5}
TALK = {"type": "Conversation", "clips_path": "input:", "duration": 4.5, "speakers": [2, 3], "overlap": 0.1}
SPEED = {"type": "Speed", "factor": 1.25}
JOBS = {
    "mix": [MIX | {"count": 2, "alpha": 50}],
    "some mixed": [MIX | {"p": 0.5}],
    "join": [JOIN, SPEED],
    "join one speaker": [JOIN | {"same_speaker": True}],
    "conversation": [TALK],
}


def batch(source, out, *steps, **options):
    done = sonoloom.batch(chain_of(*steps), source, out, threads=1, **options)
    assert done.failed == 0
    return done


def check_classes(said, heard, key, is_mix):
    expected = {}
    for clip, _, _, gain in heard:
        expected[key(clip)] = expected.get(key(clip), 0) + gain if is_mix else 1
    assert len(said) == len(expected) and dict(said) == pytest.approx(expected, abs=0.01)


def check_turns(turns, heard, names_speakers=True):
    """Each word that is heard lies in a turn that has it, and no turn has another word or much silence around it."""
    assert sorted(" ".join(text for _, text, *_ in turns).split()) == sorted(clip.word for clip, *_ in heard)
    for speaker, text, start, end in turns:
        own = [one for one in heard if start < one[1] + 0.015 and one[2] - 0.015 < end and one[0].word in text.split()]
        assert [clip.word for clip, *_ in own] == text.split()
        assert own[0][1] - start < 0.12 and end - own[-1][2] < 0.12
        assert not names_speakers or {clip.speaker for clip, *_ in own} == {speaker}


def check(said, pitch=1.0, is_mix=False):
    heard = clips_heard(said.path, pitch)
    words = [clip.word for clip, *_ in heard]
    if said.text is not None:
        assert sorted(said.text.split()) == sorted(words) if is_mix else said.text.split() == words
    for value, field in ((said.speaker, "speaker"), (said.take, "take")):
        values = {str(getattr(clip, field)) for clip, *_ in heard}
        assert value in (None, values.pop() if len(values) == 1 else "")
    assert said.language in (None, "en")
    if said.classes is not None:
        check_classes(said.classes, heard, lambda clip: clip.sound, is_mix)
    if said.numbers is not None:
        check_classes(said.numbers, heard, lambda clip: clip.number, is_mix)
    if said.turns:
        check_turns(said.turns, heard)
    if said.events is not None:
        expected = sorted((clip.sound, start, end) for clip, start, end, _ in heard)
        assert sorted(said.events) == [pytest.approx(event, abs=0.015) for event in expected]
    return len(heard)


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_all_that_a_list_says_is_true_of_all_the_clips(layout, job, tmp_path):
    layout, steps = layout(), JOBS[job]
    source = layout.make(tmp_path / "in")
    if steps[0] is TALK and not layout.has_speakers:
        # All its clips are one speaker's, since they lie in one folder.
        steps = [TALK | {"speakers": 1}]

    batch(source, tmp_path / "out", *steps)

    counts = [check(said, 1.25 if SPEED in steps else 1, "mix" in job) for said in layout.read(tmp_path / "out")]
    assert len(counts) == len(CLIPS) and max(counts) > 1 and (min(counts) == 1) == (job == "some mixed")


@pytest.mark.parametrize(
    ("layout", "other"),
    [
        (layouts.Table, layouts.WebDataset),
        (layouts.Table, layouts.Lhotse),
        (layouts.CommonVoice, layouts.Kaldi),
        (layouts.Kaldi, layouts.Nemo),
        (layouts.Lhotse, layouts.AudioFolder),
        (layouts.WebDataset, layouts.SpeechBrainJson),
        (layouts.Nemo, layouts.Dcase),
        (layouts.BirdClef, layouts.Esc50),
        (layouts.Esc50, layouts.UrbanSound),
        (layouts.JsonLines, layouts.LjSpeech),
    ],
)
def test_a_partner_of_another_layout_gives_what_it_has(layout, other, tmp_path):
    layout, other = layout(), other()
    source, partners = layout.make(tmp_path / "in"), other.make(tmp_path / "other")

    done = batch(source, tmp_path / "out", JOIN | {"clips_path": str(partners)})

    for said in layout.read(tmp_path / "out"):
        # Numbers of classes mean nothing in another data set, and no partner's field may be guessed.
        assert not said.numbers and (other.has_text or not said.text) and (other.has_classes or not said.classes)
        said.numbers = said.take = said.language = None
        said.text, said.classes = said.text if other.has_text else None, said.classes if other.has_classes else None
        said.speaker = said.speaker or None
        assert check(said) == 3
    assert any("a partner has none" in note for note in done.notes) == (layout.has_text and not other.has_text)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_rerun_and_a_resumed_run_write_the_same(layout, tmp_path):
    source, out = layout().make(tmp_path / "in"), tmp_path / "out"

    def lists():
        files = (file for file in out.rglob("*") if file.is_file() and file.suffix != ".wav")
        return {file: file.read_bytes() for file in files if file.name != "manifest.jsonl"}

    first = batch(source, out, MIX, JOIN)
    listed = lists()
    again = batch(source, out, MIX, JOIN)
    assert (again.kept, again.notes, lists()) == (len(CLIPS), first.notes, listed)

    min([*out.rglob("*.wav"), *out.glob("*.tar")]).unlink()
    assert 0 < batch(source, out, MIX, JOIN).written < len(CLIPS) and lists() == listed


@pytest.mark.parametrize(
    ("layout", "pattern"),
    [(layouts.Table, "l*.csv"), (layouts.Lhotse, "cuts*"), (layouts.Kaldi, "**/segments"), (layouts.Nemo, "superv*")],
)
def test_shards_write_the_rows_of_the_whole_job(layout, pattern, tmp_path):
    source, out = layout().make(tmp_path / "in"), tmp_path / "out"

    def rows():
        files = list(out.glob(pattern))
        read = (map(str, gzipped_lines_of(f)) if f.suffix == ".gz" else f.read_text().splitlines() for f in files)
        return len(files), {line for lines in read for line in lines}

    batch(source, out, TALK, labels=True)
    _, whole = rows()
    shutil.rmtree(out)
    for shard in ("1/2", "2/2"):
        batch(source, out, TALK, labels=True, shard=shard)

    assert rows() == (2, whole) and len(whole) >= len(CLIPS)


@pytest.mark.parametrize("has_list", [False, True])
def test_a_conversation_gets_lhotse_manifests(has_list, tmp_path):
    for clip in CLIPS:
        write_tone(tmp_path / "in" / clip.speaker / f"{clip.take % 2}.wav", clip.hz)
    source, out = layouts.Nemo().make(tmp_path / "set") if has_list else tmp_path / "in", tmp_path / "out"

    batch(source, out, TALK, labels=True)

    recordings, supervisions = (gzipped_lines_of(out / f"{name}.jsonl.gz") for name in ("recordings", "supervisions"))
    assert len({recording["id"] for recording in recordings}) == len(CLIPS)
    for recording in recordings:
        heard = clips_heard(recording["sources"][0]["source"])
        turns = layouts.turns_of([one for one in supervisions if one["recording_id"] == recording["id"]])
        assert [(speaker, text) for speaker, text, *_ in turns] == [
            (clip.speaker, clip.word * has_list) for clip, *_ in heard
        ]
        check_turns([(turn[0], one[0].word, *turn[2:]) for turn, one in zip(turns, heard, strict=True)], heard)

    batch(source, out, SPEED, overwrite=True)
    assert not list(out.glob("*.gz"))


@pytest.mark.parametrize("layout", [layouts.Table, layouts.Kaldi, layouts.Lhotse])
def test_a_clip_whose_silence_goes_round_the_end_does_not_span_the_others(layout, tmp_path):
    shift = {"type": "Shift", "shift": 0.08, "shift_unit": "seconds"}

    batch(layout().make(tmp_path / "in"), tmp_path / "out", JOIN, shift)

    for said in layout().read(tmp_path / "out"):
        assert said.text in (None, "", " ".join(clip.word for clip, *_ in clips_heard(said.path)))
        assert all(end - start < 1.01 for _, _, start, end in said.turns) and (said.turns or said.text is not None)


def test_nemo_gets_the_speakers_of_a_conversation(tmp_path):
    batch(layouts.Nemo().make(tmp_path / "in"), tmp_path / "out", TALK, labels=True)

    for entry in lines_of(tmp_path / "out/t.json"):
        speakers = {clip.speaker for clip, *_ in clips_heard(entry["audio_filepath"])}
        with open(entry["rttm_filepath"]) as rttm:
            assert {line.split()[7] for line in rttm} == speakers and entry["num_speakers"] == len(speakers) > 1


def test_a_list_that_the_job_did_not_make_is_not_replaced(tmp_path):
    source = layouts.Table().make(tmp_path / "in")
    own = write(tmp_path / "out/supervisions.jsonl.gz", "mine")
    with pytest.raises(sonoloom.Error, match=r"supervisions\.jsonl\.gz"):
        batch(source, tmp_path / "out", TALK, labels=True)
    assert own.read_text() == "mine"


def test_a_partner_that_is_cut_or_has_no_list_costs_the_text(tmp_path):
    source = layouts.Table().make(tmp_path / "in")
    write_tone(tmp_path / "long/cat/a.wav", 3400, 3, 0, 3)
    long = write(tmp_path / "long/l.csv", "path,text,label\ncat/a.wav,golf,cat\n")

    for name, partners, classes in (("cut", long, "cat"), ("plain", long.parent, "")):
        done = batch(source, tmp_path / name, MIX | {"clips_path": str(partners)})

        rows = rows_of(done.data_set)
        assert {(row["text"], row["speaker"], row["language"]) for row in rows} == {("", "", "")}
        assert rows[0]["label"] == (classes and f"dog,{classes}")
        notes = "\n".join(done.notes)
        assert "no text for 6" in notes and '"language"' in notes and ('"label"' in notes) == (not classes)


@pytest.mark.parametrize(
    ("column", "cells", "united"),
    [
        ("labels", ["Guitar,Music", "Music"], "Guitar,Music"),
        ("labels", ["Bell", "Guitar, Music"], "Bell, Guitar, Music"),
        ("tags", ["a", "b|c"], "a|b|c"),
        ("label", ["male speech, man speaking", "dog"], "male speech, man speaking;dog"),
        ("labels", ["['a']", "[\"it's\", 'a']"], "['a', \"it's\"]"),
        ("labels", ["[]", "[7, 2]"], "[7, 2]"),
        ("label", ["[0, 1, 0]", "[0, 0, 1]"], "[0, 1, 1]"),
        ("label", ["dog", ""], ""),
        ("target", ["0.25", "0.5"], ""),
    ],
)
def test_a_table_keeps_its_style_of_classes(column, cells, united, tmp_path):
    files = write_clips(tmp_path)
    rows = "".join(f"{file}\t{cell}\n" for file, cell in zip(files, cells, strict=False))

    done = batch(write(tmp_path / "l.tsv", f"path\t{column}\n{rows}"), tmp_path / "out", MIX)

    assert rows_of(done.data_set, "\t")[0][column] == united


@pytest.mark.parametrize(
    ("cells", "united", "count"),
    [
        (["Male speech, man speaking,Music", "Dog"], "Male speech, man speaking,Music,Dog", 3),
        (["Violin, fiddle", "Music,Inside, small room"], "Violin, fiddle,Music,Inside, small room", 3),
        (["Inside, small room", "Inside, public space"], "Inside, small room;Inside, public space", 2),
        (["Music, Violin, fiddle", "Dog"], "Music;Violin, fiddle;Dog", 3),
        (["Dog, Cat", "hen"], "Dog;Cat;hen", 3),
        (["dog, cat", "cat, hen"], "dog, cat, hen", 3),
    ],
)
def test_a_comma_within_a_name_parts_no_classes(cells, united, count, tmp_path):
    rows = "".join(f"{file}\t{cell}\n" for file, cell in zip(write_clips(tmp_path), cells, strict=False))

    done = batch(write(tmp_path / "l.tsv", f"path\tlabels\n{rows}"), tmp_path / "out", MIX)

    row = rows_of(done.data_set, "\t")[0]
    assert (row["labels"], len(row["labels_weights"].split(";" if ";" in united else ","))) == (united, count)
    # Only capitals tell these names apart.
    is_guess = cells[0] in ("Inside, small room", "Music, Violin, fiddle")
    assert sum("put semicolons" in note for note in done.notes) == is_guess


@pytest.mark.parametrize(
    "cells", [["dog", "hen", "owl", "Violin, fiddle"], ["Dog, Cat", "Hen", "Owl", "Violin, fiddle"]]
)
def test_all_rows_and_their_weights_have_one_separator(cells, tmp_path):
    rows = "".join(f"{file}\t{cell}\n" for file, cell in zip(write_clips(tmp_path), cells, strict=False))

    done = batch(write(tmp_path / "l.tsv", f"path\tlabels\n{rows}"), tmp_path / "out", MIX | {"p": 0.6}, copies=6)

    for row in rows_of(done.data_set, "\t"):
        classes = row["labels"].split(";")
        assert {name.lower() for name in classes} <= {"dog", "cat", "hen", "owl", "violin, fiddle"}
        assert len([float(weight) for weight in row["labels_weights"].split(";")]) == len(classes)


@pytest.mark.parametrize("texts", [('he said "go"', "and went"), ('"Go," he said', '"No')])
@pytest.mark.parametrize(("name", "header", "mark"), [("metadata.csv", "", "|"), ("l.tsv", "path\tsentence\n", "\t")])
def test_a_table_that_does_not_quote_gets_no_quotes(name, header, mark, texts, tmp_path):
    rows = "".join(f"{file}{mark}{text}\n" for file, text in zip(write_clips(tmp_path), texts, strict=False))

    done = batch(write(tmp_path / name, header + rows), tmp_path / "out", JOIN | {"duration": 2.9})

    # As torchaudio reads LJ Speech, and datasets Common Voice.
    written = [line.split(mark)[1] for line in done.data_set.read_text().removeprefix(header).splitlines()]
    assert written == [" ".join(texts), " ".join(reversed(texts))]


@pytest.mark.parametrize(("name", "header", "mark"), [("metadata.csv", [], "|"), ("l.tsv", [["path", "text"]], "\t")])
def test_a_table_that_quotes_still_does(name, header, mark, tmp_path):
    texts = ["plain", '"Go," he said']
    with open(tmp_path / name, "w", newline="") as file:
        csv.writer(file, delimiter=mark).writerows([*header, *zip(write_clips(tmp_path), texts, strict=False)])

    done = batch(tmp_path / name, tmp_path / "out", JOIN | {"duration": 2.9})

    written = [line.split(mark)[1] for line in done.data_set.read_text().splitlines()[len(header) :]]
    assert written == ['"plain ""Go,"" he said"', '"""Go,"" he said plain"']


def test_weights_follow_through_a_second_mix(tmp_path):
    first = batch(layouts.JsonLines().make(tmp_path / "in"), tmp_path / "first", MIX | {"alpha": 50})

    batch(first.data_set, tmp_path / "out", MIX | {"alpha": 50})

    for said in layouts.JsonLines().read(tmp_path / "out"):
        check_classes(said.classes, clips_heard(said.path), lambda clip: clip.sound, is_mix=True)


def test_nested_and_named_fields(tmp_path):
    def entry(file, clip):
        facts = {"room": "r1", "take": clip.take, "label": clip.sound}
        words = {"said": clip.word, "tokens": [clip.word, "."], "num_words": 1, "speech_start": 0.1}
        return {
            "wav": str(file),
            "info": facts,
            "one_hot": [int(clip is one) for one in CLIPS],
            **words,
            "n": clip.take,
        }

    source = write_lines(tmp_path / "l.jsonl", *map(entry, write_clips(tmp_path)[:2], CLIPS))
    columns = "text=said,class=one_hot,keep=n"

    made = lines_of(batch(source, tmp_path / "out", MIX, columns=columns).data_set)[0]

    gains = {clip.word: gain for clip, _, _, gain in clips_heard(made.pop("wav"))}
    weights = pytest.approx([gains["alpha"], gains["bravo"]], abs=0.01)
    assert made.pop("one_hot_weights")[:2] == weights and made == {
        "info": {"room": "r1", "label": ["dog", "cat"], "label_weights": weights},
        "one_hot": [1, 1, 0, 0, 0, 0],
        "said": "alpha bravo",
        "tokens": ["alpha", ".", "bravo", "."],
        "n": 1,
    }


def test_a_shard_follows_a_change_in_its_partners_list(tmp_path):
    source, partners = layouts.WebDataset().make(tmp_path / "in"), layouts.Table().make(tmp_path / "other")
    step = JOIN | {"clips_path": str(partners)}
    batch(source, tmp_path / "out", step)
    write(partners, partners.read_text().replace("alpha", "ALPHA"))

    assert batch(source, tmp_path / "out", step).written == 0

    assert any("ALPHA" in said.text for said in layouts.WebDataset().read(tmp_path / "out"))


def test_kaldi_features_of_several_speakers_are_no_one_speakers(tmp_path):
    chain = sonoloom.Chain.from_dict({"transforms": [MIX], "features": {"type": "KaldiFbank"}})

    done = sonoloom.batch(chain, layouts.Kaldi().make(tmp_path / "in"), tmp_path / "out", keep_speakers=True)

    speakers, texts = table_of(tmp_path / "out/utt2spk"), table_of(tmp_path / "out/text")
    assert list(speakers.values()) == sorted(speakers.values()) and not done.notes
    assert list(table_of(tmp_path / "out/feats.scp")) == list(speakers)
    for utterance, speaker in speakers.items():
        heard = {layouts.BY_WORD[word].speaker for word in texts[utterance].split()}
        assert speaker == heard.pop() if len(heard) == 1 else speaker.startswith("mixed-")


@pytest.fixture
def bells(tmp_path):
    """A step that adds labelled tones of 3400 Hz."""
    write_tone(tmp_path / "sounds/bell/a.wav", 3400, 0.2, 0, 0.2)
    step = {"type": "AddShortNoises", "sounds_path": str(tmp_path / "sounds"), "label_events": True}
    return step | {"snr_db": 0, "time_between_sounds": 0.3, "burst_probability": 0}


@pytest.mark.parametrize("before", [[], [JOIN]])
def test_a_table_of_events_gets_the_added_ones(before, bells, tmp_path):
    batch(layouts.Dcase().make(tmp_path / "in"), tmp_path / "out", *before, bells, SPEED)

    for said in layouts.Dcase().read(tmp_path / "out"):
        added = [event[1:] for event in said.events if event[0] == "bell" and event[2] - event[1] > 0.06]
        heard = [tone[:2] for tone in tones_in(said.path, 3400 * 1.25)]
        assert added and all(pytest.approx(span, abs=0.04) in heard for span in added)
        assert len(added) >= sum(end - start > 0.07 for start, end in heard)
        assert said.events == sorted(said.events, key=lambda event: event[1])
        said.events = [event for event in said.events if event[0] != "bell"]
        check(said, 1.25)


def test_only_lists_of_names_get_the_added_events(bells, tmp_path):
    file = write_clips(tmp_path)[0]
    cells = {"labels": "Dog,Bark", "mids": "/m/1", "tags": "[]", "category": "dog", "targets": "3,4", "text": "alpha"}
    table = write(tmp_path / "l.tsv", "\t".join(["path", *cells]) + "\n" + "\t".join([str(file), *cells.values()]))
    lines = write_lines(tmp_path / "l.jsonl", {"path": str(file), "label": ["dog"], "class": "dog"})

    (row,) = rows_of(batch(table, tmp_path / "table", bells).data_set, "\t")
    (entry,) = lines_of(batch(lines, tmp_path / "lines", bells).data_set)

    assert row == cells | {"path": row["path"], "labels": "Dog,Bark,bell", "tags": "['bell']"}
    assert entry == {"path": entry["path"], "label": ["dog", "bell"], "class": "dog"}
