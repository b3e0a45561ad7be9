"""Usage: ncu_target.py SCRATCH_FOLDER CHAIN. What Nsight Compute watches: one call of a chain, after others to warm up."""

import sys
from pathlib import Path

import sonoloom_work
from bench import Bench

if __name__ == "__main__":
    bench = Bench(Path(sys.argv[1]))
    chain = next(workload for workload in sonoloom_work.workloads(bench) if workload.name == sys.argv[2])
    clips = bench.clips()
    for seed in range(1, 4):
        chain.call(clips, seed)
    bench.wait()
    with bench.torch.cuda.profiler.profile():
        chain.call(clips, 0)
        bench.wait()
