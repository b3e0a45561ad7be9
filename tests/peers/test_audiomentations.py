"""Our transforms beside audiomentations', through the command line, with fixed values.

It uses real recordings where the folder of shared audio exists, and the demo audio elsewhere. With -s it prints the
figures of the table in docs/performance.md, "Agreement with audiomentations".
"""

import json
import os
import subprocess
from pathlib import Path

import audiomentations as am
import loudness
import numpy as np
import pytest
import soundfile
import soxr

ROOT = Path(__file__).resolve().parents[2]
SHARED = Path(os.environ.get("SONOLOOM_SHARED", ROOT.parent / "shared")) / "audio"
DEMO = ROOT / "resources/demo"
SOURCES = {
    "demo": (DEMO / "speech/welcome.flac", min((DEMO / "noise").iterdir()), min((DEMO / "rooms").iterdir())),
    "speech": (SHARED / "speech/61-70968-0000.flac", SHARED / "noise/city.ogg", SHARED / "rir/seminar_room_clap.wav"),
    "music": (SHARED / "music/solo_trumpet.ogg", SHARED / "noise/train.ogg", SHARED / "rir/genesis6_live_room_4ch.wav"),
}

# Both libraries get these as they stand; a number becomes audiomentations' pair min_x, max_x where it has one.
DETERMINISTIC = [
    ("Gain", {"gain_db": -7.5}),
    ("PolarityInversion", {}),
    ("Normalize", {}),
    ("Limiter", {"threshold_db": -12, "attack": 0.005, "release": 0.1}),
    ("Limiter", {"threshold_db": -24, "attack": 0.02, "release": 0.7, "threshold_mode": "absolute"}),
    ("LowPassFilter", {"cutoff_freq": 3000, "rolloff": 18}),
    ("LowPassFilter", {"cutoff_freq": 900, "rolloff": 36, "zero_phase": True}),
    ("HighPassFilter", {"cutoff_freq": 20, "rolloff": 24}),
    ("HighPassFilter", {"cutoff_freq": 400, "rolloff": 12, "zero_phase": True}),
    ("BandPassFilter", {"center_freq": 1000, "bandwidth_fraction": 1.99, "rolloff": 18}),
    ("BandPassFilter", {"center_freq": 700, "bandwidth_fraction": 0.5, "rolloff": 24, "zero_phase": True}),
    ("BandStopFilter", {"center_freq": 1500, "bandwidth_fraction": 1.2, "rolloff": 18}),
    ("BandStopFilter", {"center_freq": 300, "bandwidth_fraction": 0.8, "rolloff": 24, "zero_phase": True}),
    ("LowShelfFilter", {"center_freq": 200, "gain_db": 9, "q": 0.7}),
    ("HighShelfFilter", {"center_freq": 3000, "gain_db": -14, "q": 0.3}),
    ("PeakingFilter", {"center_freq": 800, "gain_db": 20, "q": 3}),
    ("AirAbsorption", {"temperature": 10, "humidity": 70, "distance": 100}),
    ("Clip", {"a_min": -0.1, "a_max": 0.05}),
    ("ClippingDistortion", {"percentile_threshold": 23}),
    ("TanhDistortion", {"distortion": 0.45}),
    ("BitCrush", {"bit_depth": 6}),
    ("Aliasing", {"sample_rate": 9000}),
    ("Shift", {"shift": 0.3}),
    ("Shift", {"shift": -0.25, "shift_unit": "seconds", "rollover": False}),
    ("Reverse", {}),
    ("TimeMask", {"band_part": 0.33, "mask_location": "start"}),
    ("Padding", {"fraction": 0.7, "mode": "reflect", "pad_section": "start"}),
    ("Padding", {"fraction": 0.3, "mode": "wrap"}),
    ("AdjustDuration", {"duration_seconds": 25, "padding_mode": "reflect"}),
    ("Trim", {"top_db": 15}),
]


class Clip:
    """One recording as a float WAV, with a noise of its length and a response at its rate."""

    def __init__(self, folder, audio, noise, response):
        self.folder = folder
        frames, self.rate = soundfile.read(audio, dtype="float32")
        self.samples = np.ascontiguousarray(frames.T)
        soundfile.write(folder / "in.wav", frames, self.rate, "FLOAT")
        self.noise = self.save("noise.wav", np.resize(self.at_own_rate(noise).mean(axis=1), len(frames)))
        self.response = self.save("response.wav", self.at_own_rate(response)[: self.rate])

    def at_own_rate(self, path):
        frames, rate = soundfile.read(path, dtype="float32", always_2d=True)
        return soxr.resample(frames, rate, self.rate)

    def save(self, name, frames):
        soundfile.write(self.folder / name, frames, self.rate, "FLOAT")
        return str(self.folder / name)

    def ours(self, kind, settings):
        """Returns the samples and the values that were drawn."""
        chain, out, report = (self.folder / name for name in ("chain.json", "out.wav", "report.json"))
        chain.write_text(json.dumps({"sonoloom": 1, "transforms": [{"type": kind, **settings}]}))
        command = [ROOT / "build/bin/sonoloom-cli", "apply", chain, self.folder / "in.wav", out]
        subprocess.run([*command, "--device", "cpu", "--report", report], check=True, capture_output=True)
        return soundfile.read(out, dtype="float32")[0].T, json.loads(report.read_text())["steps"][0]["values"]

    def theirs(self, kind, settings, drawn=None):
        transform_class = getattr(am, kind)
        accepted = transform_class.__init__.__code__.co_varnames
        arguments = {}
        for name, value in settings.items():
            arguments |= {f"min_{name}": value, f"max_{name}": value} if f"min_{name}" in accepted else {name: value}
        transform = transform_class(**arguments, p=1)
        if drawn:
            transform.randomize_parameters(self.samples, self.rate)
            transform.parameters |= drawn
            transform.freeze_parameters()
        return transform(self.samples.copy(), self.rate)


