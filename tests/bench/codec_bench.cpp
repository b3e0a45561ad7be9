// Times the Codec step over the bare library, on 10 s of speech at the codec's own rate, and checks that both give the
// same samples. The exit status is 1 if they differ or the step takes over 15% longer.
// Usage: cmake --build build --target codec_bench && build/test-bin/codec_bench
#include "tests/support/render.h"
#include "tests/support/signals.h"

#include <fmt/core.h>

extern "C" {
#include <bcg729/decoder.h>
#include <bcg729/encoder.h>
#include <libavcodec/avcodec.h>
}
#include <opencore-amrnb/interf_dec.h>
#include <opencore-amrnb/interf_enc.h>
#include <opencore-amrwb/dec_if.h>
#include <spandsp/telephony.h>
#include <speex/speex.h>
#include <vo-amrwbenc/enc_if.h>
// These two need telephony.h first.
#include <spandsp/g722.h>
#include <spandsp/g726.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <ctime>
#include <functional>
#include <vector>

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

// Each bare codec gets its samples in its own format, and replaces them with the decoded ones.
struct Samples {
    std::vector<std::int16_t> integers;
    std::vector<float> floats;
};

using Packet = std::array<std::uint8_t, 320>;

void amrNb(Samples& samples) {
    void* encoder = Encoder_Interface_init(0);
    void* decoder = Decoder_Interface_init();
    Packet packet{};
    for (std::size_t at = 0; at < samples.integers.size(); at += 160) {
        Encoder_Interface_Encode(encoder, MR122, &samples.integers[at], packet.data(), 0);
        Decoder_Interface_Decode(decoder, packet.data(), &samples.integers[at], 0);
    }
    Encoder_Interface_exit(encoder);
    Decoder_Interface_exit(decoder);
}

void amrWb(Samples& samples) {
    void* encoder = E_IF_init();
    void* decoder = D_IF_init();
    Packet packet{};
    for (std::size_t at = 0; at < samples.integers.size(); at += 320) {
        E_IF_encode(encoder, 2, &samples.integers[at], packet.data(), 0);
        D_IF_decode(decoder, packet.data(), &samples.integers[at], 0);
    }
    E_IF_exit(encoder);
    D_IF_exit(decoder);
}

void g722(Samples& samples) {
    g722_encode_state_t* encoder = g722_encode_init(nullptr, 64000, 0);
    g722_decode_state_t* decoder = g722_decode_init(nullptr, 64000, 0);
    Packet packet{};
    for (std::size_t at = 0; at < samples.integers.size(); at += 320)
        g722_decode(decoder, &samples.integers[at], packet.data(),
                    g722_encode(encoder, packet.data(), &samples.integers[at], 320));
    g722_encode_free(encoder);
    g722_decode_free(decoder);
}

void g726(Samples& samples) {
    g726_state_t* encoder = g726_init(nullptr, 32000, G726_ENCODING_LINEAR, G726_PACKING_NONE);
    g726_state_t* decoder = g726_init(nullptr, 32000, G726_ENCODING_LINEAR, G726_PACKING_NONE);
    Packet packet{};
    for (std::size_t at = 0; at < samples.integers.size(); at += 160)
        g726_decode(decoder, &samples.integers[at], packet.data(),
                    g726_encode(encoder, packet.data(), &samples.integers[at], 160));
    g726_free(encoder);
    g726_free(decoder);
}

void g729(Samples& samples) {
    auto* encoder = initBcg729EncoderChannel(0);
    auto* decoder = initBcg729DecoderChannel();
    Packet packet{};
    std::uint8_t bytes = 0;
    for (std::size_t at = 0; at < samples.integers.size(); at += 80) {
        bcg729Encoder(encoder, &samples.integers[at], packet.data(), &bytes);
        bcg729Decoder(decoder, packet.data(), bytes, 0, 0, 0, &samples.integers[at]);
    }
    closeBcg729EncoderChannel(encoder);
    closeBcg729DecoderChannel(decoder);
}

void speex(Samples& samples, const SpeexMode& mode, std::size_t frames, int bitrate) {
    void* encoder = speex_encoder_init(&mode);
    void* decoder = speex_decoder_init(&mode);
    int complexity = 3;
    speex_encoder_ctl(encoder, SPEEX_SET_BITRATE, &bitrate);
    speex_encoder_ctl(encoder, SPEEX_SET_COMPLEXITY, &complexity);
    SpeexBits bits;
    speex_bits_init(&bits);
    for (std::size_t at = 0; at < samples.integers.size(); at += frames) {
        speex_bits_reset(&bits);
        speex_encode_int(encoder, &samples.integers[at], &bits);
        speex_bits_rewind(&bits);
        speex_decode_int(decoder, &bits, &samples.integers[at]);
    }
    speex_bits_destroy(&bits);
    speex_encoder_destroy(encoder);
    speex_decoder_destroy(decoder);
}

