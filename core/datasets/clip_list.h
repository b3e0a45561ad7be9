// Lists of clips, such as a CSV file or a Kaldi data folder: how each layout is recognised, read and written.
//
// To add a layout, define a ListLayout in a file NAME_list.cpp, and name it in the table in clip_list.cpp.
#pragma once

#include "core/audio/excerpt.h"
#include "core/base/diagnostic.h"
#include "core/datasets/audio_changes.h"
#include "core/datasets/list_input.h"
#include "core/time/labels.h"

#include <functional>
#include <map>
#include <memory>
#include <set>

namespace sonoloom {

struct EntryFields;

// One entry of a list.
struct ListedClip {
    std::string id;        // The list's own, else the path as written, with its start and channel if it has them.
    std::string file;      // Absolute.
    std::string recording; // What CTM and RTTM files would call the file, where the list says.
    std::string speaker;   // These two are empty unless the list says, and ListOptions::describesClips is set.
    std::string className;
    std::shared_ptr<const EntryFields> fields; // Null unless the list has any, and ListOptions::keepsFields is set.
    std::shared_ptr<const Diagnostic> failure; // Why this entry cannot be used; else null.
    Excerpt excerpt;
    std::vector<std::string> labelFiles; // Files of time labels that the entry names. Absolute.
    std::string pairFile;                // Its pair, such as its clean version, if the entry names one. Absolute.
    double weight = 1;
    bool hasOwnId = false;

    void fail(const Diagnostic& diagnostic) { failure = std::make_shared<Diagnostic>(diagnostic); }

    // Throws the failure as FileError, if there is one.
    void requireUsable() const;
};

using ClipVisitor = std::function<void(ListedClip&&)>;

// A clip that is heard in an output, or an event that was added to it.
struct ListedSource {
    bool isOwn = false; // It is the entry that the output was made from.
    std::string key;
    std::string speaker;          // As the run's record has it, so it may be a folder's name.
    std::string label;            // An event's class.
    std::optional<double> weight; // Its share of a mix.
    TimeMap map;                  // From its own time to the output's.
    bool keepsWords = true;
    std::shared_ptr<const ListedClip> entry; // With its fields. Null if no list describes it, and mostly if it isOwn.

    // Where in the output it is heard, in order.
    std::vector<Span> places() const;
};

// New audio that was made from one entry of a list.
struct ListedOutput {
    const ListedClip* entry = nullptr;
    std::int64_t entryIndex = 0; // From 0, in the order in which the layout reads them.
    std::int64_t copy = 0;
    bool isSegment = false;
    std::string id;
    std::string relativePath; // From the new list's folder, as the paths of taps are.
    std::string absolutePath;
    std::map<std::string, std::string> taps; // By their names.
    std::vector<std::string> labelFiles;     // Absolute.
    Shape shape;
    std::optional<Shape> features; // Bands and frames, if the output is an array of features.
    Excerpt sourcePart;            // What was read of the entry's file.
    Shape sourceShape; // Of the entry's audio. Its rate is 0 for a row of the first release, which does not say.
    AudioChanges changes;
    TimeMap timeMap; // Only for a layout that holds times.

    bool takesPartners = false; // The chain does, even if this draw took none.
    bool isConversation = false;
    std::vector<ListedSource> clips; // In the order in which they are first heard. Empty unless it takesPartners.
    std::vector<ListedSource> events;

    bool hasPartners() const;
    std::size_t speakerCount() const; // A clip with no speaker has its own.

    // As if only that partner were heard, or with null only the clip itself.
    ListedOutput withOnly(const ListedSource* partner) const;
};

// What the writing of a list has to tell the user.
struct ListReport {
    LabelCounts labels;                  // Of the time labels that the list itself holds.
    std::set<std::string> leftOutFields; // They describe the audio, and could not be kept true.
    std::int64_t leftOutTranscripts = 0;
    bool hasPartners = false; // The job's chain takes some.
    std::vector<Diagnostic> otherNotes;
    std::string_view subject = "list"; // What the notes call that which was written.

    std::set<std::string> leftOutEverywhere; // Those of leftOutFields that no entry may keep.

    void leaveOut(std::string_view field);
    bool leavesOutEverywhere(std::string_view field) const;
    std::vector<Diagnostic> notes() const;
};

// A request to write a new list for the outputs that were made from one that was read.
struct ListRewrite {
    std::filesystem::path destination;
    std::filesystem::path outputFolder;
    std::string shardSuffix;    // ".2-of-8" in a shard of a job; else empty.
    bool takesPartners = false; // As each output does.
    // Whether the folder holds that shard of this job, counted from 1.
    std::function<bool(int)> hasResults;
    // Gives a path back, or throws Error if the job must not write there.
    std::function<std::filesystem::path(const std::filesystem::path&)> writable;
    // Removes a file, unless the job reads it.
    std::function<void(const std::filesystem::path&)> remove;
    // Visits the outputs in the order of their entries.
    std::function<void(const std::function<void(const ListedOutput&)>&)> forEachOutput;
    ListReport& report;
};

// How the ids of outputs are made from those of their entries.
struct IdStyle {
    bool copyComesLast = false; // "ID-aug0" in place of "aug0-ID".
    char separator = '-';       // Before what follows the entry's id.
};

// How a list was read. The texts complete "path from ...", and are empty where the list has no such field.
struct ListReading {
    std::string layout; // "a NeMo manifest"
    std::string path;
    std::string times;
    std::string text;
    std::vector<Diagnostic> notes;
    IdStyle idStyle;

    // Copies each output's entry, but for the fields that depend on the audio. Those get new values, or are left out
    // and reported. Throws Error.
    std::function<void(const ListRewrite&)> write;

    bool hasSupervisions = false; // Its entries are lhotse cuts.

    // Of a list that describes a folder: the file to write, from the output folder.
    std::filesystem::path mainFile;

    // "a CSV list: path from "wav"; times from "start" and "end"; no text."
    std::string description() const;
};

struct TableSample;

// What layouts are told apart by, besides a list's name.
struct ListStart {
    const Json& entry;                  // One of the first entries of a JSON file; else null.
    const TableSample* table = nullptr; // The first rows, if the file is a table.
};

struct ListLayout {
    bool (*recognise)(const ListInput& input, const ListStart& start);

    // Visits each entry, in order. No command that a list holds is ever run. Throws Error if the list as a whole
    // cannot be read.
    ListReading (*read)(const ListInput& input, const ClipVisitor& visit);

    // Where a list is a folder of files: the names of the main one, for audio and for features.
    const char* mainFile = nullptr;
    const char* featuresFile = nullptr;

    bool holdsTimes = false;   // Its entries hold time labels, so writing needs each output's time map.
    bool takesColumns = false; // It is the layout of any list whose clips the user places by columns.
    bool needs16BitWav = false;

    // It adds to a folder of audio, which is listed as any other is. read() visits nothing, and each output's entry is
    // that of a file, with the file's relative path as its id.
    bool describesFolder = false;
};

// Null for an audio file or a plain folder. Throws FileError for a file that is meant as a list and fits no layout.
const ListLayout* listLayoutOf(const ListInput& input);

// Visits the clips of a list, of a folder or of one audio file, with the ids that a batch gives them. A subfolder that
// cannot be read comes as an entry that has failed. Throws Error.
void forEachClip(const ListInput& input, const ClipVisitor& visit);

} // namespace sonoloom
