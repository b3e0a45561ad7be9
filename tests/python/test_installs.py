"""Installs outside the checkout, each in a fresh environment."""

import email
import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import sonoloom
from support import ROOT

pytestmark = pytest.mark.full

PROBE = """
import hashlib, json, sonoloom, sonoloom.audiomentations
out = sonoloom.Chain.preset("far-field")(sonoloom.demo_path("speech/ferry.flac"), seed=0)
files = {line.split()[-1] for line in open("/proc/self/maps")}
print(json.dumps([hashlib.sha256(out.samples).hexdigest(), str(sonoloom.demo_path()), sorted(files)]))
"""


def install_and_run(requirement, folder):
    """Returns the files that the process had loaded."""
    # With this base and name, the compiler cache knows pip's copy of the sources for the checkout's.
    environment = {"CXX": "c++", **os.environ, "PYTHONPATH": "", "TMPDIR": str(folder), "CCACHE_BASEDIR": str(folder)}
    options = {"cwd": folder, "env": environment}
    python = folder / "venv/bin/python"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "venv"], check=True, **options)
    subprocess.run(
        [sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", requirement], check=True, **options
    )
    digest, demo, files = json.loads(
        subprocess.run([python, "-c", PROBE], stdout=subprocess.PIPE, check=True, **options).stdout
    )
    expected = sonoloom.Chain.preset("far-field")(sonoloom.demo_path("speech/ferry.flac"), seed=0)
    assert digest == hashlib.sha256(expected.samples).hexdigest()
    assert Path(demo).is_relative_to(folder) and (Path(demo).parents[1] / "py.typed").exists()
    doctor = subprocess.run([folder / "venv/bin/sonoloom-cli", "doctor"], stdout=subprocess.PIPE, check=True, **options)
    assert f"Demo audio: {demo}\n" in doctor.stdout.decode()
    return files


def test_the_wheel_carries_its_libraries(tmp_path):
    subprocess.run([ROOT / "scripts/wheel"], check=True)
    files = install_and_run(next((ROOT / "build/dist").glob("*.whl")), tmp_path)
    for library in ("sndfile", "FLAC", "mpg123", "mp3lame", "opus", "vorbis", "hwy", "fmt", "yaml-cpp"):
        loaded = [file for file in files if f"/lib{library}" in file]
        assert loaded and all("/sonoloom.libs/" in file for file in loaded), library
    assert not any("Qt" in file or "fftw" in file for file in files)

    if shutil.which("dpkg-query"):
        (info,) = tmp_path.glob("venv/**/sonoloom-*.dist-info")
        metadata = email.message_from_string((info / "METADATA").read_text())
        texts = {name: (info / "licenses" / name).read_text() for name in metadata.get_all("License-File")}
        assert {"GPL-2.0-or-later", "LGPL-2.1-or-later", "Apache-2.0"} < set(
            metadata["License-Expression"].split(" AND ")
        )
        assert "Frigo" in texts["FFTW/copyright"] and "Castro Lopo" in texts["libsndfile/copyright"]
        assert "GNU GENERAL PUBLIC LICENSE" in texts["GPL-2"] and "Redistribution" in texts["nanobind/LICENSE"]
        assert "OFFER OF SOURCE" in texts["NOTICE"]
        has_plugin = (info.parent / "sonoloom/libsonoloom_cuda.so").exists()
        assert ("NVIDIA" in metadata["License-Expression"]) == ("NVIDIA Corporation" in texts["NOTICE"]) == has_plugin


def test_a_git_url_installs(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("This copy of the sources is not a git repository.")
    install_and_run(f"git+{ROOT.as_uri()}", tmp_path)


def test_a_missing_library_is_named(tmp_path):
    hidden = ["-DSKBUILD=2", "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY", f"-DCMAKE_FIND_ROOT_PATH={tmp_path}/none"]
    done = subprocess.run(["cmake", "-S", ROOT, "-B", tmp_path, *hidden], capture_output=True, text=True, check=False)
    assert done.returncode != 0 and "sudo apt-get install libfmt-dev" in done.stderr and "libfftw3-dev" in done.stderr
    assert "libavformat-dev" in done.stderr and "-DSONOLOOM_FFMPEG=OFF" in done.stderr
