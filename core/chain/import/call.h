// One constructor call of another library, and the rules that bring its arguments into Sonoloom's terms.
#pragma once

#include "core/base/json_text.h"
#include "core/chain/chain.h"
#include "core/chain/step_catalogue.h"

#include <nlohmann/json.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sonoloom::foreign {

enum class Library { Audiomentations, TorchAudiomentations, Other };

struct Argument {
    std::string name;
    std::string place; // Where it is in the file, under its original name.
    Json value;
};

// Collects the notes of one import, and names the file in its errors.
struct Report {
    std::string_view origin;
    std::vector<std::string> notes;

    void note(std::string_view place, std::string_view text);

    // Throws UsageError with the code BadChain.
    [[noreturn]] void fail(std::string_view place, std::string_view cause, std::string_view parameter = {}) const;
};

struct Call {
    Report& report;
    std::string place;
    Library library = Library::Other;
    std::string className;
    std::vector<Argument> arguments;
    bool isFromDict = false; // It was saved by audiomentations' to_dict().

    // Null if it is not given.
    Argument* find(std::string_view name);

    // Removes the argument and returns it, if it is given.
    std::optional<Argument> take(std::string_view name);

    // These throw UsageError for a value of another type.
    double takeNumber(std::string_view name, double fallback);
    bool takeFlag(std::string_view name, bool fallback);

    // Throws UsageError if both names are given.
    void rename(std::string_view from, std::string_view to);

    void setUnlessGiven(std::string_view name, Json value);
    void note(std::string_view text) { report.note(place, text); }
};

// Takes the full name of a module, or of something in it.
Library libraryOfModule(std::string_view name);

bool hasClass(Library library, std::string_view className);

// In the order in which the class takes them. Empty for a class that the library lacks.
std::vector<std::string> argumentNames(Library library, std::string_view className);

// Whether translate() drops the argument, whatever its value.
bool isIgnored(const Call& call, std::string_view name);

// Rewrites the arguments as those of the returned schema, with ranges as min_x and max_x. It writes out the other
// library's defaults where they are not ours, and notes what will sound different. Null if there is no such step.
const Schema* translate(const Catalogue& catalogue, Call& call);

} // namespace sonoloom::foreign
