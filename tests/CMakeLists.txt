find_package(Qt6 REQUIRED COMPONENTS Test)
find_package(hwy REQUIRED)
# Qt also defines each test's folders, for QFINDTESTDATA. None uses it, and they could then share no compiled header.
set_target_properties(Qt6::Test PROPERTIES INTERFACE_COMPILE_DEFINITIONS QT_TESTLIB_LIB)

set(quick_compile_flags -O0 ${sonoloom_checks_as_calls})

add_subdirectory(support)
add_library(sonoloom_watchdog_wait OBJECT support/watchdog_wait.cpp)

# The headers that nearly every test reads, compiled once. It is a program so that it gets a test's flags.
function(sonoloom_test_headers target)
    file(CONFIGURE OUTPUT ${target}.cpp CONTENT "int main() {}\n")
    add_executable(${target} ${CMAKE_CURRENT_BINARY_DIR}/${target}.cpp)
    set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(${target} PRIVATE Qt6::Test)
    target_compile_options(${target} PRIVATE ${quick_compile_flags})
    target_precompile_headers(${target} PRIVATE
        <QTest> <complex> <condition_variable> <deque> <filesystem> <fstream> <random> <ranges> <set> <span> <thread>
        <nlohmann/json.hpp>)
endfunction()
sonoloom_test_headers(test_headers)

# QTest's header has more in it where Qt Widgets is linked.
if(SONOLOOM_WINDOW)
    find_package(Qt6 REQUIRED COMPONENTS Widgets)
    sonoloom_test_headers(window_test_headers)
    target_link_libraries(window_test_headers PRIVATE Qt6::Widgets)
    target_precompile_headers(window_test_headers PRIVATE <QtWidgets>)
endif()

# Ends a test that hangs. Sanitizers make the tests about five times slower. Qt Test has a limit of its own for each test
# function, five minutes by default, which a slow machine can reach; it is set to the same time.
function(sonoloom_limit_time test)
    set(seconds 600)
    if(SONOLOOM_SANITIZE)
        set(seconds 1200)
    endif()
    set_property(TEST ${test} PROPERTY TIMEOUT ${seconds})
    set_property(TEST ${test} APPEND PROPERTY ENVIRONMENT QTEST_FUNCTION_TIMEOUT=${seconds}000)
endfunction()

# One Qt Test program from NAME_test.cpp, known to CTest as FOLDER.NAME.
function(sonoloom_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg WITHOUT_ENGINE "" "SOURCES;LIBRARIES;DEPENDS;ENVIRONMENT")
    cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
    set(target ${folder}_${name}_test)
    add_executable(${target} ${name}_test.cpp ${arg_SOURCES})
    set_target_properties(${target} PROPERTIES AUTOMOC ON RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)
    target_link_libraries(${target} PRIVATE Qt6::Test sonoloom_watchdog_wait ${arg_LIBRARIES})
    if(NOT arg_WITHOUT_ENGINE)
        target_link_libraries(${target} PRIVATE sonoloom_test_support)
    endif()
    # Test code itself need not be fast, and it compiles in half the time.
    set_source_files_properties(${name}_test.cpp PROPERTIES COMPILE_OPTIONS "${quick_compile_flags}")
    if(sonoloom_ui_rig IN_LIST arg_LIBRARIES OR Qt6::Widgets IN_LIST arg_LIBRARIES)
        target_precompile_headers(${target} REUSE_FROM window_test_headers)
    else()
        target_precompile_headers(${target} REUSE_FROM test_headers)
    endif()
    set_source_files_properties(${arg_SOURCES} ${CMAKE_CURRENT_BINARY_DIR}/${target}_autogen/mocs_compilation.cpp
        PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
    if(arg_DEPENDS)
        add_dependencies(${target} ${arg_DEPENDS})
    endif()
    add_test(NAME ${folder}.${name} COMMAND ${target})
    set_tests_properties(${folder}.${name} PROPERTIES ENVIRONMENT "${arg_ENVIRONMENT}")
    sonoloom_limit_time(${folder}.${name})
    # The long ones start first, so that no core idles at the end.
    if(name MATCHES "^(full_check|catalogue|engine|editing|running|profile)$")
        set_tests_properties(${folder}.${name} PROPERTIES COST 100)
    endif()
endfunction()

foreach(folder emulator base chain ops transforms features engine gpu audio batch trace preview cli fuzz bench)
    add_subdirectory(${folder})
endforeach()
if(SONOLOOM_WINDOW)
    add_subdirectory(ui)
    add_subdirectory(python)
    add_subdirectory(fixtures)
endif()
