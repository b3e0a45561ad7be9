# What "cmake --install" puts in a prefix, in the components "programs" and "cuda", and their Debian packages.
# The folders are fixed, because the programs look for their files from where they lie.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME programs)
set(documents share/doc/sonoloom)

install(TARGETS sonoloom_cli DESTINATION bin)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/resources/ DESTINATION share/sonoloom PATTERN icons EXCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION ${documents})
install(FILES ${SONOLOOM_CARRIED_FFMPEG} DESTINATION lib/sonoloom)

file(READ ${PROJECT_SOURCE_DIR}/LICENSE mit_licence)
configure_file(copyright.in copyright @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/copyright DESTINATION ${documents})
# These are all headers, so the programs hold copies of them and must carry their notices.
foreach(library libcli11-dev librandom123-dev libutfcpp-dev libxxhash-dev nlohmann-json3-dev)
    install(FILES /usr/share/doc/${library}/copyright DESTINATION ${documents}/licences RENAME ${library} OPTIONAL)
endforeach()

# Installs the manual page of a program from its NAME.1.in.
function(install_manual_page target)
    get_target_property(name ${target} OUTPUT_NAME)
    install(CODE "
        set(page [[${CMAKE_CURRENT_SOURCE_DIR}/${name}.1.in]])
        set(output [[${CMAKE_CURRENT_BINARY_DIR}/${name}.1]])
        set(program [[$<TARGET_FILE:${target}>]])
        set(version ${PROJECT_VERSION})
        include([[${CMAKE_CURRENT_SOURCE_DIR}/ManualPage.cmake]])")
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.1.gz DESTINATION share/man/man1)
endfunction()

install_manual_page(sonoloom_cli)
if(SONOLOOM_WINDOW)
    install(TARGETS sonoloom_desktop DESTINATION bin)
    install_manual_page(sonoloom_desktop)
    install(FILES sonoloom.desktop DESTINATION share/applications)
    install(FILES ${PROJECT_SOURCE_DIR}/resources/icons/sonoloom.svg DESTINATION share/icons/hicolor/scalable/apps)
endif()

if(TARGET sonoloom_cuda)
    install(TARGETS sonoloom_cuda DESTINATION lib/sonoloom COMPONENT cuda)
    configure_file(cuda-copyright.in cuda-copyright @ONLY)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/cuda-copyright DESTINATION share/doc/sonoloom-cuda RENAME copyright
        COMPONENT cuda)
endif()

include(DebianPackages.cmake)
