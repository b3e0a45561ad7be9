// Counts the words and the characters that a recogniser got wrong.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sonoloom {

// In lower case and composed (NFC), without punctuation, and with single spaces between its words.
std::string normalisedTranscript(std::string_view text);

struct AlignedWord {
    std::string expected; // Empty for an insertion.
    std::string heard;    // Empty for a deletion.
};

struct TextErrors {
    std::int64_t words = 0; // Of the reference.
    std::int64_t substitutions = 0;
    std::int64_t deletions = 0;
    std::int64_t insertions = 0;
    std::int64_t characters = 0; // With the spaces.
    std::int64_t characterErrors = 0;

    std::int64_t wordErrors() const { return substitutions + deletions + insertions; }
};

// Both normalise the two texts. Among alignments with the fewest errors they take the one that jiwer takes.
TextErrors countErrors(std::string_view reference, std::string_view hypothesis);

// Empty for texts of many thousands of words, since it needs memory for each pair of them.
std::vector<AlignedWord> alignWords(std::string_view reference, std::string_view hypothesis);

} // namespace sonoloom
