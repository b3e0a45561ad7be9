"""Mix, Join and Conversation, judged by the audio that they make."""

import pickle
import shutil

import numpy as np
import pytest
import sonoloom
from emulated_tensor import Tensor
from support import chain_of, noise
from voices import RATE, rebuilt, voices_in, write_noises, write_voices, write_wav

LENGTHS = {"a/1.wav": 2.0, "a/2.wav": 1.0, "a/3.wav": 3.1, "b/1.wav": 2.5, "b/2.wav": 0.7, "c/1.wav": 1.9}


@pytest.fixture
def clips(tmp_path):
    return write_noises(tmp_path, LENGTHS)


def decibels(ratio):
    return 20 * np.log10(ratio)


def partners_of(result):
    return [source["key"] for source in result.record["sources"][1:]]


@pytest.mark.parametrize("count", [1, 3])
def test_a_mix_is_the_weighted_sum_of_other_clips(tmp_path, clips, count):
    chain, seen = chain_of({"type": "Mix", "clips_path": tmp_path, "count": count}), set()
    for seed in range(30):
        out = chain(tmp_path / "a/1.wav", key="a/1.wav", seed=seed)
        np.testing.assert_allclose(out.samples, rebuilt(out.record, clips), atol=1e-7)
        assert sum(source["weight"] for source in out.record["sources"]) == pytest.approx(1)
        assert len(set(partners_of(out))) == count
        seen.update(partners_of(out))
    assert seen == LENGTHS.keys() - {"a/1.wav"}


@pytest.mark.parametrize("alpha", [0.2, 1, 10])
def test_shares_follow_the_beta_distribution(alpha):
    chain, pair = chain_of({"type": "Mix", "clips_path": "input:", "alpha": alpha}), [np.ones(1), np.zeros(1)]
    shares = np.sort([chain(pair, RATE, seed=seed)[0].samples[0] for seed in range(2000)])
    expected = np.random.default_rng(0).beta(alpha, alpha, 200_000).astype(np.float32)
    places = np.linspace(0.001, 0.999, 99)
    distance = np.abs(np.searchsorted(shares, places) / 2000 - np.searchsorted(np.sort(expected), places) / 200_000)
    assert distance.max() < 2.2 / np.sqrt(2000)  # Passed by chance once in 8,000 times.


def test_a_mix_at_an_snr_leaves_the_clip_and_counts_only_what_is_added(tmp_path, clips):
    chain = chain_of({"type": "Mix", "clips_path": tmp_path, "level": "snr"})
    for seed in range(12):
        out = chain(tmp_path / "a/1.wav", seed=seed)
        partner = out.record["sources"][1]
        added = (out.samples - clips["a/1.wav"])[: round(partner["duration"] * RATE)]
        snr = decibels(np.sqrt(np.mean(clips["a/1.wav"] ** 2) / np.mean(added**2)))
        assert snr == pytest.approx(out.record["steps"][0]["values"]["snr_db"], abs=1e-3)
        assert "weight" not in partner


def test_an_snr_that_has_no_effect_is_warned_of(tmp_path, clips):
    (warning,) = chain_of({"type": "Mix", "clips_path": tmp_path, "snr_db": 10})(tmp_path / "a/1.wav").record[
        "warnings"
    ]
    assert 'unless level is "snr"' in warning


def test_a_random_span_of_a_partner_is_where_its_time_map_says(tmp_path, clips):
    chain = chain_of({"type": "Mix", "clips_path": tmp_path / "a/3.wav", "offset": "random"})
    firsts = set()
    for seed in range(5):
        out = chain(np.zeros(RATE, np.float32), RATE, seed=seed)
        partner = out.record["sources"][1]
        first = round(partner["time_map"][0][0] * RATE)
        np.testing.assert_allclose(out.samples, partner["weight"] * clips["a/3.wav"][first : first + RATE], atol=1e-7)
        firsts.add(first)
    assert len(firsts) == 5


def test_a_second_mix_scales_the_weights_of_the_first(tmp_path, clips):
    out = chain_of(*[{"type": "Mix", "clips_path": tmp_path}] * 2)(tmp_path / "a/3.wav", key="a/3.wav", seed=1)
    assert len(out.record["sources"]) == 3
    np.testing.assert_allclose(out.samples, rebuilt(out.record, clips), atol=1e-7)


