// Reads audio files, in process. The content decides the format, not the extension.
#pragma once

#include "core/base/file_stamp.h"
#include "core/ops/samples.h"

#include <filesystem>
#include <stop_token>
#include <string>

namespace sonoloom {

// A file outside these limits is neither read nor written.
inline constexpr int lowestFileRate = 1000;
inline constexpr int highestFileRate = 768000;
inline constexpr int mostFileChannels = 256;

enum class Container { Wav, Flac, Ogg, Opus, Mp3, Aiff, Other };
enum class Encoding { Pcm16, Pcm24, Float, Other };

// "wav", "flac", "ogg", "opus", "mp3", "aiff" or "other": also the extension that outputs get.
std::string_view nameOf(Container container);

// "pcm16", "pcm24", "float" or "other".
std::string_view nameOf(Encoding encoding);

// The reverse of nameOf(), in upper or lower case. They throw UsageError.
Container containerNamed(std::string_view name);
Encoding encodingNamed(std::string_view name);

// An open audio file. Failures are FileError. A NaN or an infinite sample is such a failure.
class AudioFile : public SampleSource {
public:
    virtual Container container() const = 0;
    virtual Encoding encoding() const = 0;

    // What was odd but could be read, such as a file that was cut short.
    virtual std::vector<std::string> warnings() const = 0;

    // Makes the next read restart the decoder, so that its bits do not depend on what was read before.
    virtual void forgetPosition() = 0;

    // A hash of the file's size and of a few kilobytes from its start, middle and end.
    virtual std::uint64_t fingerprint() const = 0;

    // As it was when the file was opened.
    FileStamp stamp() const override = 0;

    // Replaces the token that the file was opened with, when it passes to another user.
    virtual void setStop(const std::stop_token& stop) = 0;
};

// Any range can be read. Unless seeksExactly(), a read after a seek may differ in its last bits from a read in one
// pass. A compressed file is indexed when the process first opens it. `stop` ends that, or any later read, with
// Cancelled.
std::unique_ptr<AudioFile> openAudio(const std::filesystem::path& file, const std::stop_token& stop = {});

// AudioFile::fingerprint(), without decoding anything.
std::uint64_t fingerprintOf(const std::filesystem::path& file);

// The whole file in memory.
Audio readAudio(const std::filesystem::path& file);

// The libraries that read and write audio, a line for each, with their versions. It loads FFmpeg's, if they are there.
std::vector<std::string> describeCodecs();

} // namespace sonoloom
