target_sources(sonoloom_ops PRIVATE biquads.cpp cuda_fft_ops.cpp cuda_fusion.cpp cuda_plain_ops.cpp cuda_scratch.cpp
    cuda_stretch.cpp op.cpp resample.cpp stretch.cpp)
