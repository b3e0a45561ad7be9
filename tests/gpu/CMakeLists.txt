set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)
add_library(not_a_plugin MODULE foreign_plugin.cpp)
add_library(plugin_of_another_build MODULE foreign_plugin.cpp)
target_compile_definitions(plugin_of_another_build PRIVATE SONOLOOM_WITH_ENTRY)
add_library(stand_in_cufft SHARED stand_in_cufft.cpp)
set_target_properties(stand_in_cufft PROPERTIES OUTPUT_NAME cufft SOVERSION 11)

# Without the engine, a ThreadSanitizer build of these is quick.
foreach(name backend fft_kernels races)
    sonoloom_test(${name} WITHOUT_ENGINE SOURCES ../support/signals.cpp LIBRARIES sonoloom_ops
        DEPENDS sonoloom_cuda_emulated)
    target_include_directories(gpu_${name}_test PRIVATE ${PROJECT_BINARY_DIR}/generated)
    target_compile_definitions(gpu_${name}_test PRIVATE
        $<TARGET_PROPERTY:sonoloom_test_support,INTERFACE_COMPILE_DEFINITIONS>)
endforeach()

sonoloom_test(block_fft WITHOUT_ENGINE LIBRARIES emulator_sample_kernels)

sonoloom_test(cuda_calls WITHOUT_ENGINE SOURCES ../../gpu/cuda_calls.cpp LIBRARIES emulator_sample_kernels)
sonoloom_test(loader DEPENDS sonoloom_cuda_emulated not_a_plugin plugin_of_another_build stand_in_cufft)
if(TARGET sonoloom_cuda)
    add_dependencies(gpu_loader_test sonoloom_cuda)
endif()
sonoloom_test(engine DEPENDS sonoloom_cuda_emulated)
sonoloom_test(resident_sounds LIBRARIES sonoloom_test_files DEPENDS sonoloom_cuda_emulated)
sonoloom_test(traffic DEPENDS sonoloom_cuda_emulated)
target_include_directories(gpu_traffic_test PRIVATE ${PROJECT_BINARY_DIR}/generated)
sonoloom_test(full_check DEPENDS sonoloom_cuda_emulated)