def test_a_clip_is_not_its_own_partner_under_another_name_or_as_a_part(tmp_path, clips):
    (tmp_path / "link.wav").symlink_to(tmp_path / "a/3.wav")
    (tmp_path / "parts.csv").write_text("id,path,start,end\nearly,a/3.wav,0,1\nmiddle,a/3.wav,1,2\nlate,a/3.wav,2,3\n")
    by_folder, by_parts = (chain_of({"type": "Mix", "clips_path": tmp_path / name}) for name in ("a", "parts.csv"))
    assert {partners_of(by_folder(tmp_path / "link.wav", seed=seed))[0] for seed in range(20)} == {"1.wav", "2.wav"}
    parts = (by_parts(tmp_path / "a/3.wav", offset=0.5, duration=1, seed=seed) for seed in range(20))
    assert {partners_of(out)[0] for out in parts} == {"late"}
    alone = by_parts(tmp_path / "a/3.wav", seed=0)
    assert np.array_equal(alone.samples, clips["a/3.wav"]) and "no other clip" in alone.record["warnings"][0]


def test_a_clip_is_not_its_own_partner_after_its_file_is_touched_or_replaced(tmp_path, clips):
    chain, file = chain_of({"type": "Mix", "clips_path": tmp_path / "b"}), tmp_path / "b/1.wav"
    for change in (lambda: None, lambda: file.chmod(0o600), lambda: shutil.copy(file, tmp_path / "new").replace(file)):
        change()
        assert {partners_of(chain(file, seed=seed))[0] for seed in range(12)} == {"2.wav"}


def test_a_join_places_whole_clips_with_their_gaps_within_the_limit(tmp_path, clips):
    chain = chain_of({"type": "Tap"}, {"type": "Join", "clips_path": tmp_path, "duration": 8, "gap": 0.25})
    for seed in range(20):
        out = chain(tmp_path / "b/2.wav", key="b/2.wav", seed=seed)
        assert np.array_equal(out.samples, rebuilt(out.record, clips))
        assert np.array_equal(out.taps["clean"], out.samples)
        end = -0.25
        for source in out.record["sources"]:
            assert (source["start"], source["duration"]) == pytest.approx((end + 0.25, LENGTHS[source["key"]]))
            end += 0.25 + source["duration"]
        unused = LENGTHS.keys() - {"b/2.wav", *partners_of(out)}
        assert end == pytest.approx(len(out.samples) / RATE) and end <= 8
        assert all(end + 0.25 + LENGTHS[key] > 8 for key in unused)


def test_a_join_repeats_clips_only_when_all_are_used(tmp_path, clips):
    step = {"type": "Join", "clips_path": tmp_path, "duration": 15, "same_speaker": True}
    again = partners_of(chain_of(step)(tmp_path / "a/1.wav", seed=0))
    assert len(again) > 4 and set(again[:2]) == set(again) == {"a/2.wav", "a/3.wav"}
    once = chain_of({**step, "distinct": True})(tmp_path / "a/1.wav", seed=0)
    assert sorted(partners_of(once)) == ["a/2.wav", "a/3.wav"] and "no more clips" in once.record["warnings"][0]


def test_partners_get_the_clips_rate_and_channels(tmp_path):
    tone = np.sin(2 * np.pi * 440 * np.arange(44100) / 44100)
    write_wav(tmp_path / "x/three.wav", np.array([3000, 6000, 9000])[:, None] * tone, 44100)
    chain = chain_of({"type": "Join", "clips_path": tmp_path, "duration": 2.3})
    out = chain(np.zeros((2, 8000), np.float32), 8000, seed=0).samples
    expected = 6000 / 32768 * np.sin(2 * np.pi * 440 * np.arange(8000) / 8000)
    np.testing.assert_allclose(out[:, 9800:-200], [expected[200:-200]] * 2, atol=2e-4)


