#include "core/measure/evaluate/word_errors.h"

#include "core/base/characters.h"
#include "core/base/text_file.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <span>

namespace sonoloom {
namespace {

std::u32string normalisedPoints(std::string_view text) {
    constexpr utf8proc_int32_t finalSigma = 0x3c2;
    const std::string valid = replaceCharacters(text, [](char32_t point) {
        return isStrayByte(point) ? utf8Of(0xfffd) : point == 0 ? " " : std::string();
    });
    const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> composed(
        utf8proc_NFC(reinterpret_cast<const utf8proc_uint8_t*>(valid.c_str())), std::free);
    if (!composed)
        throw std::bad_alloc();
    std::u32string points;
    utf8proc_int32_t point = 0;
    for (const utf8proc_uint8_t* next = composed.get(); *next != 0;) {
        next += utf8proc_iterate(next, -1, &point);
        const char category = utf8proc_category_string(point)[0];
        if (category == 'Z' || (point >= '\t' && point <= '\r') || point == 0x85) {
            if (!points.empty() && points.back() != ' ')
                points += ' ';
        } else if (category != 'P') {
            // Greek has two small forms of one capital.
            points += char32_t(point == finalSigma ? finalSigma + 1 : utf8proc_tolower(point));
        }
    }
    if (points.ends_with(' '))
        points.pop_back();
    return points;
}

std::string textOfPoints(const std::u32string& points) {
    std::string text;
    for (const char32_t point : points)
        text += utf8Of(point);
    return text;
}

enum class Edit : std::uint8_t { Deletion, Insertion, Pairing };

struct EditCounts {
    std::int32_t all = 0;
    std::int32_t deletions = 0;
    std::int32_t insertions = 0;
};

// Takes off the items that the two have in common at their starts and ends. Returns how many at the start.
template <class Item>
std::size_t dropCommonEnds(std::span<const Item>& expected, std::span<const Item>& heard) {
    const auto common = std::size_t(std::ranges::mismatch(expected, heard).in1 - expected.begin());
    expected = expected.subspan(common);
    heard = heard.subspan(common);
    while (!expected.empty() && !heard.empty() && expected.back() == heard.back()) {
        expected = expected.first(expected.size() - 1);
        heard = heard.first(heard.size() - 1);
    }
    return common;
}

// Levenshtein's table, a row at a time. `edits`, if given, gets the last edit of each cell's best path, row after row.
template <class Item>
EditCounts countEdits(std::span<const Item> expected, std::span<const Item> heard, std::vector<Edit>* edits = nullptr) {
    dropCommonEnds(expected, heard);
    std::vector<EditCounts> row(expected.size() + 1);
    for (std::int32_t count = 0; EditCounts & cell : row) {
        cell = {.all = count, .deletions = count};
        ++count;
    }
    for (const Item& item : heard) {
        EditCounts diagonal = row[0];
        row[0] = {.all = diagonal.all + 1, .insertions = diagonal.insertions + 1};
        for (std::size_t column = 1; column < row.size(); ++column) {
            const EditCounts left = row[column - 1];
            const EditCounts above = row[column];
            const std::int32_t paired = diagonal.all + (expected[column - 1] == item ? 0 : 1);
            Edit edit = Edit::Pairing;
            if (left.all + 1 <= std::min(above.all + 1, paired)) {
                edit = Edit::Deletion;
                row[column] = {left.all + 1, left.deletions + 1, left.insertions};
            } else if (above.all < diagonal.all) {
                edit = Edit::Insertion;
                row[column] = {above.all + 1, above.deletions, above.insertions + 1};
            } else {
                row[column] = {paired, diagonal.deletions, diagonal.insertions};
            }
            if (edits != nullptr)
                edits->push_back(edit);
            diagonal = above;
        }
    }
    return row.back();
}

} // namespace

std::string normalisedTranscript(std::string_view text) {
    return textOfPoints(normalisedPoints(text));
}

TextErrors countErrors(std::string_view reference, std::string_view hypothesis) {
    const std::u32string expected = normalisedPoints(reference);
    const std::u32string heard = normalisedPoints(hypothesis);
    const std::string expectedText = textOfPoints(expected);
    const std::string heardText = textOfPoints(heard);
    const std::vector<std::string_view> words = wordsOf(expectedText);
    const EditCounts counts = countEdits<std::string_view>(words, wordsOf(heardText));
    return {.words = std::ssize(words),
            .substitutions = counts.all - counts.deletions - counts.insertions,
            .deletions = counts.deletions,
            .insertions = counts.insertions,
            .characters = std::ssize(expected),
            .characterErrors = countEdits<char32_t>(expected, heard).all};
}

std::vector<AlignedWord> alignWords(std::string_view reference, std::string_view hypothesis) {
    constexpr std::size_t mostCells = 1 << 24;
    const std::string expectedText = normalisedTranscript(reference);
    const std::string heardText = normalisedTranscript(hypothesis);
    const std::vector<std::string_view> allExpected = wordsOf(expectedText);
    const std::vector<std::string_view> allHeard = wordsOf(heardText);
    std::span<const std::string_view> expected = allExpected;
    std::span<const std::string_view> heard = allHeard;
    const std::size_t common = dropCommonEnds(expected, heard);
    if (expected.size() * heard.size() > mostCells)
        return {};
    std::vector<Edit> edits;
    countEdits(expected, heard, &edits);

    std::vector<AlignedWord> aligned;
    for (std::size_t column = allExpected.size(), row = allHeard.size(); column > 0 || row > 0;) {
        Edit edit = Edit::Pairing;
        if (column <= common + expected.size() && (column > common || row > common))
            edit = row == common      ? Edit::Deletion
                   : column == common ? Edit::Insertion
                                      : edits[(row - common - 1) * expected.size() + column - common - 1];
        aligned.push_back({std::string(edit == Edit::Insertion ? "" : allExpected[--column]),
                           std::string(edit == Edit::Deletion ? "" : allHeard[--row])});
    }
    std::ranges::reverse(aligned);
    return aligned;
}

} // namespace sonoloom
