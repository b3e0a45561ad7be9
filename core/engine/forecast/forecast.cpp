// If no draw changes a size, one program stands for all, and its schedule is counted as for a real run. In any other
// chain each transform is lowered alone: for the longest signal of each rate and channel count that can reach it, and
// for every combination of its extreme values, or as its schema's worstCase() says. On whole signals the steps run one
// after another, so the bound is the largest of their counts. In tiles they may all stream at once, so it is their sum.
#include "core/engine/forecast/forecast.h"

#include "core/engine/lower/builder.h"
#include "core/engine/lower/sections.h"
#include "core/engine/lower/sound_choice.h"
#include "core/engine/memory/spill_file.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace sonoloom {
namespace {

// Only lists of hundreds of values have more. The search then gives up, and the clip is taken to need tiles.
constexpr int mostCombinations = 5000;

struct TapCounts {
    std::size_t all = 0;
    std::size_t early = 0; // Those that go through the early part of a room.
    std::size_t rests = 0;
    auto operator<=>(const TapCounts&) const = default;
};

TapCounts countTaps(const Builder& build) {
    TapCounts counts{build.taps().size()};
    for (const Builder::Tap& tap : build.taps()) {
        counts.early += tap.earlyMs > 0 ? 1 : 0;
        counts.rests += tap.rest.empty() ? 0 : 1;
    }
    return counts;
}

// What reaches a step, but for its length. Taps have the signal's shape.
struct Layout {
    int rows = 0;
    int rate = 0;
    TapCounts taps;
    auto operator<=>(const Layout&) const = default;
};

// The most frames for each layout.
using Longest = std::map<Layout, Frames>;

void widen(Longest& longest, const Longest& other) {
    for (const auto& [layout, frames] : other)
        longest[layout] = std::max(longest[layout], frames);
}

// A shape that none exceeds in channels, rate or duration. The longest audio need not have the most samples.
Shape boundOfAudio(const Longest& longest) {
    Shape bound{0, 0, 0};
    for (const auto& [layout, frames] : longest)
        bound = {std::max(bound.rows, layout.rows), 0, std::max(bound.rate, layout.rate)};
    for (const auto& [layout, frames] : longest)
        bound.frames = std::max(bound.frames, Frames(std::ceil(double(frames) * (double(bound.rate) / layout.rate))));
    return bound;
}

// A filterbank has the same bands in every draw.
Shape boundOfFeatures(const Longest& longest) {
    const auto& [layout, frames] = *std::ranges::max_element(longest, {}, &Longest::value_type::second);
    return {layout.rows, frames, layout.rate};
}

// What some steps need at most.
struct Cost {
    std::size_t wholeBytes = 0;
    double ops = 0;
    double trackBytes = 0; // On disk, if the ops are enough to fill a section.

    // These are counted only if the clip may run in tiles.
    std::size_t smallestTilesBytes = 0;
    std::size_t largestTilesBytes = 0;
    std::size_t diskBytes = 0;

    // The cost of either this or the other.
    void widen(const Cost& other) {
        for (const auto part :
             {&Cost::wholeBytes, &Cost::smallestTilesBytes, &Cost::largestTilesBytes, &Cost::diskBytes})
            this->*part = std::max(this->*part, other.*part);
        ops = std::max(ops, other.ops);
        trackBytes = std::max(trackBytes, other.trackBytes);
    }

    // The cost of both in one program.
    void add(const Cost& other) {
        wholeBytes = std::max(wholeBytes, other.wholeBytes);
        for (const auto part : {&Cost::smallestTilesBytes, &Cost::largestTilesBytes, &Cost::diskBytes})
            this->*part += other.*part;
        ops += other.ops;
        trackBytes += other.trackBytes;
    }
};

// What may come out of some steps, and what they cost.
struct Bound {
    Longest output;
    Cost cost;
};

// A size between two extremes may round up where neither extreme did.
std::size_t withSlack(std::size_t bytes) {
    return bytes == 0 ? 0 : bytes + bytes / 128 + 16 * kibibyte;
}

// Two programs of one step with the same hash and the same whole peak also need the same in tiles.
std::uint64_t hashOfSizes(const Program& program) {
    std::uint64_t hash = 0;
    const auto mix = [&](Frames size) { hash = hash * 1000003 + std::uint64_t(size); };
    for (const Node& node : program.nodes) {
        mix(node.shape.frames + (node.host ? node.host->lookahead : 0));
        for (std::size_t slot = 0; slot < node.inputs.size() && !node.host && node.shape.frames > 0; ++slot)
            for (const Frames frames : {node.shape.frames, std::min<Frames>(node.shape.frames, 16)})
                mix(inputRange(node.op, slot, {0, frames}).size());
    }
    return hash;
}

class Forecaster {
public:
    Forecaster(const Chain& chain, const Budget& budget, SoundLibrary& sounds, const std::stop_token& stop,
               bool countsTiles)
        : m_chain(chain), m_budget(budget), m_sounds(sounds), m_stop(stop), m_countsTiles(countsTiles) {
        Record record;
        [[maybe_unused]] const Builder listing({chain, sounds}, record);
        for (const StepRecord& step : record.steps)
            m_result.forecast.steps.push_back({step.id, step.type, step.parent});
    }

