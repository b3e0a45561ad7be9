// Continues part of a signal beyond its ends.
#pragma once

#include "core/engine/lower/transform.h"

namespace sonoloom {

inline constexpr auto fillModes = optionList("silence", "wrap", "reflect");
inline constexpr auto fillLabels = std::to_array<OptionLabel>({{"wrap", "a loop"}, {"reflect", "a mirror image"}});
inline constexpr auto fillSides = optionList("end", "start");

// `frames` of output that hold `kept` of the input at one end. At the other, `side`, it goes on in that `mode`: with
// silence, from its other end, or mirrored without repeating the edge.
Signal keepAndFill(Builder& build, const Signal& input, FrameRange kept, Frames frames, std::string_view side,
                   std::string_view mode);

// The worst case of keepAndFill(), over all lengths of the part that is kept.
Signal worstFill(Builder& build, const Signal& input, Frames frames, std::string_view side, std::string_view mode,
                 CaseSearch& search);

} // namespace sonoloom
