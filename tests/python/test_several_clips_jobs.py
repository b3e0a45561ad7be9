"""Batches whose outputs are made of several clips: their labels, their reruns, their shards and their replays."""

import json
import re
import subprocess

import numpy as np
import pytest
import sonoloom
from support import chain_of, cli, contents_of
from voices import RATE, read_whole_numbers, voices_in, write_noises, write_voices, write_wav

MEETING = {"type": "Conversation", "clips_path": "input:", "duration": 20, "overlap": [0.1, 0.3]}


def mask_of(spans, frames):
    mask = np.zeros(frames, int)
    for start, end in spans:
        mask[round(start * RATE) : round(end * RATE)] += 1
    return mask


def audacity_labels(file):
    return [
        (float(start), float(end), text)
        for start, end, text in (line.split("\t") for line in file.read_text().splitlines())
    ]


@pytest.fixture
def voices(tmp_path):
    return write_voices(tmp_path / "in", speakers=4, each=3, seconds=(1, 3))


def test_the_rttm_says_who_is_heard_when_after_later_steps(tmp_path, voices):
    chain = chain_of(MEETING, {"type": "Shift", "shift": [0.1, 0.4], "fade_duration": 0})
    for row in sonoloom.batch(chain, voices, tmp_path / "out", labels=True).rows():
        output = tmp_path / "out" / row["output"]
        heard = voices_in(read_whole_numbers(output), 4)
        lines = [line.split() for line in output.with_suffix(".rttm").read_text().splitlines()]
        assert {(line[0], line[1], len(line)) for line in lines} == {
            ("SPEAKER", row["output"].removesuffix(".wav"), 10)
        }
        for speaker, expected in enumerate(heard):
            spans = [(float(line[3]), float(line[3]) + float(line[4])) for line in lines if line[7] == f"s{speaker}"]
            assert np.array_equal(mask_of(spans, len(expected)), expected)


def test_time_labels_and_transcripts_are_united(tmp_path):
    for number in range(1, 6):
        file = write_wav(
            tmp_path / f"in/{number}.wav", np.r_[np.zeros(200 * number), np.full(600, number), np.zeros(400)]
        )
        start = 200 * number / RATE
        file.with_suffix(".txt").write_text(f"{start}\t{start + 0.3}\tword{number}\n")
        file.with_suffix(".lab").write_bytes(f"\ufeffword{number}\r\n".encode())
    (tmp_path / "words.ctm").write_text("".join(f"{n} 1 {200 * n / RATE} 0.3 word{n}\n" for n in range(1, 6)))
    chain = chain_of({"type": "Join", "clips_path": "input:", "duration": 4})
    for row in sonoloom.batch(chain, tmp_path / "in", tmp_path / "out", labels=tmp_path / "words.ctm").rows():
        output = tmp_path / "out" / row["output"]
        samples = read_whole_numbers(output)
        edges = np.flatnonzero(np.diff(samples > 0, prepend=False, append=False)).reshape(-1, 2)
        heard = [(first / RATE, last / RATE, f"word{samples[first]}") for first, last in edges]
        words = [line.split() for line in output.with_suffix(".ctm").read_text().splitlines()]
        assert len(heard) >= 3 and audacity_labels(output.with_suffix(".txt")) == heard
        assert [(float(line[2]), line[4]) for line in words] == [(start, word) for start, _, word in heard]
        assert output.with_suffix(".lab").read_text() == " ".join(word for _, _, word in heard) + "\n"


def test_a_transcript_is_left_out_if_a_partner_has_none_or_loses_words(tmp_path):
    write_noises(tmp_path, {"in/a.wav": 2, "bare/b.wav": 1, "long/c.wav": 3, "short/d.wav": 1, "blank/e.wav": 1})
    (tmp_path / "blank/e.txt").touch()
    for name in ("in/a", "long/c", "short/d"):
        (tmp_path / f"{name}.txt").write_text(f"said by {name[-1]}")
    for partners, text in [("bare", None), ("blank", None), ("long", None), ("short", "said by a said by d\n")]:
        out = tmp_path / f"out-{partners}"
        done = sonoloom.batch(
            chain_of({"type": "Mix", "clips_path": tmp_path / partners}), tmp_path / "in", out, labels=True
        )
        assert contents_of(out).get("a.aug0.txt") == (text and text.encode())
        assert any("not all the clips have a transcript" in warning for warning in next(done.rows())["warnings"]) == (
            text is None
        )


