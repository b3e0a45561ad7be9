"""The parts of scripts/release that can be tried without its toolchain. scripts/release-check tries the whole."""

import importlib
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CLI = ROOT / "build/bin/sonoloom-cli"
M4A = ROOT / "tests/audio/data/sweep.m4a"


def attempt(*command, **environment):
    return subprocess.run(command, capture_output=True, text=True, check=False, env={**os.environ, **environment})


@pytest.fixture
def load(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "packaging")
    return importlib.import_module


def test_a_missing_micromamba_is_named(tmp_path):
    for tool in "bash", "dirname", "realpath", "nproc":
        (tmp_path / tool).symlink_to(shutil.which(tool))
    done = attempt(ROOT / "scripts/release", PATH=str(tmp_path))
    assert done.returncode == 1 and "needs micromamba" in done.stderr
    assert attempt(ROOT / "scripts/release", "wheel", PATH=str(tmp_path)).returncode == 2


def test_the_carried_ffmpeg_has_every_format_that_is_read_and_no_amr():
    source = (ROOT / "core/audio/codecs/ffmpeg_demuxer.cpp").read_text()
    allowed = "".join(re.findall(r'"(.*)"', re.search(r"allowedFormats = (.*?);", source, re.DOTALL)[1])).split(",")
    recipe = (ROOT / "packaging/release/toolchain.sh").read_text()
    demuxers, decoders = (
        "".join(re.findall(rf"\b{name}\+?=(\S+)", recipe)).split(",") for name in ("demuxers", "decoders")
    )
    # FFmpeg's configure has other names for two.
    assert {{"mpeg": "mpegps", "shn": "shorten"}.get(name, name) for name in allowed} == set(demuxers)
    assert "opus" in decoders and not any("amr" in name for name in decoders)


@pytest.mark.parametrize("place", ["bin", "lib/sonoloom"])
def test_a_carried_ffmpeg_comes_before_the_systems_and_a_named_one_before_both(tmp_path, place):
    for folder in "bin", place:
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
    program = shutil.copy(CLI, tmp_path / "bin")
    carried = tmp_path / place / "libsonoloom_ffmpeg.so"
    carried.write_text("damaged")
    command = [program, "batch", ROOT / "resources/presets/far-field.json", M4A, tmp_path / "out", "--overwrite"]
    done = attempt(*command)
    assert done.returncode != 0 and f"{carried} cannot be loaded" in done.stderr
    assert "libm.so.6 lacks av" in attempt(*command, SONOLOOM_FFMPEG="libm.so.6").stderr
    major = attempt("pkg-config", "--modversion", "libavformat").stdout.partition(".")[0]
    assert attempt(*command, SONOLOOM_FFMPEG=f"libavformat.so.{major}").returncode == 0


def test_the_wheels_command_becomes_the_native_program(tmp_path):
    shutil.copy(ROOT / "app/python/_sonoloom_cli.py", tmp_path)
    command = [sys.executable, "-c", "import _sonoloom_cli; _sonoloom_cli.main()", "-c"]
    missing = attempt(*command, PYTHONPATH=str(tmp_path))
    assert missing.returncode == 1 and "cannot start" in missing.stderr
    (tmp_path / "sonoloom").mkdir()
    (tmp_path / "sonoloom/sonoloom-cli").symlink_to(shutil.which("bash"))
    assert attempt(*command, "exit 7", PYTHONPATH=str(tmp_path)).returncode == 7
    assert attempt(*command, "kill -PIPE $$", PYTHONPATH=str(tmp_path)).returncode == -signal.SIGPIPE


def test_notices_follow_the_libraries(load, tmp_path):
    notices = load("notices")
    files = ["libopusfile-0123abcd.so.0.4.5", "libsonoloom_cuda.so", "libsonoloom_ffmpeg.so", "libnew-0123abcd.so.1"]
    parts, unknown = notices.parts_with(map(Path, files))
    names = {part.name for part in parts}
    assert {"FFTW", "opusfile", "FFmpeg", "NVIDIA's CUDA runtime"} < names and "Opus" not in names
    assert unknown == [Path("libnew-0123abcd.so.1")]

    found = [notices.Notice(part.name, part.licence, "1", {"COPYING": part.name}) for part in parts]
    terms = notices.expression(found).split(" AND ")
    assert len(terms) == len(set(terms)) and {"MIT", "GPL-2.0-or-later", "LGPL-2.1-or-later", "Apache-2.0"} < set(terms)
    notices.write_notices(found, tmp_path)
    text = (tmp_path / "NOTICE").read_text()
    assert "FFmpeg 1: LGPL-2.1-or-later" in text and "OFFER OF SOURCE" in text and "NVIDIA Corporation" in text
    assert (tmp_path / "opusfile/COPYING").read_text() == "opusfile"


