// The tables of a Kaldi data folder, such as wav.scp, segments and utt2spk, in which each line is a key and a value.
#pragma once

#include "core/datasets/clip_list.h"

#include <unordered_map>

namespace sonoloom {

// Visits the key and the value of each line that is not blank.
void forEachKaldiLine(const ListInput& table,
                      const std::function<void(std::string_view, std::string_view, const LineReader&)>& visit);

using KaldiTable = std::unordered_map<std::string, std::string>;

// Empty unless the folder had that table when it was read.
KaldiTable readKaldiTable(const ListInput& folder, const std::string& name);

// Whether a table describes utterances or speakers, and is copied under their new ids.
bool isCopiedKaldiTable(const std::string& name);

// "lang" for "utt2lang", and "text" for "text".
std::string fieldOfKaldiTable(const std::string& name);

// Writes the data folder of the outputs, and returns the names of its tables. All those of `folder` that it needs have
// been kept.
std::set<std::string> writeKaldiFolder(const ListInput& folder, const ListRewrite& rewrite);

} // namespace sonoloom
