// The settings of the next batch. The Batch form edits them, and they return at the next start.
#pragma once

#include "core/batch/batch.h"
#include "core/measure/rendered_clip.h"
#include "ui/model/chain_document.h"

#include <QObject>

#include <array>
#include <optional>
#include <vector>

namespace sonoloom::ui {

class Session;

// A job from the form. In a replay, `input` is a manifest, and only it, `outputFolder` and `overwrite` are used.
struct BatchRequest : BatchJob {
    bool replay = false;
};

class BatchSettings : public QObject {
    Q_OBJECT
public:
    static constexpr int mostCopies = 100'000;
    static constexpr int mostShards = 10'000;
    static constexpr double mostSeconds = 86'400;
    static constexpr std::array formats{Container::Wav, Container::Flac, Container::Ogg, Container::Opus,
                                        Container::Mp3};
    static constexpr std::array encodings{Encoding::Pcm16, Encoding::Pcm24, Encoding::Float};

    // As BatchJob's. One that does not apply, such as a hop with no segments, is kept here and left out of job().
    struct Values {
        Path input;
        ListOptions list;
        Path outputFolder;
        int copies = 1;
        std::optional<Container> format;
        std::optional<Encoding> encoding;
        bool overwrite = false; // It removes files, so it is never remembered.
        Shard shard;
        Segmenting segments;
        bool labels = false;
        Path labelPath;
        Path pair;
        bool replay = false;

        bool operator==(const Values&) const = default;
    };

    // Starts with the session's settings. One that is missing or makes no sense has its default.
    BatchSettings(const ChainDocument& document, Session& session, QObject* parent = nullptr);

    const Values& values() const { return m_values; }
    void setValues(Values values);

    // With the chain and the seed on show.
    BatchRequest job() const;

    // Fills in the input and an output folder beside it, once for each folder or list that is opened. `roots` are all
    // that were opened with the clip.
    void suggestFolders(const ClipRef& clip, const std::vector<Path>& roots);

    // The same for a list that could not be opened.
    void suggestList(const Path& list);

signals:
    void changed(); // The values, and not the chain or the seed.

private:
    void suggest(const Path& input, const Path& name, const ListOptions& list);
    void remember();

    const ChainDocument& m_document;
    Session& m_session;
    Values m_values;
    Path m_suggestedFor;
};

} // namespace sonoloom::ui
