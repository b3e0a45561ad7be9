// Stands in for ffmpeg_decoder.cpp in a build without FFmpeg's headers.
#include "core/audio/codecs/decoder.h"

namespace sonoloom {

std::unique_ptr<Decoder> openWithFfmpeg(const SharedInput& file) {
    file->fail("it is damaged, or in a format that needs FFmpeg, which this build lacks");
}

std::string describeFfmpeg() {
    return "not in this build";
}

} // namespace sonoloom