    MemoryBound run(const Shape& input, std::size_t taps) && {
        Forecast& forecast = m_result.forecast;
        Bound all = boundOf(m_chain.root, {{{input.rows, input.rate, {taps}}, input.frames}});
        forecast.longestOutput = boundOfAudio(all.output);
        if (m_chain.makesFeatures()) {
            const Bound features = boundOf(*m_chain.features, all.output);
            forecast.longestFeatures = boundOfFeatures(features.output);
            all.cost.add(features.cost);
        }
        forecast.cacheBytes = boundCache();
        if (m_varies)
            boundAllDraws(input, taps, all.cost);
        else
            countTheOnlyDraw(input, taps);

        // Steps that share a sweep hold their tiles at the same time, so any of them may see the peak.
        for (Forecast::StepPeak& step : forecast.steps)
            step.peakBytes = forecast.tiled && step.peakBytes > 0 ? forecast.peakBytes : step.peakBytes;
        for (auto step = forecast.steps.rbegin(); step != forecast.steps.rend(); ++step)
            if (step->parent >= 0)
                forecast.steps[step->parent].peakBytes =
                    std::max(forecast.steps[step->parent].peakBytes, step->peakBytes);
        return std::move(m_result);
    }

private:
    void countTheOnlyDraw(const Shape& input, std::size_t taps) {
        Forecast& forecast = m_result.forecast;
        // A file that seeks exactly is not copied to disk, which regroups the sweeps and may let the tiles be larger.
        for (const bool seeksExactly : {true, false}) {
            CaseSearch search;
            TapCounts counts{taps};
            ClipState clip = lower(m_chain.root, shapeOnly(input, seeksExactly), counts, search, {});
            const Schedule schedule = chooseSchedule(clip, m_budget, m_budget.shareBytes);
            m_result.enoughBytes = m_result.certainBytes = schedule.peakBytes;
            m_result.largestStep = schedule.peakStep;
            forecast.peakBytes = std::max(forecast.peakBytes, schedule.peakBytes);
            forecast.scratchDiskBytes = clip.memory.peakDiskBytes();
            forecast.tiled = forecast.tiled || schedule.tileFrames > 0;
            for (std::size_t index = 0; index < forecast.steps.size() && !forecast.tiled; ++index)
                forecast.steps[index].peakBytes = clip.memory.stepPeaks()[index];
        }
    }

    void boundAllDraws(const Shape& input, std::size_t taps, const Cost& cost) {
        Forecast& forecast = m_result.forecast;
        const std::size_t inputBytes = Spill::bytesFor({input.rows, roundUp(input.frames, 16), input.rate});
        const std::size_t wholeBytes =
            m_gaveUp ? SIZE_MAX : withSlack(std::max(inputBytes * (1 + taps), cost.wholeBytes));
        forecast.tiled = wholeBytes > m_budget.shareBytes;
        forecast.peakBytes = wholeBytes;
        for (Forecast::StepPeak& step : forecast.steps)
            step.peakBytes = withSlack(step.peakBytes);
        // A draw between the extremes may have a few more ops than any at them.
        const bool hasSections = cost.trackBytes > 0 && 1.25 * cost.ops >= Sections::crowdedOps;
        forecast.scratchDiskBytes = hasSections ? std::size_t(std::min(cost.trackBytes, 0x1p62)) : 0;
        if (!forecast.tiled)
            return;

        // Among other steps, an op may be asked for two tiles at a time; alone it was counted for one.
        const auto amongOthers = [&](std::size_t tilesBytes, Frames tile) {
            return 2 * std::max(tilesBytes, Spill::bytesFor({input.rows, tile, input.rate}));
        };
        m_result.enoughBytes = std::min(wholeBytes, amongOthers(cost.smallestTilesBytes, smallestTile));
        // A section, or what answers a question about a sound, is a small program that may run whole.
        const bool mayTakeAll = m_gaveUp || hasSections || m_nestedStepAsks;
        const std::size_t tiledBytes =
            std::min(m_budget.tiledBytes(),
                     mayTakeAll ? SIZE_MAX : amongOthers(cost.largestTilesBytes, m_budget.device->largestTile));
        // If the input fits a thread's share, some draw may run whole and take all of it. So may any small program
        // where clips share launches.
        const bool mayRunWhole = inputBytes <= m_budget.shareBytes ||
                                 ((hasSections || m_nestedStepAsks) && m_budget.device->clipsPerRun > 1);
        const std::size_t usualBytes = mayRunWhole ? m_budget.shareBytes : tiledBytes;
        forecast.peakBytes = std::min(std::max(usualBytes, m_result.enoughBytes), m_budget.clipBytes);
        forecast.scratchDiskBytes += cost.diskBytes;
    }

