"""Usage: cuda_tensors.py FILE. Holds the Python module to what it promises for PyTorch's CUDA tensors."""

from __future__ import annotations

import functools
import math
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import kernel_times
import part_file
import sonoloom_work
from bench import CHAINS, RATE, Bench, require, run_stage
from part_file import Json

STEPS = [{"type": "Gain"}, {"type": "Speed"}, {"type": "LowPassFilter"}, {"type": "AddGaussianSNR"}]
LINEAR_TOLERANCE_DB = 90
BUSY_CYCLES = 2_000_000_000  # About a second.
IDLE_SECONDS = 5  # By then the engine has given its idle memory back.


class Broken(Exception):
    """A promise does not hold."""


def expect(holds: Any, finding: str) -> str:
    if not holds:
        raise Broken(finding)
    return finding


class Promises:
    """Each public method tries one, and returns what it found or raises."""

    def __init__(self, bench: Bench) -> None:
        self.bench, self.torch, self.sonoloom = bench, bench.torch, require("sonoloom")
        self.chain = self.sonoloom.Chain.from_dict({"transforms": STEPS})
        documents = sonoloom_work.chain_documents(bench)
        self.timed = {name: self.sonoloom.Chain.from_dict(document) for name, document in documents.items()}
        self.clips = self.torch.rand(4, 2, 3 * RATE) - 0.5
        self.large_batch = bench.clips()

    def _judge(self, host: Any, output: Any, chain: Any, **arguments: Any) -> str:
        """Compares with the CPU's output for `host`, under the louder of that and `host`."""
        expected = chain(host, RATE, seed=1, **arguments).samples
        expect(output.is_cuda and output.shape == expected.shape, f"{tuple(output.shape)} on {output.device}")
        power = max(float(host.square().mean()), float(expected.square().mean()))
        error = float((output.cpu() - expected).square().mean())
        decibels = math.inf if error == 0 else 10 * math.log10(power / error)
        return expect(decibels >= LINEAR_TOLERANCE_DB, f"{decibels:.0f} dB")

    def _agrees(self, host: Any, chain: Any, **arguments: Any) -> str:
        return self._judge(host, chain(host.cuda(), RATE, seed=1, **arguments).samples, chain, **arguments)

    def clip(self) -> str:
        return self._agrees(self.clips[0], self.chain)

    def padded_batch(self) -> str:
        return self._agrees(self.clips, self.chain, lengths=[3 * RATE, RATE, 10, 2 * RATE])

    def linear_chain(self, name: str) -> str:
        return self._agrees(self.large_batch.cpu(), self.timed[name])

    def same_draws(self) -> str:
        for name, chain in self.timed.items():
            card, host = (chain(clips, RATE, seed=1).records for clips in (self.clips.cuda(), self.clips))
            expect([record["steps"] for record in card] == [record["steps"] for record in host], f"{name} differs")
        return "equal"

    def busy_stream(self) -> str:
        """On a side stream the input is written late, and right after the call it is wiped and the output is read."""
        with self.torch.cuda.stream(self.torch.cuda.Stream()):
            source = self.clips.cuda()
            self.chain(source, RATE, seed=1)
            late = self.torch.zeros_like(source)
            self.torch.cuda._sleep(BUSY_CYCLES)
            output = self.chain(late.copy_(source), RATE, seed=1).samples.clone()
            late.zero_()
            return self._judge(self.clips, output, self.chain)

    def returns_without_waiting(self, name: str) -> str:
        for seed in range(kernel_times.WARM_UP_CALLS):
            self.timed[name](self.large_batch, RATE, seed=seed)
        self.bench.wait()
        self.torch.cuda._sleep(BUSY_CYCLES)
        slept = self.torch.cuda.current_stream().record_event()
        start = time.perf_counter()
        output = self.timed[name](self.large_batch, RATE, seed=100)
        returned_ms, waited = 1000 * (time.perf_counter() - start), slept.query()
        expect(output.clips[0].report["reserved_bytes"] >= 0 and slept.query(), "the report came before the work")
        return expect(not waited, f"returned after {returned_ms:.1f} ms")

    def quiet_in_sync_debug_mode(self) -> str:
        self.torch.cuda.set_sync_debug_mode("error")
        try:
            self.timed["Chain A"](self.large_batch, RATE, seed=1, lengths=[RATE] * len(self.large_batch))
        finally:
            self.torch.cuda.set_sync_debug_mode("default")
        return "PyTorch saw no wait"

    def names_what_is_not_finite(self) -> str:
        for value in (math.nan, math.inf):
            spoiled = self.clips[0].cuda()
            spoiled[1, 777] = value
            try:
                message = f"{value} was accepted, with seed {self.chain(spoiled, RATE, seed=1).record['seed']}"
            except self.sonoloom.UsageError as error:
                message = str(error)
            expect("777" in message, message)
        return message

    def banks_stay_on_the_card(self) -> str:
        found = kernel_times.profile(self.bench, lambda seed: self.timed["Chain C"](self.large_batch, RATE, seed=seed))
        expect(found["launches"], "the profiler saw no kernel")
        return expect(found["uploaded_bytes"] < 1e6, f"a later batch uploads {found['uploaded_bytes']} bytes")

    def within_16_mib(self) -> str:
        long = self.torch.rand(2, 600 * RATE) - 0.5
        output = self.chain.using(gpu_memory="16MiB")(long.cuda(), RATE, seed=1)
        reserved = output.report["reserved_bytes"]
        return expect(reserved <= 16 << 20, f"{reserved} bytes, ") + self._judge(long, output.samples, self.chain)

    def keeps_current_card(self) -> str:
        output = self.chain(self.clips[2].cuda(1), RATE, seed=1).samples
        cards = output.device.index, self.torch.cuda.current_device()
        expect(cards == (1, 0), "the output is on card {}, and the current card is {}".format(*cards))
        return self._judge(self.clips[2], output, self.chain)

    def spares_a_graph_capture(self) -> str:
        """The engine's idle thread frees memory while another thread captures, in the mode that forbids most."""
        cuda = self.torch.cuda
        counter, graph = self.torch.zeros(1, device="cuda").add_(1), cuda.CUDAGraph()

        def capture() -> None:
            with cuda.graph(graph, capture_error_mode="global"):
                counter.add_(1)
                time.sleep(IDLE_SECONDS)

        self.timed["Chain B"](self.large_batch, RATE, seed=1)
        self.bench.wait()
        cuda.empty_cache()
        free_bytes = cuda.mem_get_info()[0]
        with ThreadPoolExecutor(1) as thread:
            thread.submit(capture).result()
        freed_bytes = cuda.mem_get_info()[0] - free_bytes
        graph.replay()
        expect(counter.item() == 2, "the graph did not replay")
        return expect(freed_bytes > 0, f"{freed_bytes} bytes were freed meanwhile")


