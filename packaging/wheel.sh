# shellcheck shell=bash
# The function that builds a wheel with its libraries inside. scripts/wheel and scripts/release source this.

# build_wheel PYTHON FOLDER [OPTION...] puts a wheel for that Python in FOLDER, and gives pip the options.
# PYTHON has nanobind and the packages of scripts/wheel-requirements.txt. If `platform` is set, the wheel must run there.
# If `cache` is set, the libraries come from the toolchain of scripts/release in that folder, and not from Debian.
build_wheel() (
    python=$1 folder=$2 work=$2/work
    shift 2
    PATH=${python%/*}:$PATH
    rm -rf "$work"
    "$python" -m pip wheel --quiet --disable-pip-version-check --no-deps --no-build-isolation --wheel-dir "$work/bare" "$@" .
    auditwheel repair ${platform:+--plat "$platform" --only-plat} --wheel-dir "$work" "$work"/bare/*.whl
    wheel unpack --dest "$work" "$work"/*.whl >/dev/null
    "$python" packaging/finish_wheel.py "$work"/sonoloom-*/ ${cache:+--cache "$cache"} ${toolkit:+--toolkit "$toolkit"}
    wheel pack --dest-dir "$folder" "$work"/sonoloom-*/ >/dev/null
    rm -r "$work"
)
