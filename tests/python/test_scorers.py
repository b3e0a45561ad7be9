"""Scorers that are programs: how they fail, and how a stopped run resumes."""

import csv
import json
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import RATE, ROOT, chain_of, contents_of, noise, run_cli, write_wav


class Job:
    def __init__(self, folder, monkeypatch):
        self.folder, self.log, self.output = folder, folder / "requests.log", folder / "out"
        self.command = shlex.join(
            [sys.executable, "-S", str(Path(__file__).with_name("moody_scorer.py")), str(self.log)]
        )
        monkeypatch.setenv("SONOLOOM_CACHE", str(folder / "cache"))
        chain_of({"type": "AddGaussianSNR", "id": "noise"}).save(folder / "chain.json")

    def add(self, *names):
        for name in names:
            write_wav(self.folder / f"in/{name}.wav", noise(RATE // 10) / 4)
            (self.folder / f"in/{name}.txt").write_text(f"this one {name}")

    def arguments(self, *options, command=None):
        scorer = f"mine={command or self.command}"
        return ["evaluate", self.folder / "chain.json", self.folder / "in", self.output, "--scorer", scorer, *options]

    def run(self, *options, command=None):
        self.log.write_text("")
        return run_cli(*self.arguments(*options, command=command))

    def requests(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]

    def rows(self, name="results.jsonl"):
        return [json.loads(line) for line in (self.output / name).read_text().splitlines()]

    def audio_left(self):
        return [file for file in self.folder.rglob("*.wav") if file.parent.name != "in"]


@pytest.fixture
def job(tmp_path, monkeypatch):
    return Job(tmp_path, monkeypatch)


def test_one_process_scores_every_clip_and_no_audio_stays(job):
    job.add(*"abcdefgh")
    done = job.run("--sweep", "noise.snr_db=20,10", "--threads", 2)
    assert done.returncode == 0, done.stderr
    requests = job.requests()
    assert len({request["id"] for request in requests}) == len(requests) == 24
    assert {(request["pid"], request["sample_rate"]) for request in requests} == {(requests[0]["pid"], RATE)}
    assert max(request["files"] for request in requests) <= 3
    assert job.audio_left() == []
    summary = list(csv.DictReader((job.output / "summary.csv").read_text().splitlines()))
    assert [
        (row["condition"], row["scorer"], row["clips"], float(row["wer"]), row["confidence"]) for row in summary
    ] == [(condition, "mine", "8", 0, "0.5") for condition in ("clean", "noise.snr_db=20", "noise.snr_db=10")]
    assert "noise.snr_db=10" in done.stdout


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("dies", "ended"),
        ("hangs", "no answer within"),
        ("rubbish", "no JSON"),
        ("mistakes", "id"),
        ("omits", 'no "text"'),
        ("floods", "line of over"),
    ],
)
@pytest.mark.parametrize("others", [["a", "z"], ["y", "z"]], ids=["later", "first"])
def test_a_scorer_that_misbehaves_fails_one_clip_and_a_rerun_scores_only_that(job, name, cause, others):
    job.add(name, *others)
    done = job.run("--timeout", 1 if name == "hangs" else 60)
    assert done.returncode == 1
    failed = [row for row in job.rows() if row["status"] != "ok"]
    assert len(job.rows()) == 6
    assert [row["input"] for row in failed] == [f"{name}.wav"] * 2
    shown = "xxxx" if name == "floods" else f"working on {name}"
    assert all(cause in row["error"] and shown in row["last_output"] for row in failed), failed
    assert shown in done.stderr
    assert "\x1b" not in done.stderr
    assert not any(Path(f"/proc/{request['pid']}/fd/0").exists() for request in job.requests())

    job.log.with_suffix(".mended").touch()
    assert job.run().returncode == 0
    assert [request["id"].split("|")[0] for request in job.requests()] == [f"{name}.wav"] * 2
    assert [row["status"] for row in job.rows()] == ["ok"] * 6


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("no-such-scorer", "not found"),
        (f"{sys.executable} -S -c 'import no_such_model'", "no_such_model"),
        ("echo Usage", "Usage"),
        ("sleep 100", "read no request"),
    ],
)
def test_a_scorer_that_cannot_start_stops_the_run_and_leaves_earlier_results(job, command, words):
    job.add("a", "b")
    job.run()
    before = contents_of(job.output)
    done = job.run("--timeout", 0.05 if "sleep" in command else 60, command=command)
    assert (done.returncode, "cannot start" in done.stderr, words in done.stderr) == (1, True, True), done.stderr
    assert contents_of(job.output) == before
    assert job.audio_left() == []


