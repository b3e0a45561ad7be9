// A file that appears whole or not at all.
#pragma once

#include "core/base/descriptor.h"

#include <filesystem>
#include <string_view>

namespace sonoloom {

// Writes go to a file with no name (or, where the file system cannot do that, a hidden one) beside the target, which
// commit() puts in the target's place. Failures are StorageError.
class AtomicFile {
public:
    // Makes the target's folder if it is missing.
    explicit AtomicFile(std::filesystem::path target);
    ~AtomicFile();

    // One that lies in memory, for a caller that reads it back and never commits it. Messages call it `name`.
    struct InMemory {
        std::filesystem::path name;
    };
    explicit AtomicFile(InMemory file);

    // Open for reading and writing. The caller must not close it.
    int descriptor() const { return m_descriptor.get(); }

    void write(std::string_view bytes);
    void commit();

private:
    std::filesystem::path m_target;
    std::filesystem::path m_hidden; // Empty while the file has no name.
    Descriptor m_descriptor;
};

void writeWholeFile(const std::filesystem::path& target, std::string_view bytes);

} // namespace sonoloom
