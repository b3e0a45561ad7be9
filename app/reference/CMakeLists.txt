# A tool for developers, which is not installed.
add_executable(sonoloom_reference example_text.cpp json_schema.cpp main.cpp page.cpp)
set_target_properties(sonoloom_reference PROPERTIES OUTPUT_NAME sonoloom-reference UNITY_BUILD ON)
target_compile_options(sonoloom_reference PRIVATE -O0)
target_link_libraries(sonoloom_reference PRIVATE sonoloom_core)
