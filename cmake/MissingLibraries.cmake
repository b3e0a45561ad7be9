# pip installs no system libraries, so before it builds, this names all that are missing and the command that adds them.
set(missing_packages)
find_package(PkgConfig QUIET)
if(NOT PkgConfig_FOUND)
    list(APPEND missing_packages pkg-config)
endif()

# Each entry is a header, then the Debian package that has it.
if(SONOLOOM_FFMPEG)
    set(ffmpeg libavformat/avformat.h=libavformat-dev)
endif()
foreach(entry
        fmt/core.h=libfmt-dev nlohmann/json.hpp=nlohmann-json3-dev Random123/philox.h=librandom123-dev
        hwy/highway.h=libhwy-dev fftw3.h=libfftw3-dev yaml-cpp/yaml.h=libyaml-cpp-dev sndfile.h=libsndfile1-dev
        FLAC/all.h=libflac-dev mpg123.h=libmpg123-dev lame/lame.h=libmp3lame-dev opus/opus.h=libopus-dev
        opus/opusfile.h=libopusfile-dev vorbis/codec.h=libvorbis-dev gsm.h=libgsm1-dev zlib.h=zlib1g-dev
        utf8.h=libutfcpp-dev utf8proc.h=libutf8proc-dev xxhash.h=libxxhash-dev CLI/CLI.hpp=libcli11-dev ${ffmpeg})
    string(REPLACE "=" ";" entry ${entry})
    list(POP_FRONT entry header package)
    unset(header_folder)
    find_path(header_folder ${header} PATH_SUFFIXES ffmpeg gsm utf8cpp NO_CACHE)
    if(NOT header_folder)
        list(APPEND missing_packages ${package})
    endif()
endforeach()

if(missing_packages)
    if(libavformat-dev IN_LIST missing_packages)
        set(without_ffmpeg "\nOr, to do without M4A, WebM and AAC, set CMAKE_ARGS=-DSONOLOOM_FFMPEG=OFF.")
    endif()
    list(JOIN missing_packages " " missing_packages)
    message(FATAL_ERROR "Sonoloom needs system libraries that are missing. On Debian or Ubuntu, run:\n"
        " sudo apt-get install ${missing_packages}${without_ffmpeg}")
endif()
