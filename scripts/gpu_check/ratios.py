"""Sets the peers' timings beside Sonoloom's. Each ratio is the peer's figure over ours, so above 1 Sonoloom is ahead.

A peer is timed at several batch and FFT sizes, and gets the best of them for each figure apart.
"""

from __future__ import annotations

from part_file import Json

FIGURES = {"speed_host_to_host": "wall_ms", "speed_card_to_card": "on_card_ms", "memory": "working_bytes"}
HEADINGS = {
    "speed_card_to_card": "card to card",
    "speed_host_to_host": "host to host",
    "memory": "least memory",
    "memory_at_best_speed": "at best speed",
}


def timed_rows(findings: Json) -> list[Json]:
    return [row for row in findings.get("timings", []) if "on_card_ms" in row]


def ratio(theirs: list[Json], ours: Json, key: str) -> float | None:
    figures = [row[key] for row in theirs if key in row]
    return float(min(figures) / ours[key]) if figures and ours.get(key, 0) > 0 else None


def rows_beside(sonoloom: Json, peer: Json) -> list[Json]:
    rows = []
    for ours in timed_rows(sonoloom):
        theirs = [row for row in timed_rows(peer) if (row["name"], row["clips"]) == (ours["name"], ours["clips"])]
        if theirs:
            fastest = min(theirs, key=lambda row: row["on_card_ms"])
            rows.append(
                {
                    "name": ours["name"],
                    "clips": ours["clips"],
                    "sonoloom_ms": ours["on_card_ms"],
                    "peer_ms": fastest["on_card_ms"],
                    **{name: ratio(theirs, ours, key) for name, key in FIGURES.items()},
                    "memory_at_best_speed": ratio([fastest], ours, "working_bytes"),
                }
            )
    return rows


def compare(findings: dict[str, Json]) -> Json:
    """Takes the report's findings by their keys."""
    sonoloom, torchaudio = findings.get("sonoloom_timings", {}), findings.get("torchaudio", {})
    if not timed_rows(sonoloom) or not timed_rows(torchaudio):
        return {"skipped": ("torchaudio" if timed_rows(sonoloom) else "Sonoloom") + " has no timings"}
    rows = rows_beside(sonoloom, torchaudio)
    matched = {row["name"] for row in rows}
    return {
        "emulated": sonoloom["emulated"],
        "rows": rows,
        "not_timed_in_torchaudio": [row["name"] for row in timed_rows(sonoloom) if row["name"] not in matched],
        "torch_audiomentations": rows_beside(sonoloom, findings.get("torch_audiomentations", {})),
    }


def table(comparison: Json) -> str:
    if "skipped" in comparison:
        return f"No ratios: {comparison['skipped']}"
    caveat = " (the emulator beside a CPU: these say nothing about a GPU)" if comparison["emulated"] else ""
    columns = {"sonoloom_ms": "Sonoloom, ms", "peer_ms": "peer, ms", **HEADINGS}
    lines = []
    for peer, rows in (
        ("torch-audiomentations", comparison["torch_audiomentations"]),
        ("torchaudio", comparison["rows"]),
    ):
        if rows:
            lines.append(f"Time and working memory of {peer} over Sonoloom's{caveat}")
            lines.append(" " * 24 + "".join(f"{heading:>14}" for heading in columns.values()))
        for row in rows:
            cells = ("-" if row[name] is None else f"{row[name]:.3g}" for name in columns)
            lines.append(f"  {row['name']:<22}" + "".join(f"{cell:>14}" for cell in cells))
    return "\n".join(lines)
