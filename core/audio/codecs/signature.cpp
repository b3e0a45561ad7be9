#include "core/audio/codecs/signature.h"

#include "core/base/tar_index.h"

#include <algorithm>

namespace sonoloom {
namespace {

using namespace std::string_view_literals;

bool holdsAt(std::string_view bytes, std::size_t offset, std::initializer_list<std::string_view> words) {
    return offset <= bytes.size() &&
           std::ranges::any_of(words, [&](std::string_view word) { return bytes.substr(offset).starts_with(word); });
}

bool isText(std::string_view bytes) {
    return bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff") ||
           std::ranges::all_of(bytes, [](char letter) {
               const auto code = static_cast<unsigned char>(letter);
               return (code >= ' ' && code < 0xff) || (code >= '\t' && code <= '\r');
           });
}

Signature signatureOf(std::string_view bytes) {
    // A tar archive starts with a member's name, which may be any of the words below.
    if (startsWithTarHeader(bytes))
        return Signature::Tar;
    if (bytes.starts_with("PAR1\x15"))
        return Signature::Parquet;
    if (holdsAt(bytes, 0, {"RIFF", "RF64", "BW64"}))
        return holdsAt(bytes, 8, {"WAVE"})   ? Signature::Wav
               : holdsAt(bytes, 8, {"AVI "}) ? Signature::Ffmpeg
                                             : Signature::Unknown;
    if (bytes.starts_with("fLaC"))
        return Signature::Flac;
    if (bytes.starts_with("OggS"))
        return holdsAt(bytes, 28, {"OpusHead"})   ? Signature::Opus
               : holdsAt(bytes, 28, {"\1vorbis"}) ? Signature::Vorbis
                                                  : Signature::Ffmpeg;
    if (holdsAt(bytes, 0, {"RIFX", "riff.", ".snd", "dns.", "caff", "NIST_1A"}) ||
        (bytes.starts_with("FORM") && holdsAt(bytes, 8, {"AIFF", "AIFC"})))
        return Signature::Sndfile;
    if (holdsAt(bytes, 0, {"\x1a\x45\xdf\xa3", "#!AMR", "wvpk", "ajkg", "\x30\x26\xb2\x75"}) ||
        holdsAt(bytes, 4, {"ftypM4A", "ftypM4B", "ftypisom", "ftypmp4", "ftyp3g", "ftypdash", "ftypqt"}))
        return Signature::Ffmpeg;
    if (isText(bytes))
        return Signature::Text;
    // AAC and FLAC frames start with the same sync bits, but their layer field is 0.
    if (bytes.size() >= 2 && bytes[0] == '\xff' && (bytes[1] & 0xe0) == 0xe0 && (bytes[1] & 0x06) != 0)
        return Signature::Mpeg;
    return Signature::Unknown;
}

} // namespace

Signature signatureOf(const InputFile& file) {
    constexpr std::size_t tagHeaderBytes = 10;
    const std::string_view head = file.head();
    if (head.size() < tagHeaderBytes || !holdsAt(head, 0, {"ID3\2", "ID3\3", "ID3\4"}))
        return signatureOf(head);
    std::int64_t tagBytes = 0;
    for (const char digit : head.substr(6, 4))
        tagBytes = tagBytes << 7 | (digit & 0x7f);
    const std::string body = file.bytesAt(std::int64_t{tagHeaderBytes} + tagBytes, 64);
    if (body.starts_with("fLaC"))
        return Signature::Flac;
    return holdsAt(body, 0, {"\xff\xf1"sv, "\xff\xf9"sv, "\xff\xf0"sv}) ? Signature::Ffmpeg : Signature::TaggedMpeg;
}

} // namespace sonoloom
