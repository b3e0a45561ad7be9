# Compiler settings and output folders that every target shares.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

find_program(SONOLOOM_CCACHE ccache)
if(SONOLOOM_CCACHE)
    set(CMAKE_CXX_COMPILER_LAUNCHER ${SONOLOOM_CCACHE})
    set(CMAKE_CUDA_COMPILER_LAUNCHER ${SONOLOOM_CCACHE})
endif()

# No contraction: a compiler's own choice of fused multiply-adds would let a loop's head and tail round differently.
set(sonoloom_cxx_flags -Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off -fno-math-errno
    -fno-semantic-interposition)
if(SONOLOOM_WERROR)
    list(APPEND sonoloom_cxx_flags -Werror)
endif()
if(SONOLOOM_SANITIZE)
    list(APPEND sonoloom_cxx_flags -fsanitize=${SONOLOOM_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${SONOLOOM_SANITIZE})
    # Sanitized programs are large, and the default linker takes seconds over each.
    include(CheckLinkerFlag)
    check_linker_flag(CXX -fuse-ld=mold SONOLOOM_HAS_MOLD)
    add_link_options($<$<BOOL:${SONOLOOM_HAS_MOLD}>:-fuse-ld=mold>)
endif()
# For code without heavy loops: the same checks as calls, which compile faster than inline ones.
if(SONOLOOM_SANITIZE MATCHES address AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    set(sonoloom_checks_as_calls --param=asan-instrumentation-with-call-threshold=0)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${sonoloom_cxx_flags}>")

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

# The headers and templates that a folder's files share are half of its compile time, so each folder is one unit.
# Highway's kernels include themselves, and stay apart.
function(sonoloom_join_folders target)
    if(NOT SONOLOOM_JOIN_FOLDERS)
        return()
    endif()
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
    # GCC takes an included source file for a header, and so warns of its private types.
    target_compile_options(${target} PRIVATE -Wno-subobject-linkage)
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    foreach(source ${sources})
        cmake_path(ABSOLUTE_PATH source)
        cmake_path(GET source PARENT_PATH folder)
        cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
        string(MAKE_C_IDENTIFIER ${folder} group)
        file(STRINGS ${source} vectors REGEX foreach_target)
        if(NOT vectors)
            set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
        endif()
    endforeach()
endfunction()
