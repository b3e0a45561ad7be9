"""Runs a batch on Parquet files. The engine does the job, as on tar shards; pyarrow unpacks and writes the files."""

import contextlib
import fcntl
import os
import shutil
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from sonoloom import _native
from sonoloom._arrow_columns import with_token_labels
from sonoloom._cells import Roles
from sonoloom._errors import Error, StorageError, UsageError, reworded
from sonoloom._parquet_reader import READ_ERRORS, Shard, open_parquet, unpack
from sonoloom._parquet_writer import Plan, Row, ShardWriter, members_of

_MOST_OPEN_FILES = 4  # Parquet files that are read or written at once. Each takes some tens of MiB.


def _refuse_what_cannot_work(settings: dict[str, Any], files: Sequence[str], makes_features: bool) -> None:
    if not settings["output"]:
        raise UsageError("No output folder is named.")
    if settings["labels"]:
        raise UsageError("labels is for files of time labels, which Parquet rows do not have; leave it out.")
    if settings["pair"]:
        raise UsageError("Parquet rows cannot have a pair. For a clean version of each, start the chain with a Tap.")
    if makes_features:
        raise UsageError(
            "The chain makes features, and a batch writes only audio into Parquet files. Turn the features off, or "
            "use sonoloom.datasets.augment."
        )
    source, output = Path(settings["input"]).resolve(), Path(settings["output"]).resolve()
    if output.is_relative_to(source) and any(Path(file).is_relative_to(output) for file in files):
        raise UsageError(f"{output}: it holds Parquet files of the input; choose another output folder.")


