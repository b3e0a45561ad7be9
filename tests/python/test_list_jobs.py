"""What is particular to one layout or one option of a batch over a data set."""

import json
import subprocess
import wave

import numpy as np
import pytest
import sonoloom
from layouts import (
    RATE,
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
from list_jobs import GAIN, SPEED, parts_read, run
from support import ROOT, chain_of, cli, contents_of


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


@pytest.mark.parametrize(
    ("name", "before", "after"), [("duration", "1.0", "0.8"), ("duration_s", "1", "0.8"), ("length_ms", "1000", "800")]
)
def test_a_dcase_event_keeps_its_own_duration_and_a_file_without_events_its_fold(folder, name, before, after):
    text = f"filename,onset,offset,{name},event_label,fold\na.wav,1,2,{before},Dog,1\nb.wav,,,,,2\n"
    done = run(folder, "strong.csv", text, SPEED)
    assert done.data_set.read_text().splitlines()[1:] == [f"a.aug0.wav,0.8,1.6,{after},Dog,1", "b.aug0.wav,,,,,2"]
    assert not done.notes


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


@pytest.mark.parametrize(("step", "custom"), [(GAIN, {"duration_ms": 123, "mood": "calm"}), (SPEED, {"mood": "calm"})])
def test_a_length_in_a_lhotse_supervision_does_not_become_the_cuts(folder, step, custom):
    cut = lhotse_cut(folder / "a.wav")
    cut |= {"start": 0, "duration": cut["recording"]["duration"]}  # Times are kept only if the whole file is read.
    cut["supervisions"][0]["custom"] = {"duration_ms": 123, "mood": "calm"}
    (made,) = lines_of(run(folder, "cuts.jsonl", json.dumps(cut), step).data_set)
    assert made["supervisions"][0]["custom"] == custom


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


@pytest.mark.parametrize(("file", "is_named"), [("a.wav", True), ("broken.wav", False)])
def test_the_command_names_a_data_set_only_if_it_has_an_output(folder, file, is_named):
    (folder / "broken.wav").write_text("no audio")
    (folder / "list.csv").write_text(f"path\n{file}\n")
    chain_of(GAIN).save(folder / "chain.json")
    command = [ROOT / "build/bin/sonoloom-cli", "batch", "chain.json", "list.csv", "out"]
    printed = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False).stderr
    assert "Output folder:" in printed and ("Data set:" in printed) == is_named