void aac(Samples& samples) {
    AVCodecContext* encoder = avcodec_alloc_context3(avcodec_find_encoder_by_name("aac"));
    AVCodecContext* decoder = avcodec_alloc_context3(avcodec_find_decoder_by_name("aac"));
    AVFrame* input = av_frame_alloc();
    AVFrame* output = av_frame_alloc();
    AVPacket* packet = av_packet_alloc();
    for (AVCodecContext* context : {encoder, decoder}) {
        context->sample_fmt = AV_SAMPLE_FMT_FLTP;
        context->sample_rate = 48000;
        context->bit_rate = 64000;
        context->flags |= AV_CODEC_FLAG_BITEXACT;
        av_channel_layout_default(&context->ch_layout, 1);
        avcodec_open2(context, nullptr, nullptr);
    }
    input->format = AV_SAMPLE_FMT_FLTP;
    input->nb_samples = 1024;
    input->ch_layout = encoder->ch_layout;
    av_frame_get_buffer(input, 0);
    float* decoded = samples.floats.data();
    for (std::size_t at = 0; at + 1024 <= samples.floats.size(); at += 1024) {
        av_frame_make_writable(input);
        std::copy_n(&samples.floats[at], 1024, reinterpret_cast<float*>(input->data[0]));
        avcodec_send_frame(encoder, input);
        if (avcodec_receive_packet(encoder, packet) == 0 && avcodec_send_packet(decoder, packet) == 0 &&
            avcodec_receive_frame(decoder, output) == 0)
            decoded = std::copy_n(reinterpret_cast<float*>(output->data[0]), 1024, decoded);
    }
    av_packet_free(&packet);
    av_frame_free(&input);
    av_frame_free(&output);
    avcodec_free_context(&encoder);
    avcodec_free_context(&decoder);
}

struct Case {
    const char* codec;
    int rate;
    double kilobits;
    Frames delay;
    std::function<void(Samples&)> bare;
};

double cpuMilliseconds(const std::function<void()>& work) {
    const std::clock_t began = std::clock();
    work();
    return 1000.0 * double(std::clock() - began) / CLOCKS_PER_SEC;
}

double median(std::vector<double> values) {
    std::ranges::sort(values);
    return values[values.size() / 2];
}

bool measure(const Case& one) {
    const Audio part = speech(one.rate, 10);
    Audio input({1, Frames{10} * one.rate, one.rate});
    Samples original;
    for (Frames frame = 0; frame < input.shape().frames; ++frame) {
        original.integers.push_back(std::int16_t(std::nearbyint(part.row(0)[frame % part.shape().frames] * 32768)));
        original.floats.push_back(input.row(0)[frame] = float(original.integers.back()) / 32768);
    }
    const Chain chain =
        chainOf(fmt::format("{{'type': 'Codec', 'codec': '{}', 'bitrate': {}}}", one.codec, one.kilobits));
    Samples bare;
    Audio ours;
    std::vector<double> times;
    std::vector<double> ratios;
    for (int round = 0; round < 15; ++round) {
        bare = original;
        times.push_back(cpuMilliseconds([&] { one.bare(bare); }));
        ratios.push_back(cpuMilliseconds([&] { ours = render(cpuEngine(), chain, input).audio; }) / times.back());
    }
    bool same = true;
    for (Frames frame = 0; frame < Frames{9} * one.rate; ++frame) {
        const auto late = std::size_t(frame + one.delay);
        same &= ours.row(0)[frame] ==
                (std::string_view(one.codec) == "aac" ? bare.floats[late] : float(bare.integers[late]) / 32768);
    }
    fmt::print("{:7} {:5} Hz {:5} kbit/s: bare {:6.1f} ms, the step {:.3f} times that{}\n", one.codec, one.rate,
               one.kilobits, median(times), median(ratios), same ? "" : "; THE SAMPLES DIFFER");
    return same && median(ratios) <= 1.15;
}

} // namespace

int main() {
    const std::array<Case, 8> cases{{
        {"amr-nb", 8000, 12.2, 40, amrNb},
        {"amr-wb", 16000, 12.65, 95, amrWb},
        {"g722", 16000, 64, 22, g722},
        {"g726", 8000, 32, 0, g726},
        {"g729", 8000, 8, 40, g729},
        {"speex", 8000, 15, 80, [](Samples& samples) { speex(samples, speex_nb_mode, 160, 15000); }},
        {"speex", 16000, 27.8, 223, [](Samples& samples) { speex(samples, speex_wb_mode, 320, 27800); }},
        {"aac", 48000, 64, 1024, aac},
    }};
    av_log_set_level(AV_LOG_QUIET);
    return std::ranges::count_if(cases, measure) == std::ssize(cases) ? 0 : 1;
}