def test_an_empty_label_file_says_that_its_clip_has_no_events(tmp_path):
    write_noises(tmp_path / "in", {"a.wav": 1, "b.wav": 1})
    (tmp_path / "in/a.txt").write_text("0.1\t0.5\tdog\n")
    (tmp_path / "in/b.txt").touch()
    done = sonoloom.batch(
        chain_of({"type": "Mix", "clips_path": "input:"}), tmp_path / "in", tmp_path / "out", labels=True
    )
    assert [audacity_labels(tmp_path / f"out/{name}.aug0.txt") for name in "ab"] == [[(0.1, 0.5, "dog")]] * 2
    assert not done.warnings


def test_speakers_stay_apart_in_an_rttm_file(tmp_path):
    write_noises(tmp_path / "in", {"ann b/1.wav": 1, "ann_b/1.wav": 1})
    sonoloom.batch(chain_of({**MEETING, "speakers": 2}), tmp_path / "in", tmp_path / "out", labels=True)
    lines = (tmp_path / "out/ann b/1.aug0.rttm").read_text().splitlines()
    assert {line.split()[7] for line in lines} == {"ann_b", "ann_b~"}


def test_labels_that_overlap_get_tiers_or_numbers_of_their_own(tmp_path):
    write_noises(tmp_path / "in", {"a/1.wav": 1, "b/1.wav": 1})
    for name in "ab":
        grid = f'"ooTextFile" "TextGrid" 0 1 <exists> 1 "IntervalTier" "words" 0 1 1 0 1 "{name}"'
        (tmp_path / f"in/{name}/1.TextGrid").write_text(grid.replace(" ", "\n"))
        raven = f"Selection\tBegin Time (s)\tEnd Time (s)\tSpecies\n1\t0.0\t0.5\t{name}\n"
        (tmp_path / f"in/{name}/1.selections.txt").write_text(raven)
        (tmp_path / f"in/{name}/1.words").write_text(f"#\n1.0 121 {name}\n")
    for step, tiers in [
        ({"type": "Mix"}, ["words", "words 2"]),
        ({**MEETING, "speakers": 2, "duration": 2}, ["a - words", "b - words"]),
    ]:
        out = tmp_path / step["type"]
        done = sonoloom.batch(chain_of({**step, "clips_path": "input:"}), tmp_path / "in", out, labels=True)
        assert re.findall(r'"IntervalTier"\n"(.*)"', (out / "a/1.aug0.TextGrid").read_text()) == tiers
        rows = [line.split("\t") for line in (out / "a/1.aug0.selections.txt").read_text().splitlines()[1:]]
        assert [(row[0], row[3]) for row in rows] == [("1", "a"), ("2", "b")]
        assert not (out / "a/1.aug0.words").exists() and "one label for each moment" in str(
            next(done.rows())["warnings"]
        )


@pytest.mark.parametrize("seconds", [20, 600])
def test_added_events_are_labelled_by_their_folder_their_list_or_their_own_labels(tmp_path, seconds):
    write_wav(tmp_path / "in/a.wav", np.zeros(seconds * RATE))
    lengths = {"dog": 100, "siren": 200, "knock": 300}
    write_wav(tmp_path / "dog/1.wav", np.full(100, 900))
    write_wav(tmp_path / "esc/2.wav", np.r_[np.zeros(50), np.full(200, 900), np.zeros(400)])
    write_wav(tmp_path / "other/3.wav", np.r_[np.zeros(200), np.full(300, 900)]).with_suffix(".txt").write_text(
        "0.1\t0.25\tknock\n"
    )
    (tmp_path / "esc.csv").write_text("filename,category\nesc/2.wav,siren\n")
    sounds = [tmp_path / name for name in ("dog", "esc.csv", "other")]
    quiet = {"noise_rms": "absolute", "fade_in_time": 0, "fade_out_time": 0, "burst_probability": 0}
    step = {
        "type": "AddShortNoises",
        "sounds_path": sounds,
        "time_between_sounds": [0.1, 0.3],
        "label_events": True,
        **quiet,
    }
    (row,) = sonoloom.batch(chain_of(step, {"type": "Reverse"}), tmp_path / "in", tmp_path / "out", labels=True).rows()
    samples, labels = (
        read_whole_numbers(tmp_path / "out/a.aug0.wav"),
        audacity_labels(tmp_path / "out/a.aug0.events.txt"),
    )
    assert np.array_equal(mask_of([label[:2] for label in labels], len(samples)), samples != 0)
    assert {(text, round((end - start) * RATE)) for start, end, text in labels[1:-1]} == set(lengths.items())
    assert {event["label"] for event in row["events"]} == {"dog", "siren", "other"}