    // Sounds are kept at the rate that reaches their step. Between two such rates there may be any number of others.
    std::size_t boundCache() const {
        std::map<const Step*, int> rates;
        std::set<std::pair<const Step*, bool>> counted;
        std::size_t bytes = 0;
        for (const auto& [visit, bound] : m_known) {
            const auto& [step, layout, frames] = visit;
            const bool isAnotherRate = rates.try_emplace(step, layout.rate).first->second != layout.rate;
            if (!counted.insert({step, layout.rows > 1}).second && !isAnotherRate)
                continue;
            const std::size_t own = decodedBytes(m_chain, *step, {layout.rows, frames, layout.rate}, m_sounds, m_stop);
            if (isAnotherRate && own > 0)
                return SIZE_MAX;
            bytes += own;
        }
        return bytes;
    }

    Bound boundOf(const Step& step, const Longest& input) {
        if (!step.enabled || step.p == 0)
            return {input};
        Bound bound;
        if (step.schema->combines != nullptr)
            bound = boundOfGroup(step, input);
        else
            for (const auto& [layout, frames] : input) {
                const Bound& one = boundOfTransform(step, layout, frames);
                widen(bound.output, one.output);
                bound.cost.widen(one.cost);
            }
        if (step.p < 1) {
            m_varies = true;
            widen(bound.output, input);
        }
        return bound;
    }

    Bound boundOfGroup(const Step& group, const Longest& input) {
        const Schema::Combination combination = group.schema->combines(group);
        m_varies = m_varies || combination != Schema::Combination::All;
        if (combination == Schema::Combination::AllInAnyOrder)
            return boundOfAnyOrder(group.children, input);
        const bool isAlone = combination == Schema::Combination::One;
        const auto canBeChosen = [](const Step& child) { return child.enabled && child.weight > 0; };
        Bound all{isAlone && std::ranges::any_of(group.children, canBeChosen) ? Longest() : input};
        for (const Step& child : group.children) {
            const Bound one = boundOf(child, isAlone ? input : all.output);
            if (combination == Schema::Combination::All)
                all.output.clear();
            widen(all.output, one.output);
            if (isAlone)
                all.cost.widen(one.cost);
            else
                all.cost.add(one.cost);
        }
        return all;
    }

    // Only the order of the steps that lengthen the signal or change its layout matters, so only their subsets are
    // followed. If those are too many, a step may count more than once, which is still a bound.
    Bound boundOfAnyOrder(const std::vector<Step>& steps, const Longest& input) {
        constexpr std::size_t mostSubsets = 64;
        using Subset = std::set<std::size_t>;
        Bound all{input};
        std::vector<Cost> costs(steps.size());
        std::map<Subset, Longest> reached{{{}, input}};
        for (std::size_t place = 0; place < steps.size(); ++place) {
            for (const auto& [done, before] : std::exchange(reached, {})) {
                for (std::size_t index = 0; index < steps.size(); ++index) {
                    if (done.contains(index))
                        continue;
                    Bound one = boundOf(steps[index], before);
                    costs[index].widen(one.cost);
                    widen(one.output, before);
                    if (one.output == before)
                        continue;
                    Subset next = done;
                    next.insert(index);
                    widen(reached[reached.size() < mostSubsets ? next : Subset()], one.output);
                    widen(all.output, one.output);
                }
            }
        }
        for (const Cost& cost : costs)
            all.cost.add(cost);
        return all;
    }

