// All that the engine holds for one run: its program, record, buffers and measurements.
#pragma once

#include "core/engine/lower/program.h"
#include "core/engine/memory/arena.h"
#include "core/engine/memory/memory_recorder.h"

namespace sonoloom {

class Completion;

// A signal, or a part of one.
struct Buffer {
    Arena::Block block = Arena::none;
    int rows = 0;
    FrameRange range;
    View external; // If it has data, the samples lie there and not in the block.

    // Rows start on cache lines.
    Frames stride() const { return roundUp(range.size(), 16); }
};

// How a node takes part in a run on whole signals. planWholeRun() fills this in.
struct NodePlan {
    // Neighbours whose work this node's kernel takes on, or -1. See Fusion.
    int gain = -1;
    int energies = -1;
    int nonFinite = -1;

    bool fused = false;       // Another node's kernel does this one's work.
    bool fetched = false;     // A measurement that the host reads.
    bool checksInput = false; // The first kernel to read the caller's array on the host, which looks out for NaN.
    bool preloaded = false;   // A source whose samples lie at `external` already.
    int readers = 0;          // Inputs, terms of formulas and outputs that name this node.
    int lastReader = -1;
    View external; // The signal's place outside the arena, if it has data.

    // While it runs.
    Buffer buffer;
    int readersLeft = 0;
};

// What a clip needs when it shares launches: an arena of its own, and a part of their scratch.
struct Footprint {
    std::size_t arenaBytes = 0;
    std::size_t scratchBytes = 0;
    std::size_t fixedScratchBytes = 0; // Which all clips of a launch share.
};

struct ClipState {
    Program program;
    Record record;
    std::vector<SampleSink*> sinks; // One for each of the program's outputs.
    std::vector<double> answers;    // To the questions of its earlier programs.
    std::size_t trackBytes = 0;     // In scratch files that last from one of its programs to the next.

    std::vector<std::pair<int, View>> residentSounds; // Source nodes whose samples are on the device already.
    std::vector<NodePlan> plan;
    Footprint footprint;
    Arena arena;
    MemoryRecorder memory;

    Measurements measured;                       // On the host.
    std::vector<const double*> measuredOnDevice; // By node, for the formulas of the task in hand.

    // Set if the device was left working. The times in the record, and the measurements, are due after its wait().
    std::shared_ptr<Completion> completion;

    std::exception_ptr failure; // Of its source, a sink or a check. Other clips go on.
};

} // namespace sonoloom
