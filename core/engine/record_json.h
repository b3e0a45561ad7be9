// Writes and reads a record as the keys of a manifest row or a report.
#pragma once

#include "core/base/json_text.h"
#include "core/engine/record.h"

namespace sonoloom {

// Adds seed, copy, device, sample_rate, channels, frames, features if any, warnings and steps to `row`; with `costs`,
// times and bytes too.
void writeRecord(const Record& record, bool costs, Json& row);

// Reads what writeRecord() wrote, with or without costs, and ignores other keys. Throws FileError that names the key
// at fault, but no file.
Record readRecord(const Json& json);

// Only the seed, the copy, the device and the output's shape, where the row has them. It is quick for any chain.
Record readRecordSummary(const Json& json);

// Rounded as a source's times are written.
double roundedSeconds(double seconds);

} // namespace sonoloom
