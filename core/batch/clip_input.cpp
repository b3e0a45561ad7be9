#include "core/batch/clip_input.h"

#include "core/audio/encoded_audio.h"
#include "core/base/error.h"

#include <fmt/core.h>

namespace sonoloom {
namespace {

ClipInput inputFrom(const std::shared_ptr<AudioFile>& file, FrameRange frames, const Excerpt& excerpt) {
    // Lists round their durations, and lossy decoders differ by a frame or two.
    constexpr double toleratedExcessSeconds = 0.1;
    const Shape shape = file->shape();
    ClipInput input{.source = excerptOf(file, frames, excerpt.channels, file.get()),
                    .fileShape = shape,
                    .frames = frames,
                    .container = file->container(),
                    .encoding = file->encoding(),
                    .warnings = file->warnings()};
    if (const double end = excerpt.startSeconds + excerpt.seconds.value_or(0);
        frames.end == shape.frames && end > shape.seconds() + toleratedExcessSeconds)
        input.warnings.push_back(fmt::format("The part that is asked for ends at {:.3f} s, and the file at {:.3f} s.",
                                             end, shape.seconds()));
    return input;
}

} // namespace

void addPairWarnings(std::vector<std::string>& own, const std::vector<std::string>& ofPair) {
    for (const std::string& warning : ofPair)
        if (std::ranges::count(own, warning) == 0)
            own.push_back("In the pair: " + warning);
}

ClipInput openEncodedInput(std::string_view contents, const std::string& name, const Excerpt& excerpt,
                           const std::stop_token& stop) {
    const std::shared_ptr<AudioFile> file = openEncoded(contents, name, stop);
    return inputFrom(file, excerpt.framesIn(file->shape(), name), excerpt);
}

Shape InputOpener::openFile(const std::string& file, const Conversion& conversion, LastFile& last) const {
    if (!last.file || last.path != file || last.conversion != conversion) {
        last = {};
        const FileStamp stamp = m_settings.settles ? settledStampOf(file) : FileStamp::Unknown;
        const std::shared_ptr<AudioFile> opened = openConverted(file, conversion, m_settings.stop);
        last = {.path = file,
                .conversion = conversion,
                .file = opened,
                .fingerprint = opened->fingerprint(),
                .stamp = opened->stamp() == stamp ? stamp : FileStamp::Unknown};
    }
    return last.file->shape();
}

std::uint64_t InputOpener::fingerprint(const std::string& file, SourceRecord::Role role) {
    LastFile& last = m_last[role];
    if (last.path != file)
        last = {.path = file, .fingerprint = fingerprintOf(file)};
    return last.fingerprint;
}

ClipInput InputOpener::open(const std::string& file, const Excerpt& excerpt, std::int64_t segment,
                            SourceRecord::Role role) {
    constexpr Frames mostKeptSamples = Frames{1} << 19;
    LastFile& last = m_last[role];
    if (m_settings.interleaved && last.file.use_count() > 1 && !last.file->seeksExactly())
        last.file.reset();
    const Shape shape = openFile(file, excerpt.conversion, last);
    ClipInput input =
        inputFrom(last.file, m_settings.segments.framesOf(excerpt.framesIn(shape, file), shape.rate, segment), excerpt);
    input.fingerprint = last.fingerprint;
    input.stamp = last.stamp;
    if (segment < 0 && double(input.frames.size() + 1) < m_settings.segments.leastSeconds * shape.rate)
        input.warnings.emplace_back(
            "The input is shorter than the shortest segment, and is kept, since it was not cut.");

    const Shape clip = input.source->shape();
    if (!m_settings.repeats || input.container == Container::Wav || clip.rows * clip.frames > mostKeptSamples)
        return input;
    if (!last.decoded || last.decodedFrames != input.frames || last.decodedChannels != excerpt.channels) {
        auto decoded = std::make_shared<Audio>(clip, input.source->channelMask());
        input.source->read(decoded->view());
        decoded->setStamp(input.source->stamp());
        last.decoded = std::move(decoded);
        last.decodedFrames = input.frames;
        last.decodedChannels = excerpt.channels;
    }
    input.source = std::make_shared<MemorySource>(last.decoded);
    return input;
}

} // namespace sonoloom
