"""Times conversations from WAV files on one core, beside lhotse's meeting simulator.

Usage: python tests/bench/conversations.py [FOLDER OF SPEECH]
Needs a release build, lhotse and soundfile, and 1 GB in the folder for temporary files. The utterances are cut from the
speech in FOLDER, or from the demo's. Each side reads 16-bit WAV files, and writes such files and an RTTM or its cuts.
"""

import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", TQDM_DISABLE="1")

import lhotse
import numpy as np
import soundfile
from lhotse.workflows.meeting_simulation import ConversationalMeetingSimulator

ROOT = Path(__file__).resolve().parents[2]
RATE, SPEAKERS, EACH, MEETINGS, ROUNDS, TARGET = 16000, 40, 50, 200, 5, 5


def write_corpus(folder, speech):
    files = (file for file in sorted(speech.iterdir()) if file.suffix in (".wav", ".flac"))
    samples = np.concatenate([soundfile.read(file, dtype="int16", always_2d=True)[0][:, 0] for file in files]) // 2
    random, cuts, rows = np.random.default_rng(0), [], []
    for number in range(SPEAKERS * EACH):
        frames = int(random.uniform(2, 8) * RATE)
        first, file = random.integers(len(samples) - frames), folder / f"s{number % SPEAKERS}/{number}.wav"
        file.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(file, samples[first : first + frames], RATE)
        cut = lhotse.Recording.from_file(file).to_cut()
        cut.supervisions = [lhotse.SupervisionSegment(cut.id, cut.id, 0, cut.duration, speaker=file.parent.name)]
        cuts.append(cut)
        rows.append(f"{file}\n")
    (folder.parent / "first_turns.csv").write_text("path\n" + "".join(rows[:MEETINGS]))
    return lhotse.CutSet.from_cuts(cuts)


def speed_of_lhotse(cuts, out):
    """Seconds of audio for each second of CPU time: for the whole job, and for rendering alone.

    Its start-up and its reading of the files' headers do not count.
    """
    out.mkdir()
    begin = time.process_time()
    meetings = ConversationalMeetingSimulator().simulate(
        cuts, num_meetings=MEETINGS, num_speakers_per_meeting=[2, 3, 4], max_duration_per_speaker=25
    )
    simulated = time.process_time()
    for meeting in meetings:
        soundfile.write(out / f"{meeting.id}.wav", meeting.load_audio()[0], RATE, "PCM_16")
    meetings.to_file(out / "cuts.jsonl")
    seconds, end = sum(meeting.duration for meeting in meetings), time.process_time()
    return seconds / (end - begin), seconds / (end - simulated)


def speed_of_sonoloom(folder, out):
    """The same for the whole program, with its start-up and its listing of the files."""
    job = [folder / "chain.json", folder / "first_turns.csv", out, "--labels", "--threads", "1", "--device", "cpu"]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([ROOT / "build/bin/sonoloom-cli", "batch", *job, "--quiet"], check=True)
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return (
        sum(json.loads(line)["frames"] for line in (out / "manifest.jsonl").read_text().splitlines()) / RATE / seconds
    )


def main():
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cuts = write_corpus(folder / "corpus", Path(sys.argv[1]) if sys.argv[1:] else ROOT / "resources/demo/speech")
        chain = {"sonoloom": 1, "transforms": [{"type": "Conversation", "clips_path": "corpus"}]}
        (folder / "chain.json").write_text(json.dumps(chain))
        speeds = []
        for _ in range(ROUNDS):
            speeds.append((*speed_of_lhotse(cuts, folder / "theirs"), speed_of_sonoloom(folder, folder / "ours")))
            for out in ("theirs", "ours"):
                shutil.rmtree(folder / out)
    theirs, rendering, ours = map(statistics.median, zip(*speeds, strict=True))
    ratios = [second / first for first, _, second in speeds]
    print(
        f"lhotse {lhotse.__version__}: {theirs:.0f} times real time, {rendering:.0f} to render. Sonoloom: {ours:.0f}."
    )
    print(f"Ratio {statistics.median(ratios):.1f}, from {min(ratios):.1f} to {max(ratios):.1f} (target: {TARGET})")
    return statistics.median(ratios) < TARGET


if __name__ == "__main__":
    sys.exit(main())
