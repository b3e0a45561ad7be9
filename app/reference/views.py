"""The ways in which a picture can show a clip before and after a step. Both always share their scales."""

# mypy: disable-error-code="import-not-found"

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps, ticker
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from sonoloom import Result

Array = NDArray[Any]

INK, BEFORE, AFTER, ADDED = "#30363d", "#9aa3ad", "#1f6fd6", "#ee7f1b"
PARTS = [AFTER, ADDED, "#1a9e77", "#c8418c", "#7a5bd0", "#c9a400", "#22b0cf", "#d6402f"]
HEAT = colormaps["magma"].resampled(12)
STYLE: dict[str, Any] = {
    "font.family": ["Inter", "DejaVu Sans"],
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.titlelocation": "left",
    "axes.titlepad": 3,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": BEFORE,
    "axes.labelpad": 2,
    "axes.axisbelow": True,
    "axes.xmargin": 0,
    "figure.labelsize": 8,
    "figure.constrained_layout.w_pad": 0.06,
    "grid.color": "#e4e7eb",
    "legend.frameon": False,
    "legend.borderaxespad": 0,
    "legend.borderpad": 0.1,
    "legend.handlelength": 1.2,
    "lines.linewidth": 1.1,
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"], INK),
    **dict.fromkeys(["xtick.color", "ytick.color"], BEFORE),
    **dict.fromkeys(["xtick.major.size", "ytick.major.size", "xtick.major.pad", "ytick.major.pad"], 2),
}


@dataclass(frozen=True)
class Comparison:
    before: Result
    after: Result
    zoom: tuple[float, float] | None

    @property
    def both(self) -> list[tuple[str, Result, str]]:
        return [("Before", self.before, BEFORE), ("After", self.after, AFTER)]

    @property
    def added(self) -> Array:
        return mono(self.after) - mono(self.before)

    @property
    def seconds(self) -> float:
        """The length of the longer of the two."""
        return max(result.record["frames"] / result.sample_rate for _, result, _ in self.both)


def mono(result: Result) -> Array:
    return np.atleast_2d(result.samples).mean(axis=0)


def decibels(power: Array) -> Array:
    return 10 * np.log10(power + 1e-16)