def try_promises(file: Path, bench: Bench) -> bool:
    bench.require_card()
    promises = Promises(bench)
    checks: dict[str, Callable[[], str]] = {
        "clip": promises.clip,
        "padded_batch": promises.padded_batch,
        "chain_a": functools.partial(promises.linear_chain, "Chain A"),
        "chain_c": functools.partial(promises.linear_chain, "Chain C"),
        "same_draws": promises.same_draws,
        "busy_stream": promises.busy_stream,
        **{
            f"chain_{name[-1].lower()}_returns_without_waiting": functools.partial(
                promises.returns_without_waiting, name
            )
            for name in CHAINS
        },
        "quiet_in_sync_debug_mode": promises.quiet_in_sync_debug_mode,
        "names_what_is_not_finite": promises.names_what_is_not_finite,
        "banks_stay_on_the_card": promises.banks_stay_on_the_card,
        "within_16_mib": promises.within_16_mib,
        **({"keeps_current_card": promises.keeps_current_card} if bench.torch.cuda.device_count() > 1 else {}),
        # Last, since a capture that fails leaves PyTorch unusable.
        "spares_a_graph_capture": promises.spares_a_graph_capture,
    }
    verdicts: dict[str, bool] = {}
    findings: Json = {}
    for name, check in checks.items():
        try:
            findings[name], verdicts[name] = check(), True
        except Exception as error:  # noqa: BLE001  # One failure must not lose the other verdicts.
            findings[name], verdicts[name] = part_file.describe(error), False
        complete = len(verdicts) == len(checks)
        passed = complete and all(verdicts.values())
        part_file.save(file, {"passed": passed, "complete": complete, **verdicts, "findings": findings})
        print(f"  {'ok' if verdicts[name] else 'FAILED':<6} {name}: {findings[name]}")
    return all(verdicts.values())


if __name__ == "__main__":
    part = Path(sys.argv[1])
    sys.exit(run_stage(part, functools.partial(try_promises, part)))
