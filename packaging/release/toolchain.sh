# shellcheck shell=bash
# Makes the compiler and the libraries of a release in $cache, and keeps them for the next. scripts/release sources this.

cache=$(realpath -m "${SONOLOOM_RELEASE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/sonoloom-release}")
toolchain=$cache/toolchain
# What conda-forge lacks, or has only in a form that a wheel cannot carry, is built here from Debian 12's sources.
libraries=$cache/libraries
debian_suite=bookworm
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

# Makes a conda environment in the folder $1 with the packages that follow, unless it has them.
conda_environment() {
    local prefix=$1
    shift
    [[ -f $prefix/made-from && $(<"$prefix/made-from") == "$*" ]] && return
    echo "Installing with micromamba into $prefix" >&2
    rm -rf "$prefix"
    CONDA_OVERRIDE_GLIBC=2.28 micromamba create --quiet --yes --root-prefix "$cache/mamba" --prefix "$prefix" \
        --override-channels --channel conda-forge "$@" >&2
    echo "$*" >"$prefix/made-from"
}

# Prints the address of the Debian mirror that this machine's apt uses.
debian_mirror() {
    # shellcheck disable=SC2016
    apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p | grep . ||
        { echo "apt knows no Debian mirror. This needs Debian, after apt-get update." >&2 && return 1; }
}

# Runs apt-get on $debian_suite with lists of its own, which needs no root and changes nothing on the machine.
debian() {
    local mirror key=/usr/share/keyrings/debian-archive-keyring.gpg
    local options=(-qq -o "Dir::Etc::SourceList=$cache/apt/sources.list" -o Dir::Etc::SourceParts=/dev/null
        -o "Dir::State::Lists=$cache/apt/lists" -o Dir::State::Status=/dev/null -o "Dir::Cache=$cache/apt/cache")
    mkdir -p "$cache"/apt/{lists/partial,cache}
    if [[ -z $(find "$cache/apt" -maxdepth 1 -name updated -mmin -60) ]]; then
        mirror=$(debian_mirror)
        printf '%s\n' {deb,deb-src}" [signed-by=$key] $mirror $debian_suite main" >"$cache/apt/sources.list"
        apt-get "${options[@]}" update
        touch "$cache/apt/updated"
    fi
    apt-get "${options[@]}" "$@"
}

# Writes the pkg-config file of the library $1, of version $2.
describe_library() {
    printf '%s\n' "libdir=$libraries/lib" "Name: $1" "Description: $1" "Version: $2" "Cflags: -I$libraries/include" \
        "Libs: -L$libraries/lib -l$1" >"$libraries/lib/pkgconfig/$1.pc"
}

# Each of these runs in the unpacked source, and installs into $libraries.

# Audio only, without AMR, and as one library with a name of its own, which no other FFmpeg in a process can displace.
build_ffmpeg() {
    local decoders='aac,aac_latm,ac3,eac3,alac,als,ape,cook,dca,flac,gsm,gsm_ms,mlp,mp1float,mp2float,mp3float,mpc7,mpc8'
    decoders+=',nellymoser,opus,ra_144,ra_288,shorten,speex,tak,truehd,tta,vorbis,wavpack,wmalossless,wmapro,wmav1,wmav2'
    decoders+=',wmavoice,pcm_*,adpcm_*'
    # The demuxer of AMR is only its file header, by which an error can name the codec.
    local demuxers=aac,ac3,aiff,amr,ape,asf,au,avi,caf,dts,eac3,flac,flv,matroska,mov,mp3,mpc,mpc8,mpegps,mpegts
    demuxers+=,nistsphere,ogg,rm,shorten,tak,tta,w64,wav,wv
    ./configure --prefix="$libraries" --cc="$CC" --extra-cflags="-I$toolchain/include" \
        --extra-ldflags="-L$toolchain/lib" --enable-pic --disable-{everything,autodetect,programs,doc,debug,network} \
        --disable-{avdevice,avfilter,swscale} --enable-zlib --enable-encoder=aac --enable-decoder="$decoders" \
        --enable-demuxer=$demuxers --enable-parser=aac,aac_latm,ac3,cook,dca,flac,gsm,mlp,mpegaudio,opus,tak,vorbis
    make -j"$jobs" install
    echo '{ global: av*; local: *; };' >exports.map
    "$CC" -shared -s -o "$libraries/lib/libsonoloom_ffmpeg.so" -Wl,-Bsymbolic,--version-script=exports.map,--no-undefined \
        -Wl,--whole-archive libavformat/*.a libavcodec/*.a libswresample/*.a libavutil/*.a -Wl,--no-whole-archive \
        -Wl,--allow-multiple-definition,-z,noexecstack -L"$toolchain/lib" -lz -lm -pthread
}

# Debian's static library asks nothing new of glibc, so it is taken as it is.
build_fftw3() {
    unpack_package libfftw3-dev
    cp "$cache"/debian/usr/lib/*/libfftw3f.a "$libraries/lib/"
    cp "$cache/debian/usr/include/fftw3.h" "$libraries/include/"
    describe_library fftw3f 3.3
}