def test_later_steps_move_the_sources(tmp_path, clips):
    join = {"type": "Join", "clips_path": tmp_path, "duration": 12, "distinct": True}
    plain = chain_of(join)(tmp_path / "a/1.wav", seed=3).record["sources"]
    crop = {"type": "AdjustDuration", "duration_seconds": 2, "crop": "end"}
    moved = chain_of(join, {"type": "Speed", "factor": 2}, crop)(tmp_path / "a/1.wav", seed=3).record["sources"]
    expected = [(one["key"], one["start"] / 2, min(one["duration"] / 2, 2 - one["start"] / 2)) for one in plain]
    assert len(moved) < len(plain)
    for source, (key, start, duration) in zip(moved, (one for one in expected if one[1] < 2), strict=True):
        assert (source["key"], source["start"], source["duration"]) == pytest.approx((key, start, duration), abs=1e-3)


@pytest.mark.parametrize(
    ("overlap", "speakers", "seconds"),
    [(0, 2, (0.4, 6)), (0.135, [2, 4], (0.4, 6)), (0.35, 3, (0.4, 6)), (0.2, 2, (8, 16))],
)
def test_ten_hours_of_conversation_have_the_speakers_and_the_overlap(tmp_path, overlap, speakers, seconds):
    files = sorted(write_voices(tmp_path, seconds=seconds).glob("*/*.wav"))
    chain = chain_of({"type": "Conversation", "clips_path": tmp_path, "overlap": overlap, "speakers": speakers})
    table = voices_in(np.arange(3**6))
    frames, counts, pauses = np.zeros(3, int), set(), []
    for seed in range(10_000):
        out = chain(files[seed % len(files)], seed=seed)
        sums = np.bincount(np.rint(out.samples * 32768).astype(int), minlength=3**6)
        heard = table[:, sums > 0]
        assert heard.max() == 1 and heard.sum(axis=0).max() <= 2
        assert heard.any(axis=1).sum() == out.record["steps"][0]["values"]["speakers"]
        assert len(out.samples) <= 60 * RATE
        counts.add(heard.any(axis=1).sum())
        frames += [sums[table.sum(axis=0) == voices].sum() for voices in range(3)]
        pauses.append(np.count_nonzero(np.diff((out.samples == 0).view(np.int8)) == 1))
        if frames.sum() > 36_000 * RATE:
            break
    assert frames.sum() / (seed + 1) > 50 * RATE
    assert counts == ({2, 3, 4} if speakers == [2, 4] else {speakers})
    assert frames[2] / frames[1:].sum() == pytest.approx(overlap, abs=0.01)
    assert frames[0] / sum(pauses) / RATE == pytest.approx(0.5, rel=0.1)


def test_speaker_tracks_add_up_and_each_speaker_keeps_their_draws(tmp_path):
    write_voices(tmp_path)
    gain = {"type": "Gain", "id": "gain"}
    step = {"type": "Conversation", "clips_path": tmp_path, "speaker_tracks": True, "speaker_transform": gain}
    for seed in range(8):
        out = chain_of(step)(tmp_path / "s5/0.wav", seed=seed)
        np.testing.assert_allclose(sum(out.taps.values()), out.samples, atol=1e-8)
        names = list(dict.fromkeys(source["speaker"] for source in out.record["sources"]))
        gains = list(out.record["steps"][1]["values"].values())
        assert list(out.taps) == [f"speaker{number + 1}" for number in range(len(names))] and names[0] == "s5"
        for track, name, gain_db in zip(out.taps.values(), names, gains, strict=False):
            expected = np.zeros(len(track))
            for turn in (source for source in out.record["sources"] if source["speaker"] == name):
                first = round(turn["start"] * RATE)
                expected[first : first + round(turn["duration"] * RATE)] = 3 ** int(name[1]) * 10 ** (gain_db / 20)
            np.testing.assert_allclose(track * 32768, expected, rtol=1e-6)


