// Tells from a field's value what it may say about the audio, where its name does not tell enough.
#pragma once

#include "core/base/json_text.h"
#include "core/datasets/field_names.h"

#include <optional>

namespace sonoloom {

// A number, or text that is a number or a time such as 1:02.5.
std::optional<double> quantityIn(const Json& value);

// Empty unless the value names a file that follows the audio: other audio, labels or an array.
std::string extensionOfDependentFile(const Json& value);
bool isArrayExtension(std::string_view extension);

// For a field whose name speaks of time. A date, a time of day and seconds since 1970 are no times in a clip that lasts
// `clipSeconds`.
bool mayBeTimes(const Json& value, TimeUnit unit, double clipSeconds);

// For a field of any name: pairs of times, a value for each frame, or text with time stamps in it.
bool looksTimed(const Json& value);
// The same for a transcript, in which "1 0 0 1" is spoken digits.
bool transcriptLooksTimed(const Json& value);

// Notes, keys or chords by their letters, such as "F#4", "Bb minor", "C:maj7" or "Am F C G".
bool namesMusicalPitch(const Json& value);

// Whether times are large enough to count samples, and so to change with the rate.
bool mayCountSamples(const Json& value, TimeUnit unit);

// Json::empty() is false for any text.
bool isEmptyText(const Json& value);

// False for text that stands for no transcript, as "-" and "_" do.
bool holdsWords(const Json& value);

// Several words of text.
bool looksLikeSentence(const Json& value, std::size_t leastWords);

} // namespace sonoloom