    const Bound& boundOfTransform(const Step& step, const Layout& layout, Frames frames) {
        const auto [known, isNew] = m_known.try_emplace({&step, layout, frames});
        Bound& bound = known->second;
        if (!isNew)
            return bound;
        CaseSearch search;
        search.varies = step.schema->worstCase != nullptr;
        std::set<std::pair<std::size_t, std::uint64_t>> counted;
        int combinations = 0;
        do {
            Cost children;
            TapCounts taps = layout.taps;
            ClipState clip = lower(step, shapeOnly({layout.rows, frames, layout.rate}, false), taps, search,
                                   [&](Builder& build, const Step& child, const Signal& signal) {
                                       return standIn(build, child, signal, frames, search, children);
                                   });
            const Program& program = clip.program;
            const Shape output = program.nodes[program.outputs.front().node].shape;
            widen(bound.output, {{{output.rows, output.rate, taps}, output.frames}});

            Cost cost{count(clip, *m_budget.device, 0).peakBytes};
            if (const auto sampled = m_sampledRates.find(layout.rate); sampled != m_sampledRates.end())
                cost.wholeBytes = std::size_t(double(cost.wholeBytes) * sampled->second);
            notePeak(step, cost.wholeBytes);
            // Counting tiles takes time in proportion to the clip, and most values change no size.
            if (counted.insert({cost.wholeBytes, hashOfSizes(program)}).second && m_countsTiles)
                countTiles(clip, search.surplus, children, cost);
            cost.ops = double(program.nodes.size()) + program.unlistedOps + search.surplus.childCopies * children.ops;
            cost.trackBytes = double(program.trackBytes) + search.surplus.childCopies * children.trackBytes;
            m_nestedStepAsks = m_nestedStepAsks || (m_depth > 0 && !program.questions.empty());
            bound.cost.widen(cost);
            // A step that asks about its samples may make the clip shorter than it does here.
            m_varies = m_varies || search.varies || counted.size() > 1 || !program.questions.empty();
            // A rest has fewer ops where it is kept in float, and may then run whole.
            m_varies = m_varies || taps.rests > 0;
        } while (search.advance() && ++combinations < mostCombinations);
        m_gaveUp = m_gaveUp || combinations == mostCombinations;
        addRatesBetween(bound.output);
        return bound;
    }

    // A rate sets the FFT sizes of later steps, and some sizes need more memory on a GPU than larger ones do. So rates
    // between the extremes are sampled, more finely than those sizes change, and each is charged as much as the next.
    void addRatesBetween(Longest& output) {
        constexpr double spacing = 1.25;
        const auto [top, frames] = *output.rbegin();
        for (int rate = output.begin()->first.rate + 1; rate < top.rate; rate = int(std::ceil(rate * spacing))) {
            widen(output, {{{top.rows, rate, top.taps}, ceilDivide(frames * rate, top.rate)}});
            m_sampledRates[rate] = std::max(m_sampledRates[rate], std::min(spacing, double(top.rate) / rate));
        }
    }

    void countTiles(ClipState& clip, const CaseSearch::Surplus& surplus, Cost children, Cost& cost) {
        const auto withSurplus = [&](const Schedule& tiles) {
            return tiles.peakBytes + std::size_t(surplus.tileRows * double(tiles.tileFrames)) * sizeof(float);
        };
        cost.largestTilesBytes = withSurplus(count(clip, *m_budget.device, m_budget.device->largestTile));
        const Schedule smallest = count(clip, *m_budget.device, smallestTile);
        cost.smallestTilesBytes = withSurplus(smallest);
        if (const std::size_t least = std::min(smallest.peakBytes, cost.wholeBytes); least > m_result.certainBytes) {
            m_result.certainBytes = least;
            m_result.largestStep = smallest.peakStep;
        }

        // The output goes to disk too if a tap shares it, or if a long chain is cut into sweeps there.
        const Shape& output = clip.program.nodes[clip.program.outputs.front().node].shape;
        m_ops += clip.program.nodes.size();
        const bool mayBeSpilled = clip.program.outputs.size() > 1 || m_ops >= mostOpsInASweep;
        cost.diskBytes = clip.memory.peakDiskBytes() + (mayBeSpilled ? Spill::bytesFor(output) : 0) +
                         std::size_t(surplus.diskRows * double(output.frames)) * sizeof(float);
        children.diskBytes = std::size_t(surplus.childCopies * double(children.diskBytes));
        cost.add(children);
    }

