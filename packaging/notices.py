"""Finds the licences, notices and sources of what a wheel or the window's archive holds.

As a program, it copies the recipes of the toolchain's packages, which name each one's source, into a folder.
"""

import argparse
import json
import re
import shutil
import sysconfig
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

COMMON_LICENCES = Path("/usr/share/common-licenses")


class Part(NamedTuple):
    name: str
    licence: str  # In SPDX's terms.
    debian: str  # The package that has its notice in a build with Debian's libraries,
    release: str  # and the one in the toolchain of scripts/release.
    files: tuple[str, ...] = ()  # How its shared libraries' names begin. Without any, every build contains it.


PARTS = (
    Part("FFTW", "GPL-2.0-or-later", "libfftw3-dev", "fftw3"),
    Part("CLI11", "BSD-3-Clause", "libcli11-dev", "cli11"),
    Part("fmt", "MIT", "libfmt-dev", "fmt"),
    Part("Highway", "Apache-2.0", "libhwy-dev", "highway"),
    Part("JSON for Modern C++", "MIT", "nlohmann-json3-dev", "nlohmann_json"),
    Part("libgsm", "TU-Berlin-2.0", "libgsm1-dev", "libgsm"),
    Part("Random123", "BSD-3-Clause", "librandom123-dev", "librandom123-dev"),
    Part("UTF8-CPP", "BSL-1.0", "libutfcpp-dev", "libutfcpp-dev"),
    Part("xxHash", "BSD-2-Clause", "libxxhash-dev", "xxhash"),
    Part("yaml-cpp", "MIT", "libyaml-cpp-dev", "yaml-cpp-static"),
    Part("FFmpeg", "LGPL-2.1-or-later", "libavformat-dev", "ffmpeg", ("libsonoloom_ffmpeg",)),
    Part("FLAC", "BSD-3-Clause", "libflac-dev", "libflac", ("libFLAC",)),
    Part("LAME", "LGPL-2.0-or-later", "libmp3lame-dev", "lame", ("libmp3lame",)),
    Part("libiconv", "LGPL-2.1-or-later", "", "libiconv", ("libiconv",)),
    Part("libsndfile", "LGPL-2.1-or-later", "libsndfile1-dev", "libsndfile", ("libsndfile",)),
    Part("mpg123", "LGPL-2.1-only", "libmpg123-dev", "mpg123", ("libmpg123",)),
    Part("Ogg", "BSD-3-Clause", "libogg-dev", "libogg", ("libogg",)),
    Part("Opus", "BSD-3-Clause", "libopus-dev", "libopus", ("libopus",)),
    Part("opusfile", "BSD-3-Clause", "libopusfile-dev", "opusfile", ("libopusfile",)),
    Part("utf8proc", "MIT AND Unicode-DFS-2015", "libutf8proc-dev", "libutf8proc", ("libutf8proc",)),
    Part("Vorbis", "BSD-3-Clause", "libvorbis-dev", "libvorbis", ("libvorbis", "libvorbisenc", "libvorbisfile")),
)
# Debian's builds of these parts are shared libraries.
SHARED_ON_DEBIAN = {"libfmt", "libgsm", "libhwy", "libyaml-cpp"}
GCC = Part("GCC's runtime", "GPL-3.0-or-later WITH GCC-exception-3.1", "", "libstdcxx")
NVIDIA = Part(
    "NVIDIA's CUDA runtime", "LicenseRef-NVIDIA-End-User-License-Agreement", "", "cuda-cudart-static_linux-64"
)
PLUGIN = "libsonoloom_cuda"


class Notice(NamedTuple):
    name: str
    licence: str
    version: str
    texts: dict[str, str]  # By file name.


class Toolchain:
    """The packages that scripts/release keeps in its cache."""

    def __init__(self, cache: Path) -> None:
        self.cache = cache
        self.prefix = cache / "toolchain"
        records = (json.loads(file.read_text()) for file in self.prefix.glob("conda-meta/*.json"))
        self.packages = {record["name"]: record for record in records}

    @cached_property
    def _owners(self) -> dict[Path, str]:
        return {self.prefix / file: name for name, record in self.packages.items() for file in record["files"]}

    def part_with(self, file: Path) -> Part:
        package = self._owners[file.resolve()]
        return Part(package, self.packages[package]["license"], "", package)

    def notice(self, part: Part) -> Notice:
        files, version = [], ""
        if record := self.packages.get(part.release):
            version = record["version"]
            files = sorted((Path(record["extracted_package_dir"]) / "info/licenses").rglob("*"))
            files += [self.prefix / file for file in record["files"] if file.startswith("share/licenses/")]
        elif described := list(self.cache.glob(f"sources/{part.release}/*.dsc")):
            version = described[0].stem.partition("_")[2]
        from_debian = [f"libraries/notices/{part.release}", f"debian/usr/share/doc/{part.release}/copyright"]
        return read_notice(part, version, [*files, *(self.cache / file for file in from_debian)])


