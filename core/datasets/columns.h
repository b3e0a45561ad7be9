// Which columns of a table, or which keys of flat JSON entries, say where each clip is.
#pragma once

#include "core/datasets/clip_list.h"
#include "core/datasets/field_names.h"

#include <functional>
#include <map>

namespace sonoloom {

class FileShapes;

using Cells = std::vector<std::string>;

struct Column {
    int index = -1;                     // If the table has none.
    TimeUnit unit = TimeUnit::Unstated; // Which is read as seconds.

    explicit operator bool() const { return index >= 0; }

    // Empty if the row has no such cell.
    std::string_view in(const Cells& row) const;
};

// The start of a table.
struct TableSample {
    static constexpr std::size_t mostRows = 500;

    std::vector<std::string> names; // "column 1" and so on, if there is no header.
    bool hasHeader = true;
    char delimiter = 0;
    std::vector<Cells> rows;

    // The first column that has one of these squashed names, which stand between spaces, the best first.
    Column find(std::string_view squashedNames) const;
    bool hasAll(std::string_view squashedNames) const;
};

struct Columns {
    std::vector<std::string> names;
    Column path;
    Column id;
    Column start;
    Column duration;
    Column end;
    Column channel;
    Column weight;
    std::map<int, FieldMeaning::Kind> others; // By index: what a column holds whose name does not tell.
    bool emptySpanMeansRest = false;          // A clip whose start is its end goes on to the end of the file.
    std::vector<Diagnostic> notes;

    // Where else a row's audio may lie, from the list's folder.
    std::function<std::vector<std::filesystem::path>(const Cells&)> foldersOf;

    const std::string& nameOf(Column column) const { return names[std::size_t(column.index)]; }

    // Throws BadEntry.
    std::string locateAudio(const ListInput& input, const Cells& row) const;

    // Throws BadEntry, and FileError if it needs the file's rate and cannot open it.
    void fillClip(const ListInput& input, const Cells& row, FileShapes& shapes, ListedClip& clip) const;

    // The cells by their columns' names.
    EntryFields fieldsOf(const Cells& row) const;

    // With all but `write`. Throws FileError if the user gives a role to a column that is not there.
    ListReading reading(std::string layout, const ListInput& input) const;

    // What one of the columns above holds for an output, but for the path; nothing for any other column.
    std::optional<Json> newValue(int index, bool wasEmpty, const ListedOutput& output) const;
};

// What the user says: "path=NAME,start=NAME,...". A name may be a column's number, from 1.
class GivenColumns {
public:
    // Throws UsageError.
    explicit GivenColumns(std::string_view text);

    bool namesPath() const { return m_names.contains("path"); }
    bool namesOnlyPath() const { return namesPath() && m_names.size() == 1; }
    const std::string& pathName() const { return m_names.at("path"); }

    // Whether a row is a header: it has the name that was given for the path, or else a usual one.
    bool namesPathAmong(const Cells& row) const;

    // 0 if no column is given by its number.
    std::size_t highestNumber() const;

    // Nothing if the role is not given, and no column if it is given as "none". Throws FileError if the table has no
    // such column.
    std::optional<Column> find(const std::string& role, const TableSample& table, const ListInput& input) const;

    // Whether it says where the clips are, and so overrules a list's layout.
    bool placesClips() const { return !m_names.empty(); }

    // The fields that are transcripts, and those to be copied whatever the run changes. Any layout heeds them.
    const std::vector<std::string>& texts() const { return m_texts; }
    const std::vector<std::string>& kept() const { return m_kept; }

    // The fields that hold a transcript as a tokeniser's numbers, which cannot be joined.
    const std::vector<std::string>& tokens() const { return m_tokens; }

    // The fields that name speakers, and those that name classes.
    const std::vector<std::string>& speakers() const { return m_speakers; }
    const std::vector<std::string>& classes() const { return m_classes; }

    std::optional<TimeUnit> unit() const { return m_unit; }
    bool wantsWholeFiles() const { return m_names.contains("times"); }

private:
    std::map<std::string, std::string> m_names; // By role.
    std::vector<std::string> m_texts;
    std::vector<std::string> m_kept;
    std::vector<std::string> m_tokens;
    std::vector<std::string> m_speakers;
    std::vector<std::string> m_classes;
    std::optional<TimeUnit> m_unit;
};

// The usual names of the column of paths, for TableSample::find().
inline constexpr std::string_view pathColumnNames = "path audiofilepath audiopath filepath wavpath wavfilename wav "
                                                    "audiofile audio file filename fname audiofilename slicefilename";

inline constexpr std::string_view idColumnNames = "id uttid utteranceid";

// For a table that no layout of a data set fits: by what the user says, else by the names and the first rows. Throws
// FileError if they allow two readings, or none.
Columns findColumns(const ListInput& input, const TableSample& table);

} // namespace sonoloom
