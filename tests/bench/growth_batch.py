"""Runs each option of a batch at one and ten times its usual size, as growth.py does each transform.

Usage: python tests/bench/growth_batch.py [PATTERN] [--cli PROGRAM] [--folder FOLDER]
"""

import json
import shutil
import subprocess
import sys

from growth import RATE, Case, main

OPTIONS = ["--device", "cpu", "--threads", "1", "--memory", "16MiB", "--quiet"]
STEPS = [{"type": "Gain"}, {"type": "Shift"}]
SECONDS = 720
FILES = 600
WORD_SECONDS = 0.4


def batch(workspace, source, *options, steps=STEPS):
    return ["batch", workspace.chain(steps), source, workspace.folder / "out", *OPTIONS, *options]


def talk(workspace, scale):
    path = workspace.folder / "talk.wav"
    path.symlink_to(workspace.noise(SECONDS * scale))
    return path


def words(scale):
    return [index * WORD_SECONDS for index in range(round(SECONDS * scale / WORD_SECONDS))]


def cuts(scale):
    """Starts of 3 s cuts that cover the recording, shuffled."""
    count = SECONDS * scale // 3
    return [index * 97 % count * 3 for index in range(count)]


def write(workspace, name, lines):
    path = workspace.folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def folder_of_clips(workspace, scale, name="clips"):
    folder = workspace.inputs / f"{name}-{scale}"
    if not folder.exists():
        folder.mkdir()
        for index in range(FILES * scale):
            shutil.copy(workspace.noise(0.5), folder / f"{index:06}.wav")
            (folder / f"{index:06}.txt").write_text("0.1\t0.3\tword\n")
    return folder


def on_clips(*options):
    return lambda workspace, scale: batch(workspace, folder_of_clips(workspace, scale), *options)


def on_talk(*options):
    return lambda workspace, scale: batch(workspace, talk(workspace, scale), *options)


def audacity_labels(workspace, scale):
    write(workspace, "talk.txt", (f"{at:.2f}\t{at + 0.3:.2f}\tword" for at in words(scale)))


def ctm_labels(workspace, scale):
    return write(workspace, "words.ctm", (f"talk 1 {at:.2f} 0.3 word" for at in words(scale)))


def labelled_talk(*options):
    def prepare(workspace, scale):
        audacity_labels(workspace, scale)
        return batch(workspace, talk(workspace, scale), "--labels", *options)

    return prepare


def segments_with_ctm(workspace, scale):
    return batch(workspace, talk(workspace, scale), "--segment", "3", "--labels", ctm_labels(workspace, scale))


def labelled_cuts(workspace, scale):
    talk(workspace, scale)
    audacity_labels(workspace, scale)
    table = write(workspace, "cuts.csv", ["path,start,duration", *(f"talk.wav,{at},3" for at in cuts(scale))])
    return batch(workspace, table, "--labels")


def kaldi_cuts(workspace, scale):
    write(workspace, "data/wav.scp", [f"talk {talk(workspace, scale)}"])
    write(workspace, "data/segments", (f"u{at:06} talk {at} {at + 3}" for at in cuts(scale)))
    write(workspace, "data/text", (f"u{at:06} some words" for at in cuts(scale)))
    return batch(workspace, workspace.folder / "data", "--labels", ctm_labels(workspace, scale))


def nemo_cuts(workspace, scale):
    path = str(talk(workspace, scale))
    entries = (json.dumps({"audio_filepath": path, "offset": at, "duration": 3}) for at in cuts(scale))
    return batch(workspace, write(workspace, "cuts.json", entries))


def lhotse_segments(workspace, scale, supervisions=None):
    source = {"type": "file", "channels": [0], "source": str(talk(workspace, scale))}
    cut = {
        "id": "talk",
        "start": 0,
        "duration": SECONDS * scale,
        "channel": 0,
        "supervisions": supervisions
        or [{"id": f"s{at}", "start": at, "duration": 2, "text": "words"} for at in sorted(cuts(scale))],
        "recording": {"id": "talk", "sources": [source], "sampling_rate": RATE},
        "type": "MonoCut",
    }
    return batch(workspace, write(workspace, "cuts.jsonl", [json.dumps(cut)]), "--segment", "3")


def lhotse_alignments(workspace, scale):
    items = [["word", at, 0.3] for at in words(scale)]
    whole = {
        "id": "s",
        "start": 0,
        "duration": SECONDS * scale,
        "text": "word " * len(items),
        "alignment": {"word": items},
    }
    return lhotse_segments(workspace, scale, [whole])


def dcase_segments(workspace, scale):
    talk(workspace, scale)
    events = (f"talk.wav\t{at:.2f}\t{at + 0.3:.2f}\tDog" for at in words(scale))
    table = write(workspace, "events.tsv", ["filename\tonset\toffset\tevent_label", *events])
    return batch(workspace, table, "--segment", "3", "--segment-hop", "1.5")


def pairs(workspace, scale):
    return batch(workspace, folder_of_clips(workspace, scale), "--pair", folder_of_clips(workspace, scale, "clean"))


def paired_segments(workspace, scale):
    return batch(workspace, talk(workspace, scale), "--segment", "3", "--pair", workspace.noise(SECONDS * scale))


def copies(workspace, scale):
    return batch(workspace, workspace.noise(0.5), "--copies", str(FILES * scale))


def large_bank(workspace, scale):
    noise = {"type": "AddBackgroundNoise", "sounds_path": str(folder_of_clips(workspace, scale, "noises"))}
    return batch(workspace, folder_of_clips(workspace, scale), steps=[noise])


def traced(workspace, scale):
    return batch(workspace, folder_of_clips(workspace, scale), "--trace", workspace.folder / "trace.json")


def after_a_first_run(second):
    def prepare(workspace, scale):
        first = batch(workspace, folder_of_clips(workspace, scale), "--labels")
        subprocess.run([workspace.cli, *first], check=True)
        return second(workspace.folder, first)

    return prepare


CASES = [
    Case("a folder", on_clips()),
    Case("--copies", copies),
    Case("--shard", on_clips("--shard", "2/3")),
    Case("--dry-run", on_clips("--dry-run")),
    Case("--trace", traced),
    Case("--labels", on_clips("--labels")),
    Case("--pair", pairs),
    Case("a large bank", large_bank),
    Case("a rerun", after_a_first_run(lambda folder, first: first)),
    Case("--overwrite", after_a_first_run(lambda folder, first: [*first, "--overwrite"])),
    Case("replay", after_a_first_run(lambda folder, first: ["replay", folder / "out", folder / "again", *OPTIONS])),
    Case("--format flac", on_talk("--format", "flac")),
    Case("--encoding float", on_talk("--encoding", "float")),
    Case("--segment", on_talk("--segment", "3")),
    Case("--segment --pair", paired_segments),
    Case("--labels, one long clip", labelled_talk()),
    Case("--segment --labels", labelled_talk("--segment", "3")),
    Case("--segment --labels CTM", segments_with_ctm),
    Case("CSV cuts --labels", labelled_cuts),
    Case("Kaldi segments --labels CTM", kaldi_cuts),
    Case("NeMo cuts", nemo_cuts),
    Case("lhotse --segment", lhotse_segments),
    Case("lhotse alignments --segment", lhotse_alignments),
    Case("DCASE --segment-hop", dcase_segments),
]

if __name__ == "__main__":
    sys.exit(main(lambda cli: CASES, __doc__))
