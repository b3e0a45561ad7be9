// Writes the text of a list.
#pragma once

#include "core/base/atomic_file.h"
#include "core/datasets/clip_list.h"

#include <memory>

struct gzFile_s;

namespace sonoloom {

// A text file that appears whole at commit(), and is gzipped if its name ends in ".gz". Failures are StorageError.
class ListFile {
public:
    // The rewrite's destination, or a file of that name beside it. Throws Error if it is one of the job's inputs.
    explicit ListFile(const ListRewrite& rewrite, const std::string& name = {});
    void write(std::string_view text);
    void commit();

private:
    std::filesystem::path m_path;
    AtomicFile m_file;
    std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> m_stream;
};

// An extended attribute tells a file that only some jobs write from one that the user added, so that a later job can
// remove it. Where the file system has none, all count as the user's.
void markAsOptional(const std::filesystem::path& file);
bool isMarkedAsOptional(const std::filesystem::path& file);

} // namespace sonoloom
