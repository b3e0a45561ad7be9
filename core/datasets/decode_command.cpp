// Recognises the commands in wav.scp that only decode one file. Whatever could change the sound is refused.
#include "core/base/text.h"
#include "core/base/text_file.h"
#include "core/datasets/list_readers.h"

#include <fmt/core.h>

#include <utility>

namespace sonoloom {
namespace {

[[noreturn]] void refuse(std::string_view program, std::string_view part) {
    throw BadEntry(fmt::format("commands are never run, and \"{}{}{}\" is not a plain decoding of one file by flac, "
                               "sox, ffmpeg or sph2pipe",
                               printable(program), part.empty() ? "" : " ", printable(part)));
}

std::vector<std::string> shellWords(std::string_view command) {
    std::vector<std::string> words;
    bool inWord = false;
    char quote = 0;
    for (std::size_t index = 0; index < command.size(); ++index) {
        char letter = command[index];
        if (quote == 0 && (letter == ' ' || letter == '\t')) {
            inWord = false;
            continue;
        }
        if (!std::exchange(inWord, true))
            words.emplace_back();
        if (letter == quote || (quote == 0 && (letter == '"' || letter == '\''))) {
            quote = letter == quote ? '\0' : letter;
            continue;
        }
        const std::string_view special = quote == 0 ? "|&;<>()$`*?" : quote == '"' ? "$`" : "";
        if (special.find(letter) != std::string_view::npos)
            refuse(words.front(), "... " + std::string(command.substr(index, 24)));
        if (letter == '\\' && quote == 0 && index + 1 < command.size())
            letter = command[++index];
        words.back() += letter;
    }
    return words;
}

bool isAmong(std::string_view word, std::string_view choices) {
    return !word.empty() && choices.find(fmt::format(" {} ", word)) != std::string_view::npos;
}

// Whether the option's value asks for a lossy codec or a format without a header.
bool changesSamples(std::string_view option, std::string_view value) {
    // SoX takes any start of "signed-integer", "unsigned-integer" and "floating-point".
    if (isAmong(option, " -e --encoding "))
        return !value.starts_with("si") && !value.starts_with("un") && !value.starts_with('f');
    if (isAmong(option, " -acodec -c:a "))
        return !isAmong(value, " copy flac ") &&
               (!value.starts_with("pcm_") || isAmong(value, " pcm_mulaw pcm_alaw pcm_vidc pcm_u8 pcm_s8 "));
    return !isAmong(option, " -v -loglevel -threads ") && isAmong(value, " raw s16le 8 ul al gsm amr-nb ");
}

// A decoder, and its options that leave the sound alone. Each option stands between spaces.
struct Decoder {
    std::string_view name;
    std::string_view flags;
    std::string_view optionsWithValue;
};

constexpr Decoder decoders[] = {
    {"flac", " -c -d -s -f -cd -dc -cds -csd -dcs -dsc -scd -sdc --decode --stdout --silent --totally-silent ", " -o "},
    {"sox", " -q -R -D -V0 -V1 -V2 -V3 -b16 -twav --ignore-length --no-dither ", " -t -b -e --type --bits --encoding "},
    {"ffmpeg", " -y -vn -nostdin -nostats -hide_banner -bitexact ", " -f -v -loglevel -threads -acodec -c:a "},
    {"sph2pipe", " -p ", " -f "},
};

} // namespace

DecodedFile understandCommand(std::string_view command) {
    command = trimmed(command);
    const std::vector<std::string> words =
        shellWords(command.substr(0, command.size() - (command.ends_with('|') ? 1 : 0)));
    if (words.empty())
        throw BadEntry("its command is empty");
    const std::string name = words[0].substr(words[0].rfind('/') + 1);
    const auto* program = std::ranges::find(decoders, name, &Decoder::name);
    if (program == std::end(decoders))
        refuse(name, "");
    if (std::ranges::count(words, "synth") > 0)
        refuse(name, "synth");

    DecodedFile decoded;
    for (std::size_t index = 1; index < words.size(); ++index) {
        const std::string& word = words[index];
        const auto takeValue = [&]() -> std::string_view {
            return ++index < words.size() ? words[index] : std::string_view();
        };
        const auto takeNumber = [&] {
            // parseNumber() takes a comma for a decimal point, and "remix 1,2" mixes two channels.
            const std::string_view value = takeValue();
            const auto number = value.find(',') == value.npos ? parseNumber(value) : std::nullopt;
            if (!number || *number < 1 || *number > highestFileRate)
                refuse(name, word);
            return int(*number);
        };
        if (isAmong(word, " - pipe: pipe:1 /dev/stdout ") || isAmong(word, program->flags))
            continue;
        if (isAmong(word, program->optionsWithValue)) {
            if (const std::string_view value = takeValue(); changesSamples(word, value))
                refuse(name, fmt::format("{} {}", word, value));
        } else if ((name == "sph2pipe" && word == "-c") || (name == "sox" && word == "remix")) {
            decoded.excerpt.channels = {takeNumber() - 1};
        } else if ((name == "sox" && word == "-r") || (name == "ffmpeg" && word == "-ar")) {
            decoded.excerpt.expectedRate = takeNumber();
        } else if ((name == "sox" && word == "-c") || (name == "ffmpeg" && word == "-ac")) {
            decoded.excerpt.expectedChannels = takeNumber();
        } else if (decoded.path.empty() && (name == "ffmpeg" ? word == "-i" : !word.starts_with('-'))) {
            decoded.path = name == "ffmpeg" ? takeValue() : word;
        } else {
            refuse(name, word);
        }
    }
    if (decoded.path.empty())
        refuse(name, "with no file");
    return decoded;
}

} // namespace sonoloom
