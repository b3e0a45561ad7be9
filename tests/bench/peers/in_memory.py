"""Times each row through the libraries' Python calls, in turns."""

import os
import statistics
from pathlib import Path

from worker import Worker

OURS, NARROW = "sonoloom", "sonoloom, AVX2"
TURN_SECONDS = 0.04
LEAST_DRAWS = 4


def typical(library, times):
    """A floor is the least time that was seen, so that a slow moment of the machine cannot lift it."""
    return min(times) if library == "floor" else statistics.median(times)


class Timer:
    def __init__(self, rounds, cpu_only, peers):
        cores = sorted(os.sched_getaffinity(0))
        self.rounds = rounds
        self.libraries = [OURS, "floor", *peers]
        self.main = Worker(cores[-1])
        # The C library's copies are kept from AVX-512 too.
        tunables = "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512BW,-AVX512DQ,-AVX512CD"
        has_wider = "avx512f" in Path("/proc/cpuinfo").read_text()
        self.narrow = Worker(cores[-1], SONOLOOM_VECTORS="avx2", GLIBC_TUNABLES=tunables) if has_wider else None
        self.second = None if cpu_only else Worker(cores[0])

    def measure(self, root, rate, row):
        """For each library, the median over the rounds of its mean time for a clip."""
        unlike = self.main("open", root, rate, row, self.libraries)
        turns = {name: (self.main, name) for name in unlike}
        if self.narrow:
            self.narrow("open", root, rate, row, [OURS])
            turns[NARROW] = (self.narrow, OURS)
        counts = {name: self.calls_for_a_turn(*turn) for name, turn in turns.items()}
        times = {name: [] for name in turns}
        for _ in range(self.rounds):
            for name, (worker, library) in turns.items():
                times[name].append(worker("time", library, counts[name])[0])
        results = {name: {"cpu_s": typical(name, times[name]), "unlike": unlike.get(name, "")} for name in turns}
        if self.second:
            libraries = [name for name in unlike if name != "floor"]
            self.second("open", root, rate, row, libraries)
            for name in libraries:
                results[name]["two_core_wall_s"] = min(self.wall_seconds(name, counts[name]) for _ in range(3))
                results[name]["peak_bytes"] = self.main("peak_bytes", name, counts[name])
        return results

    @staticmethod
    def calls_for_a_turn(worker, library):
        """Also fills the library's caches."""
        count = 1
        while (seconds := worker("time", library, count)[0] * worker("clips", library)) * count < TURN_SECONDS / 2:
            count *= 4
        return max(round(TURN_SECONDS / seconds), LEAST_DRAWS if seconds < TURN_SECONDS else 1)

    def wall_seconds(self, library, count):
        """For one clip, while two processes work at once, as a data loader's do."""
        for worker in (self.main, self.second):
            worker.ask("time", library, count)
        _, begins, ends = zip(self.main.answer(), self.second.answer(), strict=True)
        return (max(ends) - min(begins)) / (2 * count * self.main("clips", library))
