"""torchaudio's side of the timed work, under Sonoloom's names.

It gets its easiest case: one draw for the whole batch wherever a function takes only one, one biquad for a filter,
noises and responses already on the card, and ratios whose resampling kernels are small. Each workload comes at several
batch sizes, and a convolution at several FFT sizes. Transforms that it and PyTorch have nothing like are left out.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

from bench import BANK_FRAMES, CLIP_FRAMES, RATE, Bench, Workload, require

SPEED = 0.9

Step = Callable[[Any], Any]


def fft_sizes(least: int) -> list[int]:
    """The next power of two, and the next sizes that also have factors of 3, of 5 and of 7. cuFFT is best at these."""
    sizes, found = {1}, set()
    for prime in (2, 3, 5, 7):
        sizes = {size * prime**power for size in sizes for power in range(least.bit_length() + 1)}
        sizes = {size for size in sizes if size < 2 * least}
        found.add(min(size for size in sizes if size >= least))
    return sorted(found)


def in_calls(steps: list[Step], clips_per_call: int, clips: Any, _seed: int) -> list[Any]:
    """It is spared joining the outputs."""
    outputs = []
    for signal in clips[:, 0].split(clips_per_call):
        for step in steps:
            signal = step(signal)
        outputs.append(signal)
    return outputs


def workloads(bench: Bench) -> list[Workload]:
    torch, audio, device = bench.torch, require("torchaudio"), bench.device
    noises, responses = bench.bank("noises"), bench.bank("responses")
    window = torch.hann_window(1024, device=device)
    advance = torch.linspace(0, math.pi * 256, 513, device=device)[..., None]
    faster = audio.transforms.Speed(RATE, SPEED).to(device)
    higher = audio.transforms.Resample(9, 8).to(device)
    to_24_khz = audio.transforms.Resample(RATE, 24000).to(device)
    mel = audio.transforms.MelSpectrogram(RATE, 2048, hop_length=512, norm="slaney", mel_scale="slaney").to(device)
    to_decibels = audio.transforms.AmplitudeToDB(top_db=80)
    filters = audio.functional

    def draws(clips: Any, low: float, high: float) -> Any:
        return torch.empty(len(clips), device=device).uniform_(low, high)

    def picks(clips: Any, choices: int) -> Any:
        return torch.randint(choices, (len(clips),), device=device)

    def gain(clips: Any) -> Any:
        return clips * 10 ** (draws(clips, -15, 5)[:, None] / 20)

    def low_pass(clips: Any) -> Any:
        return filters.lowpass_biquad(clips, RATE, 5000)

    def gaussian_noise(clips: Any) -> Any:
        return clips + torch.randn_like(clips) * draws(clips, 0.001, 0.015)[:, None]

    def background_noise(clips: Any) -> Any:
        spans = noises.unfold(1, clips.shape[1], 1)
        chosen = spans[picks(clips, len(spans)), picks(clips, spans.shape[1])]
        return filters.add_noise(clips, chosen, draws(clips, 0, 30))

    # fftconvolve() takes the sum of the two lengths as its FFT's size, so zeros after the response choose it.
    def reverberate(fft_size: int, clips: Any) -> Any:
        chosen = with_length(responses[picks(clips, len(responses))], fft_size + 1 - clips.shape[1])
        wet = filters.fftconvolve(clips, chosen)[:, : clips.shape[1]]
        return wet * (0.5 / wet.abs().amax(1, keepdim=True))

    def stretch(clips: Any, rate: float = 1.1) -> Any:
        spectra = torch.stft(clips, 1024, 256, window=window, return_complex=True)
        return torch.istft(filters.phase_vocoder(spectra, rate, advance), 1024, 256, window=window)

    def with_length(clips: Any, frames: int = CLIP_FRAMES) -> Any:
        return torch.nn.functional.pad(clips, (0, frames - clips.shape[1]))

    def pitch(clips: Any) -> Any:
        return higher(stretch(clips, 8 / 9))

    def shift(clips: Any) -> Any:
        return clips.roll(clips.shape[1] // 4, 1)

    def speed(clips: Any) -> Any:
        return faster(clips)[0]

    def loudness(clips: Any) -> Any:
        change = draws(clips, -31, -13) - filters.loudness(clips[:, None], RATE)
        return clips * 10 ** (change[:, None] / 20)

    def peaking(hertz: float) -> Step:
        return lambda clips: filters.equalizer_biquad(clips, RATE, hertz, 6)

    def low_shelf(clips: Any) -> Any:
        return filters.bass_biquad(clips, RATE, 6)

    def high_shelf(clips: Any) -> Any:
        return filters.treble_biquad(clips, RATE, 6)

    def time_mask(clips: Any) -> Any:
        return filters.mask_along_axis_iid(clips[:, None, None], clips.shape[1] // 5, 0.0, 3)

    # It takes one clip at a time.
    def fbank(clips: Any) -> Any:
        return torch.stack([audio.compliance.kaldi.fbank(clip[None], num_mel_bins=80) for clip in clips])

    plain: dict[str, list[Step]] = {
        "Chain A": [gain, low_pass, low_pass, background_noise],
        "Chain B": [gaussian_noise, stretch, with_length, pitch, shift],
        "Gain": [gain],
        "GainTransition": [audio.transforms.Fade(3 * RATE, fade_shape="exponential")],
        "Normalize": [lambda clips: clips / clips.abs().amax(1, keepdim=True)],
        "LoudnessNormalization": [loudness],
        "PolarityInversion": [torch.neg],
        "LowPassFilter": [low_pass],
        "HighPassFilter": [lambda clips: filters.highpass_biquad(clips, RATE, 200)],
        "BandPassFilter": [lambda clips: filters.bandpass_biquad(clips, RATE, 1000)],
        "BandStopFilter": [lambda clips: filters.bandreject_biquad(clips, RATE, 1000)],
        "LowShelfFilter": [low_shelf],
        "HighShelfFilter": [high_shelf],
        "PeakingFilter": [peaking(1000)],
        "SevenBandParametricEQ": [low_shelf, *map(peaking, [150, 300, 700, 1500, 3000]), high_shelf],
        "AddGaussianNoise": [gaussian_noise],
        "AddGaussianSNR": [lambda clips: filters.add_noise(clips, torch.randn_like(clips), draws(clips, 5, 40))],
        "AddBackgroundNoise": [background_noise],
        "PitchShift": [pitch],
        "TimeStretch": [stretch, with_length],
        "Speed": [speed],
        "Resample": [to_24_khz],
        "Shift": [shift],
        "Reverse": [lambda clips: clips.flip(1)],
        "TimeMask": [time_mask],
        "Padding": [lambda clips: torch.nn.functional.pad(clips[:, : -3 * RATE], (0, 3 * RATE))],
        "Clip": [lambda clips: clips.clamp(-1, 1)],
        "BitCrush": [lambda clips: (clips * 128).round_().div_(128)],
        "KaldiFbank": [fbank],
        "LibrosaMel": [mel, lambda bands: to_decibels(bands[:, None])],
    }
    variants: list[tuple[str, list[Step], dict[str, int]]] = [(name, steps, {}) for name, steps in plain.items()]
    for name, before, after, frames in [
        ("Chain C", [speed], [background_noise], math.ceil(CLIP_FRAMES / SPEED)),
        ("ApplyImpulseResponse", [], [], CLIP_FRAMES),
    ]:
        for size in fft_sizes(frames + BANK_FRAMES["responses"] - 1):
            variants.append((name, [*before, functools.partial(reverberate, size), *after], {"fft_size": size}))
    return [
        Workload(name, functools.partial(in_calls, steps, per_call), {"clips_per_call": per_call, **settings})
        for name, steps, settings in variants
        for per_call in bench.batch_sizes(name)
    ]
