target_sources(sonoloom_core PRIVATE agreement.cpp cuda_loader.cpp)
include(${PROJECT_SOURCE_DIR}/cmake/CudaBuildId.cmake)
set_source_files_properties(cuda_loader.cpp TARGET_DIRECTORY sonoloom_core PROPERTIES
    INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/generated)

target_sources(sonoloom_core PRIVATE
    arena.cpp
    backend_pool.cpp
    builder.cpp
    builder_ops.cpp
    clip_groups.cpp
    device_cache.cpp
    device_description.cpp
    engine.cpp
    forecast.cpp
    forecast_json.cpp
    launch_time.cpp
    machine.cpp
    program.cpp
    record.cpp
    resident_sounds.cpp
    run_trace.cpp
    runner.cpp
    scalar.cpp
    schedule.cpp
    self_check.cpp
    slab_pool.cpp
    soak.cpp
    sound_choice.cpp
    spill_file.cpp
    tiled_run.cpp
    time_map.cpp
    whole_plan.cpp
    whole_run.cpp)
