"""A codec's library is loaded only when a chain needs it, and a missing one is named before any work is done."""

import json
import os
import re
import subprocess

import pytest
from support import ROOT, cli, python

CLI = ROOT / "build/bin/sonoloom-cli"
LIBRARIES = [
    ("amr-nb", "libopencore-amrnb.so.0", "libopencore-amrnb0"),
    ("amr-wb", "libvo-amrwbenc.so.0", "libvo-amrwbenc0"),
    ("amr-wb", "libopencore-amrwb.so.0", "libopencore-amrwb0"),
    ("g722", "libspandsp.so.2", "libspandsp2"),
    ("g726", "libspandsp.so.2", "libspandsp2"),
    ("g729", "libbcg729.so.0", "libbcg729-0"),
    ("speex", "libspeex.so.1", "libspeex1"),
]
# The second codec is for a copy that these jobs never make.
LATE_AMR = {"type": "OneOf", "transforms": [{"type": "Codec", "id": "line", "codec": {"each": ["alaw", "amr-nb"]}}]}


def without(folder, *libraries):
    """The dynamic linker finds these empty files first, and gives up on them."""
    (folder / "lib").mkdir(exist_ok=True)
    for library in libraries:
        (folder / "lib" / library).touch()
    return {"LD_LIBRARY_PATH": str(folder / "lib")}


def run(folder, step, environment, command):
    (folder / "chain.json").write_text(json.dumps({"sonoloom": 1, "transforms": [step]}))
    arguments = [CLI, *command.split(), "--device", "cpu"]
    return subprocess.run(
        arguments, cwd=folder, env={**os.environ, **environment}, capture_output=True, text=True, check=False
    )


@pytest.mark.parametrize(("codec", "library", "package"), LIBRARIES)
def test_a_missing_library_is_named_with_its_package(codec, library, package, folder):
    done = run(folder, {"type": "Codec", "codec": codec}, without(folder, library), "apply chain.json a.wav out.wav")
    assert done.returncode == 2 and not (folder / "out.wav").exists()
    assert f'for "{codec}", {library} cannot be loaded' in done.stderr
    assert f"install the Debian package {package}" in done.stderr


def test_aac_names_ffmpeg(folder):
    environment = without(folder, *(f"libavformat.so.{major}" for major in range(59, 70)))
    done = run(folder, {"type": "Codec", "codec": "aac"}, environment, "apply chain.json a.wav out.wav")
    assert done.returncode == 2 and re.search('for "aac", .*install the Debian package libavformat', done.stderr)


@pytest.mark.parametrize(
    "command", ["apply chain.json a.wav out.wav", "batch chain.json . out", "batch chain.json . out --dry-run"]
)
def test_a_job_is_refused_for_any_codec_that_it_could_draw(command, folder):
    done = run(folder, LATE_AMR, without(folder, "libopencore-amrnb.so.0"), command)
    assert done.returncode == 2 and not list(folder.glob("out*"))
    assert 'step "line", codec: for "amr-nb"' in done.stderr and "libopencore-amrnb0" in done.stderr


def test_python_raises_before_a_call_or_a_batch(folder):
    code = f"""
import sonoloom, support
chain = support.chain_of({LATE_AMR})
for work in (lambda: chain(support.noise(800), 8000), lambda: sonoloom.batch(chain, ".", "out")):
    try:
        work()
    except sonoloom.Error as error:
        print(error)
"""
    lines = python(code, folder, **without(folder, "libopencore-amrnb.so.0")).splitlines()
    assert len(lines) == 2 and all('step "line"' in line and "libopencore-amrnb0" in line for line in lines)
    assert not (folder / "out").exists()


def test_a_library_that_is_installed_later_is_found(folder):
    code = """
import os, sonoloom, support
chain = support.chain_of({"type": "Codec", "codec": "g729"})
try:
    chain(support.noise(800), 8000)
except sonoloom.Error:
    os.remove("lib/libbcg729.so.0")
    print(chain(support.noise(800), 8000).samples.size)
"""
    assert python(code, folder, **without(folder, "libbcg729.so.0")) == "800\n"


def test_all_else_works_without_the_libraries(folder):
    environment = without(folder, *(library for _, library, _ in LIBRARIES))
    for step, command in [
        ({"type": "Codec", "codec": "gsm", "loss_rate": 0.1}, "apply chain.json a.wav gsm.wav"),
        ({**LATE_AMR, "enabled": False}, "apply chain.json a.wav bypassed.wav"),
        (LATE_AMR, "plan chain.json --seconds 3 --rate 8000"),
        (LATE_AMR, "doctor"),
    ]:
        done = run(folder, step, environment, command)
        assert done.returncode == 0, done.stderr
    for codec, _, package in LIBRARIES:
        assert re.search(f"lacks {codec}: .*{package}", done.stdout)


def test_a_folder_whose_chain_has_no_network_is_the_same_job(folder):
    (folder / "chain.json").write_text('{"sonoloom": 1, "transforms": [{"type": "Codec", "codec": "gsm"}]}')
    batch = ["batch", folder / "chain.json", folder / "a.wav", folder / "out", "--device", "cpu"]
    cli(*batch)
    stored = json.loads((folder / "out/chain.json").read_text())
    for key in ("loss_rate", "burst_packets", "fec"):
        del stored["transforms"][0][key]
    (folder / "out/chain.json").write_text(json.dumps(stored))
    (output,) = folder.glob("out/*.wav")
    made = output.stat().st_mtime_ns
    cli(*batch)
    assert output.stat().st_mtime_ns == made
