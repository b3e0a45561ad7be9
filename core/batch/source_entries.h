// Finds what their lists say of the clips that outputs are made of. A bank keeps only what its draws need, so the lists
// are read again.
#pragma once

#include "core/batch/job_context.h"
#include "core/datasets/tar_shard.h"

#include <map>
#include <mutex>
#include <unordered_map>

namespace sonoloom {

// What a job learns once of its partners' lists. Any thread may use it.
class PartnerLists {
public:
    // Null for a plain folder, and for a list that can no longer be read.
    const ListLayout* layoutOf(const BankClips::List& list);

    // An example of a tar shard is read where it lies. Null if it is no longer there.
    std::shared_ptr<const ListedClip> exampleAt(const std::string& file, const ListOptions& options);

private:
    struct Tar {
        std::unique_ptr<const TarShard> shard;
        std::unordered_map<std::uint64_t, std::int64_t> places; // By the hash of their audio's path.
    };

    std::mutex m_mutex;
    std::map<const BankClips::List*, const ListLayout*> m_layouts;
    std::map<std::pair<std::string, std::string>, Tar> m_tars; // By file and columns.
};

// It keeps the entries that some rows use, and no others.
class SourceEntries {
public:
    SourceEntries(const JobContext& context, PartnerLists& lists) : m_context(context), m_lists(lists) {}

    // Call these for each row, then read(). The clip's own entry is for a list of another layout than the job's.
    void wantPartnersOf(const ManifestRow& row);
    void wantOwn(const WorkItem& item);

    // An entry that is no longer where the job found it says nothing, and `report` gets a note.
    void read(ListReport& report);

    // Fills in what concerns partners and events.
    void addTo(ListedOutput& output, const ManifestRow& row, const WorkItem& item) const;

private:
    struct Wanted {
        std::string_view key;
        std::string_view file;
        const Excerpt* excerpt = nullptr;
        std::shared_ptr<const ListedClip> entry;
    };
    using WantedEntries = std::map<std::int64_t, Wanted>; // By their places in the list.

    static void readList(const BankClips::List& list, const ListLayout& layout, WantedEntries& wanted);
    std::shared_ptr<const ListedClip> entryOf(const SourceRecord& partner) const;

    const JobContext& m_context;
    PartnerLists& m_lists;
    std::map<const BankClips::List*, WantedEntries> m_partners;
    WantedEntries m_own;
};

// Fills in what a record says of partners and events. `describe` adds to each source what its list says.
void addSourcesOf(const Record& record, ListedOutput& output,
                  const std::function<void(const SourceRecord&, ListedSource&)>& describe);

// Whether another clip is heard in the output.
bool hasPartners(const Record& record);

} // namespace sonoloom
