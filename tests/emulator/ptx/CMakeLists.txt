# The PTX interpreter, as part of the emulator where nvcc was found.
if(TARGET sonoloom_cuda)
    add_library(sonoloom_ptx OBJECT approximations.cpp builder.cpp collective_ops.cpp execute.cpp float_ops.cpp
        integer_ops.cpp kernel_names.cpp layout.cpp memory.cpp memory_ops.cpp move_ops.cpp ptx.cpp syntax.cpp
        translate.cpp)
    # These let the loops over lanes become vector code.
    target_compile_options(sonoloom_ptx PRIVATE -fno-strict-aliasing -fno-trapping-math -ftree-vectorize)
    sonoloom_join_folders(sonoloom_ptx)
else()
    add_library(sonoloom_ptx OBJECT absent.cpp)
endif()
target_include_directories(sonoloom_ptx PRIVATE ${PROJECT_SOURCE_DIR}/tests/emulator/include ${PROJECT_SOURCE_DIR})

# Builds the .cu files for the host into the target, and where nvcc was found, their PTX too.
function(sonoloom_emulate_kernels target)
    set_source_files_properties(${ARGN} PROPERTIES LANGUAGE CXX)
    # Without inlining, each small array of an FFT lies on the stack, where every access to it is checked.
    if(SONOLOOM_SANITIZE MATCHES address)
        set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS -O2)
    endif()
    if(NOT TARGET sonoloom_cuda)
        return()
    endif()
    # The PTX that the real plug-in carries is that of its newest card.
    list(GET SONOLOOM_CUDA_ARCHITECTURES -1 newest)
    string(REGEX MATCH "^[0-9]+" capability ${newest})
    if(NOT capability)
        set(capability 75)
    endif()
    foreach(source ${ARGN})
        cmake_path(ABSOLUTE_PATH source)
        cmake_path(GET source FILENAME name)
        set(file ${CMAKE_CURRENT_BINARY_DIR}/${name}.ptx)
        add_custom_command(OUTPUT ${file} DEPENDS ${source} DEPFILE ${file}.d VERBATIM
            COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -ptx -std=c++20 -O3 -DNDEBUG -arch=compute_${capability}
                -I${PROJECT_SOURCE_DIR} -MD -MF ${file}.d -o ${file} ${source})
        list(APPEND files ${file})
    endforeach()
    set(embedded ${CMAKE_CURRENT_BINARY_DIR}/${target}_ptx.cpp)
    set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/EmbedPtx.cmake)
    add_custom_command(OUTPUT ${embedded} DEPENDS ${files} ${script} VERBATIM
        COMMAND ${CMAKE_COMMAND} "-DFILES=${files}" -DOUTPUT=${embedded} -P ${script})
    target_sources(${target} PRIVATE ${embedded})
endfunction()
