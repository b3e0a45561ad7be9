// The signals of a run that a lane can show and play.
#pragma once

#include "core/measure/levels.h"
#include "core/measure/rendered_clip.h"
#include "core/preview/moments.h"

#include <optional>
#include <string>
#include <vector>

namespace sonoloom {

// Names a signal in a way that holds for any draw.
struct SignalChoice {
    enum class Kind { Original, Augmented, Added, Tap, Partner };
    Kind kind = Kind::Original;
    std::string tap;
    int partner = 0; // From 1, among those that are heard.
    bool operator==(const SignalChoice&) const = default;
};

// What a lane shows at first, and in place of a signal that a draw lacks.
inline SignalChoice usualSignal(Side side) {
    return {side == Side::Upper ? SignalChoice::Kind::Original : SignalChoice::Kind::Augmented};
}

inline constexpr const char* pairTap = "pair";

struct OfferedSignal {
    SignalChoice choice;
    int source = -1;     // The place in Record::sources of the one in whose time it runs; -1 for the output's time.
    std::string restOf;  // For a tap's rest, that tap.
    std::string speaker; // Of a partner or a speaker's track, if it is known.
};

struct LaneSignal : OfferedSignal {
    SharedAudio audio; // Null if the chain failed.
    Levels levels;
    double startSeconds = 0; // Where the audio starts in a long partner.
    TimeMap toOutput;
};

struct LaneSignals {
    std::vector<OfferedSignal> offered;
    BothSides<LaneSignal> shown;
    TimeMap upperToLower;
    BothSides<std::optional<Diagnostic>> failures; // Why a lane shows its usual signal, though the draw has the chosen.
};

// A run, and what went into it.
struct PreviewRun {
    const Chain& chain;
    SharedAudio input;
    Levels inputLevels;
    bool hasPair = false;
    const RenderedClip& output; // Made with tapsFor(). Its audio is null if the run failed.
    Levels outputLevels;
    Diagnostic tapsFailure; // Why the output was made without the chosen taps, if it was.
};

// The pair goes into the run if a lane shows it, or if the chain may refuse it. Else the run can use cached steps.
WantedTaps tapsFor(const Chain& chain, const BothSides<SignalChoice>& choices, const SharedAudio& pair);

// Reads a partner's file, and runs the chain again for what was added. Throws only Cancelled.
LaneSignals laneSignalsOf(Engine& engine, const PreviewRun& run, const BothSides<SignalChoice>& choices,
                          const RunControl& control);

} // namespace sonoloom
