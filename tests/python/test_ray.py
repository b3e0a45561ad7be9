"""Batches on a real Ray instance, on this machine's loopback."""

import ipaddress
import json
import os
import shutil
import signal
import tarfile
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import pytest
import sonoloom
from support import NOISY, chain_of, contents_of

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def cluster():
    import sonoloom.ray

    # A socket's path must be short.
    with (
        tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder,
        pytest.MonkeyPatch.context() as patch,
    ):
        # Should a later Ray start its statistics another way, this file still keeps them from the metadata addresses.
        Path(folder, "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
        patch.setenv("HOME", folder)
        sonoloom.ray._start_on_loopback(num_cpus=2, num_gpus=0, object_store_memory=100 << 20, _temp_dir=folder)
        yield sonoloom.ray
        sonoloom.ray._stop()


def single_machine_run(chain, source, output, **options):
    """Its files, from the same folder, since a data set names its outputs by absolute paths."""
    summary = sonoloom.batch(chain, source, output, **options)
    files = contents_of(output)
    shutil.rmtree(output)
    return summary, files


def kill_a_worker_of(output):
    """Ends the process that holds one of this job's manifests, once it lists an output."""
    for manifest in output.glob("manifest.*-of-*.jsonl"):
        facts = manifest.stat()
        place = f"{os.major(facts.st_dev):02x}:{os.minor(facts.st_dev):02x}:{facts.st_ino}"
        for lock in map(str.split, Path("/proc/locks").read_text().splitlines()):
            if lock[5] == place and b'"status":"ok"' in manifest.read_bytes():
                os.kill(int(lock[4]), signal.SIGKILL)
                return True
    return False


def test_ray_listens_on_loopback_alone_and_gathers_no_statistics(cluster):
    import psutil  # Ray brings its own.

    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    listeners = [
        (ipaddress.ip_address(link.laddr.ip.removeprefix("::ffff:")), link.laddr.port)
        for link in psutil.net_connections("tcp")
        if link.status == "LISTEN" and link.pid in {process.pid for process in family}
    ]
    assert len(listeners) >= 3 and all(address.is_loopback for address, _ in listeners), listeners
    # A worker may have ended meanwhile, and then has no command.
    ours = {process.pid for process in family}
    running = [process.info["cmdline"] or [] for process in psutil.process_iter(["cmdline"]) if process.pid in ours]
    commands = " ".join(word for command in running for word in command)
    assert "gcs_server" in commands and "dashboard.py" not in commands
    assert "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER" not in os.environ


def test_a_named_cluster_is_joined_and_no_other_is_started(monkeypatch, tmp_path):
    import sonoloom.ray

    calls = []
    monkeypatch.setattr("ray.is_initialized", lambda: False)
    monkeypatch.setattr("ray.init", calls.append)
    monkeypatch.setattr("sonoloom.ray._start_on_loopback", lambda: calls.append("loopback"))
    monkeypatch.setenv("RAY_TMPDIR", str(tmp_path))
    for address in ["", "local", "head:6379"]:
        monkeypatch.setenv("RAY_ADDRESS", address)
        sonoloom.ray._connect()
    monkeypatch.delenv("RAY_ADDRESS")
    (tmp_path / "ray").mkdir()
    (tmp_path / "ray" / "ray_current_cluster").write_text("begun:6379")
    sonoloom.ray._connect()
    assert calls == ["loopback", "loopback", "head:6379", "begun:6379"]


def test_a_folder_survives_a_killed_worker(cluster, tmp_path):
    chain, clips, output = chain_of(*NOISY, *[{"type": "PitchShift"}] * 4), tmp_path / "clips", tmp_path / "out"
    shutil.copytree(sonoloom.demo_path("speech"), clips)
    (clips / "broken.mp3").write_text("no audio")
    expected, files = single_machine_run(chain, clips, output, seed=5, copies=8)

    with ThreadPoolExecutor(1) as thread:
        job = thread.submit(cluster.batch, chain, clips, output, seed=5, copies=8, shards=3)
        while not kill_a_worker_of(output):
            assert not job.done(), job.result()
            time.sleep(0.005)
        done = job.result(timeout=300)
    assert contents_of(output) == files
    assert done.kept > 0 and (done.written + done.kept, done.failed) == (expected.written, expected.failed)
    assert cluster.batch(chain, clips, output, seed=5, copies=8).kept == expected.written


def test_the_shards_warnings_are_counted_together(cluster, tmp_path):
    chain, clips = chain_of({"type": "ToMono"}, {"type": "ShuffleChannels"}), sonoloom.demo_path("rooms")
    with pytest.warns(sonoloom.ClipWarning) as raised:
        done = cluster.batch(chain, clips, tmp_path, shards=3, workers=1, encoding="float")
    assert [counted.clips for counted in done.warnings] == [len(list(clips.glob("*.flac")))]
    assert sum(warning.category is sonoloom.ClipWarning for warning in raised) == 1


def test_a_manifest_replaces_an_earlier_job(cluster, tmp_path):
    chain, manifest, output = chain_of(*NOISY), tmp_path / "train.json", tmp_path / "out"
    lines = [{"audio_filepath": str(clip), "text": clip.stem} for clip in sonoloom.demo_path("speech").glob("*.flac")]
    manifest.write_text("".join(json.dumps(line) + "\n" for line in lines))
    expected, files = single_machine_run(chain, manifest, output, segment=2)
    sonoloom.batch(chain, manifest, output, seed=1)
    with pytest.raises(sonoloom.Error, match="seed 1"):
        cluster.batch(chain, manifest, output, segment=2)
    done = cluster.batch(chain, manifest, output, segment=2, overwrite=True, workers=1)
    assert contents_of(output) == files
    assert (done.written, done.data_set) == (expected.written, expected.data_set)


def test_partners_come_from_the_whole_input_on_every_worker(cluster, tmp_path):
    chain = chain_of({"type": "Conversation", "clips_path": "input:", "duration": 20})
    clips, output = sonoloom.demo_path("speakers.csv"), tmp_path / "out"
    _, files = single_machine_run(chain, clips, output, labels=True)
    cluster.batch(chain, clips, output, labels=True, shards=4)
    assert contents_of(output) == files and "supervisions.jsonl.gz" in files


def test_each_tar_shard_has_one_writer(cluster, tmp_path):
    chain, shards, output = chain_of(*NOISY), tmp_path / "shards", tmp_path / "out"
    shards.mkdir()
    (tmp_path / "facts.json").write_text('{"speaker": "ann", "snr": 30}')
    for number in range(3):
        with tarfile.open(shards / f"{number}.tar", "w") as tar:
            for clip in sorted(sonoloom.demo_path("speech").glob("*.flac"))[:2]:
                tar.add(clip, clip.name)
                tar.add(tmp_path / "facts.json", f"{clip.stem}.json")
    expected, files = single_machine_run(chain, shards, output, copies=2)
    done = cluster.batch(chain, shards, output, copies=2, shards=4)
    assert contents_of(output) == files and len(files) == 5
    assert (done.written, done.kept, done.notes) == (12, 0, expected.notes) and "snr" in str(done.notes)


@pytest.mark.parametrize(
    ("may_grow", "workers", "pool"), [(True, None, (1, 64)), (True, 3, (3, 3)), (False, None, (1, 1))]
)
def test_the_pool_may_grow_with_a_cluster_that_has_no_cores_yet(
    cluster, monkeypatch, tmp_path, may_grow, workers, pool
):
    assert not cluster._may_grow()
    monkeypatch.setattr(cluster, "_may_grow", lambda: may_grow)
    monkeypatch.setattr("ray.nodes", lambda: [{"Alive": True, "Resources": {}}])
    with mock.patch("ray.data.from_items") as numbers:
        cluster.batch(chain_of(), sonoloom.demo_path("rooms"), tmp_path, workers=workers)
    asked = numbers.return_value.map.call_args.kwargs["compute"]
    assert (asked.min_size, asked.max_size) == pool


def test_workers_fit_the_nodes(cluster, monkeypatch):
    def fill(nodes, threads, workers=None, gpus=None):
        listed = [{"Alive": True, "Resources": {"CPU": cores, "GPU": cards}} for cores, cards in nodes]
        monkeypatch.setattr("ray.nodes", lambda: [*listed, {"Alive": False, "Resources": {"CPU": 64}}])
        return cluster._fill_cluster(threads, workers, gpus)

    assert cluster._fill_cluster(1, None, None) == (2, 0)
    assert fill([(4, 0)] * 3, threads=3) == (3, 0)
    assert fill([(32, 0), (6, 2)], threads=1) == (6, 0.3333)
    assert fill([(32, 0), (6, 2)], threads=1, gpus=0) == (38, 0)
    assert fill([(6, 2)], threads=1, gpus=1) == (2, 1)
    assert fill([(6, 2)], threads=1, workers=4) == (4, 0.5)
    assert fill([(0, 0)], threads=1) == (1, 0)
    with pytest.raises(sonoloom.UsageError, match="gpus_per_worker is 1.5"):
        cluster.batch(chain_of(), "in", "out", gpus_per_worker=1.5)
