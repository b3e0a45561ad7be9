sonoloom_test(memory)
sonoloom_test(forecast SOURCES ../transforms/variants.cpp)
sonoloom_test(growth LIBRARIES sonoloom_test_files)
