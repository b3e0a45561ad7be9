sonoloom_test(chain_file draws import)
add_test(NAME chain.reference_is_current COMMAND sonoloom_reference check ${PROJECT_SOURCE_DIR})
