// Chains of one step, made from a schema alone, so that every transform is tried without being named in a test.
#pragma once

#include "core/chain/chain.h"

namespace sonoloom::test {

struct Variant {
    std::string name; // "Shift shift_unit=seconds rollover=false"; what is at its default is left out.
    Chain chain;
};

// The defaults, with demo sounds for paths. A group holds a Speed and a LowPassFilter.
Variant usualVariant(const Schema& schema);

struct Coverage {
    std::size_t allUpTo = 6; // With more combinations than this, every pair of values is covered in place of all.
    bool rangeEnds = false;  // Also fixes each drawn number at each end of its default range.
};

// The usual variant, then combinations of: each option, each flag, a nested step if there may be one, and the numbers
// at which a step may take another path, which are a lower limit of 0 and both ends and the inside of a share.
// Combinations that the chain's rules forbid are left out.
std::vector<Variant> combinedVariants(const Schema& schema, const Coverage& coverage = {});

// Each number at each of its limits, where the chain's rules allow that.
std::vector<Variant> limitVariants(const Schema& schema);

// The step of a variant, with its ids cleared so that it can join another chain.
Step stepOf(const Variant& variant);

// A few of the combined variants, in random groups, some of which only run now and then.
Chain randomChain(unsigned seed);

// Most orders of a conversation and another step that takes partners are refused, so only the first of them stays.
void bypassStepsThatClash(Chain& chain);

} // namespace sonoloom::test