def test_a_library_without_a_notice_stops_the_build(load, tmp_path):
    with pytest.raises(SystemExit, match=r"libnew\.so\.1, whose licence"):
        load("finish_wheel").find_notices([Path("libnew.so.1")], None, None)
    with pytest.raises(SystemExit, match="licence of FFTW was not found"):
        load("finish_wheel").find_notices([], tmp_path, None)


def test_the_toolchains_folders_give_way_to_the_systems(load, tmp_path):
    binary = tmp_path / "library"
    binary.write_bytes(b"a\0/tool/chain/etc/fonts\0/tool/chain/share/X11:/tool/chain/var/x\0b")
    load("bundle_window").point_to_system(binary, Path("/tool/chain"))
    assert binary.read_bytes() == b"a\0/etc/fonts" + bytes(12) + b"/usr/share/X11:/var/x" + bytes(19) + b"b"


def test_users_of_fmt_join_include_the_header_that_has_it_from_fmt_11():
    files = [file for folder in ("app", "core", "tests", "ui") for file in (ROOT / folder).rglob("*")]
    texts = {file: file.read_text() for file in files if file.suffix in (".cpp", ".h")}
    users = [file for file, text in texts.items() if "fmt::join" in text]
    assert users and [file for file in users if "<fmt/ranges.h>" not in texts[file]] == []


@pytest.fixture
def run_in_copy(tmp_path):
    """Runs a script in a checkout of version 2.0, up to its first use of the toolchain, and with no apt."""
    for folder in "scripts", "packaging":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / "CMakeLists.txt").write_text("project(Sonoloom VERSION 2.0)\n")
    (tmp_path / "build/release").mkdir(parents=True)
    tools = tmp_path / "tools"
    tools.mkdir()
    for tool in "bash", "dirname", "realpath", "nproc", "sed", "grep", "find", "rm", "mkdir", "mktemp", "sha256sum":
        (tools / tool).symlink_to(shutil.which(tool))
    for tool in "micromamba", "apt-get", "dpkg-source", "git", "xz", "cp", "xargs":
        (tools / tool).write_text(f"#!/bin/sh\necho reached {tool}; exit 1\n")
        (tools / tool).chmod(0o755)
    (tools / "uname").write_text("#!/bin/sh\necho x86_64\n")
    (tools / "uname").chmod(0o755)
    return lambda name: attempt(
        tmp_path / "scripts" / name, PATH=str(tools), SONOLOOM_RELEASE_CACHE=str(tmp_path / "no/cache")
    )


def test_a_release_holds_no_file_of_another_version(run_in_copy, tmp_path):
    output = tmp_path / "build/release"
    for name in "1.0-linux-x86_64.tar.xz", "2.0.1-cp310.whl", "2.0-cp310.whl":
        (output / f"sonoloom-{name}").touch()
    assert "reached micromamba" in run_in_copy("release").stderr
    assert [file.name for file in output.iterdir()] == ["sonoloom-2.0-cp310.whl"]


@pytest.mark.skipif(os.geteuid() != 0, reason="The check needs root.")
def test_the_check_starts_for_a_user_who_has_no_cache(run_in_copy, tmp_path):
    output = tmp_path / "build/release"
    (output / "file").touch()
    (output / "SHA256SUMS").write_text(attempt("sha256sum", output / "file").stdout)
    assert "reached cp" in run_in_copy("release-check").stdout


@pytest.mark.parametrize(("level", "passes"), [("-12", True), ("-91", False), ("", False)])
def test_the_check_fails_unless_it_recorded_sound(level, passes):
    function = re.search(r"^try_sound\(\).*?^}", (ROOT / "scripts/release-check").read_text(), re.DOTALL | re.MULTILINE)
    stubs = "chroot() { :; }; as_user() { :; }; try_window() { :; }; fail() { exit 1; }; results=$(mktemp -d)"
    done = attempt("bash", "-c", f"{stubs}; trap 'rm -r $results' EXIT\n{function[0]}\ntry_sound", level=level)
    assert (done.returncode == 0) == passes
