"""The GPU check's scripts, with stand-ins for the programs that they start and reports whose answers are known."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest
from support import ROOT

SCRIPTS = ROOT / "scripts/gpu_check"
sys.path.insert(0, str(SCRIPTS))

import kernel_times
import ncu_profile
import ratios
import run_stages
import sonoloom_work
import timings
import torchaudio_work

DOCTOR = """
[ "$1" = doctor ] || exit 0
echo '{"passed": false, "timings": [{"name": "Chain A"}]}' >"$6"
echo "  ok Chain A in process $$"
[ -z "$HANG" ] || exec sleep 60
echo '{"passed": true}' >"$6"
"""
# The layout of Nsight Compute 2026.1's output.
NCU = """
echo "$*" >>"$(dirname "$0")/ncu-calls"
case "$*" in *--csv*) ;; *) echo "    Section: GPU Speed Of Light Throughput"; exit ;; esac
cat <<'END'
==PROF== Connected to process 7
"ID","Process ID","Kernel Name","Block Size","Grid Size","gpu__time_duration.sum"
"","","","","","ns"
"0","7","_Z4fastPf","(256, 1, 1)","(1, 1, 1)","500"
"1","7","_Z4slowPf","(256, 1, 1)","(8, 1, 1)","1,000,000"
"2","7","_Z4slowPf","(256, 1, 1)","(64, 1, 1)","2000000"
END
"""


def write_program(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("#!/bin/sh\n" + text)
    file.chmod(0o755)
    return file


@pytest.fixture
def start(tmp_path):
    """Starts `run` in a bundle whose programs are stand-ins, on a machine without PyTorch."""
    shutil.copytree(SCRIPTS, tmp_path / "checks")
    shutil.copy(SCRIPTS / "run", tmp_path)
    (tmp_path / "torch.py").write_text("raise ImportError('no PyTorch here')")
    write_program(tmp_path / "bin/sonoloom-cli", DOCTOR)
    write_program(tmp_path / "tools/ncu", NCU)
    write_program(tmp_path / "tools/compute-sanitizer", 'echo "$5 with $LD_LIBRARY_PATH"; [ "$2" != racecheck ]')
    machine = {"PATH": f"{tmp_path}/tools:{os.environ['PATH']}", "PYTHON": sys.executable, "TMPDIR": tmp_path}

    def started(*arguments, **environment):
        return subprocess.Popen([tmp_path / "run", tmp_path / "out", *arguments], env=machine | environment)

    return started


def report_in(folder):
    return json.loads((folder / "out/gpu-check.json").read_text())


def test_a_skip_beside_a_card_fails_and_the_other_stages_still_run(start, tmp_path):
    assert start().wait() == 1
    report = report_in(tmp_path)
    assert report["complete"] and not report["passed"]
    states = {name: stage["state"] for name, stage in report["stages"].items()}
    assert next(iter(states)) == "sonoloom_chains"
    assert {name for name in states if states[name] == "passed"} == {"doctor", "ncu", "memcheck", "synccheck"}
    problems = {problem.split(":")[0] for problem in report["problems"]}
    assert {"cuda_tensors", "kernels", "torchaudio_chains", "racecheck"} <= problems
    assert "torch_audiomentations_all" not in problems
    assert "no PyTorch here" in report["cuda_tensors"]["skipped"]
    assert report["doctor"] == {"passed": True}
    assert report["ratios"] == {"skipped": "Sonoloom has no timings"}
    assert report["compute_sanitizer"]["racecheck"]["exit_status"] == 1
    assert report["compute_sanitizer"]["memcheck"]["log"] == f"{tmp_path}/bin/sonoloom-cli with {tmp_path}/lib\n"
    assert sorted(os.listdir(tmp_path / "out")) == ["gpu-check-ncu.txt", "gpu-check.json", "gpu-check.log"]


def test_a_skip_beside_the_emulator_passes(start, tmp_path):
    assert start("--only", "doctor,ncu,cuda_tensors", SONOLOOM_CUDA_PLUGIN="libsonoloom_cuda_emulated.so").wait() == 0
    assert report_in(tmp_path)["ncu"] == {"skipped": "the plug-in is the CUDA emulator"}


def test_a_stage_that_times_out_keeps_its_rows_and_leaves_time_for_the_next(start, tmp_path):
    assert start("--only", "doctor,ncu", "--seconds", "2", HANG="1").wait() == 1
    report = report_in(tmp_path)
    assert report["problems"][0] == "doctor: timed out"
    assert report["doctor"]["timings"] == [{"name": "Chain A"}]
    assert report["complete"] and "exit_status" in report["stages"]["ncu"]


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_kill_leaves_the_report_and_the_log_of_all_that_was_done(start, tmp_path, stop):
    check = start("--only", "doctor,ncu", HANG="1")
    while not (tmp_path / "out/gpu-check.json").exists() or "ok Chain A" not in str(report_in(tmp_path)):
        assert check.poll() is None
        time.sleep(0.02)
    check.send_signal(stop)
    assert check.wait() != 0
    report, log = report_in(tmp_path), (tmp_path / "out/gpu-check.log").read_text()
    if stop == signal.SIGKILL:
        os.kill(int(log.split()[-1]), signal.SIGKILL)
    assert "ok Chain A" in log and report["doctor"]["timings"] == [{"name": "Chain A"}]
    assert report["problems"] == ["doctor: unfinished", "ncu: not reached"]
    assert not report["passed"] and not report["complete"]


def test_without_python_the_doctor_still_reports(start, tmp_path):
    (tmp_path / "out").mkdir()
    assert start(PYTHON="no-such-python").wait() == 1
    assert report_in(tmp_path)["doctor"] == {"passed": True} and not report_in(tmp_path)["passed"]


def test_if_every_stage_hangs_each_gets_half_its_share_and_the_whole_ends_on_time():
    shares, seconds_left = [10, 50, 20, 20], 100
    for index, share in enumerate(shares):
        allowed = run_stages.allowed_seconds(shares[index:], 1, seconds_left)
        assert share / 2 <= allowed <= 2 * share
        seconds_left -= allowed
    assert seconds_left == 0


def test_ncu_sums_up_the_slowest_kernels_and_leaves_the_clocks_alone(tmp_path):
    ncu = write_program(tmp_path / "ncu", NCU)
    assert ncu_profile.profile_chains(tmp_path / "ncu.json", str(ncu), tmp_path / "summary.txt")
    slow, fast = json.loads((tmp_path / "ncu.json").read_text())["profiles"][0]["kernels"]
    assert (slow["name"], slow["ms"], slow["launches"], slow["grid"]) == ("_Z4slowPf", 3, 2, "(64, 1, 1)")
    assert fast["ms"] == 0.0005
    assert (tmp_path / "summary.txt").read_text().count("Speed Of Light") == 3
    calls = (tmp_path / "ncu-calls").read_text().splitlines()
    assert "regex:_Z4slowPf|_Z4fastPf " in calls[1] and all("--clock-control none" in call for call in calls)


def test_ncu_that_sees_no_kernel_fails(tmp_path):
    ncu = write_program(tmp_path / "ncu", "echo ==WARNING== No kernels were profiled.")
    assert not ncu_profile.profile_chains(tmp_path / "ncu.json", str(ncu), tmp_path / "summary.txt")
    assert "No kernels were profiled" in (tmp_path / "ncu.json").read_text()


def test_a_trace_gives_each_kernel_and_the_uploads():
    events = [
        {"cat": "gpu_memcpy", "name": "Memcpy HtoD (Pinned -> Device)", "ts": 0, "dur": 10, "args": {"bytes": 64}},
        {"cat": "kernel", "name": "map", "ts": 100, "dur": 250, "args": {"grid": [1, 1, 1]}},
        {"cat": "kernel", "name": "map", "ts": 1500, "dur": 500, "args": {"grid": [9, 1, 1]}},
        {"cat": "cuda_runtime", "name": "cudaLaunchKernel", "ts": -50, "dur": 5},
        {"name": "process_name", "ts": -900},
    ]
    found = kernel_times.summarise({"traceEvents": events})
    assert found["kernels"][0] == {"name": "map", "ms": 0.75, "launches": 2, "longest_ms": 0.5, "grid": [9, 1, 1]}
    assert [found[key] for key in ("launches", "busy_ms", "span_ms", "uploaded_bytes")] == [2, 0.76, 2, 64]


def test_working_memory_leaves_out_the_input_and_the_output_on_both_sides():
    cuda = SimpleNamespace(memory_allocated=lambda: 1000, max_memory_allocated=lambda: 1500)
    cuda.reset_peak_memory_stats = cuda.empty_cache = lambda: None
    cuda.mem_get_info = lambda: (1, 2)
    bench = SimpleNamespace(torch=SimpleNamespace(cuda=cuda), wait=lambda: None)
    half, whole = (SimpleNamespace(numel=lambda count=count: count, element_size=lambda: 4) for count in (50, 100))
    ours = SimpleNamespace(samples=whole, clips=[SimpleNamespace(report={"reserved_bytes": size}) for size in (7, 30)])
    assert timings.count_memory(bench, lambda: [half, half])["working_bytes"] == 100
    assert timings.count_memory(bench, lambda: ours)["working_bytes"] == 130


@pytest.mark.parametrize(("best_ms", "repeats"), [(100, 3), (60, 2)])
def test_a_timing_waits_for_the_card_and_leaves_out_the_first_call(monkeypatch, best_ms, repeats):
    clock = SimpleNamespace(seconds=0.0, queued=0.0)

    def call(_clips, seed):
        clock.seconds += 1 / 1024
        clock.queued = 9 if seed == 0 else 127 / 1024

    def wait():
        clock.seconds, clock.queued = clock.seconds + clock.queued, 0

    monkeypatch.setattr(timings, "time", SimpleNamespace(perf_counter=lambda: clock.seconds))
    monkeypatch.setattr(timings, "count_memory", lambda *_: {})
    row = timings.measure(SimpleNamespace(wait=wait, emulated=False), timings.Workload("Gain", call), [0], best_ms)
    assert (row["on_card_ms"], row["most_ms"], row["host_ms"], row["repeats"]) == (125, 125, 1000 / 1024, repeats)
    assert row["first_call_ms"] > 9000


def test_every_timed_chain_and_transform_is_one_that_sonoloom_takes(tmp_path):
    names = [workload.name for workload in sonoloom_work.workloads(SimpleNamespace(bank_folder=tmp_path.joinpath))]
    assert names[:3] == ["Chain A", "Chain B", "Chain C"] and {"Speed", "Codec", "KaldiFbank"} <= set(names)


def test_torchaudio_convolves_at_sizes_with_small_factors():
    assert torchaudio_work.fft_sizes(185777) == [2**8 * 3**6, 2**18]
    assert torchaudio_work.fft_sizes(167999) == [2**6 * 3 * 5**3 * 7, 2 * 3**3 * 5**5, 3**11, 2**18]


def test_a_peer_gets_its_best_figure_of_each_kind():
    ours = {"clips": 256, "wall_ms": 10, "on_card_ms": 2, "working_bytes": 100}
    theirs = [
        {"name": "Gain", "clips": 256, "wall_ms": 30, "on_card_ms": 1, "working_bytes": 8000},
        {"name": "Gain", "clips": 256, "wall_ms": 20, "on_card_ms": 4, "working_bytes": 1000},
        {"name": "Speed", "clips": 256, "error": "out of memory"},
    ]
    sonoloom = {"emulated": False, "timings": [{"name": name, **ours} for name in ("Gain", "Speed", "Codec")]}
    result = ratios.compare({"sonoloom_timings": sonoloom, "torchaudio": {"timings": theirs}})
    (row,) = result["rows"]
    assert [row[name] for name in ratios.HEADINGS] == [0.5, 2, 10, 80]
    assert result["not_timed_in_torchaudio"] == ["Speed", "Codec"]
    assert ratios.table(result).splitlines()[-1].split() == ["Gain", "2", "1", "0.5", "2", "10", "80"]
    assert ratios.compare({"sonoloom_timings": sonoloom}) == {"skipped": "torchaudio has no timings"}