def test_turns_are_timed_by_their_speech_after_the_speakers_transform(tmp_path):
    write_voices(tmp_path / "voices")
    write_wav(tmp_path / "room.wav", np.r_[np.zeros(40), 20000, np.full(3000, 2)])
    room = {"type": "ApplyImpulseResponse", "ir_path": tmp_path / "room.wav", "leave_length_unchanged": False}
    voice = {"type": "Compose", "transforms": [{"type": "Speed", "factor": [0.7, 1.3]}, room]}
    step = {"type": "Conversation", "clips_path": tmp_path / "voices", "overlap": 0.15, "speaker_transform": voice}
    for seed in range(6):
        out = chain_of({"type": "Tap"}, step)(tmp_path / "voices/s5/0.wav", seed=seed)
        voices = np.zeros(len(out.samples), int)
        for turn in out.record["sources"]:
            voices[round(turn["start"] * RATE) : round((turn["start"] + turn["duration"]) * RATE)] += 1
        assert len(voices) <= 60 * RATE and np.sum(voices == 2) / np.sum(voices > 0) == pytest.approx(0.15, abs=0.002)
        # The tap has every turn without its room.
        assert np.mean((out.taps["clean"] != 0) == (voices > 0)) > 0.999
        assert np.mean(out.samples[voices == 0] != 0) > 0.5


def test_an_hour_of_conversation_is_the_same_under_a_small_ceiling(tmp_path):
    write_voices(tmp_path)
    step = {"type": "Conversation", "clips_path": tmp_path, "duration": 3600, "speaker_transform": {"type": "Gain"}}
    whole, small = chain_of(step), chain_of(step).using(memory="8MiB")
    out = small(tmp_path / "s0/0.wav", seed=0)
    assert out.report["tiled"] and out.report["peak_bytes"] <= small.plan(6, RATE)["forecast_bytes"] <= 8 << 20
    assert len(out.samples) > 3550 * RATE and np.array_equal(out.samples, whole(tmp_path / "s0/0.wav", seed=0).samples)


def test_too_few_speakers_and_too_little_room_are_refused(tmp_path):
    write_voices(tmp_path / "list", speakers=2, seconds=(2, 3))
    outsider = write_wav(tmp_path / "guest/0.wav", np.full(RATE, 9))
    step = {"type": "Conversation", "clips_path": tmp_path / "list", "speakers": [2, 3]}
    with pytest.raises(sonoloom.UsageError, match="up to 3 speakers are asked for, and the clips have 2"):
        chain_of(step)(tmp_path / "list/s0/0.wav")
    three = chain_of({**step, "speakers": 3})(outsider, seed=0).record["sources"]
    assert {source["speaker"] for source in three} == {"guest", "s0", "s1"}
    with pytest.raises(sonoloom.Rejected, match="3 speakers do not fit in 4 s"):
        chain_of({**step, "speakers": 3, "duration": 4, "overlap": 0})(outsider)


def test_a_speaker_with_one_clip_ends_a_conversation_only_if_the_overlap_needs_it(tmp_path):
    write_voices(tmp_path, speakers=3, each=1, seconds=(1, 1))
    step = {"type": "Conversation", "clips_path": tmp_path, "overlap": 0.1}
    full, short = (chain_of({**step, "speakers": count})(tmp_path / "s0/0.wav", seed=0) for count in (3, 2))
    assert len(full.samples) > 57 * RATE and not full.record["warnings"]
    assert 3 * RATE < len(short.samples) < 20 * RATE and "too few clips" in short.record["warnings"][0]
    for out in (full, short):
        voices = voices_in(np.rint(out.samples * 32768).astype(int)).sum(axis=0)
        assert np.sum(voices == 2) / np.sum(voices > 0) == pytest.approx(0.1, abs=0.002)


def test_a_conversation_goes_with_other_steps_only_where_its_labels_stay_true(tmp_path):
    file = write_voices(tmp_path, seconds=(1, 2)) / "s0/0.wav"
    join, talk, mix = ({"type": kind, "clips_path": tmp_path} for kind in ("Join", "Conversation", "Mix"))
    with pytest.raises(sonoloom.UsageError, match="first turn must be one speaker's"):
        chain_of(join, talk)(file, seed=0)
    with pytest.raises(sonoloom.UsageError, match="cannot follow a conversation that has speaker tracks"):
        chain_of({**talk, "speaker_tracks": True}, join)(file, seed=0)
    out = chain_of({**join, "same_speaker": True, "duration": 10}, {**talk, "distinct": True}, mix)(file, seed=0)
    assert len(set(partners_of(out))) == len(partners_of(out)) > 20
    assert all(source["speaker"] == source["key"][:2] for source in out.record["sources"][1:])


