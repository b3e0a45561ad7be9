"""What is timed: a row for each transform of the catalogue, the features, and chains A, B and C."""

from dataclasses import dataclass

from sonoloom._schemas import SCHEMAS

AM = "audiomentations"
SEMITONE = 2 ** (1 / 12)
LOG_MEL = {"n_fft": 512, "win_length": 400, "hop_length": 160, "n_mels": 80}
# These do no work of their own on a clip.
NOT_TIMED = {"Compose", "OneOf", "SomeOf", "Tap"}
# Times audiomentations, at 16 kHz and at 48 kHz.
CHAIN_TARGETS = {"A": (16, 12), "B": (13, 11), "C": (6, 4.5)}
PHONE_CODECS = ("amr-nb", "amr-wb", "g722", "g726", "g729", "speex", "aac")
FEATURE_STAGE = {"KaldiFbank", "LibrosaMel", "SpecTimeWarp", "SpecFrequencyMask", "SpecTimeMask"}


@dataclass(frozen=True)
class Case:
    steps: list
    target: tuple[str, float] | None = None  # A peer, and how many times as fast as it we mean to be.
    floor: str = "copy"
    input: str = "mono"
    features: dict | None = None
    may_be_level: bool = False  # Memory or a codec's library sets the pace.
    drop_in: bool = False  # Called as audiomentations is, in place of `steps`.

    def document(self):
        return {"sonoloom": 1, "transforms": self.steps} | ({"features": self.features} if self.features else {})


def with_compressed_banks(library, noise, rooms):
    """A room, a noise and a gain, from audiomentations or its drop-in."""
    room = library.ApplyImpulseResponse(rooms, p=1)
    return library.Compose([room, library.AddBackgroundNoise(noise, 0, 30, p=1), library.Gain(p=1)])


def cases(material):
    """Parameters that are left out have audiomentations' defaults."""
    noise = {"type": "AddBackgroundNoise", "sounds_path": material.noise, "snr_db": [0, 30]}
    room = {"type": "ApplyImpulseResponse", "ir_path": material.rooms, "align": False, "level": "peak"}
    low_pass = {"type": "LowPassFilter", "cutoff_freq": [4000, 7500], "rolloff": 24}
    stretch = {"type": "TimeStretch", "leave_length_unchanged": True}
    early = {"type": "Tap", "name": "early", "early_ms": 50}
    chain_a = [{"type": "Gain", "gain_db": [-15, 5]}, low_pass, noise]
    chain_b = [{"type": "AddGaussianNoise"}, stretch, {"type": "PitchShift"}, {"type": "Shift"}]
    chain_c = [{"type": "Speed", "factor": 0.9}, room, noise]

    def one(kind, values=None, **options):
        return {kind: Case([{"type": kind, **(values or {})}], **options)}

    def codec(name, **values):
        return {f"Codec, {name}": Case([{"type": "Codec", "codec": name, **values}], floor=name, may_be_level=True)}

    target = {name: (AM, times[material.rate > 16000]) for name, times in CHAIN_TARGETS.items()}
    rows = {
        "Chain A": Case(chain_a, target["A"]),
        "Chain B": Case(chain_b, target["B"], "two vocoders"),
        "Chain C": Case(chain_c, target["C"], "resampler and response"),
        "Chain A, 0.1 s": Case(chain_a, (AM, 5), input="short"),
        "Drop-in, Ogg noise, 4.9 s": Case([], (AM, 4), "response", input="utterance", drop_in=True),
    }
    for kind in SCHEMAS:
        if kind not in NOT_TIMED | FEATURE_STAGE | {"Codec"}:
            rows |= one(kind)
    for kind in ("Gain", "PolarityInversion", "Normalize", "Padding"):
        rows |= one(kind, target=(AM, 0.9), may_be_level=True)
    for kind in ("Clip", "Reverse", "Shift", "TimeMask"):
        rows |= one(kind, may_be_level=True)
    for kind in ("ToMono", "ShuffleChannels"):
        rows |= one(kind, input="stereo", may_be_level=True)
    return (
        rows
        | one("AddGaussianNoise", target=(AM, 25))
        | one("AddBackgroundNoise", noise, target=(AM, 7))
        | {"AddBackgroundNoise, active": Case([noise | {"snr_measure": "active"}])}
        | {"Tap of early reflections": Case([early, room], floor="response")}
        | one("AddShortNoises", {"sounds_path": material.noise})
        | one("Mix", {"clips_path": material.noise})
        | one("Join", {"clips_path": "demo:speech"})
        | one("Conversation", {"clips_path": "demo:speakers.csv"})
        | one("LowPassFilter", low_pass, target=(AM, 10))
        | one("SevenBandParametricEQ", target=(AM, 20))
        | one("ApplyImpulseResponse", room, target=(AM, 4.5), floor="response")
        | one("RoomSimulator", floor="response")
        | one("LoudnessNormalization", target=(AM, 8))
        | one("TanhDistortion", target=(AM, 4))
        | one("PitchShift", target=(AM, 7), floor="vocoder and resampler")
        | one("TimeStretch", stretch, target=(AM, 8), floor="vocoder")
        | one("Resample", {"sample_rate": material.rate}, target=("soxr", 1.5), floor="resampler", input="foreign")
        | one("Speed", {"factor": SEMITONE}, target=("soxr", 1.5), floor="resampler")
        | one("AdjustDuration", {"duration_seconds": 12}, may_be_level=True)
        | one("Require", {"peak_db": [-100, 20], "rms_db": [-100, 20]})
        | one("Mp3Compression", {"bitrate": 32}, floor="mp3", may_be_level=True)
        | codec("opus", bitrate=16)
        | codec("gsm")
        | {"Codec, mulaw": Case([{"type": "Codec", "codec": "mulaw"}], floor="resampler")}
        | {f"Codec, {name}": Case([{"type": "Codec", "codec": name}]) for name in PHONE_CODECS}
        | {"Codec, opus with losses": Case([{"type": "Codec", "codec": "opus", "loss_rate": 0.1, "fec": True}])}
        | {"LibrosaMel": Case([], ("torchaudio", 3.5), "mel", features={"type": "LibrosaMel", **LOG_MEL})}
        | {"KaldiFbank": Case([], floor="fbank", features={"type": "KaldiFbank"})}
    )
