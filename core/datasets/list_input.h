// A list as the user gave it: its files as they were when first read, and what the user says about them.
#pragma once

#include "core/base/json_records.h"

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace sonoloom {

struct ListOptions {
    std::string columns;             // "path=NAME,start=NAME,...", for a table that no layout fits.
    std::filesystem::path audioRoot; // Where relative paths start; empty to look for them.
    bool keepSpeakers = false;       // A Kaldi folder's outputs keep their speakers' ids.
    bool describesClips = false;     // Each entry is read with its speaker and its class.
    bool keepsFields = false;        // With describesClips: with all its other fields too.
    bool operator==(const ListOptions&) const = default;
};

// A file is copied into memory as it is first read. A job writes its new list from that copy, so a list that is
// rewritten meanwhile cannot give one clip another's row. Copies of this object share them. Failures are FileError.
class ListInput {
public:
    explicit ListInput(std::filesystem::path path, ListOptions options = {});

    const std::filesystem::path& path() const { return m_path; }
    const ListOptions& options() const;

    // Another file of the same list.
    ListInput at(std::filesystem::path file) const;

    // Makes the whole copy now, for a file that is only read later.
    void keep() const;

    LineReader lines() const;
    JsonRecords records() const { return JsonRecords(lines()); }

    // Those that have been copied so far, in the order of their names.
    std::vector<std::filesystem::path> files() const;

    // The absolute path of an entry's audio. A relative one starts at the audio root, if there is one. Else it is
    // looked for beside the list, in the working folder, in `folders`, then in the folders above the list. Throws
    // BadEntry for an address.
    std::string locateAudio(std::string_view written, std::span<const std::filesystem::path> folders = {}) const;

    // Whether relative paths have been looked for, and none was found.
    bool foundNoAudio() const;

private:
    struct Shared;

    std::filesystem::path m_path;
    std::shared_ptr<Shared> m_shared;
};

// Whether a path starts with a name that SpeechBrain replaces, as "$data_root/a.wav" and "{data_root}/a.wav" do.
bool startsWithPlaceholder(std::string_view path);

} // namespace sonoloom
