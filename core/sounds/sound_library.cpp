#include "core/sounds/sound_library.h"

#include "core/base/file_error.h"
#include "core/base/text.h"
#include "core/cpu/host_resampler.h"
#include "core/sounds/block_cache.h"
#include "core/sounds/mono_share.h"
#include "core/sounds/open_files.h"
#include "core/sounds/repeatable_reader.h"

#include <atomic>
#include <bit>
#include <map>
#include <shared_mutex>

namespace sonoloom {
namespace {

// Joins one-channel sources, as rows or as their average.
class JoinedChannels final : public SampleSource {
public:
    JoinedChannels(std::vector<std::shared_ptr<SampleSource>> channels, bool mono)
        : m_channels(std::move(channels)), m_mono(mono) {}

    Shape shape() const override {
        const Shape one = m_channels[0]->shape();
        return {m_mono ? 1 : int(m_channels.size()), one.frames, one.rate};
    }
    bool seeksExactly() const override { return true; }

    void read(const View& target) override {
        for (int row = 0; row < target.rows; ++row)
            m_channels[std::size_t(row)]->read({target.row(row), target.stride, 1, target.range});
        if (!m_mono)
            return;
        std::array<float, 4096> other{};
        for (Frames first = target.range.begin; first < target.range.end; first += Frames(other.size())) {
            const FrameRange range = target.range.within({first, first + Frames(other.size())});
            const std::span sums(target.at(0, first), std::size_t(range.size()));
            for (std::size_t channel = 1; channel < m_channels.size(); ++channel) {
                m_channels[channel]->read({other.data(), range.size(), 1, range});
                std::transform(sums.begin(), sums.end(), other.begin(), sums.begin(), std::plus());
            }
            for (float& sum : sums)
                sum /= float(m_channels.size());
        }
    }

private:
    std::vector<std::shared_ptr<SampleSource>> m_channels;
    bool m_mono;
};

std::shared_ptr<SampleSource> withChannels(const std::shared_ptr<SampleSource>& samples,
                                           SoundLibrary::Channels channels) {
    const Shape shape = samples->shape();
    if (channels == SoundLibrary::Channels::Keep || shape.rows == 1)
        return samples;
    std::vector<std::shared_ptr<SampleSource>> rows;
    rows.reserve(std::size_t(shape.rows));
    for (int row = 0; row < shape.rows; ++row)
        rows.push_back(excerptOf(samples, shape.range(), {row}));
    return std::make_shared<JoinedChannels>(std::move(rows), true);
}

struct FileInfo {
    std::string path;
    Shape shape;
    std::uint64_t number = 0;
    mutable std::atomic<double> monoShare = -1; // Until it is measured.
};

// A file at one rate and layout, which is read through the block cache.
class CachedSound final : public SampleSource {
public:
    CachedSound(BlockCache& cache, OpenFiles& files, std::shared_ptr<const FileInfo> info, int rate, bool mono,
                std::stop_token stop, std::optional<int> channel = {})
        : m_cache(cache), m_files(files), m_info(std::move(info)), m_stop(std::move(stop)),
          m_channel(channel), m_shape{mono || channel ? 1 : m_info->shape.rows,
                                      ceilDivide(m_info->shape.frames * rate, m_info->shape.rate), rate},
          m_soundId(m_info->number << 32 | std::uint64_t(channel.value_or(-1) + 1) << 23 | std::uint64_t(rate) << 1 |
                    (m_shape.rows == 1 ? 1 : 0)),
          m_blockFrames(std::max<Frames>(16384 / std::bit_ceil(unsigned(m_shape.rows)), 1024)) {}

    Shape shape() const override { return m_shape; }
    bool seeksExactly() const override { return true; }

    void read(const View& target) override {
        // The decoder is kept for this read only: a clip may hold many sounds, and the budget does not count decoders.
        Decoding decoding;
        for (Frames first = target.range.begin; first < target.range.end;) {
            const BlockCache::Key key{m_soundId, first / m_blockFrames};
            const FrameRange range =
                FrameRange{key.block * m_blockFrames, (key.block + 1) * m_blockFrames}.within(m_shape.range());
            BlockCache::Block block = m_cache.find(key);
            if (!block.samples) {
                try {
                    block = decode(range, decoding);
                } catch (const Error& error) {
                    m_files.noteFailure(m_info->path, error);
                    throw;
                }
                m_cache.insert(key, block);
            }
            block.read(range, target.part(target.range.within(range)));
            first = (key.block + 1) * m_blockFrames;
        }
        if (decoding.file)
            m_files.release(m_info->path, std::move(decoding.file));
    }

private:
    struct Decoding {
        std::shared_ptr<AudioFile> file;
        std::shared_ptr<SampleSource> source;
    };