def test_a_scorer_that_never_answers_is_given_up(job):
    job.add(*"abcdefghijkl")
    done = job.run(command="read line; echo no")
    assert (done.returncode, len(job.rows())) == (1, 10)
    assert "the run stops" in done.stderr


@pytest.mark.parametrize("banner", ["echo Loading; sleep 0.2; echo Ready;", "echo Loading;"])
def test_lines_at_a_scorers_start_fail_no_clip(job, banner):
    job.add("a", "b")
    done = job.run(command=f"{banner} {job.command}")
    assert done.returncode == 0, done.stderr


def test_a_line_just_before_the_first_read_fails_no_clip(job):
    job.add("a", "b")
    answer = r"""sed -u 's/"reference"/"text"/'"""
    # The line comes after the read if a request is there, and also if none comes.
    done = job.run(
        command=f"""bash -c 'read -r -t 0.1 first; echo Ready; [ -z "$first" ] || echo "$first"; cat' | {answer}"""
    )
    assert done.returncode == 0, done.stderr


def test_a_scorer_may_end_after_each_answer(job):
    job.add("a", "b")
    assert job.run(command=f"head -n 1 | {job.command}").returncode == 0
    assert len({request["pid"] for request in job.requests()}) == 4


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGHUP, signal.SIGKILL])
def test_a_stopped_run_resumes_and_equals_a_whole_one(job, stop):
    job.add("a", "b", "waits", "z")
    job.log.write_text("")
    with subprocess.Popen(
        ["env", "--default-signal", ROOT / "build/bin/sonoloom-cli", *job.arguments("-q", "--device", "cpu")]
    ) as process:
        while "waits" not in job.log.read_text() or not job.log.read_text().endswith("\n"):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(stop)
    assert process.returncode == -stop
    if stop == signal.SIGKILL:
        subprocess.run(["sh", "-c", f"kill {job.requests()[-1]['pid']}"], check=True)
        with (job.output / "results.jsonl").open("a") as file:
            file.write('{"input":"wai')
    else:
        assert job.audio_left() == []
    job.log.with_suffix(".mended").touch()
    assert job.run().returncode == 0
    assert len(job.requests()) == 4
    assert job.audio_left() == []
    resumed = contents_of(job.output)
    assert job.run("--overwrite").returncode == 0
    assert (len(job.requests()), contents_of(job.output)) == (8, resumed)


def test_what_has_changed_is_scored_again_and_the_old_rows_are_kept_apart(job):
    job.add("a", "b")
    job.run("--sweep", "noise.snr_db=20")
    job.run("--sweep", "noise.snr_db=20,10")
    assert [request["id"] for request in job.requests()] == ["a.wav|noise.snr_db=10", "b.wav|noise.snr_db=10"]
    earlier = job.rows()
    write_wav(job.folder / "in/a.wav", noise(RATE // 10, seed=1))
    job.run("--sweep", "noise.snr_db=20,10")
    assert (len(job.requests()), job.rows("superseded.jsonl")) == (3, earlier[:3])
    job.run("--sweep", "noise.snr_db=20,10", "--seed", 1)
    assert len(job.requests()) == 6
    job.run("--sweep", "noise.snr_db=20,10")
    assert job.requests() == []
    job.run("--sweep", "noise.snr_db=20", "--overwrite")
    job.run("--sweep", "noise.snr_db=20,10")
    assert len(job.requests()) == 2


def test_a_larger_sample_holds_the_smaller_one(job):
    job.add(*"abcdefghijk")
    for count in range(1, 12):
        job.run("--clips", count)
        assert (len(job.requests()), len(job.rows())) == (2, 2 * count)


@pytest.mark.parametrize("name", ["results.jsonl", "summary.csv"])
def test_other_peoples_files_are_not_replaced(job, name):
    job.add("a")
    job.output.mkdir()
    (job.output / name).write_text('{"mine": 1}\n')
    done = job.run()
    assert (done.returncode, "--overwrite" in done.stderr) == (2, True)
    assert contents_of(job.output) == {name: b'{"mine": 1}\n'}


def test_a_list_in_the_output_folder_is_never_overwritten(job):
    job.add("a")
    (job.folder / "summary.csv").write_text("path\nin/a.wav\n")
    done = run_cli("evaluate", job.folder / "chain.json", job.folder / "summary.csv", job.folder, "--overwrite")
    assert (done.returncode, (job.folder / "summary.csv").read_text()) == (2, "path\nin/a.wav\n")