build_highway() {
    cmake -S . -B build -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX="$libraries" -DBUILD_TESTING=OFF \
        -DCMAKE_INSTALL_LIBDIR=lib -DHWY_ENABLE_{CONTRIB,EXAMPLES,TESTS}=OFF
    # The installed CMake file names the test library too, so all is built.
    cmake --build build -j"$jobs" --target install
    cp -r hwy/contrib "$libraries/include/hwy/"
}

build_libgsm() {
    make -j"$jobs" CC="$CC" CCFLAGS="-c -O2 -fPIC -DNeedFunctionPrototypes=1" lib/libgsm.a
    cp lib/libgsm.a "$libraries/lib/"
    cp inc/gsm.h "$libraries/include/"
}

# With only a pkg-config file, as on Fedora.
build_qcustomplot() {
    local qt=(-I"$toolchain/include/qt6"{,/QtCore,/QtGui,/QtWidgets,/QtPrintSupport})
    "$toolchain/lib/qt6/moc" "${qt[@]}" qcustomplot.h -o moc.cpp
    "$CXX" -std=c++17 -O2 -fPIC -w -DNDEBUG -DQT_NO_DEBUG "${qt[@]}" -I"$toolchain/include" -include qcustomplot.cpp \
        -c moc.cpp -o qcustomplot.o
    ar rcs "$libraries/lib/libqcustomplot-qt6.a" qcustomplot.o
    cp qcustomplot.h "$libraries/include/"
    describe_library qcustomplot-qt6 2.1
}

# Builds the Debian source package $1 with the function build_$1, unless that function has built it before.
# The downloads stay in $cache/sources, for the release's archive of sources.
build_library() {
    local name=$1 stamp=$libraries/made-from/$1 work=$cache/work/$1
    [[ -f $stamp && $(<"$stamp") == "$(declare -f "build_$name")" ]] && return
    echo "Building $name. Its log is $work.log" >&2
    rm -rf "$work" "$cache/sources/$name"
    mkdir -p "$cache/work" "$cache/sources/$name" "$libraries"/{include,lib/pkgconfig,made-from,notices}
    (
        cd "$cache/sources/$name" || exit
        debian source --download-only "$name"
        dpkg-source --extract ./*.dsc "$work"
        cd "$work" || exit
        "build_$name"
    ) >"$work.log" 2>&1
    cp "$work/debian/copyright" "$libraries/notices/$name"
    rm -r "$work"
    declare -f "build_$name" >"$stamp"
}

# Unpacks a Debian package that needs no compiling into $cache/debian.
unpack_package() {
    [[ -f $cache/debian/usr/share/doc/$1/copyright ]] && return
    mkdir -p "$cache/work" "$cache/debian"
    (cd "$cache/work" && debian download "$1" && dpkg-deb --extract "$1"_*.deb "$cache/debian" && rm "$1"_*.deb)
}

# After this, the shell's compilers, CMake and pkg-config see the toolchain and none of the machine's libraries.
enter_toolchain() {
    local packages
    mapfile -t packages < <(grep -v '^#' packaging/release/toolchain.txt)
    conda_environment "$toolchain" "${packages[@]}"
    unset CFLAGS CXXFLAGS CPPFLAGS LDFLAGS LD_LIBRARY_PATH PKG_CONFIG_PATH PYTHONPATH
    export PATH=$toolchain/bin:$PATH CCACHE_DIR=$cache/ccache CMAKE_BUILD_PARALLEL_LEVEL=$jobs
    export CC=$toolchain/bin/x86_64-conda-linux-gnu-gcc CXX=$toolchain/bin/x86_64-conda-linux-gnu-g++
    export CUDAHOSTCXX=$CXX PKG_CONFIG_LIBDIR=$libraries/lib/pkgconfig:$toolchain/lib/pkgconfig
    export CMAKE_PREFIX_PATH=$libraries:$toolchain
}

# Makes $cache/python-$1: that version of Python, with what builds a wheel.
python_environment() {
    local prefix=$cache/python-$1 requirements=(tests/python/requirements.txt scripts/wheel-requirements.txt)
    conda_environment "$prefix" "python=$1" pip
    cat "${requirements[@]}" | cmp -s - "$prefix/installed" && return
    "$prefix/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile --root-user-action=ignore \
        "${requirements[@]/#/--requirement=}"
    cat "${requirements[@]}" >"$prefix/installed"
}

require_tools() {
    local tool
    if ! command -v micromamba >/dev/null; then
        echo "This needs micromamba on PATH, to get a compiler for old systems from conda-forge." >&2
        exit 1
    fi
    if [[ $(uname -m) != x86_64 ]]; then
        echo "The release is for x86-64, and must be built on that. scripts/wheel builds for this machine." >&2
        exit 1
    fi
    for tool in apt-get=apt dpkg-source=dpkg-dev git=git xz=xz-utils; do
        command -v "${tool%=*}" >/dev/null && continue
        echo "This needs ${tool%=*}, from Debian's package ${tool#*=}." >&2
        exit 1
    done
}
