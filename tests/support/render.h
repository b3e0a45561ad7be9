// Runs chains that tests write as JSON.
#pragma once

#include "core/engine/engine.h"

#include <map>

namespace sonoloom::test {

// For inputs that are too long or too deep.
std::string repeated(std::string_view text, std::size_t times);

// `steps` is what goes between the brackets of "transforms". Single quotes stand for double ones.
Chain chainOf(std::string steps);

struct Rendered {
    Audio audio;
    std::map<std::string, Audio> taps;
    Record record;
    TimeMap timeMap;

    // Throws std::out_of_range if that step drew no such value.
    const Literal& drawn(std::string_view stepId, std::string_view name) const;
    double number(std::string_view stepId, std::string_view name) const {
        return std::get<double>(drawn(stepId, name));
    }
    bool applied(std::string_view stepId) const;
    bool warns(std::string_view words) const;
};

// One engine on the CPU with the default budget, shared by the whole test program.
Engine& cpuEngine();

Rendered render(Engine& engine, const Chain& chain, const Audio& input, const ClipIdentity& identity = {});
Rendered render(const std::string& steps, const Audio& input, const ClipIdentity& identity = {});

// The demo's first clip, at most `seconds` of it, at `rate`.
Audio speech(int rate, double seconds);

// The message of the Error that `action` throws; empty if it throws none.
std::string errorOf(const std::function<void()>& action);

} // namespace sonoloom::test
