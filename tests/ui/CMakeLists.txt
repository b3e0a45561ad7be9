add_library(sonoloom_ui_rig STATIC rig.cpp virtual_speaker.cpp)
target_link_libraries(sonoloom_ui_rig PUBLIC sonoloom_ui sonoloom_test_support Qt6::Test)
target_compile_options(sonoloom_ui_rig PRIVATE ${quick_compile_flags})

# No test may reach a real sound card: those that play bring a virtual one.
set(environment QT_QPA_PLATFORM=offscreen ALSA_CONFIG_PATH=${CMAKE_CURRENT_SOURCE_DIR}/no_sound.conf)
sonoloom_test(cards SOURCES ../transforms/variants.cpp LIBRARIES sonoloom_ui_rig sonoloom_test_files
    ENVIRONMENT ${environment})
sonoloom_test(editing LIBRARIES sonoloom_ui_rig ENVIRONMENT ${environment})
sonoloom_test(files LIBRARIES sonoloom_ui_rig DEPENDS sonoloom_desktop ENVIRONMENT ${environment})
sonoloom_test(snapshots LIBRARIES sonoloom_ui_rig ENVIRONMENT ${environment})
sonoloom_test(code LIBRARIES sonoloom_ui_rig DEPENDS sonoloom_cli ENVIRONMENT ${environment})
sonoloom_test(features LIBRARIES sonoloom_ui_rig ENVIRONMENT ${environment})
sonoloom_test(lanes LIBRARIES sonoloom_ui_rig DEPENDS sonoloom_cli ENVIRONMENT ${environment})
sonoloom_test(labels LIBRARIES sonoloom_ui_rig sonoloom_test_files DEPENDS sonoloom_cli ENVIRONMENT ${environment})
sonoloom_test(running LIBRARIES sonoloom_ui_rig DEPENDS sonoloom_cli ENVIRONMENT ${environment})
sonoloom_test(text LIBRARIES sonoloom_ui_rig sonoloom_test_files DEPENDS sonoloom_cli ENVIRONMENT ${environment})
sonoloom_test(batch LIBRARIES sonoloom_ui_rig sonoloom_test_files ENVIRONMENT ${environment})
sonoloom_test(judge LIBRARIES sonoloom_ui_rig sonoloom_test_files ENVIRONMENT ${environment})
sonoloom_test(profile LIBRARIES sonoloom_ui_rig sonoloom_test_files DEPENDS sonoloom_cli sonoloom_cuda_emulated
    ENVIRONMENT ${environment})

# Built on demand, by scripts/screenshots.
add_executable(ui_screenshots EXCLUDE_FROM_ALL screenshots.cpp)
set_target_properties(ui_screenshots PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)
target_compile_options(ui_screenshots PRIVATE -O0)
target_link_libraries(ui_screenshots PRIVATE sonoloom_ui_rig)
