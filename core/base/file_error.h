// Makes the errors that name a file. A cause has no capital and no full stop: "it is empty".
#pragma once

#include "core/base/error.h"

#include <cerrno>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

namespace sonoloom {

inline FileError badFile(const std::filesystem::path& file, std::string_view cause) {
    return FileError(Diagnostic{.file = file.string(), .message = std::string(cause)});
}

// For a system call that failed.
inline FileError readError(const std::filesystem::path& file, int errorNumber = errno) {
    return FileError(Diagnostic{.file = file.string(),
                                .message = "cannot be read: " + std::generic_category().message(errorNumber),
                                .errorNumber = errorNumber});
}

// Use StorageError if the disk is at fault, and Error if only this output is.
template <class ErrorType>
ErrorType unwritable(const std::filesystem::path& file, std::string_view cause, int errorNumber = 0) {
    return ErrorType(Diagnostic{
        .file = file.string(), .message = "cannot be written: " + std::string(cause), .errorNumber = errorNumber});
}

// For a system call that failed.
inline StorageError writeError(const std::filesystem::path& file, int errorNumber = errno) {
    return unwritable<StorageError>(file, std::generic_category().message(errorNumber), errorNumber);
}

} // namespace sonoloom
