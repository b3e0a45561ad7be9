// One output of a job while it is made: its open sources, its files, and the row that describes it.
#pragma once

#include "core/audio/audio_writer.h"
#include "core/audio/npy_writer.h"
#include "core/batch/clip_input.h"
#include "core/batch/job_context.h"
#include "core/batch/label_union.h"
#include "core/batch/manifest.h"
#include "core/batch/shard_packer.h"

namespace sonoloom {

// Call prepare(), have the engine run the clip that it gives, and pass the result to complete(). A failure of this
// output alone becomes its row; only StorageError and Cancelled are thrown.
class PendingOutput {
public:
    PendingOutput(const JobContext& context, OutputIndex index);

    // Nothing if the output has failed already.
    std::optional<Clip> prepare(InputOpener& opener);
    void complete(ClipResult result);

    OutputIndex index() const { return m_index; }
    const BatchRow& row() const { return m_row; }

    // Of a complete output that goes into a tar shard, in the order of ManifestRow::files(); else empty. They last as
    // long as this object.
    std::vector<NewMember> members() const;

private:
    void openClip(InputOpener& opener);
    Source openOtherSource(const SourceFile& source, InputOpener& opener);
    SampleSink& addFile(const std::string& tap);
    std::filesystem::path pathOf(const std::string& name) const { return m_context.job.outputFolder / name; }
    std::string fileNameOf(const std::string& tap) const;
    void fail(const std::exception_ptr& failure);
    void finishFiles();
    void commitFiles();
    void writeDigests(const Record& record);
    Encoding encodingFor(Container container);
    void judgeChanges(const TimeMap& map);
    void judgePartnersWords();
    std::vector<Sidecar> moveLabels(const TimeMap& map);
    void compareWithEarlier(const EarlierOutput& earlier);

    const JobContext& m_context;
    const WorkItem& m_item;
    const OutputShard* m_shard; // Null if its files get names of their own.
    OutputIndex m_index;
    BatchRow m_row;
    std::string m_name;      // The output's, without its extension.
    std::string m_extension; // Of its audio files.
    ClipInput m_input;
    std::map<std::string, AudioWriter> m_writers; // By the tap's name, which is empty for the output itself.
    std::optional<NpyWriter> m_features;          // In place of the output's own audio.
    std::vector<LabelSource> m_labelSources;
    std::vector<Sidecar> m_sidecars;
    std::vector<std::filesystem::path> m_committed; // To be removed if the output fails after all.
    InputOpener* m_opener = nullptr;                // The worker's, which also opens partners to judge them.
    std::stop_token m_stop;
    double m_openMs = 0;
};

} // namespace sonoloom
