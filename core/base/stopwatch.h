// Wall time in milliseconds.
#pragma once

#include <chrono>

namespace sonoloom {

using Instant = std::chrono::steady_clock::time_point;
using DurationMs = std::chrono::duration<double, std::milli>;

class Stopwatch {
public:
    Instant start() const { return m_start; }
    double elapsedMs() const { return DurationMs(Instant::clock::now() - m_start).count(); }

private:
    Instant m_start = Instant::clock::now();
};

} // namespace sonoloom
