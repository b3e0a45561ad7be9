// Any other list of flat JSON objects. Their keys are taken as the columns of a table.
#pragma once

#include "core/datasets/columns.h"

namespace sonoloom {

// The keys of all entries. The rows are the first entries and those that bring a new key, with their values as text.
TableSample sampleOfJsonLines(const ListInput& input);

// Where the paths stand under "file_name", as in an audiofolder, they stay relative, and each tap gets a key
// "NAME_file_name". Other paths become absolute.
ListReading readJsonLines(const ListInput& input, std::string layout, const Columns& columns, const ClipVisitor& visit);

} // namespace sonoloom
