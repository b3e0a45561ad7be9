#include "core/batch/moved_sounds.h"

#include "core/base/error.h"
#include "core/batch/earlier_results.h"
#include "core/batch/earlier_rows.h"
#include "core/chain/chain_file.h"
#include "core/chain/step_walk.h"

#include <algorithm>
#include <set>

namespace sonoloom {
namespace {

// Gathers what the rows of an earlier run say about the sounds. A row has one hash for all that went into it. If that
// still holds, the sounds that it drew are the same. If not, they are in doubt until another row clears them.
class SoundEvidence {
public:
    SoundEvidence(const JobContext& context, const std::stop_token& stop)
        : m_context(context), m_keys(context.work), m_opener({.stop = stop}) {}

    void add(const ManifestRow& row) {
        if (row.status == ManifestRow::Status::Ok && row.inputsHash.empty())
            m_hasRowWithoutHash = true;
        if (row.status != ManifestRow::Status::Ok || row.soundsHash != m_context.sounds.hashOfNamesAndSizes())
            return;
        m_hasSameNamesAndSizes = true;
        if (std::ranges::all_of(row.soundsUsed, [this](int place) { return m_same.contains(place); }))
            return;
        const std::optional<bool> same = judge(row);
        if (same)
            (*same ? m_same : m_inDoubt).insert(row.soundsUsed.begin(), row.soundsUsed.end());
    }

    bool showsNoChange() const { return m_hasSameNamesAndSizes && std::ranges::includes(m_same, m_inDoubt); }

    // False if for some rows only names and sizes could be compared, as for the first release's or another shard's.
    bool coversContents() const { return !m_same.empty() && !m_hasRowWithoutHash; }

private:
    // Nothing if the row cannot tell, since its input is not this job's or has changed itself.
    std::optional<bool> judge(const ManifestRow& row) {
        const std::optional<OutputIndex> index = m_keys.find(row.input, row.record.identity.copy);
        if (!index || row.inputsHash == unknownDigest)
            return std::nullopt;
        try {
            const std::string& file = m_context.work.items[std::size_t(index->item)].file;
            if (row.sources.front().hash != hashToHex(m_opener.fingerprint(file, SourceRecord::Role::Clip)))
                return std::nullopt;
            return withSameInputs(m_context, row, *index, m_opener).has_value();
        } catch (const Cancelled&) {
            throw;
        } catch (const std::exception&) {
            return std::nullopt;
        }
    }

    const JobContext& m_context;
    KeyFinder m_keys;
    InputOpener m_opener;
    bool m_hasSameNamesAndSizes = false;
    bool m_hasRowWithoutHash = false;
    std::set<int> m_same; // Places in JobSounds::files().
    std::set<int> m_inDoubt;
};

// Whether the earlier chain's sounds are still where they were, with the same names and sizes but other bytes.
bool differFromThoseLeftBehind(const JobContext& context, const Chain& earlier, const std::stop_token& stop) {
    Engine engine({.device = "cpu", .threads = 1});
    Chain chain = earlier;
    chain.inputClips = context.job.chain.inputClips;
    try {
        const JobSounds old(engine, chain, stop);
        const auto contentOf = [&](const std::filesystem::path* file) {
            return context.contentHashes.of(*file, settledStampOf(*file), stop);
        };
        return old.hashOfNamesAndSizes() == context.sounds.hashOfNamesAndSizes() &&
               !std::ranges::equal(old.files(), context.sounds.files(), {}, contentOf, contentOf);
    } catch (const Error&) {
        return false;
    }
}

} // namespace

std::string textWithoutSoundPaths(Chain chain) {
    forEachStep(chain.root, [](Step& step, int) {
        for (const Parameter* parameter : step.schema->parameters) {
            if (parameter->kind != Parameter::Kind::Paths)
                continue;
            for (Literal& path : step.setting(parameter->name).values)
                if (std::get<std::string>(path) != inputPath)
                    path = std::string("/sounds");
        }
    });
    return chainToJson(chain, "/");
}

bool hasSameSounds(const JobContext& context, const Chain& earlier, const std::stop_token& stop) {
    SoundEvidence evidence(context, stop);
    std::error_code unknown;
    try {
        for (const std::filesystem::path& file : std::filesystem::directory_iterator(context.job.outputFolder, unknown))
            if (shardOfManifest(file.filename().string()))
                forEachManifestRow(file, [&](const ManifestRow& row) {
                    if (stop.stop_requested())
                        throw Cancelled();
                    evidence.add(row);
                    return true;
                });
    } catch (const Error&) {
        return false;
    }
    return evidence.showsNoChange() &&
           (evidence.coversContents() || !differFromThoseLeftBehind(context, earlier, stop));
}

} // namespace sonoloom
