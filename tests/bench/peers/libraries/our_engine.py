"""Sonoloom, through its public call, with new draws each time."""

import itertools

import sonoloom
import sonoloom.audiomentations
from cases import with_compressed_banks

from libraries import Entry

# A ceiling of its own gives a chain an empty pool and cache, so that its memory is counted.
CEILINGS = itertools.count(1 << 30)
# Enough to fill the cache of sounds, as the first seconds of training do.
WARM_UP_CALLS = 1000


def entries(cases, material, samples, rate):
    def make(case):
        if case.drop_in:
            augment = with_compressed_banks(sonoloom.audiomentations, *material.compressed_banks)
            for _ in range(WARM_UP_CALLS):
                augment(samples, rate)
            return lambda: augment(samples, rate)
        chain = sonoloom.Chain.from_dict(case.document()).using(memory=next(CEILINGS))
        return lambda: chain(samples, rate).samples

    return {name: Entry(lambda case=case: make(case)) for name, case in cases.items()}
