// Vorbis packets, with no Ogg around them, at the quality whose nominal bitrate is the one asked for.
#include "core/codecs/coder.h"

#include <vorbis/vorbisenc.h>

#include <algorithm>
#include <array>
#include <deque>

namespace sonoloom::codecs {
namespace {

// Owns one of libvorbis's structs. Clearing one that is still all zeros is safe, so setting up may fail at any point.
template <class Struct, auto clear>
struct AutoCleared : Struct {
    AutoCleared() : Struct{} {}
    AutoCleared(const AutoCleared&) = delete;
    AutoCleared& operator=(const AutoCleared&) = delete;
    ~AutoCleared() { clear(this); }
};

struct VorbisState {
    VorbisState() { vorbis_info_init(&info); }

    AutoCleared<vorbis_info, vorbis_info_clear> info;
    AutoCleared<vorbis_comment, vorbis_comment_clear> comment;
    AutoCleared<vorbis_dsp_state, vorbis_dsp_clear> state;
    AutoCleared<vorbis_block, vorbis_block_clear> block;
};

void check(int status) {
    require(status == 0, "libvorbis");
}

class VorbisCoder final : public Coder {
public:
    explicit VorbisCoder(const CodecSettings& settings) : m_channels(settings.channels) {
        check(vorbis_encode_setup_managed(&m_encoder.info, m_channels, settings.rate, -1,
                                          long(settings.kilobits * 1000), -1));
        check(vorbis_encode_ctl(&m_encoder.info, OV_ECTL_RATEMANAGE2_SET, nullptr));
        check(vorbis_encode_setup_init(&m_encoder.info));
        check(vorbis_analysis_init(&m_encoder.state, &m_encoder.info));
        check(vorbis_block_init(&m_encoder.state, &m_encoder.block));

        std::array<ogg_packet, 3> headers{};
        check(vorbis_analysis_headerout(&m_encoder.state, &m_encoder.comment, &headers[0], &headers[1], &headers[2]));
        for (ogg_packet& header : headers)
            check(vorbis_synthesis_headerin(&m_decoder.info, &m_decoder.comment, &header));
        check(vorbis_synthesis_init(&m_decoder.state, &m_decoder.info));
        check(vorbis_block_init(&m_decoder.state, &m_decoder.block));
    }

    void code(std::span<const float> block, bool lost, std::vector<float>& decoded) override {
        m_lost.push_back(lost);
        float** rows = vorbis_analysis_buffer(&m_encoder.state, frames);
        for (int index = 0; index < frames * m_channels; ++index)
            rows[index % m_channels][index / m_channels] = block[std::size_t(index)];
        check(vorbis_analysis_wrote(&m_encoder.state, frames));
        while (vorbis_analysis_blockout(&m_encoder.state, &m_encoder.block) == 1) {
            ogg_packet packet{};
            check(vorbis_analysis(&m_encoder.block, &packet));
            decode(packet, decoded);
        }
    }

private:
    static constexpr int frames = 1024;

    // Vorbis's own packets vary in length. Each travels with the block in which the centre of its window lies.
    bool isLost(const ogg_packet& packet) {
        for (; m_firstBlock < packet.granulepos / frames && m_lost.size() > 1; ++m_firstBlock)
            m_lost.pop_front();
        return m_lost.front();
    }

    void decode(ogg_packet& packet, std::vector<float>& decoded) {
        check(vorbis_synthesis(&m_decoder.block, &packet));
        // Vorbis conceals nothing. A lost packet is silent, and the overlap of the windows fades the sound out and in.
        if (isLost(packet))
            for (int channel = 0; channel < m_channels; ++channel)
                std::fill_n(m_decoder.block.pcm[channel], m_decoder.block.pcmend, 0.0F);
        check(vorbis_synthesis_blockin(&m_decoder.state, &m_decoder.block));
        float** rows = nullptr;
        const int ready = vorbis_synthesis_pcmout(&m_decoder.state, &rows);
        for (int frame = 0; frame < ready; ++frame)
            for (int channel = 0; channel < m_channels; ++channel)
                decoded.push_back(rows[channel][frame]);
        check(vorbis_synthesis_read(&m_decoder.state, ready));
    }

    int m_channels;
    VorbisState m_encoder;
    VorbisState m_decoder;
    std::deque<bool> m_lost; // Of the blocks from m_firstBlock on.
    Frames m_firstBlock = 0;
};

} // namespace

std::unique_ptr<Coder> makeVorbisCoder(const CodecSettings& settings) {
    return std::make_unique<VorbisCoder>(settings);
}

} // namespace sonoloom::codecs