def read_notice(part: Part, version: str, files: Iterable[Path]) -> Notice:
    texts: dict[str, str] = {}
    for file in filter(Path.is_file, files):
        name = f"{file.parent.name}-{file.name}" if file.name in texts else file.name
        texts[name] = file.read_text(errors="replace")
    if not texts:
        raise SystemExit(f"The licence of {part.name} was not found, so this build cannot be passed on.")
    return Notice(part.name, part.licence, version, texts)


def debian_notice(part: Part) -> Notice:
    return read_notice(part, "", [Path("/usr/share/doc", part.debian, "copyright")])


def nanobind_notices() -> list[Notice]:
    """Of the copy that this Python has, which is the one that built the module."""
    packages = Path(sysconfig.get_path("purelib"))
    licence = packages.glob("nanobind-*.dist-info/licenses/LICENSE")
    header = (packages / "nanobind/ext/robin_map/include/tsl/robin_map.h").read_text()
    return [
        read_notice(Part("nanobind", "BSD-3-Clause", "", ""), "", licence),
        Notice("robin-map", "MIT", "", {"LICENSE": header[: header.index("*/") + 3]}),
    ]


def stem(library: Path) -> str:
    """libogg, for libogg.so.0 and for auditwheel's libogg-0123abcd.so.0."""
    return re.sub(r"(-[0-9a-f]{8})?\.so.*", "", library.name)


def parts_with(libraries: Iterable[Path]) -> tuple[list[Part], list[Path]]:
    """The parts of a build that has these shared libraries, and those of the libraries that belong to no known part."""
    by_stem = {stem(library): library for library in libraries}
    parts = [part for part in PARTS if not part.files or by_stem.keys() & set(part.files)]
    if PLUGIN in by_stem:
        parts.append(NVIDIA)
    known = {PLUGIN, *SHARED_ON_DEBIAN, *(file for part in parts for file in part.files)}
    return parts, [library for name, library in by_stem.items() if name not in known]


def expression(notices: Iterable[Notice]) -> str:
    terms = {term for notice in notices for term in notice.licence.split(" AND ")}
    return " AND ".join(["MIT", *sorted(terms - {"MIT"})])


def write_notices(notices: list[Notice], folder: Path) -> None:
    """Writes each part's texts in a folder of its own, and NOTICE, which lists the parts and offers the source."""
    mentioned = {"GPL-3"}
    rows = []
    for notice in sorted(notices, key=lambda notice: notice.name.lower()):
        own = folder / re.sub(r"[^\w+]+", "-", notice.name.replace("'s", ""))
        own.mkdir(parents=True)
        for name, text in notice.texts.items():
            (own / name).write_text(text)
            mentioned.update(re.findall(rf"{COMMON_LICENCES}/([\w.-]*\w)", text))
        rows.append(f"    {notice.name} {notice.version}".rstrip() + f": {notice.licence}\n")
    # Debian's notices leave out the common licences, and refer to its copies.
    for name in mentioned:
        if (COMMON_LICENCES / name).is_file():
            shutil.copyfile(COMMON_LICENCES / name, folder / name)
    here = Path(__file__).parent
    text = (here / "notice.txt").read_text().replace("@parts@\n", "".join(rows))
    if any(notice.name == NVIDIA.name for notice in notices):
        text += "\n" + (here / "nvidia-notice.txt").read_text()
    (folder / "NOTICE").write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cache", type=Path, required=True)
    arguments = parser.parse_args()
    for name, record in Toolchain(arguments.cache).packages.items():
        recipe = Path(record["extracted_package_dir"]) / "info/recipe"
        if recipe.is_dir():
            shutil.copytree(recipe, arguments.folder / f"{name}-{record['version']}", symlinks=True)


if __name__ == "__main__":
    main()
