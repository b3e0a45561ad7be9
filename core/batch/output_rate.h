// The sample rates of a job's outputs: what its chain makes of them, and how many outputs have each.
#pragma once

#include "core/chain/chain.h"

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace sonoloom {

// The last step that may change the sample rate. Null if every output has its input's rate.
const Step* lastRateChange(const Chain& chain);

// The rate of all outputs, if it depends neither on the input nor on the draw.
std::optional<int> fixedOutputRate(const Chain& chain);

// Outputs by sample rate. A chain may draw any number of rates, so only the lowest few and the highest are kept.
class RateCounts {
public:
    void add(int rate);
    bool areMixed() const { return m_outputs.size() > 1; }

    // "2 sample rates: 3 at 16 kHz and 1 at 44.1 kHz", or "more than 6 sample rates, from 8 to 48 kHz".
    std::string description() const;

private:
    std::map<int, std::int64_t> m_outputs;
};

} // namespace sonoloom
