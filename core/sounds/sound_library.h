// The noises, room responses and partners that chains draw from, decoded on demand into one bounded cache.
#pragma once

#include "core/sounds/sound_bank.h"

#include <filesystem>
#include <functional>
#include <span>

namespace sonoloom {

struct ResponseFacts {
    Frames arrival = 0; // The frame of the direct sound.
    double gain = 1;    // For white noise.
};

// Any thread may call any method. Samples are the same, bit for bit, whatever the cache holds.
class SoundLibrary {
public:
    enum class Channels { Keep, Mono };

    // The cache and the blocks being decoded for it stay within `cacheBytes` together.
    explicit SoundLibrary(std::size_t cacheBytes);
    ~SoundLibrary();

    // listSounds(), but each set of paths is listed only once.
    std::shared_ptr<const SoundBank> bank(std::span<const std::filesystem::path> paths, const std::string& alias = {},
                                          BankBuilder::Kind kind = BankBuilder::Kind::Sounds,
                                          const ListOptions& options = {});

    // The bank that was given this alias, or null.
    std::shared_ptr<const SoundBank> bankCalled(const std::string& alias) const;

    // The file at `rate`, which has ceil(frames * rate / its own rate) frames. It decodes only the blocks that are
    // read, and seeks exactly. It must not outlive the library. Throws FileError if the file cannot be read.
    // `stop` ends the wait for a long file to be indexed, here or in a read, with Cancelled.
    std::shared_ptr<SampleSource> open(const std::filesystem::path& file, int rate, Channels channels,
                                       const std::stop_token& stop = {});

    // The same for one of a bank's sounds, which may be a part of its file.
    std::shared_ptr<SampleSource> open(const SoundBank& bank, std::size_t index, int rate, Channels channels,
                                       const std::stop_token& stop = {});

    // The file's own shape. Throws as open() does.
    Shape storedShape(const std::filesystem::path& file, const std::stop_token& stop = {});

    // monoShareOf() the file, which is measured once. Throws as open() does.
    double monoShare(const std::filesystem::path& file, const std::stop_token& stop = {});

    // Of the first `rows` of a bank's response. `find` reads the whole response, so the answers for a few thousand are
    // remembered.
    ResponseFacts responseFacts(const std::shared_ptr<const SoundBank>& bank, std::size_t index, int rate, int rows,
                                const std::function<ResponseFacts()>& find);

    // The stamp that the file had whenever it was read since clear(). Unknown if it changed in between, if the system
    // refused a read, or if it has not been read.
    FileStamp stampWhenRead(const std::string& file) const;

    std::size_t cachedBytes() const;

    // Forgets listings, shapes and samples.
    void clear();

private:
    struct State;
    std::unique_ptr<State> m_state;
};

} // namespace sonoloom
