sonoloom_layer(chain USES base)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET GLOBAL yaml-cpp)
target_link_libraries(sonoloom_chain PRIVATE PkgConfig::yaml)
# A file is imported once, and these compile far sooner without the optimiser's full effort.
set_source_files_properties(import/dialects.cpp import/document.cpp import/importer.cpp import/python.cpp
    import/python_call.cpp import/python_values.cpp import/yaml.cpp PROPERTIES COMPILE_OPTIONS -O1)