def test_threads_shards_and_a_replay_give_the_same_outputs(tmp_path, voices):
    rows = "".join(f"{file.relative_to(voices)},{file.parent.name}x\n" for file in sorted(voices.glob("*/*.wav")))
    (tmp_path / "list.csv").write_text("sound,who\n" + rows)
    chain_of(MEETING, {"type": "Mix", "clips_path": "input:"}).save(tmp_path / "chain.json")
    job = ["batch", tmp_path / "chain.json", tmp_path / "list.csv"]
    options = ["--columns", "path=sound,speaker=who", "--audio-root", voices, "--labels", "--quiet"]
    cli(*job, tmp_path / "one", *options, "--threads", 1)
    for shard in (3, 1, 2):
        cli(*job, tmp_path / "parts", *options, "--shard", f"{shard}/3", "--memory", "32MiB")
    cli("replay", tmp_path / "one/manifest.jsonl", tmp_path / "again", "--quiet")
    one, parts, again = (contents_of(tmp_path / name) for name in ("one", "parts", "again"))
    outputs = [name for name in one if name.endswith((".wav", ".rttm"))]
    assert len(outputs) == 24 and all(one[name] == parts[name] for name in outputs)
    assert all(one[name] == again[name] for name in outputs if name.endswith(".wav"))
    sources = [[json.loads(line)["sources"] for line in files["manifest.jsonl"].splitlines()] for files in (one, again)]
    assert sources[0] == sources[1] and sources[0][0][0]["speaker"] == "s0x"


def test_a_rerun_makes_again_only_the_outputs_of_a_partner_that_changed(tmp_path, voices):
    for file in voices.glob("*/*.wav"):
        file.with_suffix(".txt").write_text("0.1\t0.2\tcough\n")
    chain, out = chain_of({"type": "Mix", "clips_path": "input:"}), voices / "out"
    rows = list(sonoloom.batch(chain, voices, out, labels=True).rows())
    assert sonoloom.batch(chain, voices, out, labels=True).written == 0
    partner = rows[0]["sources"][1]["key"]
    users = sum(any(source["key"] == partner for source in row["sources"]) for row in rows)
    (voices / partner).with_suffix(".txt").write_text("0.1\t0.2\tsneeze\n")
    assert sonoloom.batch(chain, voices, out, labels=True).written == users > 1
    assert "sneeze" in (out / rows[0]["label_files"][0]).read_text()
    write_wav(voices / partner, np.full(RATE, 5))
    assert sonoloom.batch(chain, voices, out, labels=True).written == users


@pytest.mark.parametrize(
    ("clips", "speakers", "options"),
    [("input:", 5, []), ("in", [2, 5], []), ("in", 6, []), ("input:", 5, ["--dry-run"])],
)
def test_a_list_with_too_few_speakers_is_refused_before_anything_is_written(
    tmp_path, voices, clips, speakers, options, capfd
):
    sonoloom.Chain.from_dict({"transforms": [{**MEETING, "clips_path": clips, "speakers": speakers}]}, tmp_path).save(
        tmp_path / "c.json"
    )
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        cli("batch", tmp_path / "c.json", voices, tmp_path / "out", *options)
    assert refusal.value.returncode == 2 and "and the clips have 4" in capfd.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_job_notes_partners_that_may_not_be_meant_and_forecasts_its_taps(tmp_path, voices):
    chain = chain_of({**MEETING, "speakers": 3, "speaker_tracks": True})
    (note,) = sonoloom.batch(chain, voices, tmp_path / "out").notes
    assert "each of 4 folders is taken to be one speaker" in note
    chain.save(tmp_path / "chain.json")
    forecast = re.search(
        r"about ([\d.]+) MiB", cli("batch", tmp_path / "chain.json", voices, tmp_path / "o", "--dry-run")
    )
    assert float(forecast[1]) * 2**20 == pytest.approx(sum(map(len, contents_of(tmp_path / "out").values())), rel=0.1)
    (note,) = sonoloom.batch(chain_of({"type": "Mix", "clips_path": "demo:speech"}), voices, tmp_path / "demo").notes
    assert "the other clips are the demo's" in note


