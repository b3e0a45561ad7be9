// Ownership of FFmpeg's structures.
#pragma once

#include "core/audio/codecs/ffmpeg_library.h"

#include <memory>
#include <new>

namespace sonoloom {

struct FfmpegRelease {
    void operator()(AVIOContext* context) const {
        ffmpeg().av_freep(static_cast<void*>(&context->buffer));
        ffmpeg().avio_context_free(&context);
    }
    void operator()(AVFormatContext* context) const { ffmpeg().avformat_close_input(&context); }
    void operator()(AVCodecContext* context) const { ffmpeg().avcodec_free_context(&context); }
    void operator()(AVCodecParameters* parameters) const { ffmpeg().avcodec_parameters_free(&parameters); }
    void operator()(AVPacket* packet) const { ffmpeg().av_packet_free(&packet); }
    void operator()(AVFrame* frame) const { ffmpeg().av_frame_free(&frame); }
};

template <class Handle>
using FfmpegHandle = std::unique_ptr<Handle, FfmpegRelease>;

template <class Handle>
Handle* allocated(Handle* handle) {
    if (handle == nullptr)
        throw std::bad_alloc();
    return handle;
}

} // namespace sonoloom
