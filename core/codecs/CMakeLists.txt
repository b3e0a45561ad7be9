# The libraries of AMR, G.722, G.726, G.729 and Speex are loaded when first needed, and the build needs no part of them.
if(SONOLOOM_HAS_FFMPEG)
    sonoloom_layer(codecs USES chain audio EXCEPT "aac_absent.cpp$")
    target_include_directories(sonoloom_codecs SYSTEM PRIVATE ${avformat_INCLUDE_DIRS})
else()
    sonoloom_layer(codecs USES chain audio EXCEPT "aac.cpp$")
endif()
pkg_check_modules(lossy REQUIRED IMPORTED_TARGET GLOBAL libmpg123 opus vorbis vorbisenc)
# These two come with no pkg-config file on every system.
find_library(SONOLOOM_LAME mp3lame REQUIRED)
find_library(SONOLOOM_GSM gsm REQUIRED)
target_link_libraries(sonoloom_codecs PRIVATE PkgConfig::lossy ${SONOLOOM_LAME} ${SONOLOOM_GSM})