@contextlib.contextmanager
def _locked(folder: Path, flags: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        try:
            fcntl.flock(descriptor, flags)
        except BlockingIOError:
            raise
        except OSError:
            pass  # The file system has no locks.
        yield
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def _unpacking_folder(output: Path, part: str) -> Iterator[Path]:
    """A hidden folder on the disk of the outputs. One that a killed job has left is removed."""
    prefix = _native.Engine.Rows.unpacked_prefix
    folder = output / f"{prefix}.{part.replace('/', '-of-')}"
    is_new = not output.exists()
    with contextlib.ExitStack() as held:
        output.mkdir(parents=True, exist_ok=True)
        with _locked(output, fcntl.LOCK_EX):
            for other in output.glob(f"{prefix}.*"):
                if other == folder or not other.is_symlink():
                    with contextlib.suppress(OSError), _locked(other, fcntl.LOCK_EX | fcntl.LOCK_NB):
                        shutil.rmtree(other)
            if folder.exists():
                raise Error(f"{output}: another job is writing into this folder.")
            folder.mkdir()
            held.enter_context(_locked(folder, fcntl.LOCK_EX))
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            if is_new and part == "1/1":
                with contextlib.suppress(OSError):  # It holds results.
                    output.rmdir()


def _unpack_all(shards: Sequence[Shard], roles: Roles, root: str, audio_root: str, workers: int) -> None:
    def unpack_one(shard: Shard) -> None:
        if not shard.failure and not stop.is_set():
            unpack(shard, roles, [audio_root] if audio_root else [os.path.dirname(shard.file), root, os.getcwd()], stop)

    stop = threading.Event()
    with ThreadPoolExecutor(workers) as pool:
        try:
            list(pool.map(unpack_one, shards))
        finally:
            stop.set()


@contextlib.contextmanager
def _serving(workers: int) -> Iterator[_native.Engine.Calls]:
    calls = _native.Engine.Calls()
    threads = [threading.Thread(target=calls.serve, daemon=True) for _ in range(workers)]
    try:
        for thread in threads:
            thread.start()
        yield calls
    finally:
        calls.close()
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join()


def _listed(names: Sequence[str | None]) -> str:
    return " and ".join(f'"{name}"' for name in dict.fromkeys(names) if name)


class _Job:
    def __init__(
        self, chain: _native.Chain, settings: dict[str, Any], files: Sequence[tuple[str, str, bool, str]]
    ) -> None:
        has_partners, self._draws_from_input, makes_features, taps = _native.Engine.Rows.facts_of(chain)
        _refuse_what_cannot_work(settings, [file[0] for file in files], makes_features)
        with contextlib.suppress(*READ_ERRORS):  # Unpacking says what is wrong with the file.
            settings = settings | {
                "columns": with_token_labels(settings["columns"], open_parquet(files[0][0]).schema_arrow)
            }
        self._chain, self._settings, self._files = chain, settings, files
        self._plan = Plan(
            Roles(settings["columns"]), has_partners, taps, settings["copies"] > 1 or settings["segment"] > 0
        )
        self.root = files[0][0].removesuffix(files[0][1])
        self.output = Path(settings["output"]).resolve()
        self._shards: dict[str, Shard] = {}

    def run(self, engine: _native.Engine, folder: Path) -> Any:
        settings, roles = self._settings, self._plan.roles
        workers = min(engine.threads(), _MOST_OPEN_FILES)
        for file, name, is_held, failure in self._files:
            if is_held or self._draws_from_input:
                self._shards[name] = Shard(file, name, str(folder / name), failure)
        _unpack_all(list(self._shards.values()), roles, self.root, settings["audio_root"], workers)
        usable = [shard for shard in self._shards.values() if not shard.failure]
        for shard in usable:
            if taken := set(self._plan.taps) & set(shard.schema.names):
                raise UsageError(f'{shard.file}: it has a column "{min(taken)}", as a tap is called; rename the tap.')
        found = [roles.among(shard.schema.names) for shard in usable]
        # An id is the row's own, even where partners are heard.
        columns = [roles.rest, *(f"keep={name}" for name in sorted({ids for ids, _, _ in found if ids}))]
        source = settings["input"]
        with _serving(workers) as calls:
            parquet = {
                "source": self.root.rstrip("/") if os.path.isdir(source) else self.root + os.path.basename(source),
                "root": self.root,
                "files": [file[0] for file in self._files],
                "shards": [self._described(self._shards[name]) for _, name, is_held, _ in self._files if is_held],
                "audio": _listed([shard.audio for shard in usable]) or "no column",
                "text": _listed([texts for _, texts, _ in found]),
                "calls": calls,
                "write": self._write,
            }
            changed = {"input": str(folder), "columns": ",".join(filter(None, columns)), "parquet": parquet}
            return engine.batch(self._chain, settings | changed)

    def _described(self, shard: Shard) -> dict[str, Any]:
        return {
            "file": shard.tar,
            "name": shard.name,
            "failure": shard.failure,
            "failed_rows": shard.failed_rows,
            "damage": shard.damage,
            "earlier": [] if self._settings["overwrite"] else members_of(str(self.output / shard.name)),
        }

    def _write(self, name: str, rows: list[Any], descriptor: int, is_stopped: Callable[[], bool]) -> Any:
        shard, file = self._shards[name], str(self.output / name)
        try:
            writer = ShardWriter(shard, self._plan, list(map(Row._make, rows)), is_stopped)
            is_written = writer.write(descriptor, file)
        except READ_ERRORS as error:
            return [file, getattr(error, "strerror", None) or str(error).strip()]
        # The files are emptied and not removed: the job knows its inputs by their inodes, which an output could get.
        for unpacked in [shard.cells] if self._draws_from_input else [shard.cells, shard.tar]:
            os.truncate(unpacked, 0)
        return not is_written, sorted(writer.left_out), writer.notes


def run_parquet(
    engine: _native.Engine, chain: _native.Chain, settings: dict[str, Any], files: Sequence[tuple[str, str, bool, str]]
) -> Any:
    """Gives what Engine.batch() does. `files` are those of Rows.parquet_files()."""
    job = _Job(chain, settings, files)
    engine.rescan_sounds()
    engine.check(chain)

    def shown(value: Any) -> Any:
        """With the user's paths in place of the unpacked ones."""
        if isinstance(value, (list, tuple)):
            return list(map(shown, value))
        if not isinstance(value, str):
            return value
        return value.replace(f"{folder}/", job.root).replace(str(folder), settings["input"])

    try:
        with _unpacking_folder(job.output, settings["shard"]) as folder:
            try:
                return shown(job.run(engine, folder))
            except Error as error:
                error.file = shown(error.file)
                raise reworded(error, shown(str(error))) from None
    except OSError as error:
        raise StorageError(f"{job.output}: cannot be written: {error.strerror or error}.") from error