    // Takes the place of a step that a transform holds. It gives that step's longest output, and meanwhile holds as
    // much memory as the step may, so the two need not be searched together.
    Signal standIn(Builder& build, const Step& child, const Signal& input, Frames clipFrames, CaseSearch& search,
                   Cost& costs) {
        ++m_depth;
        TapCounts taps = countTaps(build);
        taps.rests = 0;
        const Bound bound = boundOf(child, {{{input.shape.rows, input.shape.rate, taps}, input.shape.frames}});
        --m_depth;
        // The parent reads each result twice, so that is made in a sweep of its own, and only the scratch files add up.
        const Cost earlier = costs;
        costs.widen(bound.cost);
        costs.ops = earlier.ops + bound.cost.ops;
        costs.trackBytes = earlier.trackBytes + bound.cost.trackBytes;
        Shape output{1, 1, input.shape.rate};
        for (const auto& [layout, frames] : bound.output)
            output = {std::max(output.rows, layout.rows), std::max(output.frames, frames), output.rate};
        const std::size_t outputBytes = std::min(bound.cost.wholeBytes, Spill::bytesFor(output));
        const auto heldFrames = Frames((bound.cost.wholeBytes - outputBytes) / sizeof(float)) + 1;
        costs.diskBytes = earlier.diskBytes + bound.cost.diskBytes + Spill::bytesFor(output);
        // The parent may need fewer ops for one exact length, and may have to loop a shorter one.
        // An odd period wraps inside a tile, which then needs all of it.
        const Frames looped =
            std::max<Frames>(std::min({clipFrames - 1, output.frames, Builder::longestPeriod}) - 1, 0) | 1;
        output.frames = std::array{output.frames, output.frames + 1, looped}[search.choose("length", m_varies ? 3 : 1)];
        return build.retime(input, [&](const Signal& signal) {
            const Signal held =
                build.load(shapeOnly({1, signal.node == input.node ? heldFrames : 1, output.rate}, true));
            const FrameRange read{0, std::min(signal.shape.frames, output.frames)};
            return build.splice(output,
                                std::array{PlacedPiece{signal, {.place = read}}, PlacedPiece{held, {.place = {0, 1}}}});
        });
    }

    // What a transform has in use counts for the steps that it holds as well.
    void notePeak(const Step& step, std::size_t bytes) {
        std::size_t& peak = std::ranges::find(m_result.forecast.steps, step.id, &Forecast::StepPeak::id)->peakBytes;
        peak = std::max(peak, bytes);
        for (const Step& child : step.children)
            if (child.enabled && child.p > 0)
                notePeak(child, bytes);
    }

    // With a stand-in for its children, the step is lowered whatever its probability. `taps` become those that
    // leave it. Any step may be the last, so each is counted with the rests, in the storage that needs the most ops.
    ClipState lower(const Step& step, std::shared_ptr<SampleSource> input, TapCounts& taps, CaseSearch& search,
                    const Builder::StandIn& standIn) const {
        ClipState clip;
        if (m_stop.stop_requested())
            throw Cancelled();
        Builder builder(
            {.chain = m_chain, .sounds = m_sounds, .applyEveryStep = bool(standIn), .standIn = standIn, .stop = m_stop},
            clip.record);
        const Signal signal = builder.addSource(std::move(input));
        for (std::size_t tap = 0; tap < taps.all; ++tap)
            builder.tap({.name = "earlier tap " + std::to_string(tap),
                         .signal = builder.load(shapeOnly(signal.shape, false)),
                         .earlyMs = tap < taps.early ? 1.0 : 0.0,
                         .rest = tap < taps.rests ? "earlier rest " + std::to_string(tap) : ""});
        if (step.schema->role == Schema::Role::Filterbank)
            builder.addRests(signal, SampleStorage::Pcm16);
        const DrawContext context{.search = &search};
        const Signal output = builder.apply(step, signal, context);
        taps = countTaps(builder);
        builder.addRests(output, SampleStorage::Pcm16);
        clip.program = builder.finish(&step == &m_chain.root ? builder.applyFeatures(output, context) : output);
        return clip;
    }

    const Chain& m_chain;
    const Budget& m_budget;
    SoundLibrary& m_sounds;
    const std::stop_token& m_stop;
    bool m_countsTiles;
    MemoryBound m_result;
    std::map<std::tuple<const Step*, Layout, Frames>, Bound> m_known;
    std::map<int, double> m_sampledRates; // With the factor up to the next.
    std::size_t m_ops = 0;                // In all the programs whose tiles were counted.
    int m_depth = 0;                      // How many transforms hold the step that is being counted.
    bool m_nestedStepAsks = false;        // Whether a step that a transform holds asks a question.
    bool m_varies = false;
    bool m_gaveUp = false;
};

} // namespace

MemoryBound boundMemory(const Chain& chain, const Shape& input, std::size_t taps, const Budget& budget,
                        SoundLibrary& sounds, const std::stop_token& stop) {
    MemoryBound whole = Forecaster(chain, budget, sounds, stop, false).run(input, taps);
    return whole.forecast.tiled ? Forecaster(chain, budget, sounds, stop, true).run(input, taps) : whole;
}

} // namespace sonoloom
