sonoloom_test(memory)
sonoloom_test(forecast)
sonoloom_test(growth LIBRARIES sonoloom_test_files)
