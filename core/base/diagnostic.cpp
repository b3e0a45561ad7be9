#include "core/base/diagnostic.h"

#include "core/base/error.h"
#include "core/base/text.h"

#include <fmt/format.h>

#include <array>

namespace sonoloom {

std::string describe(const Diagnostic& diagnostic, const RemedyWording& wording) {
    std::string text;
    if (!diagnostic.file.empty())
        text = printable(diagnostic.file) + (diagnostic.line > 0 ? fmt::format(":{}: ", diagnostic.line) : ": ");
    if (!diagnostic.place.empty())
        text += diagnostic.place + ": ";
    text += diagnostic.message;
    if (const std::optional<Shortfall>& lack = diagnostic.shortfall) {
        const std::string size = lack->neededBytes % mebibyte == 0 ? fmt::format("{}MiB", lack->neededBytes / mebibyte)
                                                                   : fmt::format("{}KiB", lack->neededBytes / kibibyte);
        text += "; the smallest that would do is " +
                fmt::format(fmt::runtime(lack->onCard ? wording.gpuMemory : wording.memory), size);
    } else if (diagnostic.code == Diagnostic::Code::OutputExists) {
        text += fmt::format("; choose another folder, or start afresh {}", wording.overwrite);
    } else if (diagnostic.code == Diagnostic::Code::UnclearColumns) {
        text += fmt::format("; say which column is which {}", wording.columns);
    } else if (diagnostic.code == Diagnostic::Code::AudioNotFound) {
        text += fmt::format("; give the folder where its paths start {}", wording.audioRoot);
    } else if (diagnostic.code == Diagnostic::Code::SpeakersRenamed) {
        text += fmt::format("; for speaker recognition, use {}", wording.keepSpeakers);
    }
    return text.ends_with('.') || text.ends_with('?') ? text : text + '.';
}

std::string_view nameOf(Diagnostic::Code code) {
    constexpr std::array names{"failed",          "bad_request",     "bad_chain",       "bad_file",
                               "ceiling_too_low", "output_exists",   "storage_failed",  "device_failed",
                               "rejected",        "unclear_columns", "audio_not_found", "speakers_renamed"};
    static_assert(names.size() == std::size_t(Diagnostic::Code::SpeakersRenamed) + 1);
    return names[std::size_t(code)];
}

Diagnostic diagnosticOf(const std::exception& error) {
    const auto* ours = dynamic_cast<const Error*>(&error);
    return ours != nullptr ? ours->diagnostic() : Diagnostic{.message = error.what()};
}

} // namespace sonoloom
