"""How a notebook shows a chain and a result. The HTML is whole in itself, so it survives in a saved notebook."""

import base64
import struct
import zlib
from collections.abc import Iterable
from html import escape
from typing import Any

import numpy as np

from sonoloom import _native

# A longer clip would make the notebook's file large and slow.
_SHOWN_SECONDS = 60
_MOST_COLUMNS = 1200
_RANGE_DB = 80
_COLOURS = np.array([(8, 6, 28), (72, 18, 112), (176, 54, 112), (246, 136, 72), (252, 248, 192)])


def chain_html(chain: _native.Chain) -> str:
    rows = [
        _row(depth, [label, phrase, f"{p:.0%}" if enabled else "off", name], dimmed=not enabled)
        for depth, name, label, phrase, p, enabled in chain.outline()
    ]
    return _table(["Step", "Does", "Chance", "Id"], rows) if rows else "<p>An empty chain.</p>"


def result_html(samples: np.ndarray, rate: int, record: dict[str, Any]) -> str:
    seconds = record["frames"] / rate if "features" in record else samples.shape[-1] / rate
    facts = f"{seconds:.2f} s, {rate:,} Hz, {record['channels']} channel{'s' * (record['channels'] != 1)}"
    if samples.size == 0:
        media = ""
    elif "features" in record:
        media = _feature_picture(samples, record["features"]["frame_rate"])
    else:
        shown = np.nan_to_num(np.atleast_2d(samples)[:, : _SHOWN_SECONDS * rate])
        media = _player(shown, rate) + _spectrogram(shown, rate)
    if seconds > _SHOWN_SECONDS:
        facts += f"; the first {_SHOWN_SECONDS} s are shown"
    warnings = "".join(f"<p>Warning: {escape(warning)}</p>" for warning in record["warnings"])
    return f"<div><p>{facts}. Seed {record['seed']}.</p>{media}{_draws(record['steps'])}{warnings}</div>"


def _draws(steps: list[dict[str, Any]]) -> str:
    depths: dict[str | None, int] = {None: -1}
    rows = []
    for step in steps:
        depth = depths[step["id"]] = depths[step.get("parent")] + 1
        values = ", ".join(
            f"{name} {value:.5g}" if isinstance(value, float) else f"{name} {value}"
            for name, value in step.get("values", {}).items()
        )
        rows.append(_row(depth, [step["id"], values if step["applied"] else "skipped"], dimmed=not step["applied"]))
    return _table(["Step", "Drew"], rows) if rows else ""


def _row(depth: int, cells: list[str], *, dimmed: bool) -> str:
    first, *others = map(escape, cells)
    rest = "".join(f'<td style="text-align:left">{cell}</td>' for cell in others)
    indent = f"text-align:left;padding-left:{0.5 + 1.5 * depth}em"
    return f'<tr style="opacity:{0.5 if dimmed else 1}"><td style="{indent}">{first}</td>{rest}</tr>'


def _table(titles: list[str], rows: Iterable[str]) -> str:
    heads = "".join(f'<th style="text-align:left">{title}</th>' for title in titles)
    return f"<table><thead><tr>{heads}</tr></thead><tbody>{''.join(rows)}</tbody></table>"


def _data_url(kind: str, contents: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(contents).decode()}"


def _player(samples: np.ndarray, rate: int) -> str:
    """The level is the clip's own, so that a gain is heard. It is lowered only where it would clip."""
    played = samples.mean(axis=0) if len(samples) > 2 else samples
    contents, _ = _native.encode_audio(played / max(1, float(np.abs(played).max())), rate, "flac", "pcm16")
    return f'<audio controls src="{_data_url("audio/flac", contents)}"></audio>'


def _spectrogram(samples: np.ndarray, rate: int) -> str:
    size, frames = 512, samples.shape[-1]
    window = np.hanning(size + 1)[:-1]
    hop = min(size // 2, max(1, frames // _MOST_COLUMNS))
    power = 0
    for channel in samples:
        cut = np.lib.stride_tricks.sliding_window_view(np.pad(channel, size // 2), size)[::hop]
        power += np.abs(np.fft.rfft(cut * window)) ** 2
    levels = 10 * np.log10(_pooled(np.transpose(power)) + 1e-20)
    top = max(levels.max(), -60)
    return _figure((levels - top) / _RANGE_DB + 1, "Spectrogram", f"{rate / 2000:g} kHz", frames / rate)


def _feature_picture(features: np.ndarray, frame_rate: float) -> str:
    shown = np.nan_to_num(features[:, : max(1, round(_SHOWN_SECONDS * frame_rate))])
    shares = (_pooled(shown) - shown.min()) / (np.ptp(shown) or 1)
    return _figure(shares, "Features", f"band {len(shown)}", shown.shape[1] / frame_rate)


def _pooled(values: np.ndarray) -> np.ndarray:
    """Takes each column's largest value, so that a click stays visible."""
    columns = values.shape[1]
    pooled: np.ndarray = np.maximum.reduceat(values, np.arange(0, columns, max(1, columns // _MOST_COLUMNS)), axis=1)
    return pooled


def _figure(shares: np.ndarray, title: str, top: str, seconds: float) -> str:
    """`shares` run from 0 to 1, with the lowest row first."""
    image = _data_url("image/png", _png((shares[::-1].clip(0, 1) * 255).astype(np.uint8)))
    ends = "display:flex;justify-content:space-between;font-size:smaller"
    return (
        f'<div style="max-width:720px"><div style="{ends}"><span>{top}</span></div>'
        f'<img alt="{title}" style="display:block;width:100%;height:180px" src="{image}">'
        f'<div style="{ends}"><span>0</span><span>{seconds:.2f} s</span></div></div>'
    )


def _png(shades: np.ndarray) -> bytes:
    """The package needs only NumPy, which writes no pictures."""

    def chunk(kind: bytes, body: bytes) -> bytes:
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    stops = np.linspace(0, 255, len(_COLOURS))
    palette = np.stack([np.interp(np.arange(256), stops, part) for part in _COLOURS.T], axis=1).astype(np.uint8)
    header = struct.pack(">IIBBBBB", shades.shape[1], shades.shape[0], 8, 3, 0, 0, 0)
    lines = zlib.compress(np.pad(shades, ((0, 0), (1, 0))).tobytes())
    chunks = [(b"IHDR", header), (b"PLTE", palette.tobytes()), (b"IDAT", lines), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*each) for each in chunks)
