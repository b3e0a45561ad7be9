sonoloom_test(channels compressed files sounds LIBRARIES sonoloom_test_samples PkgConfig::codecs hwy::hwy)
if(SONOLOOM_HAS_FFMPEG)
    target_compile_definitions(audio_tests PRIVATE SONOLOOM_HAS_FFMPEG)
endif()

add_library(sonoloom_test_samples STATIC samples.cpp)
target_link_libraries(sonoloom_test_samples PUBLIC sonoloom_test_files)
target_compile_options(sonoloom_test_samples PRIVATE -O0)
target_compile_definitions(sonoloom_test_samples PRIVATE
    SONOLOOM_SOURCE_DIR="${PROJECT_SOURCE_DIR}" $<$<BOOL:${SONOLOOM_HAS_FFMPEG}>:SONOLOOM_HAS_FFMPEG>)
