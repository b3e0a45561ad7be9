find_package(Boost CONFIG REQUIRED COMPONENTS context)
find_package(fmt REQUIRED)
pkg_check_modules(fftw3 REQUIRED IMPORTED_TARGET fftw3)

add_library(sonoloom_emulator STATIC card.cpp confinement.cpp counts_file.cpp fft.cpp launches.cpp page_trace.cpp
    ranges.cpp streams.cpp threads.cpp ${PROJECT_SOURCE_DIR}/core/base/text.cpp)
target_include_directories(sonoloom_emulator PUBLIC include ${PROJECT_SOURCE_DIR})
target_link_libraries(sonoloom_emulator PRIVATE Boost::context fmt::fmt PkgConfig::fftw3)
# Kernels view one buffer as several types, as CUDA allows.
target_compile_options(sonoloom_emulator PUBLIC -fno-strict-aliasing)
if(SONOLOOM_SANITIZE MATCHES thread)
    set_source_files_properties(threads.cpp PROPERTIES
        COMPILE_OPTIONS -fno-sanitize=thread COMPILE_DEFINITIONS SONOLOOM_THREAD_SANITIZER)
endif()

add_library(sonoloom_cuda_emulated MODULE)
target_link_libraries(sonoloom_cuda_emulated PRIVATE sonoloom_gpu_sources sonoloom_emulator)
target_compile_definitions(sonoloom_cuda_emulated PRIVATE SONOLOOM_EMULATED)
get_target_property(kernels sonoloom_gpu_sources INTERFACE_SOURCES)
list(FILTER kernels INCLUDE REGEX "\\.cu$")
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX)

add_executable(emulator_planted_bugs planted_bugs.cpp)
target_link_libraries(emulator_planted_bugs PRIVATE sonoloom_emulator)
set_target_properties(emulator_planted_bugs PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)
sonoloom_test(emulator WITHOUT_ENGINE LIBRARIES sonoloom_ops DEPENDS emulator_planted_bugs)
target_compile_definitions(emulator_emulator_test PRIVATE SONOLOOM_PLANTED_BUGS="$<TARGET_FILE:emulator_planted_bugs>")
