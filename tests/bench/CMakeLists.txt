if(SONOLOOM_WINDOW)
    add_executable(window_bench EXCLUDE_FROM_ALL window_bench.cpp)
    set_target_properties(window_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)
    target_compile_options(window_bench PRIVATE -O0)
    target_link_libraries(window_bench PRIVATE sonoloom_ui_rig)
endif()

# It links the libraries that the engine only loads, so it is never installed.
pkg_check_modules(bare_codecs QUIET IMPORTED_TARGET
    opencore-amrnb opencore-amrwb vo-amrwbenc spandsp libbcg729 speex libavcodec libavutil)
if(bare_codecs_FOUND)
    add_executable(codec_bench EXCLUDE_FROM_ALL codec_bench.cpp)
    set_target_properties(codec_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)
    target_link_libraries(codec_bench PRIVATE sonoloom_test_support PkgConfig::bare_codecs)
endif()
