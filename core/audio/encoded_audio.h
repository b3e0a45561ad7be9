// Audio files that lie in memory, as data sets and notebooks pass them on.
#pragma once

#include "core/audio/audio_file.h"

namespace sonoloom {

// As openAudio(), for the whole contents of a file, which must outlive the result. Messages call it `name`.
std::unique_ptr<AudioFile> openEncoded(std::string_view contents, const std::string& name,
                                       const std::stop_token& stop = {});

} // namespace sonoloom
