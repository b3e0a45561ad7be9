// Says in words what a step drew, or what it may draw, by filling in its schema's phrase.
//
//   {name}        The value with its unit: as drawn, or else as set, which may be a range or a list. The name is a
//                 parameter's, or one that the step records with Draw::note(). {one/other} takes the first that has
//                 one.
//                 Paths have a value only in a step that did not run, since one that ran records what it took from
//                 them.
//   {name noun}   The same before a noun, which gets an "s" unless the value is 1.
//   {name:style}  "%" writes a fraction as a percentage, "s" a time, "dBFS" an amplitude as a level, "bare" no unit,
//                 "ramp" two draws in their order, and "edges" a band from its width. A "+" first adds the sign.
//   [test?text]   Text that counts only if the test can hold: "name" is on, set or not 0; "!name"; "name=a,b";
//                 "name!=a". It gets "sometimes" if the test holds for only some values of a choice.
//   [test?one|test?other|else]  Those whose test can hold, with "or" between them. The last counts if all can fail.
#pragma once

#include "core/chain/chain.h"
#include "core/chain/draw.h"

#include <string>
#include <string_view>
#include <vector>

namespace sonoloom {

// `drawn` is the record of a step that ran. Without it, the phrase has the step's ranges. Throws std::logic_error if
// the schema's phrase is malformed.
std::string phraseOf(const Step& step, const std::vector<DrawnValue>* drawn = nullptr);

// Three significant digits, or all that come before the point.
std::string formatNumber(double value);

// The unit in which a form shows a parameter and reads a bare number.
struct ShownUnit {
    double scale = 1; // Shown units in one of the chain file's.
    std::string_view symbol;
};
ShownUnit shownUnitOf(const Parameter& parameter);

// "14.8%" or "20 ms", from a number that is already in that unit.
std::string withSymbol(std::string number, std::string_view symbol);

// A value of an Option, as it is written within a sentence.
std::string labelOfOption(const Parameter& parameter, std::string_view value);

// A band from its centre and its width, which is a multiple of the centre.
inline Interval bandEdges(double centre, double width) {
    return {centre * (1 - width / 2), centre * (1 + width / 2)};
}

} // namespace sonoloom
