#include "core/audio/codecs/channel_layout.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <charconv>

namespace sonoloom {
namespace {

struct StandardLayout {
    std::uint32_t mask = 0;
    std::array<int, 8> vorbisChannels{};
};

// From section 4.3.9 of the Vorbis specification.
const StandardLayout* standardLayout(int channels) {
    static constexpr std::array<StandardLayout, 6> layouts{{{0x7, {0, 2, 1}},
                                                            {0x33, {0, 1, 2, 3}},
                                                            {0x37, {0, 2, 1, 3, 4}},
                                                            {0x3f, {0, 2, 1, 5, 3, 4}},
                                                            {0x70f, {0, 2, 1, 6, 5, 3, 4}},
                                                            {0x63f, {0, 2, 1, 7, 5, 6, 3, 4}}}};
    return channels >= 3 && channels <= 8 ? &layouts[std::size_t(channels - 3)] : nullptr;
}

} // namespace

std::uint32_t validMask(std::uint64_t mask, int channels) {
    constexpr int namedSpeakers = 18;
    return mask >> namedSpeakers == 0 && std::popcount(mask) == channels ? std::uint32_t(mask) : 0;
}

std::uint32_t standardMask(int channels) {
    const StandardLayout* layout = standardLayout(channels);
    return layout != nullptr ? layout->mask : 0;
}

int vorbisChannelOf(int row, int channels) {
    const StandardLayout* layout = standardLayout(channels);
    return layout != nullptr ? layout->vorbisChannels[std::size_t(row)] : row;
}

std::string maskComment(std::uint32_t mask) {
    return fmt::format("WAVEFORMATEXTENSIBLE_CHANNEL_MASK=0x{:04X}", mask);
}

std::optional<std::uint32_t> maskInComment(std::string_view comment) {
    constexpr std::string_view start = "waveformatextensible_channel_mask=0x";
    if (lowerCase(std::string(comment.substr(0, start.size()))) != start)
        return std::nullopt;
    const std::string_view digits = comment.substr(start.size());
    std::uint32_t mask = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), mask, 16).ec != std::errc())
        return std::nullopt;
    return mask;
}

} // namespace sonoloom
