add_library(sonoloom_op_runner STATIC op_runner.cpp reference.cpp)
target_link_libraries(sonoloom_op_runner PUBLIC sonoloom_test_support)

sonoloom_test(harness SOURCES op_cases.cpp LIBRARIES sonoloom_op_runner hwy::hwy DEPENDS sonoloom_cuda_emulated)
sonoloom_test(filter_precision LIBRARIES sonoloom_op_runner hwy::hwy DEPENDS sonoloom_cuda_emulated)
sonoloom_test(kernel_counts LIBRARIES sonoloom_op_runner DEPENDS sonoloom_cuda_emulated)

add_test(NAME ops.harness_ptx COMMAND ops_harness_test)
set_tests_properties(ops.harness_ptx PROPERTIES
    ENVIRONMENT SONOLOOM_EMULATED_KERNELS=ptx SKIP_REGULAR_EXPRESSION "PTX cannot run here")
sonoloom_limit_time(ops.harness_ptx)
