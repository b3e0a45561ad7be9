// Lists of clips, such as a CSV file or a Kaldi data folder: how each layout is recognised, read and written.
//
// To add a layout, define a ListLayout in a file NAME_list.cpp, and name it in the table in clip_list.cpp.
#pragma once

#include "core/audio/excerpt.h"
#include "core/base/diagnostic.h"
#include "core/base/json_text.h"
#include "core/time/labels.h"

#include <functional>
#include <memory>

namespace sonoloom {

// One entry of a list.
struct ListedClip {
    std::string id;        // The list's own, else the path as written, with its start and channel if it has them.
    std::string file;      // Absolute.
    std::string recording; // What CTM and RTTM files would call the file, where the list says.
    std::shared_ptr<const Diagnostic> failure; // Why this entry cannot be used; else null.
    Excerpt excerpt;
    std::vector<std::string> labelFiles; // Files of time labels that the entry names. Absolute.
    double weight = 1;
    bool hasOwnId = false;

    void fail(const Diagnostic& diagnostic) { failure = std::make_shared<Diagnostic>(diagnostic); }

    // Throws the failure as FileError, if there is one.
    void requireUsable() const;
};

using ClipVisitor = std::function<void(ListedClip&&)>;

// New audio that was made from one entry of a list.
struct ListedOutput {
    const ListedClip& entry;
    std::int64_t entryIndex = 0; // From 0, in the order in which the layout reads them.
    std::int64_t copy = 0;
    bool isSegment = false; // It holds only a piece of the entry, which the entry's transcript does not describe.
    std::string id;
    std::string relativePath; // From the output folder.
    std::string absolutePath;
    Shape shape;
    Excerpt sourcePart; // What was read of the entry's file.
    TimeMap timeMap;    // Only for a layout that holds times.
};

// A request to write a new list for the outputs that were made from `input`.
struct ListRewrite {
    std::filesystem::path input;
    std::filesystem::path destination;
    // Gives a path back, or throws Error if the job must not write there.
    std::function<std::filesystem::path(const std::filesystem::path&)> writable;
    // Removes a file, unless the job reads it.
    std::function<void(const std::filesystem::path&)> remove;
    // Visits the outputs in the order of their entries.
    std::function<void(const std::function<void(const ListedOutput&)>&)> forEachOutput;
    LabelCounts& labelCounts; // Gains the time labels that the list itself holds.
};

struct ListLayout {
    // `entry` is one of the first entries of a JSON file; else null.
    bool (*recognise)(const std::filesystem::path& path, const Json& entry);

    // Visits each entry, in order. No command that a list holds is ever run. Throws Error if the list as a whole
    // cannot be read.
    void (*read)(const std::filesystem::path& path, const ClipVisitor& visit);

    // Copies each output's entry, but for the fields that depend on the audio, such as its path and duration. Those
    // get new values or are left out, and each layout's file states them in one place. Throws Error.
    void (*write)(const ListRewrite& rewrite);

    // Where a list is a folder of files: those that reading and writing it look at.
    std::vector<std::filesystem::path> (*filesOf)(const std::filesystem::path& path) = nullptr;

    const char* mainFile = nullptr; // Where a list is a folder of files: the one that may be named in its place.
    bool holdsTimes = false;        // Its entries hold time labels, so writing needs each output's time map.
    bool canListFeatures = false;   // Its paths may name arrays as well as audio.

    // For a layout with a main file: the list's folder, given that folder or that file.
    std::filesystem::path folderOf(const std::filesystem::path& path) const {
        return path.filename() == mainFile ? std::filesystem::absolute(path).parent_path() : path;
    }
};

// Null for an audio file or a plain folder. Throws FileError for JSON that is no list of clips.
const ListLayout* listLayoutOf(const std::filesystem::path& path);

} // namespace sonoloom
