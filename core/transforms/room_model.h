// The impulse response of a box-shaped room: mirror images of the source, then a tail of decaying noise.
//
// The early part is the image-source method. Each path of up to `order` reflections is a windowed sinc at its exact
// delay, weakened by its length and by each wall that it meets. Images number the cube of the order, and alone they
// decay unevenly, so they stop after an eighth of the decay or 12 reflections. Noise then stands for the diffuse field,
// with the level that the density of images gives and the decay of Eyring's formula. Where the decay is a target, T20
// on Schroeder's curve is within 15% of it, in the tests' rooms from a booth to a hall.
//
// Where it fails:
// - All walls absorb alike at all frequencies, and nothing scatters or diffracts. Only air colours the tail.
// - The tail is one exponential, so it has no room modes, flutter echoes or double slope, even in a corridor.
// - Every image is positive and nothing high-passes their sum, so they pile up at 0 Hz: by 22 dB in a room of 5 by 4
//   by 3 m, at an absorption of 0.15 and order 12. An offset in the input grows by as much.
// - There is one source and one microphone, both omnidirectional, so every channel gets the same response.
// - A tail that is raised to meet the target makes the room more reverberant than its geometry says.
#pragma once

#include "core/chain/random_key.h"
#include "core/ops/samples.h"

#include <array>

namespace sonoloom {

struct Room {
    using Metres = std::array<double, 3>;

    static constexpr double longestDecaySeconds = 10; // A response is cut there.
    static constexpr Frames leadFrames = 8;           // Of the response, before the source sounds.

    Metres size{};
    Metres source{};
    Metres microphone{};
    double decaySeconds = 0; // Of the walls alone, for 60 dB.
    int order = 1;           // The most reflections on a path that gets an image.
    bool hasTail = true;
    // The decay is a target: air takes nothing more, and a tail too faint for T20 to show that decay is raised.
    bool decayIsTarget = false;
};

// Eyring's formula, and its inverse. Absorption is the share of the energy that one reflection takes.
double decaySecondsOf(const Room::Metres& size, double absorption);
double absorptionOf(const Room::Metres& size, double decaySeconds);

// The length of the response. It grows with the room's size, decay and order, and with the distance.
Frames responseFrames(const Room& room, double distanceMetres, int rate);

struct RoomResponse {
    Audio audio;           // Sound that has come one metre has gain 1.
    Frames arrival = 0;    // The direct sound is this one frame.
    double tailGainDb = 0; // How far the tail was raised.
    double gain = 1;       // For white noise.
    double gainAtZeroHz = 1;
};

RoomResponse simulateRoom(const Room& room, int rate, const RandomKey& tailKey);

} // namespace sonoloom
