# The packages sonoloom and sonoloom-cuda, which scripts/package makes.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME sonoloom)
set(CPACK_PACKAGE_CONTACT "The Sonoloom authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "workbench for audio data augmentation")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION sound)

# Unless a lone component is named here, CPack ignores all its settings.
set(CPACK_COMPONENTS_ALL programs)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_NAME sonoloom)
set(CPACK_DEBIAN_PROGRAMS_DESCRIPTION "Build a chain of random transforms, hear it, watch each step's time and
memory, and run the same chain on folders and data sets from the command
line. Demo audio and presets are included.")
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_SUGGESTS sonoloom-cuda)

# dpkg-shlibdeps finds what the programs link. The rest is loaded while they run.
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_SHLIBDEPS ON)
set(loaded_packages)
# The Codec step works without these, and names the one that it misses.
set(recommended_packages libopencore-amrnb0 libopencore-amrwb0 libvo-amrwbenc0 libspandsp2 libbcg729-0 libspeex1)
if(SONOLOOM_HAS_FFMPEG)
    string(REGEX MATCH "^[0-9]+" avformat_major ${avformat_VERSION})
    list(APPEND loaded_packages libavformat${avformat_major})
endif()
if(SONOLOOM_WINDOW)
    # ALSA reaches PulseAudio and PipeWire through its plug-ins.
    list(APPEND loaded_packages qt6-qpa-plugins fonts-dejavu-core fonts-inter libasound2-plugins hicolor-icon-theme)
    list(APPEND recommended_packages qt6-wayland)
endif()
list(JOIN loaded_packages ", " CPACK_DEBIAN_PROGRAMS_PACKAGE_DEPENDS)
list(JOIN recommended_packages ", " CPACK_DEBIAN_PROGRAMS_PACKAGE_RECOMMENDS)

if(TARGET sonoloom_cuda)
    find_package(CUDAToolkit QUIET)
    list(APPEND CPACK_COMPONENTS_ALL cuda)
    set(CPACK_DEBIAN_CUDA_PACKAGE_NAME sonoloom-cuda)
    set(CPACK_DEBIAN_CUDA_DESCRIPTION "This plug-in runs Sonoloom's chains on NVIDIA cards. It needs NVIDIA's driver
for CUDA ${CUDAToolkit_VERSION_MAJOR} or later. FFTs of unusual sizes also need the cuFFT of CUDA 12 or 13.")
    set(CPACK_DEBIAN_CUDA_PACKAGE_DEPENDS "sonoloom (= ${PROJECT_VERSION}), libc6, libstdc++6")
    set(CPACK_DEBIAN_CUDA_PACKAGE_SUGGESTS
        "libcufft-${CUDAToolkit_VERSION_MAJOR}-${CUDAToolkit_VERSION_MINOR} | libcufft11")
endif()

include(CPack)
