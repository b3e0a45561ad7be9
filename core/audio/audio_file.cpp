#include "core/audio/audio_file.h"

#include "core/audio/codecs/decoder.h"
#include "core/audio/codecs/signature.h"
#include "core/audio/encoded_audio.h"
#include "core/base/error.h"
#include "core/base/tar_index.h"
#include "core/base/text.h"

#include <FLAC/format.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <opus.h>
#include <sndfile.h>
#include <vorbis/codec.h>

namespace sonoloom {
namespace {

using namespace std::string_view_literals;

// In the order of the enumerations.
constexpr std::array containerNames{"wav"sv, "flac"sv, "ogg"sv, "opus"sv, "mp3"sv, "aiff"sv, "other"sv};
constexpr std::array encodingNames{"pcm16"sv, "pcm24"sv, "float"sv, "other"sv};

// The last name, "other", cannot be asked for.
int indexOfName(std::span<const std::string_view> names, std::string_view name, std::string_view what) {
    const auto choices = names.first(names.size() - 1);
    if (const auto found = std::ranges::find(choices, lowerCase(name)); found != choices.end())
        return int(found - choices.begin());
    throw UsageError(fmt::format("\"{}\" is not {}; choose {} or {}.", printable(name), what,
                                 fmt::join(choices.first(choices.size() - 1), ", "), choices.back()));
}

// FFmpeg reads SPHERE's shortened PCM. No library reads its other packed codings, which most telephone corpora use.
void requireReadableSphere(const InputFile& file) {
    const std::string_view header = file.head().substr(0, file.head().find("end_head"));
    const std::size_t field = header.find("\nsample_coding ");
    if (!header.starts_with("NIST_1A") || field == std::string_view::npos)
        return;
    std::string_view coding = header.substr(field + 1, header.find('\n', field + 1) - field - 1);
    coding = coding.substr(0, coding.find_last_not_of(" \r") + 1);
    coding.remove_prefix(coding.rfind(' ') + 1);
    if (coding.find("embedded-") == std::string_view::npos || coding.starts_with("pcm,embedded-shorten"))
        return;
    const bool shortened = coding.find("embedded-shorten") != std::string_view::npos;
    file.fail(fmt::format("it is SPHERE in {}(\"{}\"), which cannot be read; convert it with {}",
                          !shortened                   ? "a packed coding "
                          : coding.starts_with("ulaw") ? "shortened mu-law "
                                                       : "a shortened coding ",
                          printable(coding),
                          shortened ? "the LDC's sph2pipe: sph2pipe -f wav -p IN.sph OUT.wav"
                                    : "w_decode, from NIST's SPHERE tools"));
}

// Null if the file is left to FFmpeg.
std::unique_ptr<Decoder> decoderFor(const SharedInput& file) {
    switch (signatureOf(*file)) {
    case Signature::Wav:
        if (auto plain = makeWavDecoder(file))
            return plain;
        return makeSndfileDecoder(file);
    case Signature::Flac:
        return makeFlacDecoder(file);
    case Signature::Vorbis:
        return makeVorbisDecoder(file);
    case Signature::Opus:
        return makeOpusDecoder(file);
    case Signature::Mpeg:
    case Signature::TaggedMpeg:
        return makeMp3Decoder(file);
    case Signature::Sndfile:
        requireReadableSphere(*file);
        return makeSndfileDecoder(file);
    case Signature::Unknown:
        return makeSndfileDecoder(file);
    case Signature::Text:
        file->fail(file->head().starts_with("version https://git-lfs")
                       ? "it is a Git LFS pointer, not audio; \"git lfs pull\" fetches the audio"
                       : "it holds text, not audio");
    case Signature::Tar:
        file->fail("it is a tar archive, not one audio file; name a member, as in NAME.tar/MEMBER, or give a batch the "
                   "archive as a WebDataset shard whose name ends in .tar");
    case Signature::Parquet:
        file->fail("it is a Parquet table, not an audio file; Python's sonoloom.batch(chain, \"train.parquet\", "
                   "\"out\") augments its rows");
    case Signature::Ffmpeg:
        break;
    }
    return nullptr;
}

std::unique_ptr<Decoder> openDecoder(const SharedInput& input) {
    if (input->size() == 0)
        input->fail("it is empty");
    std::unique_ptr<Decoder> decoder = decoderFor(input);
    const bool opened = decoder && decoder->open();
    input->requireNoFailedRead();
    if (opened)
        decoder->confirmLength();
    else
        decoder = openWithFfmpeg(input);
    input->requireNoFailedRead();
    return decoder;
}

} // namespace

std::string_view nameOf(Container container) {
    return containerNames[std::size_t(container)];
}

std::string_view nameOf(Encoding encoding) {
    return encodingNames[std::size_t(encoding)];
}

Container containerNamed(std::string_view name) {
    return Container(indexOfName(containerNames, name, "a format that can be written"));
}

Encoding encodingNamed(std::string_view name) {
    return Encoding(indexOfName(encodingNames, name, "an encoding"));
}

std::unique_ptr<AudioFile> openAudio(const std::filesystem::path& file, const std::stop_token& stop) {
    const auto input = std::make_shared<InputFile>(file, stop);
    if (input->size() > 0 && isCompressedTarName(file.native()) && signatureOf(*input) == Signature::Unknown)
        input->fail(compressedTarCause());
    return openDecoder(input);
}

std::unique_ptr<AudioFile> openEncoded(std::string_view contents, const std::string& name,
                                       const std::stop_token& stop) {
    return openDecoder(std::make_shared<InputFile>(name, contents, stop));
}

std::uint64_t fingerprintOf(const std::filesystem::path& file) {
    return InputFile(file).fingerprint();
}

Audio readAudio(const std::filesystem::path& file) {
    const auto source = openAudio(file);
    Audio audio(source->shape(), source->channelMask());
    source->read(audio.view());
    return audio;
}

std::vector<std::string> describeCodecs() {
    return {fmt::format("WAV and RF64: built in"),
            fmt::format("FLAC: libFLAC {}", FLAC__VERSION_STRING),
            fmt::format("Vorbis: {}", vorbis_version_string()),
            fmt::format("Opus: {}", opus_get_version_string()),
            fmt::format("MP3: libmpg123, and LAME through libsndfile"),
            fmt::format("AIFF, AU, CAF, SPHERE, ADPCM: {}", sf_version_string()),
            fmt::format("M4A, WebM, Matroska, AMR, video: FFmpeg {}", describeFfmpeg())};
}

} // namespace sonoloom
