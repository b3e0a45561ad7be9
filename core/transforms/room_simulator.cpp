// Convolves with the response of a room that is drawn for each clip.
#include "core/engine/lower/level_checks.h"
#include "core/engine/lower/transform.h"
#include "core/transforms/early_response.h"
#include "core/transforms/response_level.h"
#include "core/transforms/room_model.h"

#include <numbers>

namespace sonoloom::room_simulator {

constexpr double pi = std::numbers::pi;
constexpr double harmlessOffsetGain = 2;
constexpr auto modes = optionList("absorption", "rt60");
constexpr auto modeLabels = std::to_array<OptionLabel>({{"rt60", "RT60"}});
constexpr auto levels = optionList("rms", "none");
constexpr auto levelLabels = std::to_array<OptionLabel>({{"rms", "same RMS"}, {"none", "as it falls"}});

constexpr Parameter side(std::string_view name, std::string_view label, std::string_view help, Interval initial) {
    return {.name = name,
            .label = label,
            .help = help,
            .unit = Unit::Metres,
            .limits = {0.5, 200},
            .usual = {2, 30},
            .initial = initial};
}

constexpr Parameter place(std::string_view name, std::string_view label, Interval initial) {
    return {.name = name,
            .label = label,
            .help = "The source's distance from a corner; it is kept inside the room.",
            .unit = Unit::Metres,
            .limits = {0, 200},
            .usual = {0, 30},
            .initial = initial};
}

constexpr Parameter angle(std::string_view name, std::string_view label, std::string_view help) {
    return {.name = name,
            .label = label,
            .help = help,
            .unit = Unit::Radians,
            .limits = {-7, 7},
            .usual = {-pi, pi},
            .initial = {-pi, pi}};
}

constexpr Parameter mode = optionOf(modes, "calculation_mode", "Set by",
                                    "Whether the walls' absorption or the decay time is given.", modeLabels);
constexpr Parameter absorption{.name = "absorption_value",
                               .label = "Absorption",
                               .help = "The share of the energy that a reflection takes.",
                               .limits = {0, 1},
                               .initial = {0.075, 0.4},
                               .onlyWhen = "calculation_mode",
                               .onlyWhenValue = "absorption"};
constexpr Parameter decay{.name = "target_rt60",
                          .label = "Decay time",
                          .help = "The time in which the sound falls by 60 dB.",
                          .unit = Unit::Seconds,
                          .limits = {0.02, Room::longestDecaySeconds},
                          .usual = {0.1, 3},
                          .initial = {0.15, 0.8},
                          .onlyWhen = "calculation_mode",
                          .onlyWhenValue = "rt60"};
constexpr Parameter sizeX = side("size_x", "Width", "The room's size along x.", {3.6, 5.6});
constexpr Parameter sizeY = side("size_y", "Depth", "The room's size along y.", {3.6, 3.9});
constexpr Parameter sizeZ = side("size_z", "Height", "The room's size along z.", {2.4, 3});
constexpr Parameter sourceX = place("source_x", "Source x", {0.1, 3.5});
constexpr Parameter sourceY = place("source_y", "Source y", {0.1, 2.7});
constexpr Parameter sourceZ = place("source_z", "Source z", {1, 2.1});
constexpr Parameter distance{.name = "mic_distance",
                             .label = "Distance",
                             .help = "From the source to the microphone, which is kept inside the room.",
                             .unit = Unit::Metres,
                             .limits = {0, 200},
                             .usual = {0.1, 10},
                             .initial = {0.15, 0.35}};
constexpr Parameter azimuth = angle(
    "mic_azimuth", "Azimuth", "The microphone's direction from the source: 0 is along y, and positive turns left.");
constexpr Parameter elevation = angle("mic_elevation", "Elevation", "The microphone's angle above the source.");
constexpr Parameter padding{.kind = Kind::Number,
                            .name = "padding",
                            .label = "Wall distance",
                            .help = "The least distance of the source and the microphone from a wall.",
                            .unit = Unit::Metres,
                            .limits = {0, 100},
                            .usual = {0, 1},
                            .initial = {0.1, 0.1}};
constexpr Parameter order{.kind = Kind::Number,
                          .name = "max_order",
                          .label = "Reflections",
                          .help =
                              "Paths with up to this many reflections are traced exactly, until the tail takes over.",
                          .limits = {0, 50},
                          .usual = {0, 12},
                          .initial = {1, 1},
                          .multipleOf = 1};
constexpr Parameter tail =
    flagOn("use_ray_tracing", "Late tail",
           "Adds the diffuse reverberation of all other paths. Without it, the decay ends with the last traced path.");
constexpr Parameter level = optionOf(
    levels, "level", "Level",
    "Keeps the clip's RMS level, or leaves the level as it falls, with a gain of 1 at one metre.", levelLabels);
constexpr Parameter align =
    flagOff("align", "Remove delay", "Removes the time that the direct sound takes, so labels stay in place.");
constexpr Parameter keepLength =
    flagOff("leave_length_unchanged", "Keep length", "Cuts off the reverberation that rings on after the clip's end.");

// Where a source or a microphone may be along one side.
Interval insideOf(double sideMetres, Draw& draw) {
    const double margin = std::min(draw[padding], sideMetres / 2);
    return {margin, sideMetres - margin};
}

// A range is narrowed before the draw, so that sources do not gather at the walls.
double drawInside(const Parameter& parameter, Interval inside, Draw& draw) {
    if (draw.setting(parameter).form != Setting::Form::Interval)
        return std::clamp(draw[parameter], inside.low, inside.high);
    const double low = std::clamp(draw.bounds(parameter).low, inside.low, inside.high);
    const double high = std::clamp(draw.bounds(parameter).high, inside.low, inside.high);
    const double metres = low + draw.fraction(parameter.name) * (high - low);
    draw.note(parameter.name, metres);
    return metres;
}

RoomResponse drawResponse(Builder& build, Room& room, int rate, Draw& draw) {
    room.size = {draw[sizeX], draw[sizeY], draw[sizeZ]};
    room.decaySeconds = room.decayIsTarget ? draw[decay] : decaySecondsOf(room.size, draw[absorption]);
    if (room.hasTail && room.decaySeconds > Room::longestDecaySeconds)
        build.warn("the room rings for longer than 10 s, and its response was cut there");

    const double metres = draw[distance];
    const double turn = draw[azimuth];
    const double rise = draw[elevation];
    const Room::Metres direction{-std::cos(rise) * std::sin(turn), std::cos(rise) * std::cos(turn), std::sin(rise)};
    for (std::size_t axis = 0; axis < direction.size(); ++axis) {
        const Interval inside = insideOf(room.size[axis], draw);
        room.source[axis] = drawInside(*parameterList<sourceX, sourceY, sourceZ>[axis], inside, draw);
        room.microphone[axis] = std::clamp(room.source[axis] + metres * direction[axis], inside.low, inside.high);
    }
    RoomResponse response = simulateRoom(room, rate, draw.key("tail"));
    if (response.tailGainDb > 0)
        draw.note("tail_gain_db", response.tailGainDb);
    return response;
}

Room kindOfRoom(Draw& draw) {
    return {.order = int(draw[order]), .hasTail = draw.flag(tail), .decayIsTarget = draw.option(mode) == "rt60"};
}

Signal applyResponse(Builder& build, const Signal& input, const std::shared_ptr<SampleSource>& response, Frames arrival,
                     double gain, bool keepsLevel, const Draw& draw) {
    if (input.shape.frames == 0)
        return input;
    const Frames removed = draw.flag(align) ? arrival : Room::leadFrames;
    const Frames frames = input.shape.frames + (draw.flag(keepLength) ? 0 : response->shape().frames - 1 - removed);
    const Alignment kept{.advance = removed, .arrival = arrival, .frames = frames};
    warnIfTooLate(build, arrival - removed, input.shape.frames, frames);
    const ResponseLevel before{input.shape.frames, keepsLevel ? build.rms(input) : 0, gain};
    const Signal loaded = build.load(response);
    const Signal output = build.convolve(input, loaded, kept);
    const Scalar outputGain = keepsLevel ? before.gainFor(build, output, arrival - removed) : 1;
    const auto setLevel = [&](const Signal& signal) { return keepsLevel ? build.scale(signal, outputGain) : signal; };
    build.followRoom(kept, [&](const Signal& tap, double earlyMs) {
        const std::vector<Frames> onsets = draw.search() != nullptr ? latestOnsets(loaded.shape) : std::vector{arrival};
        return setLevel(build.convolve(tap, earlyPartOf(build, loaded, onsets, earlyMs), kept));
    });
    return setLevel(output);
}

void warnIfOffsetGrows(Builder& build, const Signal& input, double offsetGain) {
    if (offsetGain > harmlessOffsetGain)
        warnIfOffset(build, input, build.rms(input),
                     "the reflections add up at 0 Hz and amplify the clip's DC offset; put a HighPassFilter first",
                     offsetGain);
}

void warnIfTooNear(Builder& build, const Room& room) {
    const auto apart = [&](std::size_t axis) { return room.microphone[axis] - room.source[axis]; };
    if (std::hypot(apart(0), apart(1), apart(2)) < 0.099)
        build.warn("the microphone is within 0.1 m of the source, so the clip gains 20 to 40 dB");
}

Signal lower(Builder& build, Signal input, Draw& draw) {
    Room room = kindOfRoom(draw);
    const bool keepsLevel = draw.option(level) == "rms";
    RoomResponse response = drawResponse(build, room, input.shape.rate, draw);
    if (!keepsLevel)
        warnIfTooNear(build, room);
    warnIfOffsetGrows(build, input, response.gainAtZeroHz / response.gain);
    const auto samples = std::make_shared<MemorySource>(std::make_shared<const Audio>(std::move(response.audio)));
    return applyResponse(build, input, samples, response.arrival, response.gain, keepsLevel, draw);
}

// The largest room, with the longest decay and the furthest microphone. One frame of delay needs every op that more
// would.
Signal worstCase(Builder& build, Signal input, Draw& draw, CaseSearch& /*search*/) {
    Room room = kindOfRoom(draw);
    room.size = {draw.bounds(sizeX).high, draw.bounds(sizeY).high, draw.bounds(sizeZ).high};
    room.decaySeconds =
        room.decayIsTarget ? draw.bounds(decay).high : decaySecondsOf(room.size, draw.bounds(absorption).low);
    const int rate = input.shape.rate;
    const auto longest = shapeOnly({1, responseFrames(room, draw.bounds(distance).high, rate) + 1, rate}, true);
    warnIfOffsetGrows(build, input, 2 * harmlessOffsetGain);
    return applyResponse(build, input, longest, Room::leadFrames + 1, 1, draw.option(level) == "rms", draw);
}

extern const Schema schema{
    .type = "RoomSimulator",
    .label = "Simulated room",
    .category = Category::Room,
    .summary = "Puts the clip in a box-shaped room of a drawn size, with a drawn source and microphone.",
    .phrase = "[calculation_mode=rt60?RT60 {target_rt60}|calculation_mode=absorption?Absorption "
              "{absorption_value}], {size_x:bare} × {size_y:bare} × {size_z}, mic at {mic_distance}",
    .keywords = "reverb, RIR, echo, RT60, room, reverberation, shoebox, image source, far field",
    .parameters = parameterList<mode, absorption, decay, sizeX, sizeY, sizeZ, sourceX, sourceY, sourceZ, distance,
                                azimuth, elevation, padding, order, tail, level, align, keepLength>,
    .lower = lower,
    .worstCase = worstCase};

} // namespace sonoloom::room_simulator
