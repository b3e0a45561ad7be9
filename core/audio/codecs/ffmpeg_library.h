// FFmpeg's libraries, loaded when a file or a codec first needs them: a system's bring over a hundred others with them.
#pragma once

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/opt.h>
}

#include <string>

// clang-format off
#define SONOLOOM_FFMPEG_FUNCTIONS(X) \
    X(av_find_best_stream) X(av_frame_alloc) X(av_frame_free) X(av_freep) X(av_log_set_level) X(av_malloc) \
    X(av_opt_set) X(av_packet_alloc) X(av_packet_free) X(av_packet_unref) X(av_read_frame) X(av_seek_frame) \
    X(av_version_info) X(avcodec_alloc_context3) X(avcodec_free_context) X(avcodec_open2) \
    X(avcodec_parameters_to_context) X(avcodec_receive_frame) X(avcodec_send_packet) X(avformat_alloc_context) \
    X(avformat_close_input) X(avformat_find_stream_info) X(avformat_open_input) X(avio_alloc_context) \
    X(avio_context_free) X(av_codec_iterate) X(avcodec_version) X(avformat_version) X(avutil_version) \
    X(av_add_index_entry) X(av_dict_get) X(av_new_packet) X(av_packet_ref) X(avcodec_parameters_alloc) \
    X(avcodec_parameters_copy) X(avcodec_parameters_free) X(avformat_index_get_entry_from_timestamp) \
    X(av_channel_layout_default) X(av_frame_get_buffer) X(av_frame_make_writable) X(avcodec_find_decoder_by_name) \
    X(avcodec_find_encoder_by_name) X(avcodec_parameters_from_context) X(avcodec_receive_packet) X(avcodec_send_frame)
// clang-format on

namespace sonoloom {

struct Ffmpeg {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is the name of a member.
#define SONOLOOM_DECLARE(name) decltype(&::name) name = nullptr;
    SONOLOOM_FFMPEG_FUNCTIONS(SONOLOOM_DECLARE)
#undef SONOLOOM_DECLARE

    std::string audioCodecs; // Their names, separated by commas.
    std::string problem;     // Why the functions cannot be called; empty if they can.
};

const Ffmpeg& ffmpeg();

} // namespace sonoloom
