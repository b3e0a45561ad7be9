// A parser, with what must hold for any bytes that it is given. libFuzzer and the seeded test drive the same targets.
#pragma once

#include "core/base/error.h"
#include "core/chain/import.h"

#include <filesystem>
#include <functional>
#include <span>
#include <vector>

namespace sonoloom::fuzz {

struct Target {
    // Whether the input was accepted. A clear refusal is caught, and any exception that leaves is a finding.
    bool (*run)(std::string_view bytes);

    // All of them are accepted.
    std::vector<std::string> (*seeds)();
};

extern const Target chainTarget;
extern const Target importTarget;
extern const Target pythonTarget;
extern const Target labelsTarget;
extern const Target manifestTarget;
extern const Target audioTarget;
extern const Target traceTarget;
extern const Target tarTarget;

// Throws std::logic_error, which no parser catches.
void require(bool holds, std::string_view promise, std::string_view details = {});

// False if `parse` throws an Error, whose message must start with `origin` and be safe to print.
bool accepts(std::string_view origin, const std::function<void()>& parse);

// Likewise. What is imported must also have plain notes, and read back as it is saved.
bool acceptsImport(std::string_view origin, const std::function<Imported()>& parse);

// Where a file's name picks its parser, the input's first line picks the name. That line is taken off.
std::string_view takeName(std::string_view& bytes, std::span<const std::string_view> names);

// The process's own folder, and a file in it that is written anew.
const std::filesystem::path& scratchFolder();
std::filesystem::path writeScratch(std::string_view name, std::string_view bytes);

std::string asUtf16(std::string_view ascii);

} // namespace sonoloom::fuzz
