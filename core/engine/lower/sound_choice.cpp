#include "core/engine/lower/sound_choice.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/engine/lower/level_checks.h"
#include "core/engine/lower/shape_only.h"
#include "core/sounds/sound_origin.h"

#include <fmt/core.h>

#include <cmath>

namespace sonoloom {
namespace {

constexpr int mostAttempts = 16;
constexpr int mostPicks = 1024; // A list may name a used file many times, and such picks are not attempts.
constexpr std::size_t moreThanAnyCache = std::size_t{1} << 48;
constexpr float silence = 1e-9F;

// `frames` of a source from `offset` on, going back to `offset` after each `period`.
class SpanSource final : public SampleSource {
public:
    SpanSource(std::shared_ptr<SampleSource> source, Frames offset, Frames period, Frames frames, SoundOrigin origin)
        : m_source(std::move(source)), m_offset(offset), m_period(period), m_frames(frames),
          m_origin(std::move(origin)) {}

    const SoundOrigin* origin() const override { return m_origin.bank ? &m_origin : nullptr; }

    Shape shape() const override { return {m_source->shape().rows, m_frames, m_source->shape().rate}; }
    bool seeksExactly() const override { return m_source->seeksExactly(); }

    void read(const View& target) override {
        const Frames firstRoundEnd = std::min(target.range.end, target.range.begin + m_period);
        for (Frames frame = target.range.begin, count = 0; frame < firstRoundEnd; frame += count) {
            const Frames phase = frame % m_period;
            count = std::min(firstRoundEnd - frame, m_period - phase);
            m_source->read(
                {target.at(0, frame), target.stride, target.rows, {m_offset + phase, m_offset + phase + count}});
        }
        for (Frames done = m_period; done < target.range.size(); done *= 2)
            for (int row = 0; row < target.rows; ++row)
                std::copy_n(target.row(row), std::min(done, target.range.size() - done), target.row(row) + done);
    }

private:
    std::shared_ptr<SampleSource> m_source;
    Frames m_offset;
    Frames m_period;
    Frames m_frames;
    SoundOrigin m_origin;
};

bool isSilent(SampleSource& source) {
    bool silent = true;
    scan(source, [&](const View& samples) {
        for (int row = 0; row < samples.rows && silent; ++row)
            silent = std::none_of(samples.row(row), samples.row(row) + samples.range.size(),
                                  [](float sample) { return std::abs(sample) > silence; });
        return silent;
    });
    return silent;
}

// The shapes of the files that can be read, as a step would get them.
std::vector<Shape> shapesOf(const SoundBank& bank, SoundLibrary& sounds, int rate, SoundLibrary::Channels channels,
                            const std::stop_token& stop) {
    std::vector<Shape> shapes;
    for (std::size_t index = 0; index < bank.files.size(); ++index) {
        if (stop.stop_requested())
            throw Cancelled();
        try {
            shapes.push_back(sounds.open(bank, index, rate, channels, stop)->shape());
        } catch (const Error&) {
            continue;
        }
    }
    return shapes;
}

std::shared_ptr<SampleSource> longestOf(const std::vector<Shape>& shapes, const SoundRequest& request,
                                        CaseSearch& search) {
    // For each channel count, the longest that is cut and the longest that is not: a short one may need looping.
    std::vector<Shape> candidates;
    for (Shape shape : shapes) {
        shape.frames = std::min(shape.frames, request.longest);
        const auto rival = std::ranges::find_if(candidates, [&](const Shape& other) {
            return other.rows == shape.rows && (other.frames == request.longest) == (shape.frames == request.longest);
        });
        if (rival != candidates.end() && rival->frames != shape.frames && request.longest == INT64_MAX)
            search.varies = true;
        if (rival != candidates.end())
            rival->frames = std::max(rival->frames, shape.frames);
        else if (shape.frames > 0)
            candidates.push_back(shape);
    }
    return candidates.empty() ? nullptr : shapeOnly(candidates[search.choose("sound", candidates.size())], true);
}

// Picks by weight among the files not yet tried, and gives an index into those files alone.
std::size_t pickByWeight(double fraction, const std::vector<double>& sums, const std::vector<std::size_t>& tried) {
    const auto sumBefore = [&](std::size_t index) { return index > 0 ? sums[index - 1] : 0; };
    double total = sums.back();
    for (const std::size_t earlier : tried)
        total -= sums[earlier] - sumBefore(earlier);
    double place = fraction * total;
    for (const std::size_t earlier : tried)
        place += place >= sumBefore(earlier) ? sums[earlier] - sumBefore(earlier) : 0;
    const auto index = std::size_t(std::ranges::upper_bound(sums, place) - sums.begin());
    const auto triedBefore = std::size_t(std::ranges::lower_bound(tried, index) - tried.begin());
    return std::min(index - triedBefore, sums.size() - tried.size() - 1);
}

void insertInOrder(std::vector<std::size_t>& indices, std::size_t index) {
    indices.insert(std::ranges::upper_bound(indices, index), index);
}

// Files that were tried are left out. Some must remain.
std::size_t pickUntried(const Draw& draw, const std::string& name, const SoundBank& bank,
                        std::vector<std::size_t>& tried) {
    const std::size_t count = bank.files.size();
    std::size_t index = bank.weightSums.empty()
                            ? std::size_t(draw.integer(name, 0, std::int64_t(count - tried.size()) - 1))
                            : pickByWeight(draw.fraction(name), bank.weightSums, tried);
    for (const std::size_t earlier : tried)
        index += earlier <= index ? 1 : 0;
    insertInOrder(tried, index);
    return index;
}

void warnIfChannelsCancel(Builder& build, const SoundBank& bank, std::size_t index) {
    const std::filesystem::path& file = bank.files[index];
    const auto chosen = std::ssize(bank.excerptAt(index).channels);
    if ((chosen == 0 || chosen == build.sounds().storedShape(file, build.stopToken()).rows) &&
        build.sounds().monoShare(file, build.stopToken()) < cancelledShare)
        build.warn(fmt::format("the channels of \"{}\" cancel, so their mix is over 20 dB quieter than they are",
                               printable(file.string())));
}

} // namespace

void warnOfLeftOutSounds(Builder& build, const SoundBank& bank) {
    constexpr std::size_t mostNamed = 3;
    for (const Diagnostic& problem : std::span(bank.leftOut).first(std::min(bank.leftOut.size(), mostNamed)))
        build.warn(fmt::format("{}\"{}\" is left out of the sounds: {}",
                               problem.line > 0 ? fmt::format("line {} of ", problem.line) : "",
                               printable(problem.file), problem.message));
    if (bank.leftOut.size() > mostNamed)
        build.warn(fmt::format("{} entries in all are left out of the sounds", bank.leftOut.size()));
}

std::shared_ptr<const SoundBank> bankOf(const Chain& chain, const Step& step, const Parameter& paths,
                                        SoundLibrary& sounds) {
    if (paths.namesClips && takesPartnersFromInput(step))
        return chain.inputClips;
    const std::vector<Literal>& values = step.setting(paths.name).values;
    const auto kind = paths.namesClips ? BankBuilder::Kind::Partners : BankBuilder::Kind::Sounds;
    // Resolving paths is a large part of a short clip's cost. Under an absolute folder, the paths as written identify
    // the bank.
    std::string alias = char(kind) + chain.folder.native();
    for (const Literal& written : values)
        alias.append(1, '\0').append(std::get<std::string>(written));
    if (auto known = sounds.bankCalled(alias))
        return known;
    std::vector<std::filesystem::path> resolved;
    resolved.reserve(values.size());
    for (const Literal& written : values)
        resolved.push_back(resolvePath(chain, std::get<std::string>(written)));
    try {
        if (resolved.empty())
            throw UsageError("no file or folder of sounds is set.");
        return sounds.bank(resolved, chain.folder.is_absolute() ? alias : "", kind);
    } catch (const Error& error) {
        throw UsageError(Diagnostic{.code = Diagnostic::Code::BadChain,
                                    .place = fmt::format("step \"{}\", {}", printable(step.id), paths.name),
                                    .step = step.id,
                                    .parameter = std::string(paths.name),
                                    .message = error.what()});
    }
}

std::size_t decodedBytes(const Chain& chain, const Step& step, const Shape& input, SoundLibrary& sounds,
                         const std::stop_token& stop) {
    const auto channels = input.rows > 1 ? SoundLibrary::Channels::Keep : SoundLibrary::Channels::Mono;
    std::size_t bytes = 0;
    for (const Parameter* paths : step.schema->parameters) {
        if (paths->kind != Parameter::Kind::Paths)
            continue;
        // A data set is not opened file by file to learn that it fills the cache.
        constexpr std::size_t mostPartnersOpened = 1000;
        const std::shared_ptr<const SoundBank> bank = bankOf(chain, step, *paths, sounds);
        if (paths->namesClips && (bank == chain.inputClips || bank->files.size() > mostPartnersOpened))
            return moreThanAnyCache;
        for (const Shape& shape : shapesOf(*bank, sounds, input.rate, channels, stop))
            bytes += sizeof(float) * std::size_t(shape.rows * shape.frames);
    }
    return bytes;
}

std::vector<Shape> soundShapes(Builder& build, const Draw& draw, const SoundRequest& request) {
    return shapesOf(*bankOf(build.chain(), draw.step(), request.paths, build.sounds()), build.sounds(), request.rate,
                    request.channels, build.stopToken());
}

std::shared_ptr<SampleSource> drawSound(Builder& build, Draw& draw, const SoundRequest& request) {
    if (draw.search() != nullptr)
        return longestOf(soundShapes(build, draw, request), request, *draw.search());

    const std::shared_ptr<const SoundBank> bank = bankOf(build.chain(), draw.step(), request.paths, build.sounds());
    warnOfLeftOutSounds(build, *bank);
    UsedSounds none;
    UsedSounds& used = request.used != nullptr ? *request.used : none;
    std::vector<std::size_t> tried = used.indices;
    std::string unreadable;
    bool anyReadable = false;
    for (int pick = 0, attempts = 0;
         attempts < mostAttempts && pick < mostPicks && used.indices.size() < bank->files.size(); ++pick) {
        const std::string suffix = pick == 0 ? "" : std::to_string(pick);
        if (tried.size() == bank->files.size())
            tried = used.indices;
        const std::size_t index = pickUntried(draw, "file" + suffix, *bank, tried);
        const std::filesystem::path& file = bank->files[index];
        build.recordSound(file);
        try {
            std::shared_ptr<SampleSource> sound =
                build.sounds().open(*bank, index, request.rate, request.channels, build.stopToken());
            const FileStamp stamp = request.used != nullptr ? stampOf(file.native()) : FileStamp::Unknown;
            if (stamp != FileStamp::Unknown && std::ranges::count(used.stamps, stamp) > 0) {
                insertInOrder(used.indices, index);
                continue;
            }
            if (request.channels == SoundLibrary::Channels::Mono)
                warnIfChannelsCancel(build, *bank, index);
            const Frames frames = std::min(sound->shape().frames, request.longest);
            const Frames offset = draw.integer("offset" + suffix, 0, sound->shape().frames - frames);
            SoundOrigin origin{bank, index, request.rate, request.channels, sound->shape().frames, offset};
            sound = std::make_shared<SpanSource>(std::move(sound), offset, frames, frames, std::move(origin));
            if (!isSilent(*sound)) {
                if (request.warnsOfOffset && draw.step().children.empty() && hasOffset(*sound))
                    build.warn(fmt::format("\"{}\" has a DC offset where it was drawn, which counts as noise, so less "
                                           "is heard than was asked for",
                                           printable(file.string())));
                if (request.used != nullptr) {
                    used.stamps.push_back(stamp);
                    insertInOrder(used.indices, index);
                }
                draw.note(request.recordedAs, file.string());
                const Excerpt& excerpt = bank->excerptAt(index);
                if (request.longest != INT64_MAX || excerpt.startSeconds > 0)
                    draw.note("offset", excerpt.startSeconds + double(offset) / request.rate);
                return sound;
            }
            anyReadable = true;
            build.warn(fmt::format("\"{}\" was silent where it was drawn, so another sound was drawn",
                                   printable(file.string())));
        } catch (const Error& error) {
            unreadable = error.what();
            build.warn(fmt::format("another sound was drawn, because of \"{}\": {}", printable(file.string()),
                                   error.diagnostic().message));
        }
        ++attempts;
    }
    if (!used.indices.empty()) {
        build.warn("the sounds have too few distinct files, so fewer were added");
        return nullptr;
    }
    if (!anyReadable)
        throw FileError(Diagnostic{.place = fmt::format("step \"{}\"", printable(draw.step().id)),
                                   .step = draw.step().id,
                                   .parameter = std::string(request.paths.name),
                                   .message = "no sound could be read; " + unreadable});
    build.warn("only silence was drawn, so the step did nothing");
    return nullptr;
}

std::shared_ptr<SampleSource> looped(std::shared_ptr<SampleSource> source, Frames frames) {
    const Frames period = source->shape().frames;
    if (period == frames)
        return source;
    // A loop of a part is no longer a span of the sound.
    const SoundOrigin* origin = source->origin();
    SoundOrigin kept = origin != nullptr && origin->soundFrames == period ? *origin : SoundOrigin();
    return std::make_shared<SpanSource>(std::move(source), 0, period, frames, std::move(kept));
}

void scan(SampleSource& source, const std::function<bool(const View&)>& look) {
    // The first piece is short, because it often settles the matter.
    constexpr Frames firstPiece = 64;
    constexpr Frames longestPiece = 4096;
    const Shape shape = source.shape();
    std::vector<float> samples;
    for (Frames begin = 0, piece = firstPiece; begin < shape.frames; begin += piece, piece = longestPiece) {
        samples.resize(std::size_t(shape.rows * piece));
        const View view{samples.data(), piece, shape.rows, shape.range().within({begin, begin + piece})};
        source.read(view);
        if (!look(view))
            return;
    }
}

} // namespace sonoloom
