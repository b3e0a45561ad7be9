// Opens inputs for one worker. It keeps the last file open, since copies, segments and a list's cuts often share one.
#pragma once

#include "core/batch/work_item.h"

namespace sonoloom {

struct ClipInput {
    std::shared_ptr<SampleSource> source;
    Shape fileShape;
    FrameRange frames; // In the file.
    Container container = Container::Other;
    Encoding encoding = Encoding::Other;
    std::uint64_t fingerprint = 0;
    FileStamp stamp = FileStamp::Unknown;
    std::vector<std::string> warnings;
};

// Adds the warnings about a clip's pair to the clip's own, but for those that both have.
void addPairWarnings(std::vector<std::string>& own, const std::vector<std::string>& ofPair);

// An excerpt of a whole file in memory, which must outlive the result. Messages call it `name`.
ClipInput openEncodedInput(std::string_view contents, const std::string& name, const Excerpt& excerpt,
                           const std::stop_token& stop);

class InputOpener {
public:
    struct Settings {
        Segmenting segments;
        bool repeats = false; // Each clip is read several times, so a short compressed one is worth keeping.
        // Several clips are open at once, so they may not share a decoder that seeks inexactly.
        bool interleaved = false;
        bool settles = false; // Waits as settledStampOf() does, so that a rerun can rely on ClipInput::stamp.
        std::stop_token stop;
    };

    explicit InputOpener(Settings settings) : m_settings(std::move(settings)) {}

    // All throw Error or Cancelled. `segment` is -1 for the whole excerpt. Each role has a last file of its own.
    ClipInput open(const std::string& file, const Excerpt& excerpt, std::int64_t segment,
                   SourceRecord::Role role = SourceRecord::Role::Clip);
    Shape shapeOf(const ListedClip& clip) {
        return openFile(clip.file, clip.excerpt.conversion, m_last[SourceRecord::Role::Clip]);
    }

    // fingerprintOf() the file, with no decoder. The copies and segments of an input all ask for the same one.
    std::uint64_t fingerprint(const std::string& file, SourceRecord::Role role);

    const std::stop_token& stopToken() const { return m_settings.stop; }

private:
    struct LastFile {
        std::string path;
        Conversion conversion;
        std::shared_ptr<AudioFile> file;
        std::uint64_t fingerprint = 0;
        FileStamp stamp = FileStamp::Unknown;
        std::shared_ptr<const Audio> decoded; // The last clip, if it was worth keeping.
        FrameRange decodedFrames;
        std::vector<int> decodedChannels;
    };

    Shape openFile(const std::string& file, const Conversion& conversion, LastFile& last) const;

    Settings m_settings;
    std::map<SourceRecord::Role, LastFile> m_last;
};

} // namespace sonoloom
