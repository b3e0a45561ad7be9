"""Judges the measured rows, and writes them as tables and a chart."""

from dataclasses import dataclass

from in_memory import NARROW, OURS

LEVEL = 0.8  # Two memory-bound loops differ by this much from run to run.


def duration(seconds):
    """In milliseconds, to two digits."""
    return f"{float(f'{seconds * 1e3:.2g}'):,g}"


@dataclass
class Row:
    name: str
    rate: int
    libraries: dict
    target: tuple[str, float] | None = None
    may_be_level: bool = False

    def ratio(self, peer, ours=OURS):
        return self.libraries[peer]["cpu_s"] / self.libraries[ours]["cpu_s"]

    def peers(self):
        names = [name for name in self.libraries if name not in (OURS, NARROW, "floor")]
        return sorted(names, key=self.ratio)

    def rival(self):
        """The fastest peer that does the same work."""
        return next((name for name in self.peers() if not self.libraries[name]["unlike"]), None)

    def shortfalls(self):
        if self.ratio("floor") > 1:
            yield "the floor is above the measured time, which is a fault of the benchmark"
        if self.target and self.target[0] in self.libraries and self.ratio(self.target[0]) < self.target[1]:
            yield f"{self.ratio(self.target[0]):.2f} times {self.target[0]}, where the target is {self.target[1]}"
        for ours in (OURS, NARROW):
            if not self.rival() or ours not in self.libraries:
                continue
            if (ratio := self.ratio(self.rival(), ours)) < (LEVEL if self.may_be_level else 1):
                yield f"{ours} is {ratio:.2f} times as fast as {self.rival()}"

    def summary(self):
        peers = [f"{name}{'*' * bool(self.libraries[name]['unlike'])} {self.ratio(name):.2f}x" for name in self.peers()]
        times = [
            f"{duration(self.libraries[name]['cpu_s']):>7}"
            for name in (OURS, NARROW, "floor")
            if name in self.libraries
        ]
        return f"{self.name:24}{self.rate:6} {' '.join(times)}  {', '.join(peers)}"


def table(header, lines):
    rule = ["---" if title in ("Row", "Library", "Fastest peer", "Unlike") else "--:" for title in header]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (header, rule, *lines))


def overview(rows):
    """One line for a row: its times at the first rate, and its ratios at each."""
    by_name = {}
    for row in rows:
        by_name.setdefault(row.name, []).append(row)

    def line(alike):
        first = alike[0]

        def ratios(peer_of, ours=OURS):
            found = [row.ratio(peer_of(row), ours) for row in alike if {peer_of(row), ours} <= set(row.libraries)]
            return ", ".join(f"{ratio:.1f}" if ratio < 10 else f"{ratio:.0f}" for ratio in found)

        rivals = dict.fromkeys(row.rival() for row in alike if row.rival())
        return [
            first.name,
            duration(first.libraries[OURS]["cpu_s"]),
            duration(first.libraries["floor"]["cpu_s"]),
            ratios(lambda row: "audiomentations"),
            ", ".join(rivals),
            ratios(Row.rival),
            ratios(Row.rival, NARROW),
        ]

    header = ["Row", "ms", "Floor, ms", "× audiomentations", "Fastest peer", "× that", "With AVX2"]
    columns = len(header) - all(NARROW not in row.libraries for row in rows)
    return table(header[:columns], [line(alike)[:columns] for alike in by_name.values()])


def details(rows):
    def line(row, name, found):
        wall = duration(found["two_core_wall_s"]) if "two_core_wall_s" in found else ""
        peak = f"{found['peak_bytes'] / 2**20:.1f}" if "peak_bytes" in found else ""
        return [row.name, str(row.rate), name, duration(found["cpu_s"]), wall, peak, found["unlike"]]

    header = ["Row", "Hz", "Library", "CPU, ms", "Wall on two cores, ms", "Peak, MiB", "Unlike"]
    return table(header, [line(row, *item) for row in rows for item in row.libraries.items()])


def draw_chart(rows, path):
    import matplotlib

    matplotlib.use("agg")
    from matplotlib import pyplot

    rows = sorted((row for row in rows if row.rival()), key=lambda row: row.ratio(row.rival()))
    figure, axes = pyplot.subplots(figsize=(8, 1.2 + 0.19 * len(rows)), layout="constrained")
    places = range(len(rows))
    axes.barh(places, [row.ratio(row.rival()) - 1 for row in rows], left=1, color="#3b82c4", label="Widest vectors")
    narrow = {place: row.ratio(row.rival(), NARROW) for place, row in enumerate(rows) if NARROW in row.libraries}
    if narrow:
        axes.plot(narrow.values(), narrow.keys(), "o", color="#222", ms=3.5, label="AVX2 alone")
        axes.legend(loc="lower right", frameon=False)
    axes.set_yticks(places, [f"{row.name} ({row.rival()})" for row in rows], fontsize=8)
    axes.set(xscale="log", ylim=(-1, len(rows)), xlabel="Times as fast as the fastest peer that does the same work")
    axes.set_xticks(ticks := [1, 2, 5, 10, 20, 50, 100], map(str, ticks))
    axes.set_title(f"One core, {rows[0].rate // 1000} kHz", loc="left")
    axes.axvline(1, color="#222", linewidth=0.8)
    axes.grid(axis="x", alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
