"""What a survey measures of each draw, and what it finds."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import sonoloom
from support import EMULATOR, RATE, ROOT, chain_of, cli, demo_speech, noise, run_cli, write_wav

SPEECH = sonoloom.demo_path("speech")
SHARED = Path(os.environ.get("SONOLOOM_SHARED", ROOT.parent / "shared")) / "audio"
HEADROOM = {"type": "Normalize", "level_db": -3}
DROWNED = [{"type": "AddGaussianSNR", "id": "noise", "snr_db": -20}, HEADROOM]


def survey_of(*steps, data=SPEECH, draws=18, **options):
    return sonoloom.survey(chain_of(*steps), data, draws=draws, **options)


def values(report, name):
    return np.array([draw["measures"][name] for draw in report["draws"]], dtype=float)


def findings(report):
    return {finding["code"]: finding for finding in report["findings"]}


def test_the_measures_are_those_of_the_draw_that_a_call_makes():
    chain = chain_of({"type": "AddBackgroundNoise", "sounds_path": "demo:noise"}, {"type": "Gain"})
    report = sonoloom.survey(chain, SPEECH, draws=12, seed=5)
    assert [draw["copy"] for draw in report["draws"]] == [0] * 9 + [1] * 3
    for draw in report["draws"]:
        clean = chain_of()(SPEECH / draw["input"]).samples.astype(float)
        made = chain(SPEECH / draw["input"], seed=5, key=draw["input"], copy=draw["copy"]).samples.astype(float)
        target = clean * (made @ clean) / (clean @ clean)
        measures = draw["measures"]
        assert measures["si_sdr_db"] == pytest.approx(
            10 * np.log10(sum(target**2) / sum((made - target) ** 2)), abs=1e-4
        )
        assert measures["peak_db"] == pytest.approx(20 * np.log10(abs(made).max()), abs=1e-4)
        assert measures["estoi"] == pytest.approx(sonoloom.intelligibility(clean, made, RATE).estoi, abs=1e-4)


def test_the_command_prints_what_python_gives_on_any_number_of_threads(tmp_path):
    chain = chain_of({"type": "AddGaussianSNR", "snr_db": [-20, 20]})
    chain.save(tmp_path / "chain.json")
    printed = cli(
        "survey",
        tmp_path / "chain.json",
        SPEECH,
        "--reference",
        SPEECH,
        "--draws",
        20,
        "--threads",
        3,
        "--device",
        "cpu",
        "--json",
    )
    assert json.loads(printed) == sonoloom.survey(chain, SPEECH, SPEECH, draws=20, threads=1)


def test_a_card_gives_the_measures_of_the_cpu(tmp_path, monkeypatch):
    monkeypatch.setenv("SONOLOOM_CUDA_PLUGIN", str(EMULATOR))
    chain = chain_of({"type": "AddGaussianSNR", "snr_db": 5}, {"type": "PitchShift"})
    chain.save(tmp_path / "chain.json")
    on_card = json.loads(cli("survey", tmp_path / "chain.json", SPEECH, "--draws", 2, "--device", "cuda", "--json"))
    assert values(on_card, "estoi") == pytest.approx(values(sonoloom.survey(chain, SPEECH, draws=2), "estoi"), abs=0.01)


def test_known_signals_have_their_measures(tmp_path):
    spectrum = np.fft.rfft(noise(3 * RATE))
    spectrum[3 * 3000 :] = 0
    write_wav(tmp_path / "band.wav", np.fft.irfft(spectrum))
    write_wav(tmp_path / "flat.wav", noise(RATE).clip(-0.4, 0.4))
    write_wav(tmp_path / "short.wav", noise(400))
    write_wav(tmp_path / "silent.wav", np.zeros(RATE))
    write_wav(tmp_path / "tone.wav", 0.1 * np.sin(2 * np.pi * 997 * np.arange(2 * 48000) / 48000), 48000)
    band, flat, short, silent, tone = (draw["measures"] for draw in survey_of(data=tmp_path, draws=5)["draws"])
    assert 3000 <= band["bandwidth_hz"] <= 3150
    assert (band["clipped_percent"], flat["clipped_percent"]) == (0, pytest.approx(20, abs=1))
    assert (short["estoi"], short["bandwidth_hz"], short["si_sdr_db"]) == (None, None, 120)
    assert set(silent.values()) == {None}
    assert tone["lufs"] == pytest.approx(-23.01, abs=0.05)


@pytest.mark.parametrize("snr", [0, 10, 20])
def test_the_blind_snr_is_near_the_true_one_also_beside_digital_silence(snr):
    padded = {"type": "AdjustDuration", "duration_seconds": 10}
    for later in ([], [padded]):
        report = survey_of({"type": "AddGaussianSNR", "snr_db": snr}, *later, draws=9)
        assert np.median(values(report, "snr_db")) == pytest.approx(snr, abs=2.5)


@pytest.mark.parametrize(
    "step",
    [
        {"type": "PitchShift", "semitones": [-7, 7]},
        {"type": "Speed", "factor": [0.7, 1.4]},
        {"type": "TimeStretch"},
        {"type": "Resample"},
        {"type": "Shift"},
        {"type": "Trim"},
        {"type": "RepeatPart", "part_transform": {"type": "PitchShift"}},
        {"type": "Join", "clips_path": "input:", "duration": 9},
    ],
    ids=lambda step: step["type"],
)
def test_changes_of_timing_and_pitch_do_not_look_like_damage(step):
    report = survey_of({"type": "Gain", "gain_db": -6}, step, draws=9)
    assert report["findings"] == []
    assert values(report, "estoi").min() > 0.9999
    noisy = survey_of({"type": "AddGaussianSNR", "snr_db": 30}, step, HEADROOM, draws=9)
    assert "unintelligible" not in findings(noisy)
    assert values(noisy, "estoi").max() < 0.9999


@pytest.mark.parametrize("name", [*sonoloom.presets()])
def test_the_clean_signal_changes_no_output_of_a_preset(name):
    document = sonoloom.Chain.preset(name).to_dict()
    chain = sonoloom.Chain.from_dict(
        {"transforms": json.loads(json.dumps(document["transforms"]).replace("input:", "demo:speech"))}
    )
    for draw in sonoloom.survey(chain, SPEECH, draws=2)["draws"]:
        made = chain(SPEECH / draw["input"], seed=0, key=draw["input"], copy=draw["copy"]).samples
        assert draw["measures"]["peak_db"] == pytest.approx(20 * np.log10(abs(made).max()), abs=1e-4)


def test_a_finding_names_the_step_and_the_value_at_which_speech_is_lost():
    steps = [
        {"type": "PitchShift"},
        {"type": "AddGaussianSNR", "id": "hiss", "snr_db": [-25, 25]},
        {"type": "LowPassFilter", "cutoff_freq": [4000, 7000]},
    ]
    report = survey_of(*steps, HEADROOM, draws=90)
    lost = findings(report)["unintelligible"]
    estois = values(report, "estoi")
    snrs = np.array([draw["steps"]["hiss"]["snr_db"] for draw in report["draws"]])
    worst = report["draws"][estois.argmin()]
    assert (lost["count"], lost["among"]) == (sum(estois < 0.35), 90)
    assert lost["worst"] == {"input": worst["input"], "copy": worst["copy"]}
    [cause] = lost["causes"]
    assert (cause["step"], cause["parameter"]) == ("hiss", "snr_db")
    assert np.mean((snrs < cause["under"]) == (estois < 0.35)) > 0.9
    assert '"hiss"' in lost["message"]
    assert f"snr_db {worst['steps']['hiss']['snr_db']:.1f} dB" in lost["message"]


@pytest.mark.parametrize(
    ("steps", "blamed"),
    [
        (
            [{"type": "Speed"}, DROWNED[0], {"type": "PacketLoss", "id": "loss", "loss_rate": 0.7}, HEADROOM],
            {"noise", "loss"},
        ),
        ([{"type": "OneOf", "transforms": [{"type": "Gain"}, DROWNED[0]]}, HEADROOM], {"noise"}),
        ([{"type": "TimeMask", "id": "mask", "band_part": 1, "fade_duration": 0}, HEADROOM], {"mask"}),
        ([{"type": "LowPassFilter", "id": "rumble", "cutoff_freq": 100, "rolloff": 24}, HEADROOM], {"rumble"}),
        ([{"type": "Gain"}, {"type": "AdjustDuration", "id": "crop", "duration_seconds": 0.1}], {"crop"}),
    ],
    ids=["two", "in a group", "muted", "filtered", "cut"],
)
def test_all_steps_that_do_the_damage_are_named_and_no_others(steps, blamed):
    assert {cause["step"] for cause in findings(survey_of(*steps))["unintelligible"]["causes"]} == blamed


@pytest.mark.parametrize(
    "step", [{"type": "Reverse"}, {"type": "TimeStretch", "rate": 3}, {"type": "PitchShift", "semitones": -20}]
)
def test_changes_that_estoi_cannot_see_have_a_finding_of_their_own(step):
    assert set(findings(survey_of(step, HEADROOM, draws=9))) == {"unnatural_timing"}


def test_only_speech_can_be_lost_unless_the_user_says_otherwise():
    others = [sonoloom.demo_path(name) for name in ("music", "events", "noise")]
    report = survey_of(*DROWNED, data=others, draws=11)
    assert np.nanmedian(values(report, "estoi")) < 0.35
    assert not any(draw["speech"] for draw in report["draws"])
    assert "unintelligible" not in findings(report)
    assert "unintelligible" in findings(survey_of(*DROWNED, data=others, draws=11, speech=True))
    assert "unintelligible" not in findings(survey_of(*DROWNED, draws=9, speech=False))


@pytest.mark.skipif(not SHARED.is_dir(), reason="there are no real recordings")
def test_real_speech_is_judged_and_real_music_and_noise_are_not():
    assert all(draw["speech"] for draw in survey_of(data=SHARED / "speech", draws=32)["draws"])
    for data, draws in ((SHARED / "music", 7), (SHARED / "noise", 12), (SHARED / "noise/robin.ogg", 1)):
        assert "unintelligible" not in findings(survey_of(*DROWNED, data=data, draws=draws))


def test_values_that_go_round_with_the_copy_are_all_surveyed():
    report = survey_of({"type": "AddGaussianSNR", "snr_db": {"each": [30, 30, -20]}}, HEADROOM, draws=9)
    assert findings(report)["unintelligible"]["count"] == 3


def test_a_bad_file_is_named_and_stops_nothing(tmp_path):
    write_wav(tmp_path / "in/good.wav", demo_speech()["ferry"])
    (tmp_path / "in/bad.wav").write_text("not audio")
    chain_of().save(tmp_path / "chain.json")
    done = run_cli(
        "survey", tmp_path / "chain.json", tmp_path / "in", "--reference", tmp_path / "in", "--draws", 2, "--json"
    )
    report = json.loads(done.stdout)
    assert done.returncode == 1
    assert [draw["measures"]["estoi"] for draw in report["draws"]] == [None, pytest.approx(1)]
    assert "bad.wav" in findings(report)["no_output"]["message"]
    assert "bad.wav" in findings(report)["reference_left_out"]["message"]


def test_a_gain_is_as_far_from_the_reference_as_its_decibels_say():
    distance = survey_of({"type": "Gain", "gain_db": -6}, reference=SPEECH, draws=9)["distance"]
    assert distance["source"] == 0
    assert distance["differs_most"] == "lufs"
    assert distance["measures"]["lufs"]["augmented"] == pytest.approx(6 / 3, abs=1e-3)


def test_signals_that_cannot_be_compared_are_refused():
    for first, second in (
        (noise(9000), noise(9001)),
        (noise(9000), np.full(9000, np.nan)),
        (noise(2, 2, 9), noise(2, 2, 9)),
    ):
        with pytest.raises(sonoloom.UsageError):
            sonoloom.intelligibility(first, second, RATE)
    assert sonoloom.intelligibility(noise(0), noise(0), RATE) == (None, None, None)