@pytest.fixture(scope="module", params=SOURCES)
def clip(request, tmp_path_factory):
    if not SOURCES[request.param][0].exists():
        pytest.skip("the shared recordings are not here")
    return Clip(tmp_path_factory.mktemp(request.param), *SOURCES[request.param])


def assert_agree(kind, theirs, ours):
    assert ours.shape == theirs.shape
    error = np.sum(np.square(ours - theirs, dtype=float))
    agreement_db = 10 * np.log10(np.sum(np.square(theirs, dtype=float)) / error) if error else np.inf
    print(f"\nagreement {kind} {agreement_db:.1f} dB")
    assert agreement_db >= 80


@pytest.mark.parametrize(("kind", "settings"), DETERMINISTIC)
def test_deterministic_transforms_agree(clip, kind, settings):
    assert_agree(kind, clip.theirs(kind, settings), clip.ours(kind, settings)[0])


@pytest.mark.parametrize("keeps_length", [True, False])
def test_impulse_response_agrees(clip, keeps_length):
    settings = {"ir_path": clip.response, "leave_length_unchanged": keeps_length}
    ours, _ = clip.ours("ApplyImpulseResponse", {**settings, "align": False, "level": "peak"})
    assert_agree("ApplyImpulseResponse", clip.theirs("ApplyImpulseResponse", settings), ours)


def test_background_noise_agrees(clip):
    if clip.samples.ndim > 1:
        pytest.skip("audiomentations takes only mono here")
    settings = {"sounds_path": clip.noise, "snr_db": 8}
    assert_agree(
        "AddBackgroundNoise", clip.theirs("AddBackgroundNoise", settings), clip.ours("AddBackgroundNoise", settings)[0]
    )


@pytest.mark.parametrize("mode", ["relative_to_whole_input", "relative", "absolute"])
def test_short_noises_agree_on_our_draws(clip, mode):
    if clip.samples.ndim > 1:
        pytest.skip("audiomentations takes only mono here")
    path = clip.save("short.wav", soundfile.read(clip.noise)[0][: clip.rate // 2])
    settings = {
        "sounds_path": path,
        "time_between_sounds": 0.4,
        "burst_probability": 0.5,
        "noise_rms": mode,
        "signal_gain_db_during_noise": -9,
        "include_silence_in_noise_rms_estimation": mode != "relative",
    }
    ours, values = clip.ours("AddShortNoises", settings)
    sounds = []
    for suffix in (name.removeprefix("start") for name in values if name.startswith("start")):
        sound = {
            name: values.get(name + suffix)
            for name in ("start", "file_path", "fade_in_time", "fade_out_time", "snr_db")
        }
        sounds.append(sound | {"end": sound["start"] + 0.5, "rms_db": values.get("absolute_noise_rms_db" + suffix)})
    assert len(sounds) > 3
    assert_agree("AddShortNoises", clip.theirs("AddShortNoises", settings, {"sounds": sounds}), ours)


def test_gain_transition_agrees_on_our_draws(clip):
    ours, values = clip.ours("GainTransition", {"duration": 2})
    drawn = {"t0": values["t0"], "start_gain_db": values["gain_db"], "end_gain_db": values["gain_db_2"]}
    assert_agree("GainTransition", clip.theirs("GainTransition", {"duration": 2}, drawn), ours)


@pytest.mark.parametrize("mode", ["insert", "replace"])
def test_repeat_part_agrees_on_our_draws(clip, mode):
    settings = {"repeats": 2, "part_duration": 0.31, "mode": mode}
    ours, values = clip.ours("RepeatPart", settings)
    assert_agree(
        "RepeatPart", clip.theirs("RepeatPart", settings, {"part_start_index": values["part_start_index"]}), ours
    )


def test_loudness_is_within_a_tenth(clip):
    ours, _ = clip.ours("LoudnessNormalization", {"lufs": -20})
    theirs = clip.theirs("LoudnessNormalization", {"lufs": -20})
    difference_lu = 20 * np.log10(np.abs(ours).max() / np.abs(theirs).max())
    print(f"\nagreement LoudnessNormalization {abs(difference_lu):.4f} LU")
    assert abs(difference_lu) <= 0.1
    assert loudness.integrated_loudness(np.ascontiguousarray(ours.T), clip.rate) == pytest.approx(-20, abs=0.1)
