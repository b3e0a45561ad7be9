#include "core/audio/audio_file.h"

#include "core/audio/codecs/decoder.h"
#include "core/audio/codecs/signature.h"
#include "core/base/error.h"
#include "core/base/text.h"

#include <FLAC/format.h>
#include <fmt/format.h>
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
    case Signature::Unknown:
        return makeSndfileDecoder(file);
    case Signature::Text:
        file->fail(file->head().starts_with("version https://git-lfs")
                       ? "it is a Git LFS pointer, not audio; \"git lfs pull\" fetches the audio"
                       : "it holds text, not audio");
    case Signature::Ffmpeg:
        break;
    }
    return nullptr;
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
    const auto input = std::make_shared<const InputFile>(file);
    if (input->size() == 0)
        input->fail("it is empty");
    std::unique_ptr<Decoder> decoder = decoderFor(input);
    if (decoder && decoder->open())
        decoder->confirmLength(stop);
    else
        decoder = openWithFfmpeg(input, stop);
    input->requireNoFailedRead();
    return decoder;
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
