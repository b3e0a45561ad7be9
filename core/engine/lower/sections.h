// For a step whose ops would grow with the clip. It lowers one section of time after another, and each is run into
// scratch files and forgotten before the next. A clip of ordinary length never fills a section, and stays one program.
#pragma once

#include "core/engine/lower/builder.h"

#include <memory>
#include <span>

namespace sonoloom {

class Spill;

class Sections {
public:
    // A program with fewer ops than this has no full section.
    static constexpr std::size_t crowdedOps = 4096;

    // A signal in a scratch file, which the sections write.
    struct Track {
        Shape shape;
        std::shared_ptr<Spill> file; // Null if the program will not be run.
    };

    struct Output {
        Signal signal;
        Track track;
        Frames begin = 0; // Where the signal goes in the track.
    };

    // For a step's worstCase(): a draw may have `ops` more than it lists, and then tracks of that many rows.
    static void allowFor(Builder& build, double ops, const Shape& tracks);

    // The ops that are added from now on belong to the first section.
    explicit Sections(Builder& build);

    bool isFull() const;
    bool anyEnded() const { return m_anyEnded; }

    Track makeTrack(const Shape& shape) const;

    // Runs the section, with its checks. Its signals and scalars are void afterwards.
    void end(std::span<const Output> outputs);

    // The next three are for signals and scalars from before the first section, which would otherwise be worked out
    // again for each. A stored signal is read from a scratch file by all of its readers.
    void store(const Signal& signal);
    Signal partOf(const Signal& stored, FrameRange range);
    double valueOf(const Scalar& scalar);

    // `range` of a track as it is now, for a section that will overwrite it.
    Signal copyOf(const Track& track, FrameRange range);

    // A finished track. It has the time map of `timedLike`, if that is given.
    Signal load(const Track& track, const Signal* timedLike = nullptr);

private:
    Builder& m_build;
    std::size_t m_firstNode;
    std::size_t m_firstCheck;
    bool m_anyEnded = false;
};

} // namespace sonoloom
