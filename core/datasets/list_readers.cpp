#include "core/datasets/list_readers.h"

#include "core/base/text.h"
#include "core/base/text_file.h"

#include <fmt/core.h>

#include <cmath>

namespace sonoloom {

std::string quotedName(std::string_view name) {
    return '"' + printable(name) + '"';
}

std::string quotedNames(std::span<const std::string> names) {
    std::string text;
    for (std::size_t index = 0; index < names.size(); ++index)
        text += (index == 0 ? "" : index + 1 == names.size() ? " and " : ", ") + quotedName(names[index]);
    return text;
}

Shape FileShapes::of(const std::string& file) {
    if (file != m_file || m_shape.rate == 0) {
        m_shape = openAudio(file)->shape();
        m_file = file;
    }
    return m_shape;
}

void readKaldiAudio(std::string_view value, const ListInput& input, ListedClip& clip) {
    const DecodedFile decoded = value.ends_with('|') ? understandCommand(value) : DecodedFile{std::string(value), {}};
    if (decoded.path.find(".ark:") != std::string::npos)
        throw BadEntry("its audio lies in a Kaldi archive, and only files are read");
    clip.file = input.locateAudio(decoded.path);
    clip.excerpt = decoded.excerpt;
}

void nameByPath(ListedClip& clip, std::string_view written) {
    clip.hasOwnId = !clip.id.empty();
    if (clip.hasOwnId)
        return;
    clip.id = written;
    if (clip.excerpt.startSeconds > 0)
        clip.id += "@" + formatSeconds(clip.excerpt.startSeconds);
    for (const int channel : clip.excerpt.channels)
        clip.id += fmt::format("@ch{}", channel);
}

double requireNonNegative(std::optional<double> value, std::string_view what, std::string_view written) {
    if (!value || *value < 0)
        throw BadEntry(fmt::format("its {} is \"{}\", which is not a number of 0 or more", what, printable(written)));
    return *value;
}

int requireChannel(std::optional<double> value, std::string_view written) {
    if (!value || *value < 0 || *value >= mostFileChannels || *value != std::floor(*value))
        throw BadEntry(fmt::format("its channel is \"{}\", which is not a whole number from 0", printable(written)));
    return int(*value);
}

} // namespace sonoloom
