// Decodes packets of audio through libavcodec.
#pragma once

#include "core/audio/codecs/ffmpeg_handles.h"
#include "core/audio/codecs/input_file.h"
#include "core/ops/signal.h"

#include <utility>

namespace sonoloom {

// All that opening a stream's decoder takes, so that it needs no demuxer.
struct FfmpegStream {
    const AVCodec* codec = nullptr;
    FfmpegHandle<AVCodecParameters> parameters;
    AVRational timeBase{};
};

class FfmpegCodec {
public:
    // Whether libavcodec drops the encoder's delay and padding, where the container marks them.
    enum class Trimming { Automatic, None };

    FfmpegCodec(const InputFile& file, const FfmpegStream& stream, Trimming trimming);

    // Null marks the end of the stream. Call receive() until it gives null before sending again.
    void send(const AVPacket* packet);

    // The frame lasts until the next call.
    const AVFrame* receive();

    // Decodes a packet only for the state that it leaves, and returns how many frames it gave.
    Frames discard(const AVPacket& packet);

    // Whether a packet could not be decoded since the last call.
    bool takeFailure() { return std::exchange(m_failed, false); }

    int profile() const { return m_context->profile; }

private:
    const AVFrame* amrSilence();

    FfmpegHandle<AVCodecContext> m_context;
    FfmpegHandle<AVFrame> m_frame;
    bool m_failed = false;
    bool m_paused = false; // The last packet was a pause in AMR, whose silence is yet to be received.
};

// `target` has the frame's channels, and at most its length. Throws FileError for a sample format that is not read.
void convertSamples(const InputFile& file, const AVFrame& frame, const View& target);

// How many frames the container says to drop from the start and the end of a packet.
struct PacketTrim {
    Frames start = 0;
    Frames end = 0;
};

PacketTrim trimOf(const AVPacket& packet);

// From the packet's first bytes, at 48 kHz. 0 if it is not valid.
Frames framesInOpusPacket(const AVPacket& packet);

} // namespace sonoloom
