sonoloom_test(harness SOURCES op_cases.cpp op_runner.cpp reference.cpp LIBRARIES hwy::hwy DEPENDS sonoloom_cuda_emulated)

add_test(NAME ops.harness_ptx COMMAND ops_harness_test)
set_tests_properties(ops.harness_ptx PROPERTIES
    TIMEOUT 600 ENVIRONMENT SONOLOOM_EMULATED_KERNELS=ptx SKIP_REGULAR_EXPRESSION "PTX cannot run here")
