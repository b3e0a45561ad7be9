#include "core/audio/codecs/ffmpeg_library.h"

#include "core/base/fork_safety.h"
#include "core/base/places.h"
#include "core/base/shared_library.h"

#include <cstdlib>
#include <filesystem>

namespace sonoloom {
namespace {

// Makes every call of one of the functions hold a ForkGuard.
template <auto Ffmpeg::*Function>
void guardAgainstForks(Ffmpeg& api) {
    static const auto unguarded = api.*Function;
    api.*Function = [](auto... arguments) {
        const ForkGuard guard;
        return unguarded(arguments...);
    };
}

// A portable release carries an FFmpeg of its own. Of the system's, only the major version that the headers describe
// has the same structures.
std::string libraryToLoad() {
    if (const char* chosen = std::getenv("SONOLOOM_FFMPEG"); chosen != nullptr && *chosen != '\0')
        return chosen;
    for (const char* folder : {".", "../lib/sonoloom"}) {
        std::error_code unreadable;
        const std::filesystem::path file = (programFolder() / folder / "libsonoloom_ffmpeg.so").lexically_normal();
        if (std::filesystem::is_regular_file(file, unreadable))
            return file;
    }
    return "libavformat.so." AV_STRINGIFY(LIBAVFORMAT_VERSION_MAJOR);
}

Ffmpeg load() {
    const std::string name = libraryToLoad();
    Ffmpeg api;
    SharedLibrary library(name);
#define SONOLOOM_FIND(symbol) library.find(api.symbol, #symbol);
    SONOLOOM_FFMPEG_FUNCTIONS(SONOLOOM_FIND)
#undef SONOLOOM_FIND
    api.problem = library.problem();
    if (!api.problem.empty())
        return api;
    // FFmpeg adds members to its structures in minor versions, so a library older than our headers is unsafe.
    const auto isCompatible = [](unsigned found, unsigned built) {
        return AV_VERSION_MAJOR(found) == AV_VERSION_MAJOR(built) && AV_VERSION_MINOR(found) >= AV_VERSION_MINOR(built);
    };
    if (!isCompatible(api.avformat_version(), LIBAVFORMAT_VERSION_INT) ||
        !isCompatible(api.avcodec_version(), LIBAVCODEC_VERSION_INT) ||
        !isCompatible(api.avutil_version(), LIBAVUTIL_VERSION_INT)) {
        api.problem = name + ", or a library that it uses, is not of the version that this build needs (" AV_STRINGIFY(
                                 LIBAVFORMAT_VERSION) ")";
        return api;
    }
    // These open codecs, which takes a global lock and fills global tables.
    guardAgainstForks<&Ffmpeg::avcodec_open2>(api);
    guardAgainstForks<&Ffmpeg::avformat_find_stream_info>(api);
    api.av_log_set_level(AV_LOG_QUIET);
    // The decoder passes this list as FFmpeg's codec whitelist, so that probing a video opens no video decoder.
    void* iterator = nullptr;
    while (const AVCodec* codec = api.av_codec_iterate(&iterator))
        if (codec->type == AVMEDIA_TYPE_AUDIO)
            api.audioCodecs.append(api.audioCodecs.empty() ? "" : ",").append(codec->name);
    return api;
}

} // namespace

const Ffmpeg& ffmpeg() {
    static const Ffmpeg api = load();
    return api;
}

} // namespace sonoloom
