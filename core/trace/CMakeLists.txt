target_sources(sonoloom_core PRIVATE
    columns.cpp
    quantiles.cpp
    scopes.cpp
    thinning.cpp
    trace.cpp
    trace_builder.cpp
    trace_reader.cpp
    trace_writer.cpp
    tracer.cpp
    track_events.cpp)
