#include "core/batch/pending_output.h"

#include "core/base/file_error.h"
#include "core/base/places.h"
#include "core/base/text.h"
#include "core/batch/job_partners.h"
#include "core/cpu/vector_target.h"
#include "core/trace/scopes.h"

#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <unistd.h>

namespace sonoloom {
namespace {

// Whether a write failed for the sake of this one name, so that others may still work.
bool concernsOneName(int errorNumber) {
    constexpr std::array causes{EACCES, EEXIST, EILSEQ, EINVAL, EISDIR, ELOOP, ENAMETOOLONG, ENOENT, ENOTDIR, EPERM};
    return std::ranges::count(causes, errorNumber) > 0;
}

std::string describeBuild(const std::string& version, const std::string& vectorTarget) {
    return (version.empty() ? "the first release" : "version " + printable(version)) +
           (vectorTarget.empty() ? "" : " with " + printable(vectorTarget));
}

} // namespace

PendingOutput::PendingOutput(const JobContext& context, OutputIndex index)
    : m_context(context), m_item(context.work.items[std::size_t(index.item)]), m_shard(context.work.shardOf(m_item)),
      m_index(index) {
    m_row.input = clipKey(m_item, index.segment);
    m_row.source = m_row.sources.front().file = m_item.file;
    m_row.record.identity = {.seed = context.job.seed, .key = m_row.input, .copy = index.copy};
    m_row.options = context.options;
    m_row.version = version();
    m_row.vectorTarget = cpu::vectorName();
}

std::optional<Clip> PendingOutput::prepare(InputOpener& opener) {
    const std::filesystem::path& fixed = m_context.fixedOutput;
    m_opener = &opener;
    m_stop = opener.stopToken();
    try {
        m_item.requireUsable();
        const TimedScope opening(Stage::Decoding, &m_openMs);
        openClip(opener);
        m_row.record.identity.origin = originOf(m_item, m_row.sources.front().part);
        Clip clip{.identity = m_row.record.identity,
                  .sources = {{m_input.source}},
                  .tapSink = [this](const std::string& tap) { return &addFile(tap); }};
        for (const SourceFile& source : m_context.otherSourcesFor(m_item))
            clip.sources.push_back(openOtherSource(source, opener));
        if (m_context.labels)
            m_labelSources = m_context.labelSourcesOf(m_item);
        m_name = fixed.empty() ? outputName(m_item, m_index.segment, m_index.copy)
                               : (fixed.parent_path() / fixed.stem()).string();
        m_extension =
            fixed.empty() || m_context.job.chain.makesFeatures()
                ? fmt::format(".{}", nameOf(outputContainer(m_context.job, m_context.work, m_item, m_input.container)))
                : fixed.extension().string();
        m_row.output = fileNameOf("");
        m_row.shard = m_shard != nullptr ? m_shard->name : "";
        clip.sink = &addFile("");
        return clip;
    } catch (...) {
        fail(std::current_exception());
        return std::nullopt;
    }
}

void PendingOutput::openClip(InputOpener& opener) {
    m_input = opener.open(m_item.file, m_item.excerpt, m_index.segment);
    const double rate = m_input.fileShape.rate;
    const Excerpt read{.startSeconds = double(m_input.frames.begin) / rate,
                       .seconds = double(m_input.frames.size()) / rate,
                       .channels = m_item.excerpt.channels};
    SourceFile& source = m_row.sources.front();
    source.hash = hashToHex(m_input.fingerprint);
    source.part = m_input.frames == m_input.fileShape.range() ? Excerpt{.channels = read.channels} : read;
    source.part.conversion = m_item.excerpt.conversion;
    source.stamp = m_input.stamp;
    m_row.soundsHash = m_context.sounds.hashOfNamesAndSizes();
    m_row.part = m_item.excerpt;
    if (m_index.segment >= 0) {
        m_row.part.startSeconds = read.startSeconds;
        m_row.part.seconds = read.seconds;
    }
}

// It must have the clip's length and rate, and the same part of it is read.
Source PendingOutput::openOtherSource(const SourceFile& source, InputOpener& opener) {
    Excerpt excerpt{.startSeconds = m_item.excerpt.startSeconds,
                    .seconds = m_item.excerpt.seconds,
                    .conversion = m_item.excerpt.conversion};
    ClipInput input = opener.open(source.file, excerpt, m_index.segment, source.role);
    m_row.sources.push_back(
        {.role = source.role, .file = source.file, .hash = hashToHex(input.fingerprint), .stamp = input.stamp});
    const Shape own = m_input.fileShape;
    const Shape other = input.fileShape;
    if (other.frames != own.frames || other.rate != own.rate)
        throw badFile(m_item.file, fmt::format("it has {} frames at {} Hz, and its pair has {} at {} Hz", own.frames,
                                               own.rate, other.frames, other.rate));
    // The clip's choice of channels applies only to a file with as many: one clean channel may go with any of several.
    excerpt.channels = m_item.excerpt.channels;
    if (other.rows == own.rows && !excerpt.channels.empty())
        input = opener.open(source.file, excerpt, m_index.segment, source.role);
    addPairWarnings(m_input.warnings, input.warnings);
    return {.samples = input.source, .role = source.role};
}

std::string PendingOutput::fileNameOf(const std::string& tap) const {
    if (tap.empty())
        return m_name + fieldPrefixOf(m_context.work, m_item) +
               (m_context.job.chain.makesFeatures() ? std::string(NpyWriter::extension) : m_extension);
    std::string part = tap;
    std::ranges::replace(part, '/', '_');
    return m_name + '.' + safeRelativePath(part) + m_extension;
}

SampleSink& PendingOutput::addFile(const std::string& tap) {
    const BatchJob& job = m_context.job;
    if (!tap.empty() && fileNameOf(tap) == m_row.output)
        throw badFile(m_item.file,
                      fmt::format("the tap \"{}\" has the name of this field; rename the tap", printable(tap)));
    // A member is written to a file beside its shard, which never gets a name.
    const std::filesystem::path file =
        m_shard != nullptr ? pathOf(m_shard->name) : m_context.guard.writable(pathOf(fileNameOf(tap)));
    if (tap.empty() && job.chain.makesFeatures())
        return m_features.emplace(file);
    const Container container = outputContainer(job, m_context.work, m_item, m_input.container);
    return m_writers.try_emplace(tap, file, container, encodingFor(container), m_input.source->channelMask())
        .first->second;
}

Encoding PendingOutput::encodingFor(Container container) {
    const ListLayout* layout = m_context.work.layout;
    const bool isFiner = m_input.encoding == Encoding::Pcm24 || m_input.encoding == Encoding::Float;
    if (m_item.earlier)
        m_row.encoding = m_item.earlier->encoding;
    else if (!m_context.job.encoding && layout != nullptr && layout->needs16BitWav && container == Container::Wav &&
             isFiner)
        m_row.encoding = Encoding::Pcm16;
    return m_context.job.encoding.value_or(m_row.encoding.value_or(m_input.encoding));
}

void PendingOutput::fail(const std::exception_ptr& failure) {
    m_writers.clear();
    m_features.reset();
    m_row.output.clear();
    m_row.shard.clear();
    m_row.labelFiles.clear();
    m_row.tapFiles.clear();
    m_row.soundsUsed.clear();
    m_row.jobInput = m_row.inputsStamp = m_row.inputsHash = "";
    for (const std::filesystem::path& file : m_committed)
        m_context.guard.remove(file);
    try {
        std::rethrow_exception(failure);
    } catch (const StorageError& error) {
        if (!m_context.fixedOutput.empty() || !concernsOneName(error.diagnostic().errorNumber))
            throw;
        m_row.diagnostic = error.diagnostic();
    } catch (const Cancelled&) {
        throw;
    } catch (const std::exception& error) {
        m_row.diagnostic = diagnosticOf(error);
    } catch (...) {
        m_row.diagnostic = {.message = "A library failed on this clip, and gave no reason."};
    }
    m_row.status =
        m_row.diagnostic.code == Diagnostic::Code::Rejected ? BatchRow::Status::Rejected : BatchRow::Status::Failed;
}

void PendingOutput::complete(ClipResult result) {
    if (result.failure) {
        fail(result.failure);
        if (m_row.status == BatchRow::Status::Rejected)
            writeDigests(result.record);
        return;
    }
    if (result.record.samplesSkipped)
        return fail(std::make_exception_ptr(Error(std::string(skippedSamplesWarning))));
    m_row.record = std::move(result.record);
    try {
        judgeChanges(result.timeMap);
        const TimedScope writing(Stage::Encoding, &m_row.record.stages.encodeMs);
        finishFiles();
        m_sidecars = moveLabels(result.timeMap);
        writeDigests(m_row.record);
        commitFiles();
        m_row.record.stages.decodeMs += m_openMs;
    } catch (...) {
        return fail(std::current_exception());
    }
    if (m_context.needsTimeMaps())
        m_row.timeMap = std::move(result.timeMap);
    if (m_item.earlier)
        compareWithEarlier(*m_item.earlier);
}

void PendingOutput::finishFiles() {
    Record& record = m_row.record;
    record.warnings.insert(record.warnings.begin(), m_input.warnings.begin(), m_input.warnings.end());
    for (auto& [tap, writer] : m_writers) {
        writer.finish();
        // A page of a Parquet file, with its few other bytes, has a size of 31 bits.
        constexpr off_t largestCellBytes = 2'000'000'000;
        if (m_context.job.parquet && lseek(writer.descriptor(), 0, SEEK_END) > largestCellBytes)
            throw badFile(m_item.file,
                          "its output is over 2 GB, which a Parquet file cannot hold; cut it into segments");
        m_row.clippedSamples += writer.clippedSamples();
        if (!tap.empty())
            m_row.tapFiles[tap] = fileNameOf(tap);
    }
    if (m_row.clippedSamples > 0)
        record.warnings.push_back(
            m_row.clippedSamples == 1
                ? "1 sample was over full scale and was clipped."
                : fmt::format("{} samples were over full scale and were clipped.", m_row.clippedSamples));
    const Shape stored = m_features ? record.output : m_writers.at("").storedShape();
    if (stored.rate != record.output.rate)
        record.warnings.push_back(fmt::format("The format has no rate of {} Hz, so the output was resampled to {} Hz.",
                                              record.output.rate, stored.rate));
    record.output = stored;
    // Only the CPU's samples are the same from run to run, whichever clips run together.
    if (record.device == "cpu")
        m_row.checksum = fmt::format("{:08x}", m_features ? m_features->checksum() : m_writers.at("").checksum());
}

// The output itself is committed last, so that its taps and labels are there whenever it is.
void PendingOutput::commitFiles() {
    for (const Sidecar& sidecar : m_sidecars)
        m_row.labelFiles.push_back(m_name + sidecar.suffix);
    if (m_shard != nullptr)
        return;
    // A name that is refused must leave all the files as they were.
    for (const std::string& name : m_row.labelFiles)
        m_context.guard.writable(pathOf(name));
    for (const Sidecar& sidecar : m_sidecars) {
        const std::filesystem::path file = pathOf(m_name + sidecar.suffix);
        m_context.guard.write(file, sidecar.text);
        m_committed.push_back(file);
    }
    for (auto writer = m_writers.rbegin(); writer != m_writers.rend(); ++writer) {
        writer->second.commit();
        m_committed.push_back(pathOf(fileNameOf(writer->first)));
    }
    if (m_features)
        m_features->commit();
}

std::vector<NewMember> PendingOutput::members() const {
    std::vector<NewMember> members;
    if (m_row.shard.empty())
        return members;
    const std::vector<std::string> names = m_row.members();
    const auto addWhole = [&](int descriptor) {
        const std::int64_t size = lseek(descriptor, 0, SEEK_END);
        if (size < 0)
            throw writeError(pathOf(m_row.shard));
        members.push_back({.name = names[members.size()], .range = {descriptor, 0, size}});
    };
    if (m_features)
        addWhole(m_features->descriptor());
    for (const auto& [tap, writer] : m_writers)
        addWhole(writer.descriptor());
    for (const Sidecar& sidecar : m_sidecars)
        members.push_back({.name = names[members.size()], .text = sidecar.text});
    return members;
}

// Call it when all inputs have been read, so that a change during the reading shows.
void PendingOutput::writeDigests(const Record& record) {
    if (!m_context.fixedOutput.empty())
        return;
    const std::optional<std::vector<int>> sounds = m_context.sounds.placesOfDrawn(record);
    m_row.soundsUsed = sounds.value_or(std::vector<int>());
    const InputDigest digest = m_context.digestOf({.index = m_index,
                                                   .fileShape = m_input.fileShape,
                                                   .sources = m_row.sources,
                                                   .labels = m_labelSources,
                                                   .sounds = m_row.soundsUsed,
                                                   .heard = record.sources});
    const std::optional<std::uint64_t> content =
        sounds ? digest.contentHash(m_context.contentHashes, m_stop) : std::nullopt;
    m_row.jobInput = m_context.work.jobInput;
    m_row.inputOptions = m_context.work.inputOptions;
    m_row.inputsStamp = content ? hashToHex(digest.stamp()) : unknownDigest;
    m_row.inputsHash = content ? hashToHex(*content) : unknownDigest;
    if (!content)
        m_row.record.warnings.emplace_back("A file that went into this output changed, or could not be read, while the "
                                           "job ran. Run the job again to make the output anew.");
}

void PendingOutput::compareWithEarlier(const EarlierOutput& earlier) {
    std::vector<std::string>& changes = m_row.changes;
    const bool isOtherBuild = earlier.version != m_row.version || earlier.vectorTarget != m_row.vectorTarget;
    // From another version or processor, a checksum can show that the samples are the same, but not that they changed.
    const bool comparable =
        !earlier.checksum.empty() && !m_row.checksum.empty() && (!isOtherBuild || earlier.checksum == m_row.checksum);
    const bool soundsChanged = earlier.soundsHash != m_row.soundsHash;
    m_row.differs = comparable ? earlier.checksum != m_row.checksum : soundsChanged;
    for (std::size_t index = 0; index < m_row.sources.size(); ++index) {
        const SourceFile& source = m_row.sources[index];
        if (source.hash == earlier.sources[index].hash)
            continue;
        changes.push_back(fmt::format("The {} {} has changed.", index == 0 ? "input" : "pair", printable(source.file)));
        // The checksum covers the output, which comes from the clip, but not the taps of the other sources.
        m_row.differs = m_row.differs || !comparable || index > 0;
    }
    if (soundsChanged && m_row.differs)
        changes.emplace_back("The chain's noises, responses or other clips have changed.");
    if (const std::optional<std::size_t> step = earlier.draws.firstChangedStep(m_row.record)) {
        const std::vector<StepRecord>& steps = m_row.record.steps;
        changes.push_back(*step < steps.size()
                              ? fmt::format("The draws of the step \"{}\" have changed.", printable(steps[*step].id))
                              : "The chain has lost a step.");
        m_row.differs = true;
    }
    if (isOtherBuild)
        changes.push_back(fmt::format("It was made by {}, and this is {}, so the last bits may differ.",
                                      describeBuild(earlier.version, earlier.vectorTarget),
                                      describeBuild(m_row.version, m_row.vectorTarget)));
    if (earlier.device != m_row.record.device)
        changes.push_back(fmt::format("The device has changed from {} to {}, so the last bits may differ.",
                                      printable(earlier.device), m_row.record.device));
    if (m_row.differs && changes.empty())
        changes.emplace_back("The samples differ: the content of the input, a noise or a response has changed, or this "
                             "is another build.");
    m_row.record.warnings.insert(m_row.record.warnings.end(), changes.begin(), changes.end());
}

} // namespace sonoloom
