// The versions of each clip that an evaluation scores: the clean one, and one for each swept value.
#pragma once

#include "core/chain/chain.h"

#include <span>

namespace sonoloom {

struct Condition {
    std::string name;  // "clean", "chain" or "noise.snr_db=10".
    std::string sweep; // "noise.snr_db"; empty for the first two.
    std::string value; // As the user wrote it.
    Chain chain;
    std::string note; // For the user, if the swept step does not run for every clip.
};

// The clean clips come first. Each sweep is "ID.PARAMETER=V1,V2,...", where the parameter may also be "p", and changes
// that value alone. Without any, the chain runs as it is. Throws UsageError.
std::vector<Condition> conditionsOf(const Chain& chain, std::span<const std::string> sweeps);

// "suite:robustness" is the one that comes with Sonoloom, and "suite:FOLDER" a user's own.
inline constexpr std::string_view suitePrefix = "suite:";
inline constexpr std::string_view robustnessSuite = "suite:robustness";

// A suite is a folder of chains with a suite.json, which lists the sweeps of each. Throws UsageError.
std::vector<Condition> conditionsOfSuite(std::string_view name);

} // namespace sonoloom
