"""Runs a batch on a Ray cluster. Every node must see the inputs and the output folder under the same paths."""

import atexit
import os
import pickle
import re
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest import mock

try:
    import ray
    import ray.data
except ImportError as error:
    raise ImportError("sonoloom.ray needs Ray Data. Run: pip install 'ray[data]'") from error

from sonoloom._batch import BatchSummary, run_job, settings_of
from sonoloom._chain import AnyPath, Chain, whole_number
from sonoloom._errors import Error, UsageError
from sonoloom._native import Engine
from sonoloom._warnings import warn_of_outputs

__all__ = ["batch"]

_SHARDS_PER_WORKER = 4
# Shards limit the workers, and Ray does not tell how far a cluster may grow.
_LEAST_SHARDS_ON_CLUSTER = 64


class _Worker:
    """Keeps one engine for all its shards. A shard that Ray gives it after a failure goes on where it stopped."""

    def __init__(self, chain: Chain, threads: int, on_gpu: bool, settings: dict[str, Any], shards: int) -> None:
        self.chain, self.settings, self.shards = chain, settings, shards
        self.options = chain._options._replace(device="auto" if on_gpu else "cpu", threads=threads)
        self.engine: Engine | None = None

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        try:
            # Ray would report a failure in the constructor as a dead actor, and not as the error that it is.
            self.engine = self.engine or self.options.open()
            # A shard writes no data set, since the caller writes one for the whole job.
            shard = {"shard": f"{row['id'] + 1}/{self.shards}", "writes_list": False}
            done = run_job(self.engine, self.chain, self.settings | shard)
        except Error as error:
            return {"error": pickle.dumps(error), "written": 0, "seconds": 0.0}
        return {"error": b"", "written": done.written, "seconds": done.audio_seconds}


def _stop() -> None:
    # A thread of an interrupted job would otherwise make Ray start again, with a bare ray.init().
    ray._private.auto_init_hook.enable_auto_connect = False
    ray.shutdown()


