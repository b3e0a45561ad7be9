sonoloom_test(data_sets guard jobs labels problems records resume shards LIBRARIES sonoloom_test_files)
