sonoloom_test(forecast growth memory SOURCES ../transforms/variants.cpp LIBRARIES sonoloom_test_files)
