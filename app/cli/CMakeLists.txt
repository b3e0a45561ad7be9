find_package(CLI11 REQUIRED)

add_executable(sonoloom_cli
    main.cpp batch_commands.cpp catalogue_command.cpp doctor_command.cpp evaluate_command.cpp
    import_command.cpp interrupt.cpp memory_commands.cpp survey_commands.cpp terminal.cpp trace_option.cpp)
set_target_properties(sonoloom_cli PROPERTIES OUTPUT_NAME sonoloom-cli)
target_link_libraries(sonoloom_cli PRIVATE sonoloom_core CLI11::CLI11)
sonoloom_join_folders(sonoloom_cli)

# In a wheel it lies beside the module, and so finds the same presets, plug-in and FFmpeg.
if(SKBUILD)
    install(TARGETS sonoloom_cli DESTINATION sonoloom)
endif()
