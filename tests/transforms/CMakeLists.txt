sonoloom_test(active_snr alignment call_presets catalogue codec_losses codecs level_and_filters level_checks
    noise_and_rooms presets room_simulator taps timing vocoder
    SOURCES codec_rig.cpp variants.cpp
    LIBRARIES sonoloom_test_files PkgConfig::codecs
    DEPENDS sonoloom_cuda_emulated)
