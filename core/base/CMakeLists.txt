sonoloom_layer(base)
find_package(Iconv REQUIRED)
find_package(utf8cpp REQUIRED GLOBAL)
target_link_libraries(sonoloom_base PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
    PRIVATE Iconv::Iconv utf8cpp ZLIB::ZLIB ${CMAKE_DL_LIBS})
set_source_files_properties(places.cpp PROPERTIES COMPILE_DEFINITIONS
    "SONOLOOM_VERSION=\"${PROJECT_VERSION}\";SONOLOOM_SOURCE_RESOURCES=\"${PROJECT_SOURCE_DIR}/resources\"")
