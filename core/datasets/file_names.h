// What lists and label files are first told apart by: their names.
#pragma once

#include "core/base/text.h"

#include <filesystem>

namespace sonoloom {

// False also if the file cannot be looked at.
inline bool isFile(const std::filesystem::path& path) {
    std::error_code unknown;
    return std::filesystem::is_regular_file(path, unknown);
}

// ".csv" for "a.CSV" and for "a.csv.gz".
inline std::string extensionOf(const std::filesystem::path& file) {
    return lowerCase((file.extension() == ".gz" ? file.stem() : file).extension().string());
}

// With links resolved where that is possible, and with a closing slash.
inline std::string realFolderOf(const std::filesystem::path& folder) {
    std::error_code unknown;
    const std::filesystem::path real = std::filesystem::weakly_canonical(folder, unknown);
    return ((unknown ? folder : real) / "").string();
}

} // namespace sonoloom
