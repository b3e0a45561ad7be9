# Only its headers are used here. The library is loaded when a file needs it.
if(SONOLOOM_FFMPEG)
    pkg_check_modules(avformat libavformat>=59.27)
else()
    set(avformat_FOUND OFF)
endif()
set(SONOLOOM_HAS_FFMPEG ${avformat_FOUND} CACHE INTERNAL "")
if(avformat_FOUND)
    sonoloom_layer(audio USES cpu EXCEPT "ffmpeg_absent.cpp$")
    target_include_directories(sonoloom_audio SYSTEM PRIVATE ${avformat_INCLUDE_DIRS})
else()
    message(STATUS "No libavformat 5.1 or later: M4A, WebM, AMR and video files will not be read")
    sonoloom_layer(audio USES cpu EXCEPT "(ffmpeg_(codec|decoder|demuxer|index|library)|mp4_tables).cpp$")
endif()

# libsndfile writes MP3 from 1.1, libFLAC reads 32 bits from 1.4, and libmpg123 needs no mpg123_init() from 1.27.
pkg_check_modules(codecs REQUIRED IMPORTED_TARGET GLOBAL
    sndfile>=1.1 flac>=1.4 libmpg123>=1.27 opusfile opus vorbisfile vorbisenc vorbis ogg)
target_link_libraries(sonoloom_audio PRIVATE PkgConfig::codecs hwy::hwy)
