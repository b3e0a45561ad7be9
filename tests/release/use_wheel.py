"""Uses an installed wheel as a stranger would. Its arguments are libraries to load first, as a host program might."""

import ctypes
import subprocess
import sys
import tempfile
from pathlib import Path

for library in sys.argv[1:]:
    ctypes.CDLL(library, ctypes.RTLD_GLOBAL)

import numpy as np
import sonoloom

CLIPS = Path(__file__).parent / "clips"
PACKAGE = Path(sonoloom.__file__).parent
read = sonoloom.Chain.from_dict({"transforms": []})


def snr(truth, actual):
    assert abs(len(truth) - len(actual)) <= 1024, (len(truth), len(actual))
    frames = min(len(truth), len(actual))
    return 10 * np.log10(np.sum(truth[:frames] ** 2) / (np.sum((truth[:frames] - actual[:frames]) ** 2) + 1e-20))


def cli(*arguments):
    return subprocess.run(
        [Path(sys.prefix, "bin/sonoloom-cli"), *arguments], capture_output=True, text=True, check=False
    )


def refusal(call, kind):
    try:
        call()
    except kind as error:
        return str(error)
    raise AssertionError(f"There was no {kind.__name__}.")


def check_reading():
    speech = read(CLIPS / "speech.wav").samples.ravel()
    for name in "speech.m4a", "speech.webm":
        level = snr(read(CLIPS / f"{name}.wav").samples.ravel(), read(CLIPS / name).samples.ravel())
        print(f"  {name}: {level:.1f} dB from ffmpeg's own decoding")
        assert level > 90
    aac = sonoloom.Chain.from_dict({"transforms": [{"type": "Codec", "codec": "aac", "bitrate": 96}]})
    assert 15 < snr(speech, aac(speech, 48000).samples) < 80
    assert "AMR, which this FFmpeg leaves out" in refusal(lambda: read(CLIPS / "silence.amr"), sonoloom.Error)


def check_command_line(folder):
    preset = PACKAGE / "resources/presets/far-field.json"
    for name in "speech.m4a", "speech.webm":
        out = folder / name
        done = cli("batch", preset, CLIPS / name, out, "--format", "wav", "--encoding", "float", "--seed", "3")
        assert done.returncode == 0, done.stderr
        expected = sonoloom.Chain.preset("far-field")(CLIPS / name, seed=3).samples
        assert np.std(expected) > 1e-3 and np.array_equal(read(next(out.glob("*.wav"))).samples, expected)
    doctor = cli("doctor")
    assert doctor.returncode == 0 and str(PACKAGE) in doctor.stdout, doctor.stdout
    assert cli("no-such-command").returncode == 2


def check_loaded_files():
    files = {Path(line.split()[-1]) for line in Path("/proc/self/maps").read_text().splitlines()}
    for name in "sndfile", "FLAC", "mpg123", "mp3lame", "opus", "vorbis", "sonoloom_ffmpeg":
        loaded = [file for file in files if file.name.startswith(f"lib{name}")]
        assert loaded and all(file.is_relative_to(PACKAGE.parent) for file in loaded), (name, loaded)
    assert not any(file.name.startswith("libav") for file in files)


check_reading()
with tempfile.TemporaryDirectory() as scratch:
    check_command_line(Path(scratch))
check_loaded_files()
if not Path("/dev/nvidiactl").exists():
    assert "no NVIDIA driver" in refusal(lambda: read.using(device="cuda")(CLIPS / "speech.wav"), sonoloom.DeviceError)
print(f"  Python {sys.version.split()[0]} with {Path(sonoloom._native.__file__).name}: passed")
