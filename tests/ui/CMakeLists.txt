add_library(sonoloom_ui_rig STATIC rig.cpp virtual_speaker.cpp)
target_link_libraries(sonoloom_ui_rig PUBLIC sonoloom_ui sonoloom_test_support Qt6::Test)
target_compile_options(sonoloom_ui_rig PRIVATE ${quick_compile_flags})

# No test may reach a real sound card: those that play bring a virtual one.
sonoloom_test(batch batch_run cards code editing export features files judge labels lanes playback profile snapshots text
    SOURCES ../transforms/variants.cpp
    LIBRARIES sonoloom_ui_rig sonoloom_test_files
    DEPENDS sonoloom_cli sonoloom_cuda_emulated sonoloom_desktop
    ENVIRONMENT QT_QPA_PLATFORM=offscreen ALSA_CONFIG_PATH=${CMAKE_CURRENT_SOURCE_DIR}/no_sound.conf)

# Built on demand, by scripts/screenshots.
add_executable(ui_screenshots EXCLUDE_FROM_ALL screenshots.cpp)
set_target_properties(ui_screenshots PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)
target_compile_options(ui_screenshots PRIVATE -O0)
target_link_libraries(ui_screenshots PRIVATE sonoloom_ui_rig)
