sonoloom_layer(batch USES transforms)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
target_include_directories(sonoloom_batch SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