def test_folders_of_one_name_are_different_speakers(tmp_path):
    write_noises(tmp_path, {"ann/wav/1.wav": 1, "bob/wav/1.wav": 1})
    out = chain_of({"type": "Conversation", "clips_path": tmp_path, "speakers": 2})(tmp_path / "ann/wav/1.wav")
    assert [source["speaker"] for source in out.record["sources"][:2]] == ["ann/wav", "bob/wav"]


def test_a_file_that_cannot_be_read_is_passed_over(tmp_path, clips):
    (tmp_path / "c/1.wav").write_bytes(b"not audio")
    out = chain_of({"type": "Join", "clips_path": tmp_path})(tmp_path / "a/1.wav", seed=0)
    assert "c/1.wav" not in partners_of(out) and "c/1.wav" in out.record["warnings"][0]
    with pytest.raises(sonoloom.Error, match="no other clip could be read"):
        chain_of({"type": "Mix", "clips_path": tmp_path / "c"})(tmp_path / "a/1.wav")


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        (
            [{"type": "RepeatPart", "part_transform": {"type": "Mix", "clips_path": "."}}],
            "cannot be in the part_transform",
        ),
        ([{"type": "Mix", "clips_path": ["input:", "."]}], "cannot be listed with other paths"),
    ],
)
def test_chains_whose_labels_could_not_be_followed_are_refused(steps, cause):
    with pytest.raises(sonoloom.UsageError, match=cause):
        chain_of(*steps)


def test_a_pair_is_not_joined_to_clips_without_one(tmp_path, clips):
    with pytest.raises(sonoloom.UsageError, match="a clip with a pair"):
        chain_of({"type": "Join", "clips_path": tmp_path})(tmp_path / "a/1.wav", pair=tmp_path / "a/1.wav")


@pytest.mark.parametrize(
    "step", [{"type": "Mix"}, {"type": "Join", "duration": 4}, {"type": "Conversation", "speakers": 2, "duration": 4}]
)
def test_the_clips_of_a_call_are_each_others_partners_on_both_devices(step):
    chain = pickle.loads(pickle.dumps(sonoloom.Chain.from_dict(chain_of({**step, "clips_path": "input:"}).to_dict())))
    padded, lengths, speakers = noise(4, 2000), [2000, 900, 1500, 600], ["ann", "ann", "bob", "bob"]
    clips = {str(index): padded[index, :length] for index, length in enumerate(lengths)}
    on_host = chain(padded, RATE, lengths=lengths, speakers=speakers, seed=1)
    on_card = chain(Tensor.of(padded), RATE, lengths=lengths, speakers=speakers, seed=1)
    np.testing.assert_allclose(on_card.samples.to_host(), on_host.samples, atol=1e-6)
    for index, out in enumerate(on_host.clips):
        assert out.record["sources"] == on_card.records[index]["sources"]
        assert partners_of(out) and str(index) not in partners_of(out)
        assert all(source["speaker"] == speakers[int(source["key"])] for source in out.record["sources"])
        np.testing.assert_allclose(out.samples, rebuilt(out.record, clips), atol=1e-7)


def test_the_clips_of_a_call_follow_an_earlier_change_of_rate_and_channels():
    steps = [{"type": "Resample", "sample_rate": 8000}, {"type": "ToMono"}]
    chain, clips = chain_of(*steps, {"type": "Mix", "clips_path": "input:"}), [noise(2, 4000), noise(2, 4000, seed=1)]
    alone = [chain_of(*steps)(clip, 16000).samples for clip in clips]
    on_host, on_card = chain(clips, 16000, seed=0)[0], chain([Tensor.of(clip) for clip in clips], 16000, seed=0)[0]
    weight = on_host.record["sources"][0]["weight"]
    for samples in (on_host.samples, on_card.samples.to_host()):
        np.testing.assert_allclose(samples, weight * alone[0] + (1 - weight) * alone[1], atol=1e-5)
