// Stands in for aac.cpp in a build without FFmpeg's headers.
#include "core/codecs/coder.h"

namespace sonoloom::codecs {

void loadAac() {
    requireLoaded("this build was made without FFmpeg", "libavformat-dev, and build again");
}

std::unique_ptr<Coder> makeAacCoder(const CodecSettings& /*settings*/) {
    loadAac();
    return nullptr;
}

} // namespace sonoloom::codecs
