# shellcheck shell=bash
# The Debian packages that each job needs, and the function that installs the missing ones. Other scripts source this.

# Paths from here are relative to the compiler cache, so that a wheel or a clone reuses what is compiled already.
export CCACHE_BASEDIR=$PWD
# Python packages are installed without byte code, so that only what is imported is compiled, and that only once.
unset PYTHONDONTWRITEBYTECODE

build_packages=(
    g++ cmake ninja-build ccache pkg-config
    libfmt-dev nlohmann-json3-dev libcli11-dev librandom123-dev libhwy-dev libfftw3-dev libyaml-cpp-dev
    libsndfile1-dev libflac-dev libmpg123-dev libmp3lame-dev libopus-dev libopusfile-dev libvorbis-dev libgsm1-dev
    libavformat-dev libutfcpp-dev libutf8proc-dev libxxhash-dev zlib1g-dev
    # The Codec step loads these when it needs them. Only its benchmark uses their headers.
    libopencore-amrnb-dev libopencore-amrwb-dev libvo-amrwbenc-dev libspandsp-dev libbcg729-dev libspeex-dev
    qt6-base-dev qt6-qpa-plugins libgl-dev libqcustomplot-dev fonts-dejavu-core fonts-inter
    portaudio19-dev libasound2-dev libasound2-plugins
    libboost-context-dev
)
# shellcheck disable=SC2034
python_packages=(python3 python3-dev python3-venv git)
# shellcheck disable=SC2034
lint_packages=(clang-format clang-tidy-22 shellcheck git)
# shellcheck disable=SC2034
debian_packages=(dpkg-dev file)

install_packages() {
    if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
        echo "This system has no apt, so nothing is installed. Sonoloom needs what Debian calls: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0

    echo "Installing with apt: ${missing[*]}" >&2
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            echo "That needs root, and there is no sudo. As root, run:" >&2
            echo "apt-get update && apt-get install ${missing[*]}" >&2
            return 1
        fi
        as_root=(sudo)
    fi
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

install_build_packages() {
    install_packages "${build_packages[@]}" "$@"
}

# Makes build/venv with the packages of one or more requirements files, and leaves it alone if it has them.
install_python_environment() {
    local file stamp
    install_packages "${python_packages[@]}"
    [[ -x build/venv/bin/pip ]] || python3 -m venv build/venv
    for file in "$@"; do
        stamp=build/venv/installed-${file//\//-}
        cmp -s "$file" "$stamp" && continue
        echo "Installing with pip into build/venv: $file" >&2
        build/venv/bin/pip install --quiet --disable-pip-version-check --no-compile -r "$file"
        cp "$file" "$stamp"
    done
}

# Takes a script's arguments, which may be "--toolkit DIR", and sets `toolkit` to that CUDA toolkit or to nothing.
read_toolkit_option() {
    toolkit=
    (($# > 0)) || return 0
    if [[ $# -ne 2 || $1 != --toolkit || ! -x $2/bin/nvcc ]]; then
        echo "Usage: $0 [--toolkit DIR], where DIR/bin/nvcc is to build the CUDA plug-in." >&2
        exit 2
    fi
    # shellcheck disable=SC2034
    toolkit=$(realpath "$2")
}

# It runs each time, so that what was installed since, such as the CUDA toolkit, is found. CI makes warnings errors.
configure() {
    local preset=$1 folder=$2
    cmake --preset "$preset" -B "$folder" "${@:3}" ${SONOLOOM_WERROR:+"-DSONOLOOM_WERROR=$SONOLOOM_WERROR"}
}
