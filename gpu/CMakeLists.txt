set(SONOLOOM_CUDA_ARCHITECTURES "75-real;80-real;90" CACHE STRING
    "Cards to compile for, oldest first. The driver compiles the last one's PTX for newer cards")
string(REGEX MATCH "^[0-9]+" oldest_capability "${SONOLOOM_CUDA_ARCHITECTURES}")
if(NOT oldest_capability)
    set(oldest_capability 75)
endif()

# What the real plug-in and the emulated one in tests/emulator share.
add_library(sonoloom_gpu_sources INTERFACE)
file(GLOB sources CONFIGURE_DEPENDS *.cpp *.cu)
# A small kernel's compile time is nearly all headers, and CMake joins no CUDA files. Those with an FFT in a block stay
# apart, since they take long, also where the driver compiles a unit's PTX at its first use.
if(SONOLOOM_JOIN_FOLDERS)
    set(includes)
    foreach(source ${sources})
        file(STRINGS ${source} has_fft REGEX "include.*block_fft")
        if(source MATCHES "\\.cu$" AND NOT has_fft)
            string(APPEND includes "#include \"${source}\"\n")
            list(REMOVE_ITEM sources ${source})
        endif()
    endforeach()
    file(CONFIGURE OUTPUT Unity/small_kernels.cu CONTENT "${includes}" @ONLY)
    list(APPEND sources ${CMAKE_CURRENT_BINARY_DIR}/Unity/small_kernels.cu)
    target_compile_options(sonoloom_gpu_sources INTERFACE -Wno-subobject-linkage)
endif()
target_sources(sonoloom_gpu_sources INTERFACE ${sources})
target_link_libraries(sonoloom_gpu_sources INTERFACE sonoloom_ops)
target_include_directories(sonoloom_gpu_sources INTERFACE ${PROJECT_BINARY_DIR}/generated)
target_compile_definitions(sonoloom_gpu_sources INTERFACE SONOLOOM_OLDEST_CAPABILITY=${oldest_capability})
# Only the entry is exported, so the CUDA runtime inside cannot clash with another in the process.
target_link_options(sonoloom_gpu_sources INTERFACE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# An op with no run() then fails to link. A sanitizer's own symbols are undefined until the program loads.
if(NOT SONOLOOM_SANITIZE)
    target_link_options(sonoloom_gpu_sources INTERFACE LINKER:--no-undefined)
endif()

if(NOT SONOLOOM_CUDA)
    message(STATUS "SONOLOOM_CUDA is off: building without the GPU plug-in")
    return()
endif()

# CUDAToolkit_ROOT chooses among toolkits. The runtime is linked in, so a plug-in from CUDA 12 runs on drivers from 525
# on, and one from CUDA 13 needs 580. Either loads the cuFFT of both, of which the build needs only the header.
find_package(CUDAToolkit 12 QUIET)
if(CUDAToolkit_ROOT)
    file(REAL_PATH ${CUDAToolkit_ROOT} chosen_toolkit)
    file(REAL_PATH "${CUDAToolkit_NVCC_EXECUTABLE}" found_nvcc)
    cmake_path(IS_PREFIX chosen_toolkit "${found_nvcc}" found_chosen)
    if(NOT found_chosen OR NOT TARGET CUDA::cufft OR NOT TARGET CUDA::cudart_static)
        message(FATAL_ERROR "${CUDAToolkit_ROOT} is no CUDA toolkit (12 or later, with cuFFT and the static runtime), "
            "or this folder was configured with another. In that case, run cmake with --fresh.")
    endif()
endif()
if(NOT CUDAToolkit_NVCC_EXECUTABLE OR NOT TARGET CUDA::cufft OR NOT TARGET CUDA::cudart_static)
    message(STATUS "No CUDA toolkit (12 or later, with cuFFT) was found: building without the GPU plug-in")
    return()
endif()
if(NOT CMAKE_CUDA_COMPILER)
    set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
set(CMAKE_CUDA_ARCHITECTURES ${SONOLOOM_CUDA_ARCHITECTURES})
enable_language(CUDA)
# CMake 3.25.1 does not know that nvcc takes C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)

add_library(sonoloom_cuda MODULE)
# clang-tidy reads these sources through the emulated build, whose commands it understands.
set_target_properties(sonoloom_cuda PROPERTIES CUDA_STANDARD 20 CUDA_RUNTIME_LIBRARY None EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(sonoloom_cuda PRIVATE sonoloom_gpu_sources CUDA::cudart_static)
# dlopen() also looks for cuFFT in this machine's toolkit. A wheel, or a build with a chosen toolkit, is for others.
if(NOT SKBUILD AND NOT CUDAToolkit_ROOT)
    get_target_property(cufft_file CUDA::cufft IMPORTED_LOCATION)
    cmake_path(GET cufft_file PARENT_PATH cufft_folder)
    set_target_properties(sonoloom_cuda PROPERTIES INSTALL_RPATH ${cufft_folder} BUILD_WITH_INSTALL_RPATH ON)
endif()
target_compile_options(sonoloom_cuda PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:-Xptxas=--warn-on-spills,--warn-on-local-memory-usage>"
    "$<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<BOOL:${SONOLOOM_WERROR}>>:--Werror=all-warnings>")