def test_the_meeting_preset_is_a_conversation_of_rooms_with_its_tracks(tmp_path):
    demo = sonoloom._native.resource_folder + "/demo/speakers.csv"
    done = sonoloom.batch(sonoloom.Chain.preset("meeting"), demo, tmp_path, labels=True, format="wav")
    assert done.written == 9
    for row in done.rows():
        values = row["steps"][0]["values"]
        lines = [line.split() for line in (tmp_path / row["output"]).with_suffix(".rttm").read_text().splitlines()]
        voices = mask_of([(float(line[3]), float(line[3]) + float(line[4])) for line in lines], 60 * RATE)
        assert len({line[7] for line in lines}) == values["speakers"] == len(row["taps"]) >= 3
        assert np.sum(voices == 2) / np.sum(voices > 0) == pytest.approx(values["overlap"], abs=0.01)
        mixture = read_whole_numbers(tmp_path / row["output"])
        speech = sum(read_whole_numbers(tmp_path / name) for name in row["taps"].values())
        noise_step = next(step for step in row["steps"] if step["type"] == "AddBackgroundNoise")
        snr = 10 * np.log10(np.sum(speech**2) / np.sum((mixture - speech) ** 2))
        assert snr == pytest.approx(noise_step["values"]["snr_db"], abs=0.1) and row["clipped_samples"] == 0


def test_the_bird_preset_mixes_two_normalised_crops_and_unites_their_species(tmp_path):
    species = {"wren": (1000, 7, 3000), "owl": (400, 12, 300), "tit": (1700, 2, 20000)}
    for name, (hertz, seconds, peak) in species.items():
        write_wav(
            tmp_path / f"train_audio/{name}.wav",
            peak * np.sin(2 * np.pi * hertz * np.arange(seconds * 8000) / 8000),
            8000,
        )
    (tmp_path / "train_metadata.csv").write_text(
        "filename,label\n" + "".join(f"{name}.wav,{name}\n" for name in species)
    )
    done = sonoloom.batch(
        sonoloom.Chain.preset("bird-mixup"), tmp_path / "train_metadata.csv", tmp_path / "out", copies=4
    )
    listed = done.data_set.read_text().splitlines()[1:]
    for row, line in zip(done.rows(), listed, strict=True):
        samples = read_whole_numbers(tmp_path / "out" / row["output"]) / 32768
        amplitudes = np.abs(np.fft.rfft(samples[:8000])) / 4000
        weights = {source["key"].removesuffix(".wav"): source["weight"] for source in row["sources"]}
        assert len(samples) == 5 * 8000 and len(weights) == 2
        for name, (hertz, _, _) in species.items():
            assert amplitudes[hertz] == pytest.approx(10 ** (-1 / 20) * weights.get(name, 0), abs=0.003)
            assert (name in line.partition(",")[2]) == (name in weights)


@pytest.mark.parametrize(
    ("layout", "speakers"),
    [
        ("{s}/{c}/{s}-{c}-0000.wav", {"19", "26"}),
        ("{s}/{c}/{s}_{c}_000000.wav", {"19", "26"}),
        ("id100{s}/{c}/00001.wav", {"id10019", "id10026"}),
        ("{s}/{c}/take.wav", {"19/1", "19/2", "26/1", "26/2"}),
    ],
)
def test_the_chapters_of_a_known_corpus_are_one_speaker(tmp_path, layout, speakers):
    for speaker in (19, 26):
        for chapter in (1, 2):
            write_wav(tmp_path / "in" / layout.format(s=speaker, c=chapter), np.full(RATE, speaker))
    rows = list(sonoloom.batch(chain_of({**MEETING, "speakers": 2}), tmp_path / "in", tmp_path / "out").rows())
    assert {source["speaker"] for row in rows for source in row["sources"]} == speakers


@pytest.mark.parametrize("tap_is_last", [False, True])
def test_a_job_notes_a_tap_exactly_if_it_equals_the_output(tmp_path, tap_is_last):
    write_noises(tmp_path / "in", {"a.wav": 1, "b.wav": 2})
    steps = [{"type": "AddGaussianSNR", "p": 1}, {"type": "Tap"}]
    done = sonoloom.batch(chain_of(*(steps if tap_is_last else steps[::-1])), tmp_path / "in", tmp_path / "out")
    taps = list((tmp_path / "out").rglob("*.clean.wav"))
    assert {tap.read_bytes() == tap.with_name(tap.name.replace(".clean", "")).read_bytes() for tap in taps} == {
        tap_is_last
    }
    assert any("the tap equals the output" in note for note in done.notes) == tap_is_last
