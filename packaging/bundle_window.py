"""Makes an installed prefix run on any Linux with glibc 2.28: adds its libraries, Qt's plug-ins, fonts and notices."""

import argparse
import os
import re
import shutil
import subprocess
from pathlib import Path

import notices
from notices import Part, Toolchain

HERE = Path(__file__).parent
GLIBC = re.compile(r"ld-linux.*|lib(c|dl|m|mvec|pthread|resolv|rt|util)\.so\.\d")
NEWEST_GLIBC = (2, 28)
# The system's ALSA knows the way to its sound server, so the carried one lies apart, for systems that have none.
ALSA = "libasound.so.2"
# None is for OpenGL: the window draws without it, and a system's drivers would bring libraries that clash with these.
QT_PLUGINS = (
    "platforms/libqxcb.so",
    "platforms/libqwayland.so",
    "platforms/libqoffscreen.so",
    "wayland-shell-integration/libxdg-shell.so",
    "wayland-decoration-client/libbradient.so",
    "platforminputcontexts/libcomposeplatforminputcontextplugin.so",
    "platforminputcontexts/libibusplatforminputcontextplugin.so",
    "platformthemes/libqxdgdesktopportal.so",
    "imageformats/libqsvg.so",
    "iconengines/libqsvgicon.so",
)
FONTS = (
    "opentype/inter/Inter-Regular.otf",
    "opentype/inter/Inter-Italic.otf",
    "opentype/inter/Inter-Medium.otf",
    "opentype/inter/Inter-SemiBold.otf",
    "opentype/inter/Inter-Bold.otf",
    "truetype/dejavu/DejaVuSans.ttf",
    "truetype/dejavu/DejaVuSansMono.ttf",
    "truetype/dejavu/DejaVuSansMono-Bold.ttf",
)
WINDOW_PARTS = (
    Part("QCustomPlot", "GPL-3.0-or-later", "", "qcustomplot"),
    Part("Inter", "OFL-1.1", "", "fonts-inter"),
    Part("DejaVu", "Bitstream-Vera", "", "fonts-dejavu-core"),
)


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def copy(source: Path, target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(source, target))


def needed_libraries(binaries: list[Path], folder: Path) -> list[Path]:
    """All that the binaries load from the folder, directly or not. Only glibc may come from elsewhere."""
    found: list[Path] = []
    waiting = list(binaries)
    while waiting:
        binary = waiting.pop()
        for name in output_of("patchelf", "--print-needed", binary).split():
            if GLIBC.fullmatch(name) or folder / name in found:
                continue
            if not (folder / name).is_file():
                raise SystemExit(f"{binary} needs {name}, which the toolchain lacks.")
            found.append(folder / name)
            waiting.append(folder / name)
    return found


def point_to_system(binary: Path, prefix: Path) -> None:
    """conda compiles its own folder in, as the place of keyboard tables, settings and the like. Names the system's."""

    def replace(match: re.Match[bytes]) -> bytes:
        text = re.sub(old + rb"(?=/(etc|var)\b)", b"", match[0])
        return re.sub(old, b"/usr", text).ljust(len(match[0]), b"\0")

    old = re.escape(bytes(prefix))
    binary.write_bytes(re.sub(old + rb"[^\0]*", replace, binary.read_bytes()))


def require_old_glibc(binary: Path) -> None:
    for version in re.findall(r"Name: GLIBC_(\d+)\.(\d+)", output_of("readelf", "--version-info", "--wide", binary)):
        if tuple(map(int, version)) > NEWEST_GLIBC:
            raise SystemExit(f"{binary} needs glibc {'.'.join(version)}.")


def bundle(root: Path, toolchain: Toolchain) -> None:
    prefix, libraries = toolchain.prefix, root / "lib/sonoloom"
    # The launcher takes the window's place in bin.
    (root / "libexec").mkdir()
    window = (root / "bin/sonoloom").rename(root / "libexec/sonoloom")
    copy(HERE / "release/launcher", root / "bin/sonoloom")
    (root / "libexec/qt.conf").write_text("[Paths]\nPrefix = ..\nPlugins = lib/sonoloom/plugins\n")

    own = sorted(libraries.glob("*.so"))
    binaries = [window, root / "bin/sonoloom-cli", *own]
    binaries += [copy(prefix / "lib/qt6/plugins" / name, libraries / "plugins" / name) for name in QT_PLUGINS]
    carried = needed_libraries(binaries, prefix / "lib")
    binaries += [copy(file, libraries / ("alsa" if file.name == ALSA else "") / file.name) for file in carried]
    for binary in binaries:
        point_to_system(binary, prefix)
        # Unlike a RUNPATH, an RPATH comes before LD_LIBRARY_PATH, where another Qt may be.
        way = os.path.relpath(libraries, binary.parent)
        subprocess.run(["patchelf", "--force-rpath", "--set-rpath", f"$ORIGIN/{way}", binary], check=True)
        require_old_glibc(binary)

    shutil.copytree(prefix / "share/alsa", libraries / "alsa/config")
    for font in FONTS:
        copy(toolchain.cache / "debian/usr/share/fonts" / font, libraries / "fonts" / Path(font).name)
    copy(HERE / "release/fonts.conf", libraries / "fonts.conf")
    copy(HERE / "release/README.txt", root / "README.txt")

    parts, others = notices.parts_with([*own, *carried])
    parts += [*WINDOW_PARTS, *{toolchain.part_with(library) for library in others}]
    # These describe a build with Debian's libraries.
    documents = root / "share/doc/sonoloom"
    shutil.rmtree(root / "share/doc/sonoloom-cuda")
    shutil.rmtree(documents / "licences", ignore_errors=True)
    (documents / "copyright").unlink()
    notices.write_notices(list(map(toolchain.notice, parts)), documents / "licences")
    copy(HERE.parent / "LICENSE", documents / "licences/LICENSE")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path)
    parser.add_argument("--cache", type=Path, required=True, help="the cache of scripts/release")
    arguments = parser.parse_args()
    bundle(arguments.prefix, Toolchain(arguments.cache))


if __name__ == "__main__":
    main()
