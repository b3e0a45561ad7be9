"""Seeds for the steps of a training run, which follow torch.manual_seed and can be saved in a checkpoint."""

import hashlib
import os
import struct
import threading

import torch

_SEED_BITS = 48  # JSON readers keep such a number exact.
_REMEMBERED_CALLS = 64

_lock = threading.Lock()


def _reset_lock() -> None:
    global _lock
    _lock = threading.Lock()


os.register_at_fork(after_in_child=_reset_lock)


def _hash(*numbers: int) -> int:
    return int.from_bytes(hashlib.blake2b(repr(numbers).encode(), digest_size=_SEED_BITS // 8).digest(), "little")


def _sample(generator: torch.Generator | None = None) -> int:
    return int(torch.randint(1 << _SEED_BITS, (), generator=generator, device="cpu"))


def _rank() -> int:
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return int(torch.distributed.get_rank())
    rank = os.environ.get("RANK", "")
    return int(rank) if rank.isdecimal() else 0


def draw_seed() -> int:
    """From PyTorch's generator. Ranks get their own, even if they are seeded alike."""
    return _hash(_sample(), _rank())


class Seeds:
    """Each seed follows from the one before, so one number resumes them, whatever else uses PyTorch's generator.

    Each call also takes a sample from that generator, only to notice that it was seeded or rewound.
    """

    def __init__(self) -> None:
        self._next: int | None = None
        self._start: int | None = None
        self._torch_seed = self._saved_torch_seed = 0
        self._is_resumed = False
        self._recent: dict[int, int] = {}  # The seeds of the last calls, by their samples.

    def draw(self) -> tuple[int, int]:
        """A seed and a copy number. Ranks and a loader's workers get their own, even if they are seeded alike."""
        with _lock:
            seed = self._advance()
        worker = torch.utils.data.get_worker_info()
        own = _hash(seed, _rank(), -1 if worker is None else worker.id)
        return own, own >> (_SEED_BITS - 16)

    def _advance(self) -> int:
        sample, torch_seed = _sample(), torch.initial_seed()
        if self._is_resumed:
            restarts = torch_seed not in (self._torch_seed, self._saved_torch_seed)
        else:
            first_sample = _sample(torch.Generator().manual_seed(torch_seed))
            restarts = torch_seed != self._torch_seed or sample in (self._start, first_sample)
        if restarts or self._next is None:
            self._next, self._start, self._recent = sample, sample, {}
        # Activation checkpointing rewinds the generator and calls again, and must get the same audio.
        if sample not in self._recent:
            self._recent[sample], self._next = self._next, _hash(self._next)
        seed = self._recent[sample]
        if len(self._recent) > _REMEMBERED_CALLS:
            del self._recent[next(iter(self._recent))]
        self._torch_seed, self._is_resumed = torch_seed, False
        return seed

    def state(self) -> list[int]:
        """As bytes, which survive a checkpoint that is averaged or stored in half precision."""
        with _lock:
            if self._next is None:
                # A checkpoint from before the first step must fix that step too.
                self._next = self._start = _sample(torch.Generator().set_state(torch.get_rng_state()))
                self._torch_seed = torch.initial_seed()
            return list(struct.pack("<QQ", self._next, self._torch_seed))

    def resume(self, state: list[int]) -> None:
        with _lock:
            self._next, self._saved_torch_seed = struct.unpack("<QQ", bytes(round(byte) % 256 for byte in state))
            self._torch_seed = torch.initial_seed()
            self._start, self._recent, self._is_resumed = None, {}, True

    def __getstate__(self) -> dict[str, list[int] | None]:
        return {"state": None if self._next is None else self.state()}

    def __setstate__(self, saved: dict[str, list[int] | None]) -> None:
        Seeds.__init__(self)
        if saved["state"] is not None:
            self.resume(saved["state"])
