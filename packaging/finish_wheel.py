"""Gives an unpacked wheel the notices of what it holds, and the licence expression that they add up to."""

import argparse
import re
import shutil
import subprocess
import sys
from pathlib import Path

import notices
from notices import GCC, NVIDIA, Notice, Toolchain


def toolkit_notice(toolkit: Path | None) -> Notice:
    if toolkit is None:
        toolkit = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve().parents[1]
    places = [toolkit / "EULA.txt", toolkit / "LICENSE", *Path("/usr/share/doc").glob("cuda-cudart-[0-9]*/copyright")]
    places += [
        *toolkit.glob("dist-info/*cuda_runtime*/**/License.txt"),
        Path("/usr/share/doc/nvidia-cuda-dev/copyright"),
    ]
    if agreement := [place for place in places if place.is_file()]:
        return notices.read_notice(NVIDIA, "", agreement[:1])
    print(f"{toolkit} has no EULA.txt. Add NVIDIA's licence before passing the wheel on.", file=sys.stderr)
    return Notice(NVIDIA.name, NVIDIA.licence, "", {})


def find_notices(libraries: list[Path], cache: Path | None, toolkit: Path | None) -> list[Notice]:
    parts, unknown = notices.parts_with(libraries)
    if unknown:
        raise SystemExit(f"The wheel carries {unknown[0].name}, whose licence is not in packaging/notices.py.")
    if cache is not None:
        toolchain = Toolchain(cache)
        # The notice comes with the shared runtime, whose version is not that of the static one.
        return [*map(toolchain.notice, parts), toolchain.notice(GCC)._replace(version="")]
    return [toolkit_notice(toolkit) if part is NVIDIA else notices.debian_notice(part) for part in parts]


def record_licences(info: Path, expression: str) -> None:
    head, gap, description = (info / "METADATA").read_text().partition("\n\n")
    files = sorted(file.relative_to(info / "licenses") for file in (info / "licenses").rglob("*") if file.is_file())
    lines = [line for line in head.splitlines() if not re.match("License-(Expression|File):", line)]
    lines += [f"License-Expression: {expression}", *(f"License-File: {file}" for file in files)]
    (info / "METADATA").write_text("\n".join(lines) + gap + description)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("--cache", type=Path, help="the cache of scripts/release, if its toolchain built the wheel")
    parser.add_argument("--toolkit", type=Path, help="the CUDA toolkit, if one was chosen")
    arguments = parser.parse_args()
    libraries = sorted(arguments.wheel.glob("sonoloom*/lib*.so*"))
    # auditwheel leaves the builder's folders in the search path of a library that needs none of the carried ones.
    for library in libraries:
        if "$ORIGIN" not in subprocess.check_output(["patchelf", "--print-rpath", library], text=True):
            subprocess.run(["patchelf", "--remove-rpath", library], check=True)

    if arguments.cache is None and not shutil.which("dpkg-query"):
        print(
            "Off Debian, the libraries' licences cannot be found. Add them before passing the wheel on.",
            file=sys.stderr,
        )
        return
    found = [*find_notices(libraries, arguments.cache, arguments.toolkit), *notices.nanobind_notices()]
    (info,) = arguments.wheel.glob("*.dist-info")
    notices.write_notices(found, info / "licenses")
    record_licences(info, notices.expression(found))


if __name__ == "__main__":
    main()
