// Runs a chain on a sample of a data set, measures each draw, and compares the outputs with a reference set.
#pragma once

#include "core/measure/distance.h"
#include "core/measure/intelligibility.h"
#include "core/measure/rendered_clip.h"

namespace sonoloom {

inline constexpr int usualSurveyDraws = 200;
inline constexpr int mostSurveyDraws = 100000;
inline constexpr std::size_t mostReferenceClips = 1000;

struct Reference {
    ReferenceSet set;
    std::vector<ClipRef> clips; // One for each of the set's.
    int leftOut = 0;            // Clips that cannot be read, or are silent.
    std::string firstProblem;
};

// Of a long clip it takes the start. Throws Error if none of the clips can be used, and Cancelled.
std::shared_ptr<const Reference> measureReference(Engine& engine, std::span<const ClipRef> clips,
                                                  const std::stop_token& stop = {});

struct SurveyJob {
    Chain chain;
    std::vector<ClipRef> clips; // The draws go round these; each round uses a clip's next copy number.
    std::uint64_t seed = 0;
    int draws = usualSurveyDraws;
    std::shared_ptr<const Reference> reference; // Or null.
    std::optional<bool> isSpeech;               // What the user says of the clips; else holdsSpeech() decides.
};

struct SurveyDraw {
    ClipRef clip;
    Record record;           // Its identity is set even on failure.
    std::string error;       // Why there is no output; else empty.
    bool isRejected = false; // That was a Require step's doing.
    bool isFirstOfClip = false;
    ClipMeasures before;
    ClipMeasures after;
    bool isSpeech = false;           // Of the input.
    Intelligibility intelligibility; // Against cleanSignalTap.
    bool isCutAway = false;          // Words are gone, and too little is left for ESTOI.
    bool isUnnatural = false;        // Most of it is backwards, or its tempo or pitch is far from any speaker's.
};

// A step without which the speech would not have been lost.
struct SpeechLossCause {
    std::string stepId;
    int draw = -1; // The worst that it was found in.

    // If one drawn value tells the lost draws from the others: they lie on that side of the limit.
    std::string parameter;
    double limit = 0;
    bool isUnderLimit = false;
};

struct SurveyFinding {
    enum class Kind {
        Unintelligible,
        Fails,
        Clips,
        NearSilent,
        Unnatural,
        NeverFires,
        MostlyOneFile,
        DiffersFromReference,
        SmallReference,
        ReferenceLeftOut,
        OtherSampleRate,
        CannotReach,
    };
    Kind kind = Kind::Fails;
    int count = 0; // Of draws, or of the reference's clips, out of `among`. For CannotReach, of locks.
    int among = 0;
    int worstDraw = -1; // -1 if no draw shows it.
    std::string stepId;
    std::string detail;                  // The error, or the file.
    std::size_t measure = 0;             // In setMeasures().
    bool isMovable = false;              // Of CannotReach: some range that Fit may tune has an effect on the measure.
    std::vector<SpeechLossCause> causes; // The most common first.
};

struct SetComparison {
    std::vector<ClipMeasures> source; // One for each clip that was read.
    std::vector<ClipMeasures> augmented;
    SetDistance sourceDistance;
    SetDistance augmentedDistance;
};

struct Survey {
    SurveyJob job;
    std::vector<SurveyDraw> draws; // Round after round.
    std::vector<SurveyFinding> findings;
    std::optional<SetComparison> comparison; // If there is a reference, and some output has sound.
};

// Works on the engine's threads, and calls `drawn` after each draw, one call at a time and in any order. Throws as
// Engine::check() does, and Cancelled.
Survey runSurvey(Engine& engine, SurveyJob job, const std::function<void(const SurveyDraw&)>& drawn = {},
                 const std::stop_token& stop = {});

// As much of the clip as a survey takes. Throws Error and Cancelled.
SharedAudio readSurveyed(const ClipRef& clip, std::size_t ceilingBytes, const std::stop_token& stop);

struct JudgedOutput {
    RenderedClip rendered;
    Intelligibility intelligibility;
};

// Throws as renderClip() does.
JudgedOutput renderAndJudge(Engine& engine, const Chain& chain, const ClipRef& clip, const SharedAudio& input,
                            const ClipIdentity& identity, const std::stop_token& stop);

} // namespace sonoloom
