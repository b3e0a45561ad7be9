target_sources(sonoloom_core PRIVATE
    columns.cpp
    quantiles.cpp
    relay.cpp
    relay_socket.cpp
    scopes.cpp
    thinning.cpp
    trace.cpp
    trace_builder.cpp
    trace_reader.cpp
    trace_writer.cpp
    tracer.cpp
    track_events.cpp)
