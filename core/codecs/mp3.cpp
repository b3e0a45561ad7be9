// MP3 at a constant bitrate, by LAME and mpg123.
#include "core/base/fork_safety.h"
#include "core/base/owned.h"
#include "core/codecs/coder.h"

#include <lame/lame.h>
#include <mpg123.h>

#include <mutex>

namespace sonoloom::codecs {
namespace {

class Mp3Coder final : public Coder {
public:
    explicit Mp3Coder(const CodecSettings& settings) : m_channels(settings.channels) {
        // Setting up writes tables that all of LAME's encoders share.
        static ProcessMutex settingUp;
        const std::scoped_lock lock(settingUp);
        m_encoder.reset(lame_init());
        lame_global_flags* encoder = m_encoder.get();
        require(encoder != nullptr, "LAME");
        lame_set_num_channels(encoder, m_channels);
        lame_set_in_samplerate(encoder, settings.rate);
        lame_set_out_samplerate(encoder, settings.rate);
        lame_set_brate(encoder, int(settings.kilobits));
        lame_set_quality(encoder, settings.quality);
        lame_set_bWriteVbrTag(encoder, 0);
        lame_set_write_id3tag_automatic(encoder, 0);
        require(lame_init_params(encoder) >= 0 && lame_get_brate(encoder) == int(settings.kilobits), "LAME");

        m_decoder.reset(mpg123_new(nullptr, nullptr));
        mpg123_handle* decoder = m_decoder.get();
        require(decoder != nullptr &&
                    mpg123_param(decoder, MPG123_FLAGS, MPG123_QUIET | MPG123_NO_READAHEAD, 0) == MPG123_OK &&
                    mpg123_format_none(decoder) == MPG123_OK &&
                    mpg123_format(decoder, settings.rate, m_channels == 2 ? MPG123_STEREO : MPG123_MONO,
                                  MPG123_ENC_FLOAT_32) == MPG123_OK &&
                    mpg123_open_feed(decoder) == MPG123_OK,
                "mpg123");
    }

    Frames delayFrames() const override { return mp3DelayFrames; }

    void code(std::span<const float> block, bool /*lost*/, std::vector<float>& decoded) override {
        const int size = int(m_bytes.size());
        const int written = m_channels == 2 ? lame_encode_buffer_interleaved_ieee_float(m_encoder.get(), block.data(),
                                                                                        frames, m_bytes.data(), size)
                                            : lame_encode_buffer_ieee_float(m_encoder.get(), block.data(), block.data(),
                                                                            frames, m_bytes.data(), size);
        require(written >= 0, "LAME");
        require(mpg123_feed(m_decoder.get(), m_bytes.data(), std::size_t(written)) == MPG123_OK, "mpg123");
        for (int status = MPG123_OK; status != MPG123_NEED_MORE;) {
            std::size_t bytes = 0;
            status = mpg123_read(m_decoder.get(), m_samples.data(), sizeof m_samples, &bytes);
            require(status == MPG123_OK || status == MPG123_NEW_FORMAT || status == MPG123_NEED_MORE, "mpg123");
            decoded.insert(decoded.end(), m_samples.data(), m_samples.data() + bytes / sizeof(float));
        }
    }

private:
    static constexpr int frames = 1152;

    int m_channels;
    Owned<lame_global_flags, lame_close> m_encoder;
    Owned<mpg123_handle, mpg123_delete> m_decoder;
    std::array<unsigned char, frames * 5 / 4 + 7200> m_bytes{}; // LAME's stated worst case.
    std::array<float, std::size_t{2} * frames> m_samples{};
};

} // namespace

std::unique_ptr<Coder> makeMp3Coder(const CodecSettings& settings) {
    return std::make_unique<Mp3Coder>(settings);
}

} // namespace sonoloom::codecs
