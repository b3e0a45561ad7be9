// Continues part of a signal beyond its ends.
#pragma once

#include "core/engine/lower/transform.h"

namespace sonoloom {

inline constexpr auto fillModes = optionList("silence", "wrap", "reflect");
inline constexpr auto fillLabels = std::to_array<OptionLabel>({{"wrap", "a loop"}, {"reflect", "a mirror image"}});
inline constexpr auto fillSides = optionList("end", "start");

inline constexpr Parameter labelPadding =
    flagOff("label_padding", "Label the padding", "Labels also go where a loop or a mirror image repeats their audio.");

// `frames` of output that hold `kept` of the input at one end. At the other, `side`, it goes on in that `mode`: with
// silence, from its other end, or mirrored without repeating the edge. Only with `mapsFill` is that in the time map.
Signal keepAndFill(Builder& build, const Signal& input, FrameRange kept, Frames frames, std::string_view side,
                   std::string_view mode, bool mapsFill = false);

// The worst case of keepAndFill(), over all lengths of the part that is kept.
Signal worstFill(Builder& build, const Signal& input, Frames frames, std::string_view side, std::string_view mode,
                 CaseSearch& search);

} // namespace sonoloom