    BlockCache::Block decode(FrameRange range, Decoding& decoding) {
        if (!decoding.file) {
            decoding.file = m_files.acquire(m_info->path, m_stop);
            if (decoding.file->shape() != m_info->shape)
                throw badFile(m_info->path, "it changed while it was in use");
            decoding.source =
                atRate(std::make_shared<RepeatableReader>(decoding.file, m_shape.rows == 1, m_channel), m_shape.rate);
        }
        const std::size_t resamplerBytes = m_shape.rate == m_info->shape.rate ? 0 : 160 * kibibyte * m_shape.rows;
        const auto count = std::size_t(range.size() * m_shape.rows);
        const BlockCache::Block block =
            m_cache.allocate(count, RepeatableReader::workingBytes(m_info->shape.rows) + resamplerBytes);
        decoding.source->read({block.samples.get(), range.size(), m_shape.rows, range});
        return m_cache.packIfExact(block, count);
    }

    BlockCache& m_cache;
    OpenFiles& m_files;
    std::shared_ptr<const FileInfo> m_info;
    std::stop_token m_stop;
    std::optional<int> m_channel;
    Shape m_shape;
    std::uint64_t m_soundId;
    Frames m_blockFrames;
};

} // namespace

struct SoundLibrary::State {
    explicit State(std::size_t cacheBytes) : cache(cacheBytes) {}

    // Looks a key up in one of the maps below, while other threads may do the same.
    template <class Map>
    std::optional<typename Map::mapped_type> find(const Map& map, const typename Map::key_type& key) {
        const std::shared_lock lock(mutex);
        const auto found = map.find(key);
        return found != map.end() ? std::optional(found->second) : std::nullopt;
    }

    std::shared_ptr<const FileInfo> infoOf(const std::filesystem::path& path, const std::stop_token& stop) {
        if (auto info = find(known, path.native()))
            return std::move(*info);
        std::shared_ptr<AudioFile> file = files.acquire(path.native(), stop);
        const Shape shape = file->shape();
        files.release(path.native(), std::move(file));
        const std::lock_guard lock(mutex);
        auto entry = std::shared_ptr<const FileInfo>(new FileInfo{path.native(), shape, ++fileCount});
        return known.try_emplace(entry->path, entry).first->second;
    }

