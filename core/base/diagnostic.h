// Describes a failure in parts, so that a front end can mark the step at fault and offer a remedy in its own words.
#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>

namespace sonoloom {

// By how much a memory ceiling is too low.
struct Shortfall {
    bool onCard = false;
    std::size_t ceilingBytes = 0;
    std::size_t neededBytes = 0; // The smallest ceiling that would do, in whole KiB or MiB.
    std::string stepType;        // Of the step that needs most; empty for the clip itself.
    bool operator==(const Shortfall&) const = default;
};

struct Diagnostic {
    enum class Code {
        Failed,        // No other code applies.
        BadRequest,    // An option or an argument is wrong.
        BadChain,      // The chain breaks a rule, or names sounds that cannot be used.
        BadFile,       // An input cannot be read.
        CeilingTooLow, // See `shortfall`.
        OutputExists,  // The output folder holds other results; the remedy is to overwrite them.
        StorageFailed,
        DeviceFailed,
        Rejected,        // A Require step turned the clip down.
        UnclearColumns,  // A list could be read in several ways, or in none; the remedy is to name its columns.
        AudioNotFound,   // A list's relative paths lead nowhere; the remedy is to say where they start.
        SpeakersRenamed, // Each copy has speakers of its own; the remedy is to keep their ids.
    };

    Code code = Code::Failed;
    std::string file;      // As its bytes are; describe() makes them safe to print.
    std::int64_t line = 0; // From 1; 0 if unknown.
    std::string place;     // Where in the file or the chain, for a reader: "transforms[1].cutoff_freq".
    std::string step;      // The id of the step at fault.
    std::string parameter;
    std::string message; // The cause alone, with no file, place or remedy. User text in it is safe to print.
    std::optional<Shortfall> shortfall;
    int errorNumber = 0; // errno, if the system refused to read or write the file.
    bool operator==(const Diagnostic&) const = default;
};

// How a front end names the settings that a remedy changes. A size such as "5MiB" takes the place of {}.
struct RemedyWording {
    std::string_view memory = "{}";
    std::string_view gpuMemory = "{}";
    std::string_view overwrite = "by overwriting it";
    std::string_view columns = "under Columns, in the batch's settings, such as path=NAME,start=NAME,end=NAME";
    std::string_view audioRoot = "under Audio root, in the batch's settings";
    std::string_view keepSpeakers = "Keep speakers";
};

// "FILE:LINE: PLACE: MESSAGE; REMEDY.", without the parts that are missing.
std::string describe(const Diagnostic& diagnostic, const RemedyWording& wording = {});

// "bad_chain". Programs may rely on these names.
std::string_view nameOf(Diagnostic::Code code);

// An Error's own diagnostic; any other exception gives only its message.
Diagnostic diagnosticOf(const std::exception& error);

} // namespace sonoloom
