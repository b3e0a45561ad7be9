find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(fftw3f REQUIRED IMPORTED_TARGET fftw3f)

# What the CUDA plug-in shares with the engine. It must link nothing under the GPL, so no FFTW.
add_library(sonoloom_ops STATIC)
target_include_directories(sonoloom_ops PUBLIC ${PROJECT_SOURCE_DIR})
add_subdirectory(ops)

add_library(sonoloom_core STATIC)
target_link_libraries(sonoloom_core
    PUBLIC sonoloom_ops fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
    PRIVATE hwy::hwy PkgConfig::fftw3f ${CMAKE_DL_LIBS})
foreach(folder base trace chain codecs transforms features cpu engine check audio batch analysis)
    add_subdirectory(${folder})
endforeach()
sonoloom_join_folders(sonoloom_core)
