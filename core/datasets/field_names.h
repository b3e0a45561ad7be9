// Tells from a field's name what it says about the audio.
#pragma once

#include <string>
#include <string_view>

namespace sonoloom {

enum class TimeUnit { Unstated, Seconds, Milliseconds, Samples, FramesOfAnyLength };

struct FieldMeaning {
    enum class Kind {
        Other,
        Origin, // Where the clip came from, which stays true.
        Text,   // A transcript, or a count of what it holds.
        Start,
        End,
        Duration,
        OutputSeconds, // No name means this. A layout gives it to a field that is to hold the output's length.
        Time,          // Any other time, a list of times, or a tempo.
        Rate,
        Channels,
        FileBytes,
        Format,
        Pitch,
        Measure, // It was computed from the samples.
    };

    Kind kind = Kind::Other;
    TimeUnit unit = TimeUnit::Unstated;
    // A time of the clip itself, as "start_ms" is and "speech_start" is not; or its text, and not a count of its words.
    bool isOfClip = false;
    bool mayBeMusical = false; // "key", "note" or "chord": only the value tells whether it names a pitch.
};

// The name's words count, in any case and however they are joined: "StartTime", "start_time", "Start time (s)".
FieldMeaning meaningOf(std::string_view name);

// The squashed names of plain transcripts, the best first. Phones, tokens and translations are not among them.
inline constexpr std::string_view transcriptNames = "text transcript transcription sentence txt wrd words";

// The same for speakers.
inline constexpr std::string_view speakerNames =
    "speaker speakerid spkid spk clientid speakername spkname readerid talker talkerid";

// "label", "classID", "event_labels" and the like; and whether such a name is a plural.
bool namesClass(std::string_view name);
bool namesSeveralClasses(std::string_view name);

// False for such a field that holds numbers or ids, or classes of one sort only, such as scenes.
bool mayHoldAnyClassName(std::string_view name);

// "num_speakers" and the like.
bool namesSpeakerCount(std::string_view name);

// In lower case and without punctuation, to compare with a known name.
std::string squashedName(std::string_view name);

} // namespace sonoloom
