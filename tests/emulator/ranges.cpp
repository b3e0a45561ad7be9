// NVTX's ranges, which must balance on each thread.
#include "tests/emulator/card.h"

#include <nvtx3/nvToolsExt.h>

namespace {

struct OpenRanges {
    int count = 0;

    ~OpenRanges() { emulator::require(count == 0, "a thread pops every NVTX range that it pushed"); }
};

thread_local OpenRanges openRanges;

} // namespace

int nvtxRangePushA(const char* name) {
    const emulator::Access card(false);
    if (card->rangeNames.size() < emulator::mostRangeNames)
        card->rangeNames.emplace_back(name);
    ++card->moreCounters.ranges;
    return openRanges.count++;
}

int nvtxRangePop() {
    emulator::require(openRanges.count > 0, "a thread pops only an NVTX range that it pushed");
    return --openRanges.count;
}
