// Writes MP3 and AIFF through libsndfile.
#include "core/audio/codecs/encoder.h"
#include "core/audio/codecs/pcm.h"
#include "core/audio/codecs/sndfile_stream.h"

#include <fmt/core.h>

namespace sonoloom {
namespace {

int formatFor(const EncoderSetup& setup) {
    if (setup.container == Container::Mp3) {
        setup.limitChannels("MP3", 2);
        setup.requireSamples();
        return int{SF_FORMAT_MPEG} | SF_FORMAT_MPEG_LAYER_III;
    }
    const int sampleBytes = setup.encoding == Encoding::Float ? 4 : setup.encoding == Encoding::Pcm24 ? 3 : 2;
    if (setup.shape.frames * setup.shape.rows * sampleBytes > INT32_MAX - 1024)
        setup.fail("AIFF holds at most 2 GiB; choose WAV or FLAC");
    return int{SF_FORMAT_AIFF} | (sampleBytes == 4   ? SF_FORMAT_FLOAT
                                  : sampleBytes == 3 ? SF_FORMAT_PCM_24
                                                     : SF_FORMAT_PCM_16);
}

class SndfileEncoder final : public Encoder {
public:
    explicit SndfileEncoder(const EncoderSetup& setup) : m_setup(setup), m_cursor(setup.file) {
        SF_VIRTUAL_IO callbacks{
            [](void* cursor) { return OutputCursor::of(cursor).size(); },
            [](sf_count_t offset, int whence, void* cursor) { return OutputCursor::of(cursor).seek(offset, whence); },
            [](void*, sf_count_t, void*) { return sf_count_t{0}; },
            [](const void* bytes, sf_count_t count, void* cursor) {
                return OutputCursor::of(cursor).write(bytes, std::size_t(count)) ? count : 0;
            },
            [](void* cursor) { return OutputCursor::of(cursor).position(); }};
        SF_INFO info{.samplerate = setup.shape.rate, .channels = setup.shape.rows, .format = formatFor(setup)};
        std::string problem;
        m_stream = openSndfileStream(callbacks, SFM_WRITE, info, &m_cursor, problem);
        require(m_stream != nullptr, problem);
        // The PEAK chunk holds the time of day, so equal audio would give different files.
        sf_command(m_stream.get(), SFC_SET_ADD_PEAK_CHUNK, nullptr, SF_FALSE);
    }

    // The pieces have a fixed size, so that the file cannot depend on how the samples arrive.
    void write(const View& samples) override {
        const Frames longest = Frames(PcmWorkspace::sampleCount) / samples.rows;
        for (Frames first = samples.range.begin; first < samples.range.end;) {
            const Frames end = std::min(roundUp(first + 1, longest), samples.range.end);
            const std::size_t held = m_piece.size();
            m_piece.resize(held + std::size_t((end - first) * samples.rows));
            interleave(samples.part({first, end}), m_piece.data() + held);
            if (end % longest == 0)
                writePiece();
            first = end;
        }
    }

    void finish() override {
        writePiece();
        const int status = sf_close(m_stream.release());
        require(status == SF_ERR_NO_ERROR, sf_error_number(std::max(status, 0)));
        m_cursor.flush();
    }

private:
    void writePiece() {
        const auto count = sf_count_t(m_piece.size());
        if (m_setup.encoding == Encoding::Pcm16 || m_setup.encoding == Encoding::Pcm24) {
            // libsndfile's own conversion wraps on overflow, and with clipping turned on it uses another scale.
            const int bits = m_setup.encoding == Encoding::Pcm16 ? 16 : 24;
            const std::span integers(reinterpret_cast<int*>(PcmWorkspace::bytes().data()), m_piece.size());
            encodeIntegers(bits, m_piece, integers.data());
            for (int& integer : integers)
                integer *= 1 << (32 - bits);
            requireAll(sf_write_int(m_stream.get(), integers.data(), count));
        } else {
            requireAll(sf_write_float(m_stream.get(), m_piece.data(), count));
        }
        m_piece.clear();
    }

    void requireAll(sf_count_t written) const { require(written == std::ssize(m_piece), sf_strerror(m_stream.get())); }

    void require(bool succeeded, std::string_view problem) const {
        m_cursor.check();
        if (!succeeded)
            m_setup.fail(fmt::format("libsndfile reports \"{}\"", problem));
    }

    EncoderSetup m_setup;
    OutputCursor m_cursor;
    std::vector<float> m_piece; // Interleaved.
    SndfileStream m_stream;
};

} // namespace

std::unique_ptr<Encoder> makeSndfileEncoder(const EncoderSetup& setup) {
    return std::make_unique<SndfileEncoder>(setup);
}

} // namespace sonoloom