    BlockCache cache;
    OpenFiles files;
    std::shared_mutex mutex;
    std::map<std::string, std::shared_ptr<const SoundBank>> banks;
    std::map<std::string, std::shared_ptr<const SoundBank>> aliases;
    std::unordered_map<std::string_view, std::shared_ptr<const FileInfo>> known;
    std::map<std::tuple<std::shared_ptr<const SoundBank>, std::size_t, int, int>, ResponseFacts> responses;
    std::uint64_t fileCount = 0; // Never reset, so blocks of a forgotten file are never taken for a new one's.
};

SoundLibrary::SoundLibrary(std::size_t cacheBytes) : m_state(std::make_unique<State>(cacheBytes)) {}

SoundLibrary::~SoundLibrary() = default;

std::shared_ptr<const SoundBank> SoundLibrary::bank(std::span<const std::filesystem::path> paths,
                                                    const std::string& alias, BankBuilder::Kind kind,
                                                    const ListOptions& options) {
    std::string key = char(kind) + options.columns + '\0' + options.audioRoot.native() + '\0';
    for (const std::filesystem::path& path : paths)
        key.append(path.native()).push_back('\0');
    std::shared_ptr<const SoundBank> listed = m_state->find(m_state->banks, key).value_or(nullptr);
    if (!listed)
        listed = std::make_shared<const SoundBank>(listSounds(paths, kind, options));
    const std::lock_guard lock(m_state->mutex);
    listed = m_state->banks.try_emplace(key, listed).first->second;
    if (!alias.empty())
        m_state->aliases.try_emplace(alias, listed);
    return listed;
}

std::shared_ptr<const SoundBank> SoundLibrary::bankCalled(const std::string& alias) const {
    return m_state->find(m_state->aliases, alias).value_or(nullptr);
}

std::shared_ptr<SampleSource> SoundLibrary::open(const std::filesystem::path& file, int rate, Channels channels,
                                                 const std::stop_token& stop) {
    return std::make_shared<CachedSound>(m_state->cache, m_state->files, m_state->infoOf(file, stop), rate,
                                         channels == Channels::Mono, stop);
}

std::shared_ptr<SampleSource> SoundLibrary::open(const SoundBank& bank, std::size_t index, int rate, Channels channels,
                                                 const std::stop_token& stop) {
    if (bank.clips && bank.clips->entries[index].samples)
        return atRate(withChannels(bank.clips->entries[index].samples, channels), rate);
    const std::filesystem::path& file = bank.files[index];
    const Excerpt& excerpt = bank.excerptAt(index);
    std::shared_ptr<SampleSource> sound = open(file, rate, channels, stop);
    if (excerpt.isWhole())
        return sound;
    const std::shared_ptr<const FileInfo> known = m_state->infoOf(file, stop);
    const bool isConverted = !excerpt.conversion.isNone();
    const FrameRange stored =
        (isConverted ? Excerpt{.channels = excerpt.channels} : excerpt).framesIn(known->shape, file);
    std::vector<std::shared_ptr<SampleSource>> chosen;
    chosen.reserve(excerpt.channels.size());
    for (const int channel : excerpt.channels)
        chosen.push_back(
            std::make_shared<CachedSound>(m_state->cache, m_state->files, known, rate, true, stop, channel));
    if (!chosen.empty())
        sound = chosen.size() == 1 ? chosen[0] : std::make_shared<JoinedChannels>(chosen, channels == Channels::Mono);
    if (isConverted) {
        sound = atRate(converted(std::move(sound), excerpt.conversion), rate);
        const Excerpt part{.startSeconds = excerpt.startSeconds, .seconds = excerpt.seconds};
        return excerptOf(sound, part.framesIn(sound->shape(), file), {});
    }
    const auto atNewRate = [&](Frames frame) { return ceilDivide(frame * rate, known->shape.rate); };
    return excerptOf(std::move(sound), {atNewRate(stored.begin), atNewRate(stored.end)}, {});
}

Shape SoundLibrary::storedShape(const std::filesystem::path& file, const std::stop_token& stop) {
    return m_state->infoOf(file, stop)->shape;
}

double SoundLibrary::monoShare(const std::filesystem::path& file, const std::stop_token& stop) {
    const std::shared_ptr<const FileInfo> info = m_state->infoOf(file, stop);
    if (info->shape.rows == 1)
        return 1;
    if (info->monoShare < 0) {
        std::shared_ptr<AudioFile> opened = m_state->files.acquire(info->path, stop);
        info->monoShare = monoShareOf(*opened);
        m_state->files.release(info->path, std::move(opened));
    }
    return info->monoShare;
}

ResponseFacts SoundLibrary::responseFacts(const std::shared_ptr<const SoundBank>& bank, std::size_t index, int rate,
                                          int rows, const std::function<ResponseFacts()>& find) {
    constexpr std::size_t mostRemembered = 4096;
    const std::tuple key(bank, index, rate, rows);
    if (const std::optional<ResponseFacts> known = m_state->find(m_state->responses, key))
        return *known;
    const ResponseFacts found = find();
    const std::lock_guard lock(m_state->mutex);
    if (m_state->responses.size() == mostRemembered)
        m_state->responses.clear();
    return m_state->responses[key] = found;
}

FileStamp SoundLibrary::stampWhenRead(const std::string& file) const {
    return m_state->files.stampWhenRead(file);
}

std::size_t SoundLibrary::cachedBytes() const {
    return m_state->cache.usedBytes();
}

void SoundLibrary::clear() {
    const std::lock_guard lock(m_state->mutex);
    m_state->banks.clear();
    m_state->aliases.clear();
    m_state->known.clear();
    m_state->responses.clear();
    m_state->files.clear();
    m_state->cache.clear();
}

} // namespace sonoloom