def _start_on_loopback(**options: Any) -> None:
    """Starts a Ray that other machines cannot reach. `options` go to ray.init()."""
    with (
        # Despite its name, this keeps Ray on loopback on Linux too. This process read it when it imported Ray.
        mock.patch.dict(os.environ, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0"),
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        # With no dashboard, this server only gathers usage statistics. Even with those off it would ask the clouds'
        # metadata addresses where it runs, and Ray has no option against that.
        mock.patch("ray._private.node.Node.start_api_server"),
    ):
        ray.init("local", include_dashboard=False, _node_ip_address="127.0.0.1", **options)
    atexit.register(_stop)


def _connect() -> None:
    """Joins the cluster that ray.init() would, which RAY_ADDRESS names or `ray start` began, or else starts Ray."""
    if ray.is_initialized():
        return
    address = os.environ.get("RAY_ADDRESS") or ray._private.utils.read_ray_address()
    if address and address != "local":
        ray.init(address)
    else:
        _start_on_loopback()


def _may_grow() -> bool:
    """False for a Ray that this process started, which has no autoscaler."""
    node = ray._private.worker._global_node
    return node is None or not node.head


def _fill_cluster(threads: int, workers: int | None, gpus_per_worker: float | None) -> tuple[int, float]:
    """Chooses the number of workers and each one's share of a GPU, where the caller has not.

    A worker's cores and its GPU must lie on one node, or Ray waits for a node that has them.
    """
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    places = [(int(node.get("CPU", 0)) // threads, int(node.get("GPU", 0))) for node in nodes]
    with_cards = [(room, cards) for room, cards in places if room and cards]
    if gpus_per_worker is None:
        per_card = max((-(-room // cards) for room, cards in with_cards), default=0)
        if workers is not None and with_cards:
            per_card = -(-workers // sum(cards for _, cards in with_cards))
        # Ray counts resources in ten-thousandths.
        gpus_per_worker = max(10000 // per_card, 1) / 10000 if per_card else 0
    if workers is None and gpus_per_worker > 0:
        workers = sum(min(room, cards * int(1 / gpus_per_worker + 1e-9)) for room, cards in with_cards)
    elif workers is None:
        workers = sum(room for room, _ in places)
    return max(workers, 1), gpus_per_worker


def _shard_manifests(folder: Path) -> dict[Path, int]:
    """The shards' manifests in the folder, each with the number of shards that its name states."""
    names = (re.fullmatch(r"manifest\.\d+-of-(\d+)\.jsonl", file.name) for file in sorted(folder.glob("manifest.*")))
    return {folder / name[0]: int(name[1]) for name in names if name}


def _join_manifests(folder: Path) -> None:
    parts = _shard_manifests(folder)
    whole = folder / "manifest.jsonl"
    if parts and not whole.exists():
        unfinished = folder / ".manifest.part"
        with unfinished.open("wb") as joined:
            for part in parts:
                with part.open("rb") as lines:
                    shutil.copyfileobj(lines, joined)
        unfinished.replace(whole)
    for part in parts:
        part.unlink()


def batch(
    chain: Chain,
    source: AnyPath,
    output: AnyPath,
    *,
    workers: int | None = None,
    threads: int = 1,
    gpus_per_worker: float | None = None,
    shards: int | None = None,
    **options: Any,
) -> BatchSummary:
    """Does what sonoloom.batch() does, with the same options, outputs and manifest, on Ray Data.

    Each of `workers` has one engine with `threads` threads and the chain's memory ceilings. By default they fill the
    cluster's cores, share its GPUs equally, and grow in number with the cluster. The inputs are cut into `shards`, by
    default four for each worker, and at least 64 where the workers may grow in number.
    """
    if "shard" in options:
        raise UsageError("sonoloom.ray cuts the job into shards itself; pass shards=N, or nothing.")
    settings = settings_of(source, output, **options)
    folder = Path(settings["output"])
    threads = whole_number("threads", threads, 1, 12)
    workers = None if workers is None else whole_number("workers", workers, 1, 20)
    if gpus_per_worker is not None and not (gpus_per_worker == 0 or 0.0001 <= gpus_per_worker <= 1):
        raise UsageError(f"gpus_per_worker is {gpus_per_worker}; it may be 0, or from 0.0001 to 1.")
    written, seconds = 0, 0.0

    if settings["overwrite"] or not (folder / "manifest.jsonl").exists():
        _connect()
        grows = workers is None and _may_grow()
        workers, gpus_per_worker = _fill_cluster(threads, workers, gpus_per_worker)
        if shards is None:
            begun = {} if settings["overwrite"] else _shard_manifests(folder)
            fresh = max(workers * _SHARDS_PER_WORKER, _LEAST_SHARDS_ON_CLUSTER if grows else 1)
            shards = max(begun.values(), default=fresh)
        shards = whole_number("shards", shards, 1, 20)
        if grows and shards > workers:
            # Ray adds workers, and then nodes for them, only while each has a second shard waiting.
            pool = ray.data.ActorPoolStrategy(min_size=workers, max_size=shards, max_tasks_in_flight_per_actor=2)
        else:
            pool = ray.data.ActorPoolStrategy(size=min(workers, shards), max_tasks_in_flight_per_actor=1)
        # The shards' numbers are listed in this process, since a Ray task for that would take a worker's core.
        numbers = ray.data.from_items([{"id": index} for index in range(shards)], override_num_blocks=shards)
        rows = numbers.map(
            _Worker,
            fn_constructor_args=(chain, threads, gpus_per_worker > 0, settings, shards),
            compute=pool,
            num_cpus=threads,
            num_gpus=gpus_per_worker,
        )
        for row in rows.iter_rows():
            if row["error"]:
                raise pickle.loads(row["error"])
            written, seconds = written + row["written"], seconds + row["seconds"]

    # Run again as one job, the batch keeps every row, puts them in order, counts the warnings of all the shards and
    # writes the data set.
    _join_manifests(folder)
    whole = run_job(chain._options._replace(device="cpu", threads=0).open(), chain, {**settings, "overwrite": False})
    warn_of_outputs(whole.warnings, whole.notes)
    return replace(
        whole, written=whole.written + written, kept=whole.kept - written, audio_seconds=whole.audio_seconds + seconds
    )
