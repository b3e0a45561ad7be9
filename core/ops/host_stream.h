// Work that only the host can do, such as a codec. It runs on the CPU also within a CUDA chain.
#pragma once

#include "core/ops/signal.h"

#include <functional>
#include <memory>

namespace sonoloom {

// Turns a signal into one of the same shape. Both pass in consecutive pieces from frame 0, cut anywhere, and the
// result must not depend on the cuts. Failures are Error.
class HostStream {
public:
    virtual ~HostStream() = default;

    virtual void push(const View& input) = 0;

    // Comes once, after the last frame has been pushed.
    virtual void flush() = 0;

    // By now the input has been pushed to the output's end plus the lookahead, or flushed.
    virtual void pull(const View& output) = 0;
};

struct HostOp {
    // Of many rows, the engine pushes and pulls no more than this at a time.
    static constexpr Frames pieceFrames = 16384;

    // Called for each run, and never for a forecast or an empty signal.
    std::function<std::unique_ptr<HostStream>()> open;
    Frames lookahead = 0;
    std::size_t bytes = 0; // At least what an open stream takes from the heap.

    // What counts towards the ceiling. The rest is room for any codec on one or two channels.
    std::size_t countedBytes() const { return bytes > uncountedBytes ? bytes - uncountedBytes : 0; }
    static constexpr std::size_t uncountedBytes = std::size_t{8} << 20;
};

} // namespace sonoloom