def short_time_power(samples: Array, size: int, hop: int) -> Array:
    """(frames, bins), where a full-scale sine peaks at 1."""
    window = np.blackman(size)
    frames = sliding_window_view(np.pad(samples, size // 2), size)[::hop]
    return np.abs(np.fft.rfft(frames * window) * 2 / window.sum()) ** 2


def mean_spectrum(samples: Array, rate: int) -> tuple[Array, Array]:
    """Hertz and decibels. The window lasts 64 ms at any rate, so that levels at two rates compare."""
    size = round(rate * 0.064)
    return np.fft.rfftfreq(size, 1 / rate)[1:], decibels(short_time_power(samples, size, size // 4).mean(axis=0))[1:]


def outline(axes: Axes, samples: Array, rate: int, colour: str, start: float = 0, label: str | None = None) -> None:
    """The lowest and highest sample of every 5 ms."""
    edges = np.arange(0, len(samples), rate // 200)
    low, high = np.minimum.reduceat(samples, edges), np.maximum.reduceat(samples, edges)
    axes.fill_between(start + edges / rate, low, high, color=colour, linewidth=0.4, label=label)


def outline_span(axes: Axes, result: Result, start: float, end: float, colour: str, label: str | None = None) -> None:
    first, last = sorted(round(seconds * result.sample_rate) for seconds in (start, end))
    if last > first:
        outline(axes, mono(result)[first:last], result.sample_rate, colour, first / result.sample_rate, label)


def legend_above(axes: Axes) -> None:
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=8, columnspacing=1.2)


def lanes(panel: SubFigure, comparison: Comparison, names: list[str]) -> list[Axes]:
    """Axes for waveforms, one under the other."""
    rows = list(panel.subplots(len(names), sharex=True, sharey=True))
    peak = max(np.abs(result.samples).max() for _, result, _ in comparison.both)
    for axes, name in zip(rows, names, strict=True):
        axes.set(xlim=(0, comparison.seconds), ylim=(-1.1 * peak, 1.1 * peak))
        axes.yaxis.set_major_locator(ticker.MaxNLocator(3, steps=[1, 2, 5], symmetric=True, min_n_ticks=3))
        axes.grid(axis="y")
        axes.annotate(name, (1, 0.5), (4, 0), "axes fraction", "offset points", va="center")
    rows[-1].set_xlabel("Time (s)")
    panel.supylabel("Amplitude")
    return rows


def waveform(panel: SubFigure, comparison: Comparison) -> None:
    """Before, after, and each tap."""
    signals = [(name, mono(result), result.sample_rate, colour) for name, result, colour in comparison.both]
    for (name, tap), colour in zip(comparison.after.taps.items(), PARTS[1:], strict=False):
        signals.append((name, tap, comparison.after.sample_rate, colour))
    rows = lanes(panel, comparison, [name for name, *_ in signals])
    for axes, (_, samples, rate, colour) in zip(rows, signals, strict=True):
        outline(axes, samples, rate, colour)


def added(panel: SubFigure, comparison: Comparison) -> None:
    """The waveforms, with the output minus the input drawn over the output."""
    upper, lower = lanes(panel, comparison, ["Before", "After"])
    rate = comparison.before.sample_rate
    outline(upper, mono(comparison.before), rate, BEFORE)
    outline(lower, mono(comparison.after), rate, AFTER)
    outline(lower, comparison.added, rate, ADDED, label="What was added")
    upper.legend(*lower.get_legend_handles_labels(), loc="lower right", bbox_to_anchor=(1, 1))


def order(panel: SubFigure, comparison: Comparison) -> None:
    """The waveforms in coloured parts, which the time map carries from the input to the output."""
    upper, lower = lanes(panel, comparison, ["Before", "After"])
    upper.set_title("Each part of the clip keeps its colour")
    outline(lower, mono(comparison.after), comparison.after.sample_rate, BEFORE)
    edges = np.linspace(0, len(mono(comparison.before)) / comparison.before.sample_rate, len(PARTS) + 1)
    for start, end, colour in zip(edges[:-1], edges[1:], PARTS, strict=True):
        outline_span(upper, comparison.before, start, end, colour)
        for span in comparison.after.time_map.move(start, end):
            outline_span(lower, comparison.after, *span, colour)
    for axes, (_, result, _) in zip((upper, lower), comparison.both, strict=True):
        axes.axvspan(len(mono(result)) / result.sample_rate, comparison.seconds, color=STYLE["grid.color"], linewidth=0)


def sources(panel: SubFigure, comparison: Comparison) -> None:
    """The waveforms, with each clip that the record lists in its speaker's colour."""
    upper, lower = lanes(panel, comparison, ["Before", "After"])
    heard = comparison.after.record["sources"]
    speakers = list(dict.fromkeys(source["speaker"] for source in heard))
    outline(upper, mono(comparison.before), comparison.before.sample_rate, PARTS[0])
    for source in heard:
        colour = PARTS[speakers.index(source["speaker"])]
        outline_span(lower, comparison.after, source["start"], source["start"] + source["duration"], colour)


def channels(panel: SubFigure, comparison: Comparison) -> None:
    """Each channel's samples within `zoom`, before on the left and after on the right."""
    columns = panel.subplots(1, 2, sharex=True, sharey=True)
    for axes, (name, result, _) in zip(columns, comparison.both, strict=True):
        rows = np.atleast_2d(result.samples)
        labels = [("Left", AFTER), ("Right", ADDED)] if len(rows) == 2 else [("Mono", PARTS[2])]
        for row, (label, colour) in zip(rows, labels, strict=True):
            plot_samples(axes, comparison, row, result.sample_rate, colour, label)
        axes.set_title(name)
        legend_above(axes)
    columns[0].set_ylabel("Amplitude")


def plot_samples(axes: Axes, comparison: Comparison, samples: Array, rate: int, colour: str, label: str) -> None:
    if comparison.zoom is None:
        raise ValueError('A view of single samples needs "zoom".')
    first, last = (round(seconds * rate) for seconds in comparison.zoom)
    axes.plot(np.arange(first, last + 1) * 1000 / rate, samples[first : last + 1], color=colour, label=label)
    axes.set_xlabel("Time (ms)")
    axes.grid(True)


def close_up(panel: SubFigure, comparison: Comparison) -> None:
    """The samples within `zoom`."""
    axes = panel.subplots()
    for name, result, colour in comparison.both:
        plot_samples(axes, comparison, mono(result), result.sample_rate, colour, name)
    axes.set_ylabel("Amplitude")
    legend_above(axes)


def level(panel: SubFigure, comparison: Comparison) -> None:
    """The RMS level of every 30 ms."""
    axes = panel.subplots()
    for name, result, colour in comparison.both:
        rate = result.sample_rate
        power = sliding_window_view(mono(result) ** 2, rate * 3 // 100)[:: rate // 100].mean(axis=1)
        axes.plot(0.015 + np.arange(len(power)) * (rate // 100) / rate, decibels(power), color=colour, label=name)
    axes.set(xlabel="Time (s)", ylabel="RMS level (dB)", xlim=(0, comparison.seconds), ylim=(-70, 0))
    axes.grid(True)
    legend_above(axes)


def frequency_axes(panel: SubFigure, comparison: Comparison, label: str) -> Axes:
    axes = panel.subplots()
    axes.set(xscale="log", xlabel="Frequency (Hz)", ylabel=label)
    axes.set_xticks([50, 100, 200, 500, 1000, 2000, 5000, 10000], ["50", "100", "200", "500", "1k", "2k", "5k", "10k"])
    axes.set_xlim(50, comparison.before.sample_rate / 2)
    axes.minorticks_off()
    axes.grid(True)
    return axes


def plot_spectra(panel: SubFigure, comparison: Comparison, name: str, other: Array, colour: str) -> None:
    axes = frequency_axes(panel, comparison, "Mean spectrum (dB)")
    axes.plot(*mean_spectrum(mono(comparison.before), comparison.before.sample_rate), color=BEFORE, label="Before")
    axes.plot(*mean_spectrum(other, comparison.after.sample_rate), color=colour, label=name)
    axes.set_ylim(-100, -10)
    legend_above(axes)


def spectrum(panel: SubFigure, comparison: Comparison) -> None:
    plot_spectra(panel, comparison, "After", mono(comparison.after), AFTER)


def added_spectrum(panel: SubFigure, comparison: Comparison) -> None:
    plot_spectra(panel, comparison, "What was added", comparison.added, ADDED)


def response(panel: SubFigure, comparison: Comparison) -> None:
    """The difference between the two mean spectra, which is a filter's gain."""
    axes = frequency_axes(panel, comparison, "Change (dB)")
    (hertz, before), (_, after) = (mean_spectrum(mono(result), result.sample_rate) for _, result, _ in comparison.both)
    # Beyond these ends the demo audio holds too little to measure.
    measured = (hertz >= 40) & (hertz <= 0.96 * hertz[-1])
    hertz, change = hertz[measured], (after - before)[measured]
    axes.fill_between(hertz, change, color="#cfe0f7", linewidth=0)
    axes.plot(hertz, change, color=AFTER)
    axes.set(ylim=(max(change.min() - 3, -60), change.max() + 3), title="The difference between them")


class HeatMap(NamedTuple):
    title: str
    values: Array  # (rows, frames)
    seconds: float
    top: float  # Where the highest row ends on the vertical axis.


def heat_maps(
    panel: SubFigure, comparison: Comparison, images: list[HeatMap], label: str, unit: str, limits: tuple[float, float]
) -> None:
    columns = panel.subplots(1, len(images), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (title, values, seconds, top) in zip(columns, images, strict=True):
        extent = (0, seconds, 0, top)
        shown = axes.imshow(values, HEAT, aspect="auto", interpolation="nearest", origin="lower", extent=extent)
        shown.set_clim(limits)
        axes.set(title=title, xlabel="Time (s)", facecolor=STYLE["grid.color"])
    columns[0].set(xlim=(0, comparison.seconds), ylim=(0, max(image.top for image in images)), ylabel=label)
    panel.colorbar(shown, ax=columns, label=unit, pad=0.01, aspect=14).outline.set_visible(False)


def plot_spectrograms(panel: SubFigure, comparison: Comparison, window_seconds: float, top_hertz: float) -> None:
    images = []
    for name, result, _ in comparison.both:
        rate, size = result.sample_rate, round(result.sample_rate * window_seconds)
        power = short_time_power(mono(result), size, round(rate * comparison.seconds / 220))
        top = min(top_hertz, rate / 2)
        levels = decibels(power[:, : round(top * size / rate)].T)
        images.append(HeatMap(name, levels, len(mono(result)) / rate, top / 1000))
    heat_maps(panel, comparison, images, "Frequency (kHz)", "Level (dB)", (-90, -18))


def spectrogram(panel: SubFigure, comparison: Comparison) -> None:
    plot_spectrograms(panel, comparison, 0.012, np.inf)


def harmonics(panel: SubFigure, comparison: Comparison) -> None:
    """A spectrogram of the low frequencies, fine enough to show the pitch."""
    plot_spectrograms(panel, comparison, 0.064, 1500)


def features(panel: SubFigure, comparison: Comparison) -> None:
    """Before and after a step that changes features; or a filterbank's input and output."""
    images = [
        HeatMap(name, result.features, comparison.seconds, len(result.features))
        for name, result, _ in comparison.both
        if "features" in result.record
    ]
    if len(images) == 1:
        left, panel = panel.subfigures(1, 2, squeeze=False, width_ratios=[2, 3])[0]
        axes = left.subplots()
        outline(axes, mono(comparison.before), comparison.before.sample_rate, BEFORE)
        axes.set(title="Before", xlabel="Time (s)", ylabel="Amplitude")
    heat_maps(panel, comparison, images, "Mel band", "Value", (images[0].values.min(), images[0].values.max()))


VIEWS: dict[str, Callable[[SubFigure, Comparison], None]] = {
    view.__name__: view
    for view in [
        *(waveform, added, order, sources, close_up, channels, level),
        *(spectrum, added_spectrum, response, spectrogram, harmonics, features),
    ]
}
