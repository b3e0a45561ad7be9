// Finds each clip's pair, such as its clean version.
#pragma once

#include "core/batch/work_item.h"

#include <stop_token>
#include <unordered_map>

namespace sonoloom {

// Any thread may use it.
class PairFinder {
public:
    // Throws UsageError and Cancelled.
    PairFinder(const SourceFile& source, const std::filesystem::path& outputFolder, bool singleInput,
               const std::stop_token& stop);

    // In a folder: the file with the same relative path, else that path with another extension, else the only one with
    // the same name. Throws Error if there is none.
    std::filesystem::path find(const WorkItem& item) const;

    SourceRecord::Role role() const { return m_role; }

private:
    SourceRecord::Role m_role;
    std::filesystem::path m_path;
    bool m_isFolder = false;
    std::vector<std::string> m_files; // Sorted.
    // Into m_files, by path and by name, without extensions. Null where several share one.
    std::unordered_map<std::string_view, const std::string*> m_byPath;
    std::unordered_map<std::string_view, const std::string*> m_byName;
};

} // namespace sonoloom
