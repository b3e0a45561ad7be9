// What the readers of all layouts of list share: checking an entry's values, and naming what was read.
#pragma once

#include "core/base/error.h"
#include "core/datasets/clip_list.h"

#include <stdexcept>

namespace sonoloom {

// Thrown while one entry is read; its text is the cause.
struct BadEntry : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// Calls `read`, which fills in the clip. If that throws BadEntry, the clip fails at the line that `reader` read last.
// If it cannot open the clip's audio, that is the failure.
void readOrFail(ListedClip& clip, const auto& reader, const auto& read) {
    try {
        read();
    } catch (const BadEntry& cause) {
        clip.fail(reader.diagnostic(cause.what()));
    } catch (const FileError& error) {
        clip.fail(error.diagnostic());
    }
}

// A field's name in double quotes, safe to print.
std::string quotedName(std::string_view name);

// "a", "b" and "c"; empty for none.
std::string quotedNames(std::span<const std::string> names);

// The shapes of audio files, for a list that counts samples or needs checking against its audio. It keeps the last one,
// since a list's parts of one file usually stand together.
class FileShapes {
public:
    // Throws Error.
    Shape of(const std::string& file);

private:
    std::string m_file;
    Shape m_shape;
};

// Gives an entry that has no id one made from its path, start and channel. Call it once the excerpt is known.
void nameByPath(ListedClip& clip, std::string_view written);

// They throw BadEntry, which names `what`, for a value that is missing or out of range.
double requireNonNegative(std::optional<double> value, std::string_view what, std::string_view written);
int requireChannel(std::optional<double> value, std::string_view written);

// The file that a command decodes, and the channel, rate and number of channels that it asks for.
struct DecodedFile {
    std::string path;
    Excerpt excerpt;
};

// The audio of a line in a Kaldi script file: a path, or a command that ends in "|". Throws BadEntry.
void readKaldiAudio(std::string_view value, const ListInput& input, ListedClip& clip);

// What a shell command that only decodes one file would read. Throws BadEntry, naming the part, for any other.
DecodedFile understandCommand(std::string_view command);

} // namespace sonoloom
