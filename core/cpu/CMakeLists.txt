sonoloom_layer(cpu USES base ops)
target_link_libraries(sonoloom_cpu PRIVATE hwy::hwy)

# All users of one FFTW share its planner, and the plans that one measures change the others' bits. So Sonoloom links a
# copy of its own, if the system has a static library that can go into the Python module.
pkg_check_modules(fftw3f REQUIRED IMPORTED_TARGET GLOBAL fftw3f)
include(CheckCSourceCompiles)
block()
    set(CMAKE_REQUIRED_LIBRARIES ${fftw3f_LIBDIR}/libfftw3f.a m)
    set(CMAKE_REQUIRED_LINK_OPTIONS -shared LINKER:--exclude-libs,ALL)
    set(CMAKE_REQUIRED_INCLUDES ${fftw3f_INCLUDE_DIRS})
    check_c_source_compiles("#include <fftw3.h>\nint main() { return !fftwf_plan_dft_1d(8, 0, 0, 1, 0); }"
        SONOLOOM_PRIVATE_FFTW)
endblock()
if(SONOLOOM_PRIVATE_FFTW)
    target_include_directories(sonoloom_cpu SYSTEM PRIVATE ${fftw3f_INCLUDE_DIRS})
    target_link_libraries(sonoloom_cpu PRIVATE ${fftw3f_LIBDIR}/libfftw3f.a)
    set_source_files_properties(fft.cpp PROPERTIES COMPILE_DEFINITIONS SONOLOOM_PRIVATE_FFTW)
else()
    message(WARNING "There is no usable libfftw3f.a, so the shared FFTW is linked. Another library that plans FFTs in "
        "the same process can then change the last bits of Sonoloom's output.")
    target_link_libraries(sonoloom_cpu PRIVATE PkgConfig::fftw3f)
endif()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
    # The kernels keep vectors in arrays and members, and count lanes at compile time. SVE allows neither, so NEON runs.
    target_compile_definitions(sonoloom_cpu PUBLIC "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
else()
    # Processors with SSSE3 but no SSE4 take the plain code; one target fewer to compile.
    target_compile_definitions(sonoloom_cpu PUBLIC HWY_DISABLED_TARGETS=HWY_SSSE3)
endif()
