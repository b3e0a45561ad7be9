# pip brings its own Python and nanobind. A developer's build takes those in build/venv, which scripts/test makes, and
# leaves an importable package in build/python.
if(NOT SKBUILD)
    file(GLOB nanobind_DIR CONFIGURE_DEPENDS ${PROJECT_BINARY_DIR}/venv/lib/python*/site-packages/nanobind/cmake)
    if(NOT nanobind_DIR)
        message(STATUS "No nanobind in ${PROJECT_BINARY_DIR}/venv: building without the Python module")
        return()
    endif()
    set(Python_EXECUTABLE ${PROJECT_BINARY_DIR}/venv/bin/python)
endif()
find_package(Python 3.10 COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
if(NOT Python_FOUND)
    message(FATAL_ERROR "Python's headers are missing. On Debian or Ubuntu, run:\n sudo apt-get install python3-dev")
endif()
find_package(nanobind CONFIG REQUIRED)

# pyproject.toml asks for the stable ABI, which nanobind has from Python 3.12.
if(SKBUILD_SABI_COMPONENT)
    set(abi STABLE_ABI)
    set(nanobind_library nanobind-static-abi3)
else()
    set(nanobind_library nanobind-static)
endif()
nanobind_add_module(sonoloom_python ${abi} NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS
    native/card_results.cpp native/clip_argument.cpp native/clips.cpp native/cuts.cpp
    native/encoding.cpp native/gil.cpp native/host_array.cpp native/jobs.cpp native/measures.cpp native/module.cpp
    native/run_info.cpp native/runtime_hooks.cpp native/tables.cpp native/tensors.cpp native/tracing.cpp
    native/warning_log.cpp)
target_compile_options(${nanobind_library} PRIVATE -w)
set_source_files_properties(native/host_array.cpp PROPERTIES COMPILE_OPTIONS -O3)
set_source_files_properties(native/cuts.cpp native/jobs.cpp native/measures.cpp native/module.cpp native/tables.cpp
    native/tracing.cpp PROPERTIES COMPILE_OPTIONS -O1)
target_link_libraries(sonoloom_python PRIVATE sonoloom_core)
# All symbols but the entry stay inside, so that they cannot meet another library's in the process.
target_link_options(sonoloom_python PRIVATE LINKER:--exclude-libs,ALL
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# See native/runtime_hooks.cpp.
foreach(symbol __cxa_guard_acquire __cxa_guard_release __cxa_guard_abort __cxa_atexit __gxx_personality_v0)
    target_link_options(sonoloom_python PRIVATE LINKER:--wrap=${symbol})
endforeach()
set(package ${PROJECT_BINARY_DIR}/python/sonoloom)
set_target_properties(sonoloom_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})

if(SKBUILD)
    install(TARGETS sonoloom_python DESTINATION sonoloom)
    install(DIRECTORY ${PROJECT_SOURCE_DIR}/resources DESTINATION sonoloom PATTERN icons EXCLUDE)
    install(FILES _sonoloom_cli.py DESTINATION .)
    install(FILES ${SONOLOOM_CARRIED_FFMPEG} DESTINATION sonoloom)
    if(TARGET sonoloom_cuda)
        install(TARGETS sonoloom_cuda DESTINATION sonoloom)
    endif()
    return()
endif()

file(MAKE_DIRECTORY ${package})
file(GLOB entries CONFIGURE_DEPENDS sonoloom/*)
list(FILTER entries EXCLUDE REGEX "/__pycache__$")
foreach(entry ${entries} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libsonoloom_cuda.so)
    cmake_path(GET entry FILENAME name)
    file(CREATE_LINK ${entry} ${package}/${name} SYMBOLIC)
endforeach()
