// Opens a stream of libsndfile's, from any thread.
#pragma once

#include "core/base/fork_safety.h"
#include "core/base/owned.h"

#include <sndfile.h>

#include <mutex>
#include <string>

namespace sonoloom {

using SndfileStream = Owned<SNDFILE, sf_close>;

// Null on failure, with the library's reason in `problem`. The library keeps that in globals, so opening takes a lock.
inline SndfileStream openSndfileStream(SF_VIRTUAL_IO callbacks, int mode, SF_INFO& info, void* cursor,
                                       std::string& problem) {
    static ProcessMutex mutex;
    const std::lock_guard lock(mutex);
    SndfileStream stream(sf_open_virtual(&callbacks, mode, &info, cursor));
    if (!stream)
        problem = sf_strerror(nullptr);
    return stream;
}

} // namespace sonoloom
