// A stream's queue. Nothing in it runs until something waits for it, so that a missing wait always shows.
#pragma once

#include "tests/emulator/confinement.h"

#include <deque>
#include <memory>

namespace emulator {

struct Stream {
    std::deque<std::function<void()>> work;
    std::int64_t done = 0;
    std::shared_ptr<const Confinement> confinement;
};

// Refuses the default stream, which gpu/ only orders its work against. The caller holds the card.
Stream& ownStream(cudaStream_t stream);

} // namespace emulator
