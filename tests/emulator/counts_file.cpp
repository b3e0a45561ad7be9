// Writes the counts to $SONOLOOM_EMULATED_COUNTS, as one JSON object.
#include "tests/emulator/card.h"

#include <fmt/format.h>

#include <cstdlib>
#include <fstream>

namespace emulator {

void writeCountsFile() {
    const char* path = std::getenv("SONOLOOM_EMULATED_COUNTS");
    if (path == nullptr || *path == '\0')
        return;
    const Access card(false);
    const Counters& counters = card->counters;
    std::ofstream file(path);
    file << fmt::format(
        R"({{"launches": {}, "fft_calls": {}, "waits": {}, "uploaded_bytes": {}, "downloaded_bytes": {})",
        counters.launches, counters.fftCalls, counters.synchronises, counters.uploadedBytes, counters.downloadedBytes);
    file << "}\n" << std::flush;
    if (!file)
        fmt::print(stderr, "SONOLOOM_EMULATED_COUNTS: cannot write {}\n", path);
}

} // namespace emulator
